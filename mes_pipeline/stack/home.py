"""What a home remembers between starts: its passwords and its ports."""

import fcntl
import json
import os
import secrets
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mes_pipeline.model.problems import MesError

LOOPBACK = "127.0.0.1"


def write_private(path: Path, text: str) -> Path:
    """Whole or not at all, and readable by its owner only."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
    return Path(draft.name).replace(path)


@dataclass(frozen=True)
class Home:
    path: Path
    _claims: ExitStack

    def folder(self, name: str) -> Path:
        folder = self.path / name
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder

    def _recall(self, name: str) -> dict[str, Any]:
        file = self.path / name
        return json.loads(file.read_text()) if file.exists() else {}

    def secret(self, name: str) -> str:
        known = self._recall("secrets.json")
        if name not in known:
            known[name] = secrets.token_hex(20)
            write_private(self.path / "secrets.json", json.dumps(known, indent=2))
        return known[name]

    def port(self, name: str, usual: int) -> int:
        """Last time's port if it is free, so that clients stay configured; else the first free one from `usual`."""
        known = self._recall("ports.json")
        for port in (known.get(name, usual), *range(usual, usual + 500)):
            if self._claim(port):
                write_private(self.path / "ports.json", json.dumps(known | {name: port}, indent=2))
                return port
        raise MesError(f"No port from {usual} on is free for {name}.")

    def _claim(self, port: int) -> bool:
        # The abstract socket keeps other homes off the port until its server listens, and while that restarts.
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0mes-pipeline-port-{port}")
            socket.create_server((LOOPBACK, port)).close()
        except OSError:
            claim.close()
            return False
        self._claims.enter_context(claim)
        return True


@contextmanager
def open_home(path: Path) -> Iterator[Home]:
    """One process at a time. The lock ends with that process, however it ends."""
    with ExitStack() as claims:
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            fcntl.flock(claims.enter_context((path / "lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise MesError(f"{path} is in use. Stop it with `mes down`, or choose another MES_HOME.") from None
        except OSError as error:
            raise MesError(f"MES_HOME can't be used: {error}") from None
        yield Home(path.resolve(), claims)
