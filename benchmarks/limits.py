"""Every stated limit, at it and past it, under a cap on memory and time."""

from collections.abc import Iterator
from typing import Literal

from benchmarks.limits_api import api
from benchmarks.limits_cap import PROCESSES
from benchmarks.limits_files import many_files
from benchmarks.limits_reports import FORMATS, reports
from benchmarks.limits_workbooks import workbooks
from benchmarks.rig import bare_plant

_PARTS = {"reports": reports, "workbooks": workbooks, "files": many_files, "api": api}


def limits(*parts: Literal["reports", "workbooks", "files", "api"]) -> Iterator[str]:
    """The limits of reports, workbooks, the uploader and the API, in a process killed at 1 GB or after two minutes."""
    PROCESSES.set_forkserver_preload([__name__])
    with bare_plant(FORMATS) as factory:
        for part in parts or _PARTS:
            yield from _PARTS[part](factory)
