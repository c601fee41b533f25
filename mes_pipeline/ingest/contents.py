"""A file's own bytes, wherever they are at this moment, and its lines as its format decodes them."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import webencodings

from mes_pipeline.formats.reading import Reading
from mes_pipeline.ingest.inbox import format_of
from mes_pipeline.ingest.status import find
from mes_pipeline.model.access import Action, Caller
from mes_pipeline.model.bounds import MAX_FILE_BYTES
from mes_pipeline.model.plant import Plant
from mes_pipeline.model.problems import Conflict, NotFound, Refused, shorten
from mes_pipeline.storage.buckets import Landed, Missing, RawFile
from mes_pipeline.storage.ledger import File, get
from mes_pipeline.storage.store import Store

_LINE_LENGTH = 2000


@dataclass(frozen=True)
class Line:
    number: int
    text: str


def landed_copies(store: Store, file: File | RawFile) -> list[Landed]:
    """The versions in the landing bucket that may be this file."""
    key = f"{file.source}/{file.path}"
    # A key is listed before every other key that starts with it.
    history = next(store.buckets.landed(key), [])
    return [version for version in history if version.key == key and version.is_file and version.size == file.size]


def contents(store: Store, file: File) -> bytes:
    """Checked against the SHA-256 that the file arrived with."""
    buckets = store.buckets
    if file.size > MAX_FILE_BYTES:
        raise Refused(
            "FILE_TOO_LARGE", f"The file has {file.size:,} bytes. Fetch it from the raw bucket by its raw_key."
        )
    if not file.raw_key:
        for version in reversed(landed_copies(store, file)):
            with suppress(Missing):
                data = buckets.get(buckets.landing, version.key, version.version)
                if hashlib.sha256(data).hexdigest() == file.sha256:
                    return data
        with store.engine.connect() as connection:  # A run registers a file before it removes it from landing.
            file = get(connection, file.id) or file
    with suppress(Missing):
        if file.raw_key:
            data = buckets.get(buckets.raw, file.raw_key)
            if hashlib.sha256(data).hexdigest() != file.sha256:
                raise Conflict("RAW_DAMAGED", "The archived copy no longer has the SHA-256 that the file arrived with.")
            return data
    raise NotFound("RAW_MISSING", "The file's bytes are no longer in the buckets.")


def raw_file(store: Store, caller: Caller, file_id: str) -> tuple[File, bytes]:
    with store.engine.connect() as connection:
        file = find(connection, caller, file_id, Action.READ)
    return file, contents(store, file)


def raw_lines(store: Store, plant: Plant, caller: Caller, file_id: str, first: int = 1, count: int = 50) -> list[Line]:
    """Numbered as errors number them. Long lines are cut, and bytes that can't be decoded show as U+FFFD."""
    file, data = raw_file(store, caller, file_id)
    text = webencodings.decode(data, _encoding(plant, file, data))[0]
    lines = (found[1] for found in re.finditer(r"(?!\Z)([^\r\n]*)(?:\r\n?|\n|\Z)", text))
    start = max(first, 1) - 1
    return [Line(n, shorten(line, _LINE_LENGTH)) for n, line in islice(enumerate(lines, 1), start, start + count)]


class _Asked(BaseException):
    pass


class _Probe(Reading):
    def text(self, encoding: str, end: int | None = None) -> str:
        raise _Asked(encoding)


def _encoding(plant: Plant, file: File, data: bytes) -> str:
    """The one that the file's reader asks for. An XML file declares its own."""
    format_ = format_of(plant, file.source) if file.source in plant.sources else None
    try:
        with suppress(Exception):
            if format_:
                next(iter(format_.read(_Probe(file.path.rpartition("/")[2], data, plant.timezone))), None)
    except _Asked as asked:
        return str(asked)
    return "utf-8"
