"""Work on a whole file takes many times its size in memory, so it takes turns. Uploads wait on disk."""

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
    async with _LARGE:
        try:
            return await anyio.to_thread.run_sync(work)
        finally:
            # Arrow would keep 100 MB after a large report, which a workbook then can't use.
            pa.default_memory_pool().release_unused()
