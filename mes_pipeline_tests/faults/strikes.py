"""The faults. Only processes that were started for the campaign's own home are killed."""

import subprocess
import time
from collections import Counter
from contextlib import contextmanager, suppress

import psutil

from mes_pipeline.ingest import backfills
from mes_pipeline.model.problems import MesError
from mes_pipeline.stack import control
from mes_pipeline.stack.children import started_for, wait_gone
from mes_pipeline_tests.faults.feed import DAYS
from mes_pipeline_tests.live import wait_for

CHILDREN = {name: name for name in ("daemon", "mysql", "minio", "postgres", "webserver")}
CHILDREN |= {"code server": "code", "api": "web"}
KILLS = ("worker", *CHILDREN, "everything")
STALL_SECONDS = 150


@contextmanager
def small_disk(folder):
    """Yields whether the folder is now a filesystem of its own, which takes root."""
    folder.mkdir(parents=True)
    command = ["mount", "-t", "tmpfs", "-o", "size=1g,mode=700", "mes-faults", folder]
    mounted = subprocess.run(command, capture_output=True, check=False).returncode == 0
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["cp", "-r", folder / "logs", folder.parent], check=False)
            subprocess.run(["umount", "--lazy", folder], check=True)


class Strikes:
    def __init__(self, stack, feed):
        self.stack, self.feed = stack, feed
        self.kinds, self.steps = Counter(), Counter()
        self.last = 0.0
        """When the last fault was over, and the restart could begin."""
        (stack.folder / "wires").mkdir()

    def _count(self, kind, step):
        self.kinds[kind] += 1
        self.steps[step] += 1
        self.last = time.monotonic()

    @contextmanager
    def at(self, step, order="", provoke=None):
        """Holds the next process that gets to this step. Yields its pid, and the path of its file if it has one."""
        provoke = provoke or {
            "sweeping": lambda: self.backfill(DAYS[:1]),
            "importing": lambda: self.feed.send("workbook"),
            "exporting": self.feed.export,
        }.get(step, lambda: None)
        wires = self.stack.folder / "wires"
        (wires / "draft").write_text(order)
        (wires / "draft").rename(wires / step)
        tripped = wires / f"{step}.tripped"
        for _ in range(STALL_SECONDS // 15):
            # Again and again: the run that it starts may be one that an earlier fault brings down.
            provoke()
            with suppress(AssertionError):
                wait_for(tripped.exists, 15, 0.05)
                break
        assert tripped.exists(), f'No run got to the step "{step}" in {STALL_SECONDS} s'
        pid, _, path = tripped.read_text().partition(" ")
        try:
            yield int(pid), path
        finally:
            tripped.unlink()

    def kill_at(self, kind, step):
        with self.at(step) as (pid, _):
            self.kill(kind, step, pid)

    def kill(self, kind, step="any moment", worker=None):
        """Does nothing, and counts nothing, if there is no such process just now."""
        home, pids = self.stack.home, control.pids(self.stack.home)
        ours = {process.pid: process for process in started_for(home)}
        if kind == "everything":
            victims = sorted(ours.values(), key=lambda process: process.pid != pids["supervisor"])
        else:
            pid = (worker or self._a_worker(ours)) if kind == "worker" else pids.get(CHILDREN[kind])
            victims = [ours[pid]] if pid in ours else []
        while victims:
            for process in victims:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            wait_gone(victims, 60)
            if not (victims := started_for(home) if kind == "everything" else []):
                self._count(kind, step)
        if kind == "everything":
            self.stack.mes("up", "--detach")

    def _a_worker(self, ours):
        """Workers are forked by a fork server, and keep its command line."""
        forked = {}
        for pid, process in ours.items():
            with suppress(psutil.Error):
                if "forkserver" in " ".join(process.cmdline()):
                    forked[pid] = process.ppid()
        return next((pid for pid, parent in forked.items() if parent in forked), None)

    def lose_commit(self, when):
        with self.at("swapping", when):
            self._count("lost commit", f"{when} commit")

    def overwrite(self):
        with self.at("fetched") as (_, path):
            self.feed.send("overwrite", path, way="bucket")
            self._count("overwrite", "fetched")

    def backfill(self, days):
        def launch():
            with suppress(MesError):
                return backfills.launch(self.stack.settings, [day.date() for day in days], ["spi"])

        wait_for(launch, STALL_SECONDS, 1)

    def race(self, pause):
        """The backfill has listed its files when one is corrected and another overwritten."""
        with self.at("rereading", provoke=lambda: self.backfill(DAYS)):
            self.feed.correct()
            self.feed.send("overwrite")
            time.sleep(pause)
            self._count("backfill race", "rereading")

    def fill_disk(self, step, seconds):
        home = self.stack.home
        assert home.is_mount()
        with (home / "ballast").open("wb", buffering=0) as ballast:

            def fill():
                with suppress(OSError):
                    while ballast.write(bytes(1 << 20)):
                        pass

            with self.at(step):
                fill()
            end = time.monotonic() + seconds
            while time.monotonic() < end:  # The servers free some as they go.
                time.sleep(0.05)
                fill()
        (home / "ballast").unlink()
        self._count("full disk", step)
