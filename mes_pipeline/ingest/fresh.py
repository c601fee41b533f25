"""The files that a run has just archived, kept at hand so that staging need not download them again."""

import os
import tempfile
import threading
from contextlib import suppress
from functools import cached_property
from typing import IO

_MAX_BYTES = 1_000_000_000


class FreshFiles:
    """In one nameless temporary file, which goes with the process. Whatever does not fit is downloaded."""

    def __init__(self) -> None:
        self._places: dict[str, tuple[int, int]] = {}
        self._end = 0
        self._lock = threading.Lock()

    @cached_property
    def _file(self) -> IO[bytes]:
        return tempfile.TemporaryFile(buffering=0)

    def keep(self, file_id: str, data: bytes) -> None:
        with self._lock, suppress(OSError):
            if self._end + len(data) <= _MAX_BYTES:
                self._file.seek(self._end)
                if self._file.write(data) == len(data):
                    self._places[file_id] = len(data), self._end
                    self._end += len(data)

    def get(self, file_id: str) -> bytes | None:
        # Not by the file's position, which forked workers share.
        return os.pread(self._file.fileno(), *self._places[file_id]) if file_id in self._places else None

    def close(self) -> None:
        if "_file" in vars(self):
            self._file.close()
