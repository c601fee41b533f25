"""Start the supervisor, ask how it is, and stop it, from another process."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import psutil

from mes_pipeline.model.problems import MesError
from mes_pipeline.stack.children import MARK, PYTHON, started_for, stop_strays, wait_gone
from mes_pipeline.stack.home import Home, open_home, write_private


def write_state(home: Home, pids: dict[str, int], *, ready: bool) -> None:
    state = {"ready": ready, "pids": {"supervisor": os.getpid(), **pids}}
    with suppress(OSError):  # A full disk must not end the supervisor.
        write_private(home.folder("run") / "state.json", json.dumps(state))


def _is_supervisor(process: psutil.Process) -> bool:
    return process.cmdline()[-1:] == [__package__]


def _state(home: Path) -> dict[str, Any]:
    """Empty unless its writer is still running: after a crash or a reboot the pid may be a stranger's."""
    with suppress(FileNotFoundError, psutil.Error):
        state = json.loads((home / "run" / "state.json").read_text())
        supervisor = psutil.Process(state["pids"]["supervisor"])
        if supervisor.environ().get(MARK) == str(home.resolve()) and _is_supervisor(supervisor):
            return state
    return {}


def pids(home: Path) -> dict[str, int]:
    return _state(home).get("pids", {})


def is_ready(home: Path) -> bool:
    return _state(home).get("ready", False)


def wait_ready(home: Path) -> None:
    """For a stack that someone else is starting."""
    while not is_ready(home):
        if not pids(home):
            raise MesError(f"It has stopped. See {home / 'logs' / 'supervisor.log'}.")
        time.sleep(0.25)


@dataclass(frozen=True)
class Started:
    home: Path
    _process: subprocess.Popen[bytes]
    _log: IO[str]

    def _relay(self) -> None:
        print(self._log.read(), end="", file=sys.stderr, flush=True)

    def wait_until(self, condition: Callable[[], bool]) -> None:
        """Shows the supervisor's messages meanwhile, and exits if it does."""
        while not condition():
            code = self._process.poll()
            self._relay()
            if code is not None:
                sys.exit(code if code >= 0 else "The supervisor was killed.")
            time.sleep(0.25)

    def detach(self) -> None:
        assert self._process.stdin
        self._process.stdin.write(b"\n")
        self._process.stdin.close()


@contextmanager
def start(home: Path, plant: Path) -> Iterator[Started]:
    """Yields once all is ready. All stops at the end of the block, unless it was detached."""
    with open_home(home) as opened:
        home, log_path = opened.path, opened.folder("logs") / "supervisor.log"
    env = {**os.environ, "MES_HOME": str(home), "MES_PLANT": str(plant), MARK: str(home)}
    with log_path.open("ab") as output, log_path.open(errors="replace") as log:
        log.seek(0, os.SEEK_END)
        command = [*PYTHON, __package__]
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=output, stderr=output, env=env, start_new_session=True
        )
        started = Started(home, process, log)
        assert process.stdin
        try:
            started.wait_until(lambda: is_ready(home) and pids(home).get("supervisor") == process.pid)
            yield started
        finally:
            if not process.stdin.closed:
                process.stdin.close()
                if process.poll() is None:
                    print("Stopping…", file=sys.stderr)
                if process.wait() < 0:
                    down(home)


def down(home: Path) -> bool:
    """Also what a killed supervisor left behind. Returns whether anything was running."""
    running = started_for(home.resolve())
    supervisors = []
    for process in running:
        with suppress(psutil.Error):
            if _is_supervisor(process):
                process.terminate()
                supervisors.append(process)
    wait_gone(supervisors, 120)
    stop_strays(home.resolve())
    return bool(running)
