"""Start every child once those it needs are ready, start it again when it dies, and stop them all in order."""

import shutil
import signal
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from mes_pipeline.stack.children import START_SECONDS, Child, StartError, stop

_STEADY_SECONDS = 30
_LONGEST_PAUSE_SECONDS = 5
_LOG_BYTES = 20 * 1024 * 1024


def say(message: str) -> None:
    with suppress(OSError):  # A full disk is when the supervisor is needed most.
        print(time.strftime("%Y-%m-%d %H:%M:%S"), message, flush=True)


@dataclass
class _Watched:
    child: Child
    ready: bool = False
    has_served: bool = False
    started_at: float = 0
    next_start: float = 0
    pause: float = 0


@dataclass
class Supervisor:
    on_start: Callable[["Supervisor"], None] = lambda _: None
    _watched: dict[str, _Watched] = field(default_factory=dict)

    def add(self, children: Iterable[Child]) -> None:
        self._watched |= {child.name: _Watched(child) for child in children}

    @property
    def pids(self) -> dict[str, int]:
        return {name: one.child.process.pid for name, one in self._watched.items() if one.child.process}

    def are_ready(self, *names: str) -> bool:
        """With no names, all. A server that is not ours counts as ready."""
        return all(one.ready for name, one in self._watched.items() if name in names or not names)

    def restart(self, *names: str) -> None:
        for one in (self._watched[name] for name in names if name in self._watched):
            stop([one.child], seconds=10)
            one.child.process, one.ready, one.next_start = None, False, 0

    def tend(self) -> None:
        """One round. Raises only for a child that has never served: later, it is worth trying for ever."""
        for one in self._watched.values():
            try:
                self._tend(one)
            except (StartError, OSError) as error:
                if not one.has_served:
                    raise StartError(str(error)) from None
                if one.child.is_running:  # The fault was ours, such as no room to copy its log.
                    continue
                steady = time.monotonic() - one.started_at > _STEADY_SECONDS
                one.pause = 0 if steady else min(one.pause + 0.5, _LONGEST_PAUSE_SECONDS)
                one.child.process, one.ready, one.next_start = None, False, time.monotonic() + one.pause
                say(f"{error}\nStarting {one.child.name} again.")

    def _tend(self, one: _Watched) -> None:
        child, now = one.child, time.monotonic()
        if child.process is None:
            if now >= one.next_start and (not child.needs or self.are_ready(*child.needs)):
                one.started_at = now
                child.start(own_group=True)
                self.on_start(self)
        elif not child.is_running:
            code = child.process.returncode
            if code == -signal.SIGKILL:  # Its log knows nothing of that.
                raise StartError(f"{child.name} was killed, by someone or for lack of memory.")
            raise StartError(child.explain(f"ended with code {code}"))
        elif not one.ready:
            if child.is_ready():
                one.ready = one.has_served = True
            elif not one.has_served and now - one.started_at > START_SECONDS:
                raise StartError(child.explain(f"did not answer within {START_SECONDS} s"))
        elif child.log.exists() and child.log.stat().st_size > _LOG_BYTES:
            # The child keeps the file open, and appends.
            shutil.copyfile(child.log, child.log.with_suffix(".log.1"))
            child.log.write_bytes(b"")
