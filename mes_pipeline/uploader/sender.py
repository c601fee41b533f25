"""Empties the spool to the server, at a polite pace."""

import threading
import time

from . import folder
from .client import Client, Receipt, ServerError
from .config import Config
from .folder import log
from .spool import Copy, Spool

_BATCH = 200


class Throttle:
    """Spaces the uploads of all sources, so that a long backlog crowds neither the network nor the server."""

    def __init__(self, config: Config) -> None:
        self._config, self._lock, self._free_at = config, threading.Lock(), 0.0

    def delay(self, size: int, now: float) -> float:
        """Book a turn, and return how long it is until then."""
        cost = max(1 / self._config.max_files_per_second, size / 1000 / self._config.max_kb_per_second)
        with self._lock:
            turn = max(self._free_at, now)
            self._free_at = turn + cost
        return turn - now


class Sender:
    def __init__(
        self, config: Config, source: str, spool: Spool, client: Client, throttle: Throttle, stop: threading.Event
    ) -> None:
        self.config, self.source, self.spool, self.client, self.throttle, self.stop = (
            config,
            source,
            spool,
            client,
            throttle,
            stop,
        )
        self.turned_down = 0

    def send(self) -> bool:
        """Send one batch, and say whether there was any. A copy leaves the spool only on an answer about it."""
        copies = self.spool.ready(self.source, _BATCH)
        known = self.client.known(self.source, [(copy.path, copy.sha256) for copy in copies])
        for copy in copies:
            if (copy.path, copy.sha256) in known:
                self.spool.finish(self.source, copy, "accepted")
            elif (data := self.spool.data(copy)) is not None:
                if self.stop.wait(self.throttle.delay(len(data), time.monotonic())):
                    break
                self._upload(copy, data)
        return bool(copies)

    def _upload(self, copy: Copy, data: bytes) -> None:
        try:
            receipt = self.client.upload(self.source, copy.path, data)
        except ServerError:
            self.spool.failed(self.source, copy)
            raise
        if receipt.outcome == "accepted":
            log.info("%s: sent %s", self.source, copy.path)
        else:
            log.warning("%s: %s: %s", self.source, receipt.outcome, receipt.reason.partition("\n")[0])
            self._set_aside(copy, data, receipt)
            self.turned_down += 1
        self.spool.finish(self.source, copy, receipt.outcome)

    def _set_aside(self, copy: Copy, data: bytes, receipt: Receipt) -> None:
        watch = self.config.sources[self.source]
        if watch.copy_refused:
            try:
                folder.set_aside(watch.folder / folder.ERROR, copy.path, copy.sha256, data, receipt.reason)
                return
            except OSError as error:
                log.warning("%s: %s can't be copied to %s/: %s", self.source, copy.path, folder.ERROR, error)
        # The server holds no refused file. If the machine no longer does either, this copy is the last.
        if receipt.outcome == "refused" and not folder.starts_with(watch.folder / copy.path, data):
            folder.set_aside(self.config.state / "refused" / self.source, copy.path, copy.sha256, data, receipt.reason)
