"""The database and the buckets, opened together."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import sqlalchemy as sa

from mes_pipeline.model.settings import Settings, load_settings
from mes_pipeline.storage.database import connect
from mes_pipeline.storage.outages import patiently

if TYPE_CHECKING:
    from mes_pipeline.storage.buckets import Buckets

T = TypeVar("T")


@dataclass(frozen=True)
class Store:
    settings: Settings
    engine: sa.Engine

    @cached_property
    def buckets(self) -> "Buckets":
        from mes_pipeline.storage.buckets import Buckets  # Commands that only query need no S3 client.

        return Buckets(self.settings)

    def forget_connections(self) -> None:
        """In a forked process, where they are the parent's."""
        self.engine.dispose(close=False)
        vars(self).pop("buckets", None)

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """For an answer made of several queries: all of them see one moment, never half a swap."""
        with self.engine.connect() as connection:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    def patiently(self, work: Callable[[], T]) -> T:
        """Repeat `work` through an outage."""
        return patiently(work, self.settings.outage_seconds)

    def transact(self, work: Callable[[sa.Connection], T]) -> T:
        """Run `work` in one transaction, again from its start after an outage or a deadlock."""

        def attempt() -> T:
            with self.engine.begin() as connection:
                return work(connection)

        return self.patiently(attempt)


def open_store(settings: Settings | None = None) -> Store:
    settings = settings or load_settings()
    return Store(settings, connect(settings.database_url))
