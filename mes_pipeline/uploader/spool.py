"""The uploader's memory, in one SQLite file: which files it has taken, and copies of those the server still lacks.

The copies are why a machine may overwrite or delete a report during an outage.
"""

import hashlib
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from .config import SetupError

_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS taken (
    source, local, path, signature, sha256, outcome, moved_at, PRIMARY KEY (source, local));
CREATE INDEX IF NOT EXISTS taken_by_path ON taken (source, path);
CREATE TABLE IF NOT EXISTS copies (
    id INTEGER PRIMARY KEY AUTOINCREMENT, source, path, sha256, size, since, ready, failures, data);
CREATE INDEX IF NOT EXISTS copies_by_path ON copies (source, path);
CREATE INDEX IF NOT EXISTS copies_in_turn ON copies (source, ready, failures, id, since);
-- What was refused is offered again after a restart, in case the configuration has been mended.
DELETE FROM taken WHERE outcome = 'refused';
"""


class Taken(NamedTuple):
    """The last version of a file that was put in the queue."""

    path: str
    """As the server knows it."""
    signature: str
    sha256: str
    outcome: str | None
    moved_at: float | None


class Copy(NamedTuple):
    id: int
    path: str
    sha256: str


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Spool:
    """Safe to share between threads. A copy is a draft until its file has settled; then it is ready to be sent."""

    def __init__(self, folder: Path) -> None:
        self._lock = threading.RLock()
        try:
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._db = sqlite3.connect(folder / "spool.sqlite", timeout=1, check_same_thread=False)
            self._db.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            busy = getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY"
            raise SetupError(f"{folder} can't be used: {'another uploader is using it' if busy else error}") from None

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._db:
            yield self._db

    def _run(self, sql: str, *values: object) -> list[tuple]:
        with self._transaction() as db:
            return db.execute(sql, values).fetchall()

    def taken(self, source: str) -> dict[str, Taken]:
        """By the file's place in the folder. Stored as bytes, since a name on a share need not be Unicode."""
        rows = self._run("SELECT local, path, signature, sha256, outcome, moved_at FROM taken WHERE source = ?", source)
        return {os.fsdecode(local): Taken(*rest) for local, *rest in rows}

    def note(self, source: str, local: str, taken: Taken) -> None:
        self._run("REPLACE INTO taken VALUES (?, ?, ?, ?, ?, ?, ?)", source, os.fsencode(local), *taken)

    def touch(self, source: str, local: str, signature: str) -> None:
        """The file looks changed, but its bytes are those that were taken."""
        self._run(
            "UPDATE taken SET signature = ? WHERE source = ? AND local = ?", signature, source, os.fsencode(local)
        )

    def forget(self, source: str, locals: Iterable[str]) -> None:
        with self._transaction() as db:
            db.executemany(
                "DELETE FROM taken WHERE source = ? AND local = ?", ((source, os.fsencode(x)) for x in locals)
            )

    def draft(self, source: str, path: str, data: bytes) -> bool:
        """True if these bytes have overwritten the last draft."""
        with self._transaction() as db:
            return _add(db, source, path, data, ready=False)

    def take(self, source: str, local: str, taken: Taken, data: bytes, first_as: str | None = None) -> None:
        """Queue these bytes and remember having done so, both or neither."""
        with self._transaction() as db:
            if first_as:
                _insert(db, source, first_as, data, time.time(), ready=True)
            _add(db, source, taken.path, data, ready=True)
            self.note(source, local, taken)

    def drafts(self, source: str) -> list[Copy]:
        rows = self._run("SELECT id, path, sha256 FROM copies WHERE source = ? AND ready = 0", source)
        return [Copy(*row) for row in rows]

    def release(self, copy: Copy) -> None:
        self._run("UPDATE copies SET ready = 1 WHERE id = ?", copy.id)

    def drop(self, copy: Copy) -> None:
        self._run("DELETE FROM copies WHERE id = ?", copy.id)

    def ready(self, source: str, limit: int) -> list[Copy]:
        """Oldest first, except that paths which keep failing go behind the others."""
        sql = "SELECT id, path, sha256 FROM copies WHERE source = ? AND ready = 1 ORDER BY failures, id LIMIT ?"
        return [Copy(*row) for row in self._run(sql, source, limit)]

    def data(self, copy: Copy) -> bytes | None:
        """None if a longer version has taken its place."""
        rows = self._run("SELECT data FROM copies WHERE id = ?", copy.id)
        return zlib.decompress(rows[0][0]) if rows else None

    def failed(self, source: str, copy: Copy) -> None:
        self._run("UPDATE copies SET failures = failures + 1 WHERE source = ? AND path = ?", source, copy.path)

    def finish(self, source: str, copy: Copy, outcome: str) -> None:
        with self._transaction() as db:
            sql = "UPDATE taken SET outcome = ? WHERE source = ? AND path = ? AND sha256 = ?"
            db.execute(sql, (outcome, source, copy.path, copy.sha256))
            self.drop(copy)

    def backlog(self, source: str) -> tuple[int, float | None]:
        """How many copies are ready, and since when the oldest has been waiting."""
        count, since = self._run("SELECT count(*), min(since) FROM copies WHERE source = ? AND ready = 1", source)[0]
        return count, since

    def sources(self) -> set[str]:
        """Those that have copies."""
        return {source for (source,) in self._run("SELECT DISTINCT source FROM copies")}


def _add(db: sqlite3.Connection, source: str, path: str, data: bytes, *, ready: bool) -> bool:
    """A copy that these bytes only extend is dropped, so a growing log is held once. One they overwrite is sent."""
    since, failures, overwrote = time.time(), 0, False
    sql = "SELECT id, sha256, size, since, ready, failures FROM copies WHERE source = ? AND path = ? ORDER BY id DESC"
    for id, old_sha256, size, old_since, was_ready, old_failures in db.execute(
        f"{sql} LIMIT 2", (source, path)
    ).fetchall():
        failures = max(failures, old_failures)
        if old_sha256 != digest(data[:size]):
            overwrote = bool(db.execute("UPDATE copies SET ready = 1 WHERE id = ? AND ready = 0", (id,)).rowcount)
            break
        if ready or not was_ready:
            db.execute("DELETE FROM copies WHERE id = ?", (id,))
            since = min(since, old_since)
    _insert(db, source, path, data, since, ready, failures)
    return overwrote


def _insert(
    db: sqlite3.Connection, source: str, path: str, data: bytes, since: float, ready: bool, failures: int = 0
) -> None:
    row = (source, path, digest(data), len(data), since, ready, failures, zlib.compress(data, 1))
    db.execute("INSERT INTO copies VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row)
