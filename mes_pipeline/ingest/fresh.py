"""The files that a run has just archived, kept at hand so that staging need not download them again."""

import os
import struct
import threading
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

_MAX_BYTES = 1_000_000_000
_LABEL = struct.Struct("32sI")
"""A file's id and size, before its bytes."""


def _scratch() -> IO[bytes]:
    try:
        return TemporaryFile()
    except OSError:  # The disk is full.
        return Path(os.devnull).open("r+b")


class FreshFiles:
    """In one nameless file, whose position the run's workers share. Whatever does not fit is downloaded."""

    def __init__(self) -> None:
        self._file = _scratch()
        self._log = self._file.fileno()
        self._places: dict[bytes, tuple[int, int]] = {}
        self._seen = 0
        self._lock = threading.Lock()

    def keep(self, file_id: str, data: bytes) -> None:
        with suppress(OSError):
            if os.fstat(self._log).st_size + len(data) <= _MAX_BYTES:
                os.writev(self._log, [_LABEL.pack(file_id.encode(), len(data)), data])

    def get(self, file_id: str) -> bytes | None:
        """The wrong bytes, if a full disk cut a write short: check their hash."""
        with self._lock:
            while file_id.encode() not in self._places:
                if len(label := os.pread(self._log, _LABEL.size, self._seen)) < _LABEL.size:
                    return None
                its_id, size = _LABEL.unpack(label)
                self._places[its_id] = size, self._seen + _LABEL.size
                self._seen += _LABEL.size + size
        return os.pread(self._log, *self._places[file_id.encode()])

    def close(self) -> None:
        self._file.close()
