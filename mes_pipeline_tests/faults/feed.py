"""The plant's machines and people. Like a line PC, each sends a file again until the server has answered."""

import hashlib
import random
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

import httpx
import numpy as np

from mes_pipeline.model.files import ITEMS, file_id
from mes_pipeline.model.problems import Code
from mes_pipeline.simulator import paste, spi, testers
from mes_pipeline.storage.outages import StorageError
from mes_pipeline_tests.live import wait_for

PLANT = """\
timezone = "Asia/Taipei"

[sources]
line1-spi = { line = "Line01", station = "spi", format = "tripwires" }
line2-spi = { line = "Line02", station = "spi", format = "spi-block-zh" }
line2-ict = { line = "Line02", station = "ict", format = "keysight-i3070" }
"""
DAYS = [datetime(2025, 6, day) for day in (2, 3)]
"""Of the paste reports. The testers' logs go under today."""

_MIX = {"new": 10, "log": 3, "overwrite": 3, "append": 2, "copy": 1, "resend": 2, "bad": 2, "workbook": 0.3}
_PROGRAM = paste.lay_out("SIM100-T", 40, 2)


@dataclass(frozen=True)
class Delivery:
    source: str
    path: str
    data: bytes
    shape: tuple | None = None
    """Boards and detail rows, if it can be published."""

    @property
    def id(self):
        return file_id(self.source, self.path, hashlib.sha256(self.data).hexdigest())


class Feed:
    def __init__(self, stack, seed):
        self.stack, self.random, self.rng = stack, random.Random(seed), np.random.default_rng(seed)
        headers = {"Authorization": f"Bearer {stack.info['admin_token']}"}
        self.api = httpx.Client(base_url=f"{stack.info['app_url']}/api/v1", headers=headers, timeout=60)
        self.sent, self.by_id, self.mix = [], {}, Counter()
        self.corrections, self.exports, self.correctable = {}, [], []
        self._panels, self._logs, self._originals, self._number = {}, [], [], 0
        self._turn = threading.Lock()

    def run(self, stop, every=0.4):
        while not stop.wait(every):
            self.send(self.random.choices([*_MIX], [*_MIX.values()])[0])

    def send(self, kind, *arguments, way=None):
        # One at a time, so that the order of arrival is known.
        with self._turn:
            self._number += 1
            kind, file = (kind, file) if (file := getattr(self, f"_{kind}")(*arguments)) else ("new", self._new())
            self.by_id[file.id] = file
            way = "bucket" if file.source == ITEMS else way or self.random.choice(("api", "bucket"))
            wait_for(lambda: self._try(file, way), 300)
            self.sent.append(file)
            self.mix.update([kind, f"by {way}"])
            return file

    def _try(self, file, way):
        if way == "api":
            return self._ask(
                "POST", f"/sources/{file.source}/files", files={"file": file.data}, data={"path": file.path}
            )
        with suppress(StorageError):
            return self.stack.store.buckets.deliver(file.source, file.path, file.data)

    def _ask(self, method, url, **request):
        """None if it is worth asking again."""
        with suppress(httpx.TransportError):
            answer = self.api.request(method, url, **request)
            if answer.status_code < 500 and answer.status_code != 429:
                assert answer.is_success or "errors" in answer.json(), f"{method} {url}: {answer.text}"
                return answer.json()
        return None

    def ask(self, method, url, **request):
        return wait_for(lambda: self._ask(method, url, **request), 300)

    def correct(self):
        """Mend the cell of a file that was rejected for it."""
        file = self.correctable.pop(0) if self.correctable else None
        file = file or self.send("correctable", way="api")
        wait_for(lambda: self.stack.store.transact(lambda c: c.exec_driver_sql(_REJECTED, (file.id,)).first()))
        (error,) = self.ask("GET", f"/files/{file.id}/errors")["errors"]
        cell = {"key": error["key"], "value": error["value"].replace("O", "0")}
        self.ask("POST", f"/files/{file.id}/retry-errors", json={"corrections": [cell], "reason": "A letter O."})
        self.corrections[file.id] = {cell["key"]: cell["value"]}

    def export(self):
        barcodes = [barcode for _, its in [*self._panels.values()][-20:] for barcode in its] or ["NONE"]
        self.exports.append(self.ask("POST", "/exports", json={"barcodes": barcodes})["id"])

    def _moment(self):
        return self.random.choice(DAYS) + timedelta(seconds=self._number * 5)

    def _report(self, source, panel=None):
        at, barcodes = panel or (self._moment(), [f"SIM{self._number:06}{board}" for board in "AB"])
        report = spi.block_report(at, barcodes, _PROGRAM, paste.print_paste(_PROGRAM, self.rng), stated="Judge")
        if source == "line1-spi":
            self._panels[report.path] = at, barcodes
        return report

    def _new(self):
        source = self.random.choice(("line1-spi", "line1-spi", "line2-spi"))
        report = self._report(source)
        file = Delivery(source, report.path, report.data, (2, report.rows))
        if source == "line2-spi":
            self._originals.append(file)
        return file

    def _recent(self, things):
        return self.random.choice([*things][-8:]) if things else None

    def _overwrite(self, path=None):
        if path := path or self._recent(self._panels):
            report = self._report("line1-spi", self._panels[path])
            return Delivery("line1-spi", path, report.data, (2, report.rows))
        return None

    def _copy(self):
        file = self._recent(self._originals)
        return file and Delivery(file.source, f"copy-{self._number}/{file.path}", file.data, file.shape)

    def _resend(self):
        return self._recent(self.sent)

    def _bad(self):
        fault = self.random.choice(spi.FAULTS)
        if fault == Code.NOT_A_NUMBER:
            self.correctable.append(file := self._correctable())
            return file
        report = spi.spoil(self._report("line2-spi"), fault)
        return Delivery("line2-spi", report.path, report.data)

    def _correctable(self):
        report = spi.spoil(self._report("line2-spi"))
        return Delivery("line2-spi", report.path, report.data, (2, report.rows))

    def _log(self):
        # Few boards, so that each is tested again and again.
        steps = testers.measure(testers.circuit_plan(20), self.rng, 0.1)
        report = testers.ict_file(self._moment(), {f"SIMT{self.random.randrange(60):04}": steps})
        self._logs.append(Delivery("line2-ict", report.path, report.data, (1, report.rows)))
        return self._logs[-1]

    def _append(self):
        if not self._logs:
            return None
        more = self._log()
        old = self._logs.pop(-2)
        shape = (old.shape[0] + 1, old.shape[1] + more.shape[1])
        self._logs[-1] = Delivery(old.source, old.path, old.data + more.data, shape)
        return self._logs[-1]

    def _workbook(self):
        rows = [f"P{n},Part {n} as of {self._number}\n" for n in self.random.sample(range(30), 10)]
        return Delivery(ITEMS, f"items-{self._number}.csv", "".join(["code,name\n", *rows]).encode())


_REJECTED = "SELECT 1 FROM files WHERE id = %s AND status = 'rejected'"
