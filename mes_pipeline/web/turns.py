"""Work on a whole file takes many times its size in memory, so it takes turns. Uploads wait on disk."""

import ctypes
from collections.abc import Callable
from typing import TypeVar

import anyio
import pyarrow as pa

T = TypeVar("T")

_SMALL_BYTES = 2 * 1024 * 1024
_SMALL, _LARGE = anyio.CapacityLimiter(4), anyio.CapacityLimiter(1)


async def in_turn(work: Callable[[], T], size: int | None = None) -> T:
    """With no size it counts as large: that of a workbook, which is packed, tells nothing."""
    if size is not None and size <= _SMALL_BYTES:
        return await anyio.to_thread.run_sync(work, limiter=_SMALL)
    return await anyio.to_thread.run_sync(_tidily, work, limiter=_LARGE)


def _tidily(work: Callable[[], T]) -> T:
    """Arrow and glibc would each keep hundreds of MB that the next turn, on another thread, can't use."""
    try:
        return work()
    finally:
        pa.default_memory_pool().release_unused()
        ctypes.CDLL(None).malloc_trim(0)
