"""A server that is away for now, and how work waits for it."""

import logging
from collections.abc import Callable
from typing import TypeVar

from tenacity import Retrying, before_sleep_log, retry_if_exception_type, stop_after_delay, wait_exponential

from mes_pipeline.model.problems import MesError

T = TypeVar("T")


class StorageError(MesError):
    """MySQL or the S3 server refused. It is not the fault of any file."""


class Outage(StorageError):
    """Trying again later may work."""


def patiently(work: Callable[[], T], seconds: float) -> T:
    """`work` must be safe to repeat, also after a commit whose answer was lost."""
    return Retrying(
        retry=retry_if_exception_type(Outage),
        wait=wait_exponential(multiplier=0.2, max=5),
        stop=stop_after_delay(seconds),
        before_sleep=before_sleep_log(logging.getLogger("mes_pipeline"), logging.WARNING),
        reraise=True,
    )(work)
