"""A machine's folder: listing it, reading a file whole, and the optional `uploaded/` and `error/`."""

import fnmatch
import heapq
import logging
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .config import Watch

UPLOADED, ERROR = "uploaded", "error"
_ACTIVE = 20
_TEMPORARY = (".*", "~*", "*~", "*.tmp", "*.temp", "*.part", "*.partial", "thumbs.db", "desktop.ini")

log = logging.getLogger("mes-uploader")


def signature(stat: os.stat_result) -> str:
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def size_and_time(signature: str) -> list[int]:
    return [int(number) for number in signature.split()[:2]]


def server_path(local: str) -> str:
    """Bytes of a name that aren't Unicode, as on a share mounted with the wrong character set, become %XX."""
    return re.sub("[\ud800-\udfff]", lambda found: "".join(f"%{b:02X}" for b in os.fsencode(found[0])), local)


def listing(watch: Watch, also: Iterable[str] = ()) -> tuple[dict[str, os.stat_result], dict[str, OSError]]:
    """The folder's files and those of `also`, and what couldn't be listed. Shares send no dependable events."""
    included, excluded = _matcher(watch.include), _matcher(watch.exclude + _TEMPORARY)
    # A machine may have folders of its own by these names, which are then watched like any other.
    ours = {name for name, used in ((UPLOADED, watch.move_uploaded), (ERROR, watch.copy_refused)) if used}
    found: dict[str, os.stat_result] = {}
    errors: dict[str, OSError] = {}
    prefixes = [""]
    for prefix in prefixes:
        try:
            entries = list(os.scandir(watch.folder / prefix))
        except OSError as error:
            errors[prefix] = error
            continue
        for entry in entries:
            local = prefix + entry.name
            if local.lower() in ours or excluded.match(entry.name) or excluded.match(local):
                continue
            try:
                if entry.is_dir(follow_symlinks=False):
                    prefixes.append(f"{local}/")
                elif entry.is_file(follow_symlinks=False) and (included.match(entry.name) or included.match(local)):
                    found[local] = entry.stat()
            except FileNotFoundError:
                continue
            except OSError as error:
                errors[local] = error
    # Windows lists a file that is held open with the size it had when last closed, so ask the newest ones directly.
    for local in (*heapq.nlargest(_ACTIVE, found, key=lambda local: found[local].st_mtime_ns), *also):
        with suppress(OSError):
            found[local] = (watch.folder / local).stat()
    return found, errors


def _matcher(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)", re.IGNORECASE)


def read(path: Path, listed: os.stat_result) -> bytes | None:
    """The bytes that were listed, or None if the file has changed since."""
    with path.open("rb") as file:
        data = file.read(listed.st_size + 1)
    return data if len(data) == listed.st_size and path.stat().st_mtime_ns == listed.st_mtime_ns else None


def is_unfilled(data: bytes) -> bool:
    """A copy onto a share first gives the file its length, in zeros, and then fills it."""
    return not data or data.endswith(bytes(64))


def whole_lines(path: Path, size: int) -> bytes:
    """A log up to its last line end, since a number that is cut short still reads as a number."""
    with path.open("rb") as file:
        data = file.read(size)
    end = b"\n\0" if data.startswith(b"\xff\xfe") else b"\n"
    return b"".join(data.rpartition(end)[:2])


def starts_with(path: Path, data: bytes) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(data)) == data
    return False


def free_name(folder: Path, path: str, sha256: str) -> Path:
    """Where to put a file without overwriting another of a reused name."""
    target = folder / path
    target.parent.mkdir(parents=True, exist_ok=True)
    return target.with_stem(f"{target.stem}.{sha256[:12]}") if target.exists() else target


def set_aside(folder: Path, path: str, sha256: str, data: bytes | None, reason: str) -> None:
    """Write a refused file with its reason beside it. Doing so again adds nothing."""
    target = folder / path
    if not (target.is_file() and target.read_bytes() == data):
        target = free_name(folder, path, sha256)
    if data is not None:
        target.write_bytes(data)
    target.with_name(f"{target.name}.reason.txt").write_text(f"{reason}\n", encoding="utf-8")
