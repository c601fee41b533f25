"""The cap: a process is killed at 1 GB or after two minutes."""

import multiprocessing
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from mes_pipeline.model.plant import load_plant
from mes_pipeline.storage.store import open_store
from mes_pipeline_tests.factory import Factory

CAP_BYTES, CAP_SECONDS = 1_000_000_000, 120
OVER = "OVER THE CAP"
PROCESSES = multiprocessing.get_context("forkserver")


def capped(name: str, pid: int, outcome: Callable[[], object]) -> str:
    """Watches the process while `outcome` waits for its answer."""
    process, start, done, peak = psutil.Process(pid), time.monotonic(), threading.Event(), 0

    def is_over() -> bool:
        return peak > CAP_BYTES or time.monotonic() - start > CAP_SECONDS

    def watch() -> None:
        nonlocal peak
        with suppress(psutil.Error):
            while not done.is_set():
                peak = max(peak, process.memory_info().rss)
                if is_over():
                    process.kill()
                done.wait(0.01)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        answer = outcome()
    except Exception:
        if not is_over():
            raise
    finally:
        done.set()
        watcher.join()
    return f"{name}: {OVER if is_over() else answer}, {time.monotonic() - start:.1f} s, {peak / 1e6:.0f} MB"


def _answer(pipe, work, arguments) -> None:
    pipe.send(work(Factory(open_store(), load_plant()), *arguments))


def apart(name: str, work: Callable[..., object], *arguments: object) -> str:
    """Calls `work(factory, *arguments)` in a process of its own, as a run or a command would be."""
    ours, theirs = PROCESSES.Pipe(duplex=False)
    worker = PROCESSES.Process(target=_answer, args=[theirs, work, arguments])
    worker.start()
    theirs.close()
    try:
        return capped(name, worker.pid, ours.recv)
    finally:
        worker.join()
