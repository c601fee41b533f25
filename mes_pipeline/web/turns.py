"""Work on a whole file takes many times its size in memory, so it takes turns. Uploads wait on disk."""

from collections.abc import Callable
from typing import TypeVar

import anyio

T = TypeVar("T")

_SMALL_BYTES = 2 * 1024 * 1024
_SMALL, _LARGE = anyio.CapacityLimiter(4), anyio.CapacityLimiter(1)


async def in_turn(work: Callable[[], T], size: int | None = None) -> T:
    """With no size it counts as large: that of a workbook, which is packed, tells nothing."""
    return await anyio.to_thread.run_sync(work, limiter=_SMALL if size is not None and size <= _SMALL_BYTES else _LARGE)
