"""What the steps of one run share: the servers, the plant, and a lease that fences its writes."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

import sqlalchemy as sa

from mes_pipeline.ingest import tracing
from mes_pipeline.ingest.fresh import FreshFiles
from mes_pipeline.model.plant import Plant
from mes_pipeline.storage import leases
from mes_pipeline.storage.ledger import File
from mes_pipeline.storage.store import Store

T = TypeVar("T")

BATCH_BYTES = 16_000_000
BATCH_FILES = 200


@dataclass(frozen=True)
class Run:
    store: Store
    plant: Plant
    id: str
    fresh: FreshFiles = field(default_factory=FreshFiles)

    def fence(self, connection: sa.Connection) -> None:
        leases.require(connection, self.id)

    def transact(self, work: Callable[[sa.Connection], T]) -> T:
        def fenced(connection: sa.Connection) -> T:
            self.fence(connection)
            return work(connection)

        return self.store.transact(fenced)


@contextmanager
def running(store: Store, plant: Plant, run_id: str) -> Iterator[Run]:
    try:
        with leases.lease(store, run_id), closing(FreshFiles()) as fresh:
            yield Run(store, plant, run_id, fresh)
    finally:
        tracing.flush()


def batches(things: Iterable[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    """A run's memory is bounded by these, not by its day."""
    batch: list[T] = []
    total = 0
    for thing in things:
        if batch and (total + size(thing) > BATCH_BYTES or len(batch) == BATCH_FILES):
            yield batch
            batch, total = [], 0
        batch.append(thing)
        total += size(thing)
    if batch:
        yield batch


@contextmanager
def phase(name: str, files: Sequence[File], milliseconds: Counter[str]) -> Iterator[None]:
    """Time one step's work on these files, and add it to the traces of their uploads."""
    start = time.perf_counter()
    try:
        with tracing.step(name, files):
            yield
    finally:
        milliseconds[name] += round((time.perf_counter() - start) * 1000)
