"""`mes upload`: send files through the API or, where there is no app, straight to the landing bucket."""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, TypeVar

from cyclopts import Parameter
from pydantic_settings import BaseSettings
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from mes_pipeline.cli.terminal import Json, print_json, say
from mes_pipeline.model.bounds import MAX_FILE_BYTES
from mes_pipeline.model.files import WAITING, Status
from mes_pipeline.model.problems import MesError, Refused, shorten
from mes_pipeline.model.settings import SETTINGS_FILE, Settings, home

T = TypeVar("T")

_PATIENCE_SECONDS = 30
_PUBLISHED = (Status.COMPLETED, Status.DUPLICATE)
_REFUSED = "refused"


class _AppSettings(BaseSettings):
    """Enough for a machine that knows nothing of the servers behind the app."""

    model_config = Settings.model_config
    app_url: str | None = None
    token: str | None = None
    admin_token: str | None = None


@dataclass(frozen=True)
class Sent:
    path: str
    status: str
    id: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class _Way:
    send: Callable[[str, bytes], Sent]
    status: Callable[[str], str]


def upload(
    *paths: Path, source: str, wait: Annotated[bool, Parameter(negative="")] = False, json: Json = False
) -> None:
    """Send files or folders. Exits with 1 if a file is refused or rejected, or with --wait is not published.

    Parameters
    ----------
    paths
        A file is sent under its name. A folder's files, but for hidden ones, keep their paths within it.
    source
        The machine that wrote them, as plant.toml names it.
    wait
        Return once every file has an outcome.
    """
    files = _gather(paths)
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with (
        _way(source) as way,
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar,
    ):
        sent = [_send(way, *file) for file in bar.track(files, description="Sending")]
        if wait:
            sent = [_outcome(way, file) for file in bar.track(sent, description="Publishing")]
    wrong = [file for file in sent if file.status not in (*_PUBLISHED, *WAITING)]
    if json:
        print_json({"files": [asdict(file) for file in sent]})
    else:
        for file in wrong:
            say(f"{file.status}: {file.path}" + (f" (mes status {file.id})" if file.id else ""))
            for line in (file.reason or "").splitlines()[:5]:
                say(f"  {line}")
        counts = ", ".join(f"{count:,} {status}" for status, count in Counter(file.status for file in sent).items())
        say(f"{len(sent):,} files: {counts}" if len(sent) > 1 else f"1 file: {sent[0].status} {sent[0].id or ''}")
    if wrong:
        sys.exit(1)


def _gather(paths: Sequence[Path]) -> list[tuple[Path, str]]:
    def unreadable(error: OSError) -> None:
        raise MesError(f"{error.filename} can't be read: {error.strerror}.")

    files = []
    for path in paths:
        if path.is_file():
            files.append((path, path.name))
            continue
        for folder, folders, names in os.walk(path, onerror=unreadable):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            found = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
            files += [(file, file.relative_to(path).as_posix()) for file in found]
    if not files:
        raise MesError("There is no file to send. Name files, or folders that hold some.")
    return files


def _send(way: _Way, file: Path, path: str) -> Sent:
    if (spelled := shorten(path, len(path))) != path:
        return Sent(spelled, _REFUSED, reason="The name is not valid Unicode.")
    try:
        if not file.is_file():
            return Sent(path, _REFUSED, reason="It is not a plain file.")
        if (size := file.stat().st_size) > MAX_FILE_BYTES:
            return Sent(path, _REFUSED, reason=f"The file has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}.")
        data = file.read_bytes()
    except OSError as error:
        return Sent(path, _REFUSED, reason=f"It can't be read: {error.strerror}.")
    return way.send(path, data)


def _outcome(way: _Way, file: Sent) -> Sent:
    while file.id and file.status in WAITING:
        file = replace(file, status=way.status(file.id))
        time.sleep(0.5 if file.status in WAITING else 0)
    return file


@contextmanager
def _way(source: str) -> Iterator[_Way]:
    settings = _AppSettings(_env_file=home() / SETTINGS_FILE)  # type: ignore[call-arg]
    if not settings.app_url:
        yield _to_the_bucket(source)
        return
    from mes_pipeline.uploader.client import Client

    if not (token := settings.token or settings.admin_token):
        raise MesError(f"Set MES_TOKEN to a token of {settings.app_url}. `mes token create` makes one.")
    with Client(settings.app_url, token) as client:

        def send(path: str, data: bytes) -> Sent:
            receipt = _patiently(partial(client.upload, source, path, data))
            return Sent(path, receipt.body.get("status", _REFUSED), receipt.body.get("id"), receipt.reason or None)

        yield _Way(send, lambda file_id: _patiently(partial(client.file, file_id))["status"])


def _patiently(request: Callable[[], T]) -> T:
    from mes_pipeline.uploader.client import ServerError, Unavailable

    deadline, told = time.monotonic() + _PATIENCE_SECONDS, False
    while True:
        try:
            return request()
        except ServerError as error:
            if not isinstance(error, Unavailable) or time.monotonic() > deadline:
                raise MesError(str(error)) from None
            if not told:
                print(f"{str(error).rstrip('.')}. Trying again for {_PATIENCE_SECONDS} s.", file=sys.stderr)
                told = True
            time.sleep(min(error.retry_after or 1, _PATIENCE_SECONDS))


def _to_the_bucket(source: str) -> _Way:
    from mes_pipeline.cli.files import at_the_terminal
    from mes_pipeline.ingest import accept
    from mes_pipeline.ingest.status import file_status
    from mes_pipeline.model.plant import load_plant
    from mes_pipeline.storage.store import open_store

    store, plant, caller = open_store(), load_plant(), at_the_terminal()
    accept.check_source(plant, caller, source)

    def send(path: str, data: bytes) -> Sent:
        try:
            receipt = store.patiently(partial(accept.accept, store, plant, caller, source, path, data))
        except Refused as refusal:
            return Sent(path, _REFUSED, reason=str(refusal))
        return Sent(path, receipt.status, receipt.id, "\n".join(e.describe(path) for e in receipt.errors) or None)

    return _Way(send, lambda file_id: store.patiently(partial(file_status, store, plant, caller, file_id)).status)
