"""Takes a folder's finished files into the spool, whether or not the server is there."""

import heapq
import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass

from . import folder
from .config import Config
from .folder import log
from .spool import Spool, Taken, digest

_HISTORY_SECONDS = 86_400
_HISTORY_COPIES = 1000
"""Years of old reports are fed through the spool this many at a time, behind the new ones."""
_MOVED_WATCHED = 50
"""On Linux a machine can go on writing to a log that was moved, so the last ones moved are still watched."""


@dataclass
class _Changing:
    """A file that differs from what was taken. Times are this PC's own, since a share's clock may be wrong."""

    signature: str
    size: int
    since: float
    changed_at: float
    drafted: str | None = None
    """The hash of what was last read."""
    continues: str | None = None
    """The path under which this file's beginning was taken, before it was renamed."""


class Collector:
    def __init__(self, config: Config, source: str, spool: Spool) -> None:
        self.config, self.source, self.spool, self.watch = config, source, spool, config.sources[source]
        self.changing: dict[str, _Changing] = {}
        self._room = 0
        self._gone: list[Taken] = []
        """The newest taken files that are no longer as they were."""
        self.troubles: dict[str, str] = {}
        """What the last scan couldn't do."""
        self.waiting: tuple[int, float] | None = None
        """How many files are not yet ready in the spool, and the longest wait. None if the folder can't be seen."""

    def scan(self, now: float) -> None:
        """`now` is a monotonic time."""
        taken = self.spool.taken(self.source)
        files, errors = folder.listing(self.watch, self._moved(taken))
        troubles = {place or str(self.watch.folder): f"can't be listed: {e.strerror}" for place, e in errors.items()}
        self._room = _HISTORY_COPIES - self.spool.backlog(self.source)[0] - len(self.spool.drafts(self.source))
        signatures = {local: folder.signature(stat) for local, stat in files.items()}
        gone = (last for local, last in taken.items() if last.signature not in ("", signatures.get(local)))
        self._gone = heapq.nlargest(20, gone, key=lambda last: folder.size_and_time(last.signature)[1])
        for local, stat in sorted(files.items(), key=lambda file: (file[1].st_mtime_ns, file[0])):
            last = taken.get(local)
            try:
                if not last or last.signature != signatures[local]:
                    self._follow(local, stat, last, now)
                    continue
                self.changing.pop(local, None)
                if self.watch.move_uploaded and last.outcome == "accepted" and not last.moved_at:
                    self._move(local, last)
            except FileNotFoundError:
                continue
            except OSError as error:
                troubles[local] = f"is left for later: {error.strerror or error}"
        unseen = tuple(errors)
        self.changing = {local: seen for local, seen in self.changing.items() if local in files}
        self._rescue({taken[x].path if x in taken else folder.server_path(x) for x in self.changing}, unseen)
        self.spool.forget(self.source, [local for local in taken.keys() - files.keys() if not local.startswith(unseen)])
        for name in troubles.keys() - self.troubles.keys():
            log.warning("%s: %s %s", self.source, name, troubles[name])
        self.troubles = troubles
        longest = now - min((seen.since for seen in self.changing.values()), default=now)
        self.waiting = None if "" in errors else (len(self.changing), longest)

    def _moved(self, taken: dict[str, Taken]) -> set[str]:
        moved = {local: last.moved_at for local, last in taken.items() if last.moved_at}
        unchecked = {local for local in moved if not taken[local].signature or local in self.changing}
        return unchecked.union(heapq.nlargest(_MOVED_WATCHED, moved, key=moved.__getitem__))

    def _follow(self, local: str, stat: os.stat_result, last: Taken | None, now: float) -> None:
        signature, patience = folder.signature(stat), self.watch.max_wait_seconds
        seen = self.changing.get(local)
        this = Taken(last.path if last else folder.server_path(local), signature, "", None, None)
        if last and last.moved_at:
            this = this._replace(moved_at=time.time())
        too_large = stat.st_size > self.config.max_file_mb * 2**20
        if not seen or seen.signature != signature:
            # A machine often creates its file long before it writes to it.
            since = seen.since if seen and seen.size else now
            continues = seen.continues if seen else self._earlier_path(local, this.path, stat.st_size)
            self.changing[local] = seen = _Changing(signature, stat.st_size, since, now, continues=continues)
            if now - since >= patience and not too_large:
                self._check_disk()
                seen.since = now
                if log_so_far := folder.whole_lines(self.watch.folder / local, stat.st_size):
                    part = this._replace(signature=f"{len(log_so_far)} {stat.st_mtime_ns}", sha256=digest(log_so_far))
                    self.spool.take(self.source, local, part, log_so_far)
            return
        settled = now - seen.changed_at >= self.watch.settle_seconds
        if too_large:
            if settled:
                self._refuse(local, this._replace(outcome="refused"))
        elif settled if seen.drafted else last or self._has_room(stat):
            self._check_disk()
            if (data := folder.read(self.watch.folder / local, stat)) is not None:
                quiet = max(now - seen.changed_at, time.time() - stat.st_mtime if not data else 0)
                finished = not folder.is_unfilled(data) or quiet >= patience
                self._copy(local, this._replace(sha256=digest(data)), data, last, finished, now)

    def _earlier_path(self, local: str, path: str, size: int) -> str | None:
        """A log that grew and was rotated also goes under its old name, or the server would hold its runs twice."""
        for last in self._gone:
            taken_size = folder.size_and_time(last.signature)[0]
            if last.path != path and last.sha256 and 0 < taken_size < size:
                with suppress(OSError), (self.watch.folder / local).open("rb") as file:
                    if digest(file.read(taken_size)) == last.sha256:
                        return last.path
        return None

    def _has_room(self, stat: os.stat_result) -> bool:
        if stat.st_mtime > time.time() - _HISTORY_SECONDS:
            return True
        self._room -= 1
        return self._room >= 0

    def _check_disk(self) -> None:
        """On a full disk files still go through, but only while the server takes them."""
        free = shutil.disk_usage(self.config.state).free
        if free < self.config.min_free_mb * 2**20 and self.spool.ready(self.source, 1):
            raise OSError(f"the disk of {self.config.state} is nearly full")

    def _copy(self, local: str, this: Taken, data: bytes, last: Taken | None, finished: bool, now: float) -> None:
        """A file is read twice. The first reading, a draft, saves a report that is overwritten before it settles."""
        seen = self.changing[local]
        if last and last.sha256 == this.sha256:
            self.spool.touch(self.source, local, this.signature)
            del self.changing[local]
        elif seen.drafted != this.sha256:
            if not folder.is_unfilled(data) and self.spool.draft(self.source, this.path, data):
                seen.since = now
            if seen.drafted:
                seen.changed_at = now
            seen.drafted = this.sha256
        elif finished:
            self.spool.take(self.source, local, this, data, seen.continues)
            del self.changing[local]

    def _rescue(self, changing: set[str], unseen: tuple[str, ...]) -> None:
        """Send the drafts whose files have gone, unless they were only renamed or written again as they were."""
        newest = heapq.nlargest(20, self.changing, key=lambda local: self.changing[local].since)
        for draft in self.spool.drafts(self.source):
            if draft.path not in changing and not draft.path.startswith(unseen):
                data = self.spool.data(draft) or b""
                lives_on = any(folder.starts_with(self.watch.folder / local, data) for local in (draft.path, *newest))
                (self.spool.drop if lives_on else self.spool.release)(draft)

    def _refuse(self, local: str, this: Taken) -> None:
        reason = f"{this.path} is larger than max_file_mb ({self.config.max_file_mb:g} MB), and stays where it is."
        log.warning("%s: %s", self.source, reason)
        if self.watch.copy_refused:
            folder.set_aside(self.watch.folder / folder.ERROR, this.path, "", None, reason)
        self.spool.note(self.source, local, this)
        del self.changing[local]

    def _move(self, local: str, last: Taken) -> None:
        """Noted first and with no signature, so that bytes written at the last moment are found in the moved file."""
        target = folder.free_name(self.watch.folder / folder.UPLOADED, last.path, last.sha256)
        moved = target.relative_to(self.watch.folder).as_posix()
        self.spool.note(self.source, moved, last._replace(signature="", moved_at=time.time()))
        (self.watch.folder / local).replace(target)
        self.spool.forget(self.source, [local])
