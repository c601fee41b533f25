"""Take in an uploaded file: refuse it outright, or store it and only then read it.

Once the bytes are in the landing bucket a run will find them, so a crash at any later step loses nothing.
"""

import hashlib
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

import sqlalchemy as sa

from mes_pipeline.formats.mentions import mentions
from mes_pipeline.formats.read import ReaderCrashed, read_report
from mes_pipeline.ingest import inbox
from mes_pipeline.ingest.contents import landed_copies
from mes_pipeline.ingest.read import Read
from mes_pipeline.ingest.stage import outcome_of
from mes_pipeline.ingest.status import errors_of
from mes_pipeline.model.access import Action, Caller
from mes_pipeline.model.bounds import MAX_FILE_BYTES, MAX_PATH_BYTES
from mes_pipeline.model.checks import check_reports
from mes_pipeline.model.files import Status, file_id
from mes_pipeline.model.plant import Plant
from mes_pipeline.model.problems import NotFound, Problem, Refused, shorten
from mes_pipeline.model.reports import Report
from mes_pipeline.model.schemas import broken_rules
from mes_pipeline.storage import ledger, outcomes
from mes_pipeline.storage.buckets import RawFile
from mes_pipeline.storage.store import Store

_MAX_NAME_BYTES = 255
"""MinIO keeps each part of a key as a folder."""
_UNLISTABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
"""S3 lists and removes keys in XML, which can't hold these or changes them."""


@dataclass(frozen=True)
class Receipt:
    id: str
    status: Status
    sha256: str
    errors: list[Problem] = field(default_factory=list)
    """Of a file that is rejected."""
    error_total: int = 0


def check_source(plant: Plant, caller: Caller, source: str) -> None:
    caller.require(Action.UPLOAD, source)
    if source not in plant.sources:
        names = ", ".join(caller.visible(plant.sources))
        raise NotFound("UNKNOWN_SOURCE", f'There is no source "{shorten(source)}". The sources are: {names}.')


def check_path(source: str, path: str) -> None:
    """Refuse what an S3 server would refuse, or would store under another name."""
    parts = path.split("/")
    if _UNLISTABLE.search(path):
        why = "holds a control character or one that is not valid Unicode"
    elif "\\" in path:
        why = "holds a backslash; separate folders with /"
    elif any(part.strip() in ("", ".", "..") for part in parts):
        why = 'must be relative and end in a name, with no part that is empty, "." or ".."'
    elif any(len(part.encode()) > _MAX_NAME_BYTES for part in parts):
        why = f"has a part longer than {_MAX_NAME_BYTES} bytes"
    elif len(f"{source}/{path}".encode()) > MAX_PATH_BYTES:
        why = f"is longer than {MAX_PATH_BYTES - len(source) - 1} bytes"
    elif any(part.endswith("__XLDIR__") or part == "xl.meta" for part in parts):
        why = "holds a name that MinIO keeps for itself"
    else:
        return
    raise Refused("BAD_PATH", f"The path {shorten(path)!r} {why}.")


def check_file(plant: Plant, source: str, path: str, size: int) -> None:
    check_path(source, path)
    if size > MAX_FILE_BYTES:
        raise Refused("FILE_TOO_LARGE", f"The file has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}.")
    format_ = inbox.format_of(plant, source)
    if format_ and not format_.takes(path):
        raise Refused("WRONG_EXTENSION", f"The name of a file of {source} ends in {' or '.join(format_.extensions)}.")


def read_now(plant: Plant, file: "RawFile | ledger.File", data: bytes, corrections: Mapping[str, str]) -> Report | None:
    """What a run will make of the file. None if its reader is broken: the run then records that."""
    format_ = inbox.format_of(plant, file.source) if file.source in plant.sources else None
    with suppress(ReaderCrashed):
        if format_:
            report = read_report(format_, file.path, data, plant.timezone, corrections, file.arrived_at)
            return check_reports([report], [corrections], broken_rules)[0]
    return None


def accept(
    store: Store, plant: Plant, caller: Caller, source: str, path: str, data: bytes, traceparent: str | None = None
) -> Receipt:
    check_source(plant, caller, source)
    check_file(plant, source, path, len(data))
    sha256, now = hashlib.sha256(data).hexdigest(), datetime.now(UTC)
    format_ = inbox.format_of(plant, source)
    day = inbox.day_of(plant, format_, path, now)
    new = RawFile(file_id(source, path, sha256), source, path, sha256, len(data), day, now)
    with store.engine.connect() as connection:
        if (file := ledger.glance(connection, new.id)) and file.raw_key and not _is_unread(file):
            return _receipt(connection, new, file)
    if not (file and file.raw_key):
        store.buckets.deliver(source, path, data)
    report = read_now(plant, new, data, {})
    named = mentions(path, data) if report is None or report.errors else _barcodes(report)
    with store.engine.begin() as connection:
        ledger.announce(connection, new, traceparent)  # This locks the row.
        file = ledger.glance(connection, new.id)
        assert file
        if _is_unread(file):
            outcomes.add_mentions(connection, new.id, named)
            if format_ and report and report.errors:
                (whole,) = ledger.get_many(connection, [new.id])
                read = Read(whole, Status.REJECTED, format_.name, format_.version, report)
                outcomes.record_first(connection, outcome_of(read, now))
                return Receipt(new.id, Status.REJECTED, sha256, list(report.errors), report.error_total)
        return _receipt(connection, new, file)


def _is_unread(file: ledger.File) -> bool:
    return not file.attempts and not file.generation


def _barcodes(report: Report) -> set[str]:
    headers = (barcode for each in report.inspections for barcode in (each.panel_barcode, each.parent_barcode))
    boards = (board.barcode for each in report.inspections for board in each.boards)
    return {barcode for barcode in (*headers, *boards) if barcode}


def _receipt(connection: sa.Connection, new: RawFile, file: ledger.File) -> Receipt:
    if file.status != Status.REJECTED:
        return Receipt(new.id, Status(file.status), new.sha256)
    found = errors_of(connection, new.id, file.attempts)
    return Receipt(new.id, Status.REJECTED, new.sha256, found.errors, found.error_total)


def known(store: Store, source: str, pairs: Collection[tuple[str, str]]) -> list[tuple[str, str]]:
    """Those (path, SHA-256) whose bytes are in a bucket. A line PC may let go of its own copy on this answer."""
    asked = {file_id(source, *pair): pair for pair in pairs if not _UNLISTABLE.search(pair[0])}
    with store.engine.connect() as connection:
        files = ledger.get_many(connection, asked)
    landed = {file.id for file in files if not file.raw_key and landed_copies(store, file)}
    with store.engine.connect() as connection:  # Asked last, to include what a run has moved meanwhile.
        safe = landed | ledger.archived(connection, [file.id for file in files])
    return [pair for id_, pair in asked.items() if id_ in safe]
