"""Start one child process, wait until it serves, stop it, and find those that outlived their parent."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

import psutil

from mes_pipeline.model.problems import MesError

# Every descendant inherits it, so it finds run workers whose parent is gone, and never a stranger with a reused pid.
MARK = "MES_STARTED_FOR"
START_SECONDS = 300
# -P: a folder of the user's named like a library must not stand in for it.
PYTHON = (sys.executable, "-P", "-m")


class StartError(MesError):
    pass


def answers(url: str) -> bool:
    try:
        build_opener(ProxyHandler({})).open(url, timeout=5).close()
    except (OSError, HTTPException):
        return False
    return True


@dataclass
class Child:
    name: str
    home: Path
    command: Sequence[str | Path]
    is_ready: Callable[[], bool] = lambda: True
    prepare: Callable[["Child"], None] = lambda _: None
    """Runs before every start."""
    env: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    """Further arguments of `Popen`."""
    stop_signal: int = signal.SIGTERM
    needs: tuple[str, ...] = ()
    """The children that must be ready before this one starts."""
    process: subprocess.Popen[bytes] | None = None
    _log_start: int = 0

    @property
    def log(self) -> Path:
        return self.home / "logs" / f"{self.name}.log"

    @property
    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def _spawn(self, command: Sequence[str | Path], **options: Any) -> subprocess.Popen[bytes]:
        self.log.parent.mkdir(mode=0o700, exist_ok=True)
        env = {**os.environ, **self.env, MARK: str(self.home)}
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            try:
                defaults = {"env": env, "stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
                return subprocess.Popen(command, **{**defaults, **self.options, **options})
            except OSError as error:
                raise StartError(f"{self.name} can't start: {error}") from None

    def run(self, *command: str | Path, stdin: str = "", **options: Any) -> None:
        """A step of `prepare`, with the child's own user and log."""
        step = self._spawn(command, stdin=subprocess.PIPE, **options)
        step.communicate(stdin.encode())
        if step.returncode:
            raise StartError(self.explain("could not be set up"))

    def start(self, *, own_group: bool = False) -> None:
        """A group of its own keeps Ctrl-C from it. A session would too, but Linux weighs priorities within one."""
        self.prepare(self)
        self.process = self._spawn(self.command, process_group=0 if own_group else None)

    def wait_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self.is_ready():
            if not self.is_running:
                raise StartError(self.explain("stopped while starting"))
            if time.monotonic() > deadline:
                raise StartError(self.explain(f"did not answer within {START_SECONDS} s"))
            time.sleep(0.2)

    def explain(self, what: str) -> str:
        with self.log.open("rb") as log:
            log.seek(max(self._log_start, self.log.stat().st_size - 4000))
            lines = log.read().decode(errors="replace").strip().splitlines()[-12:]
        return "\n  ".join([f"{self.name} {what}. The end of {self.log}:", *lines])


def stop(children: Iterable[Child], seconds: float = 60) -> None:
    """Ask all at once, then kill those that take longer than `seconds`."""
    running = [(child.process, child.stop_signal) for child in children if child.process]
    for process, stop_signal in running:
        process.send_signal(stop_signal)
    deadline = time.monotonic() + seconds
    for process, _ in running:
        try:
            process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _is_alive(process: psutil.Process) -> bool:
    try:
        # A killed process looks like a zombie while its last threads still hold its ports and locks.
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    except psutil.Error:
        return False


def wait_gone(processes: Sequence[psutil.Process], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while (alive := any(map(_is_alive, processes))) and time.monotonic() < deadline:
        time.sleep(0.1)
    return not alive


def started_for(home: Path) -> list[psutil.Process]:
    return [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get(MARK) == str(home) and process.pid != os.getpid()
    ]


def stop_strays(home: Path, *, spare: Iterable[Child] = (), seconds: float = 10) -> None:
    """End every process that was started for this home, by whichever parent."""
    spared = {child.process.pid for child in spare if child.process}
    for stop_signal in (signal.SIGTERM, signal.SIGKILL):
        strays = []
        for process in started_for(home):
            with suppress(psutil.Error):
                if not spared & {process.pid, process.ppid()}:
                    process.send_signal(stop_signal)
                    strays.append(process)
        wait_gone(strays, seconds if stop_signal == signal.SIGTERM else 60)
