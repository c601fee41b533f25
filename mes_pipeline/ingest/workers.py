"""Work on several batches at once: in threads, or for a large job in forked processes, which share no interpreter."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from multiprocessing.util import Finalize
from typing import Any, TypeVar

from mes_pipeline.ingest import tracing
from mes_pipeline.storage.store import Store

T = TypeVar("T")
R = TypeVar("R")

WORKERS = 3 if (os.cpu_count() or 1) > 2 else 2
"""Each holds a batch in memory, and together they must stay well under 1 GB."""
_WORTH_FORKING = 4
"""Batches."""
_NICENESS = 10
"""A backfill or a backlog leaves the processor to live files and to people's questions."""

_task: Callable[[int], Any]


def in_threads(work: Callable[[T], R], things: Iterable[T], threads: int = WORKERS) -> Iterator[R]:
    return _mapped(ThreadPoolExecutor(threads), work, things)


def in_parallel(store: Store, work: Callable[[T], R], batches: Sequence[T]) -> Iterator[R]:
    """Like `map`. `work` must be safe to repeat, and can change nothing in this process but by its result."""
    done = 0
    # A daemonic process, such as a Celery worker's, may have no children.
    if len(batches) >= _WORTH_FORKING and not multiprocessing.current_process().daemon:
        fork = multiprocessing.get_context("fork")
        pool = ProcessPoolExecutor(WORKERS, fork, _become_worker, (store, lambda n: work(batches[n])))
        # If a worker is killed, this process does the rest. A file that kills it too is then found like any other.
        with suppress(BrokenProcessPool):
            for result in _mapped(pool, _do, range(len(batches))):
                done += 1
                yield result
    yield from in_threads(work, batches[done:])


def _mapped(pool: Executor, work: Callable[[T], R], things: Iterable[T]) -> Iterator[R]:
    try:
        yield from pool.map(work, things)
    finally:
        pool.shutdown(cancel_futures=True)


def _become_worker(store: Store, task: Callable[[int], Any]) -> None:
    global _task
    _task = task
    store.forget_connections()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_DFL)
    os.nice(_NICENESS)
    gc.freeze()  # A collection would walk, and so copy, all that it inherited.
    gc.set_threshold(20_000)
    Finalize(None, tracing.flush, exitpriority=0)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(n: int) -> Any:
    return _task(n)
