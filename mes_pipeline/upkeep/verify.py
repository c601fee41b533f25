"""Reconcile the landing bucket, the raw bucket, the ledger and the published rows. It mends nothing.

Ingestion goes on meanwhile. A file only ever moves from landing to raw to the ledger and then leaves landing, so
whatever looks amiss is looked for again in that order before it is named.
"""

import hashlib
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, fields
from datetime import date, timedelta
from functools import partial

import sqlalchemy as sa
from sqlalchemy.dialects.mysql import insert

from mes_pipeline.ingest import inbox
from mes_pipeline.ingest.contents import landed_copies
from mes_pipeline.ingest.correct import DECISIONS, archived_decisions
from mes_pipeline.ingest.run import batches
from mes_pipeline.ingest.status import Decision
from mes_pipeline.ingest.workers import WORKERS
from mes_pipeline.model.files import WAITING
from mes_pipeline.model.plant import Plant
from mes_pipeline.quality.history import chunks
from mes_pipeline.storage import ledger
from mes_pipeline.storage.buckets import RAW_FILES, Missing, RawFile, Unreadable
from mes_pipeline.storage.ledger import File
from mes_pipeline.storage.outages import StorageError
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables.access import decisions
from mes_pipeline.storage.tables.base import NOW
from mes_pipeline.storage.tables.files import ledger as files_table
from mes_pipeline.storage.tables.upkeep import verified
from mes_pipeline.upkeep import stored
from mes_pipeline.upkeep.stored import Fault

MAX_NAMED = 10_000
NO_DAY = "no day"
"""The part that holds what belongs to no day."""

_PAGE = 2000


@dataclass(frozen=True)
class Mismatch:
    kind: str
    message: str
    file_id: str | None = None
    day: date | None = None


@dataclass
class Findings:
    days: int = 0
    files: int = 0
    bytes: int = 0
    waiting: int = 0
    """Of `files`, those that a run has still to read."""
    mismatch_total: int = 0
    mismatches: list[Mismatch] = field(default_factory=list)
    """The first `MAX_NAMED`."""

    def add(self, mismatches: Iterable[Mismatch]) -> int:
        before = self.mismatch_total
        for mismatch in mismatches:
            self.mismatch_total += 1
            if len(self.mismatches) < MAX_NAMED:
                self.mismatches.append(mismatch)
        return self.mismatch_total - before

    def summary(self) -> str:
        checked = f"Days: {self.days:,}. Files: {self.files:,} ({self.bytes / 1e6:,.1f} MB, {self.waiting:,} waiting)."
        return f"{checked} Mismatches: {self.mismatch_total:,}."


def verify(store: Store, plant: Plant, first: date | None = None, last: date | None = None) -> Findings:
    """With neither day, everything. What belongs to no day is left out of a range."""
    parts = [str(day) for day in all_days(store) if (first or day) <= day <= (last or day)]
    return _verify(store, plant, parts if first or last else [*parts, NO_DAY])


def verify_in_turn(store: Store, plant: Plant, seconds: float) -> Findings:
    """Begin no further day after this long. New days come first, then those that failed, then the longest unchecked."""
    deadline = time.monotonic() + seconds
    past = {row.part: row for row in store.transact(lambda connection: connection.execute(verified.select()).all())}
    days = all_days(store)[::-1]
    # A day that was checked while it was still filling has not been checked.
    settled = {str(d) for d in days if str(d) in past and past[str(d)].at.date() > d + timedelta(days=1)}
    settled |= past.keys() & {NO_DAY}
    parts = [*map(str, days), NO_DAY]
    turns = sorted(
        parts[2:],
        key=lambda part: (not past[part].mismatches, past[part].at.timestamp()) if part in settled else (True, 0),
    )
    return _verify(store, plant, (p for p in parts[:2] + turns if p in parts[:2] or time.monotonic() < deadline))


def all_days(store: Store) -> list[date]:
    days = set(store.transact(lambda connection: connection.scalars(sa.select(files_table.c.day).distinct()).all()))
    checked = store.transact(lambda connection: connection.scalars(sa.select(verified.c.part)).all())
    for name in (*store.buckets.folders(store.buckets.raw, RAW_FILES), *checked):
        with suppress(ValueError):
            days.add(date.fromisoformat(name))
    return sorted(days)


def _verify(store: Store, plant: Plant, parts: Iterable[str]) -> Findings:
    found = Findings()
    strays = inbox.undeleted(store.buckets, inbox.survey(store.buckets, plant)[1])
    found.add(Mismatch("unknown_source", f"landing: {name} belongs to no source of plant.toml") for name in strays)
    decided = set(store.buckets.folders(store.buckets.raw, DECISIONS))
    for part in parts:
        if part == NO_DAY:
            with store.snapshot() as connection:
                count = found.add(Mismatch(*fault) for fault in stored.ownerless(connection))
        else:
            day = date.fromisoformat(part)
            found.days += 1
            count = found.add(_registered(store, plant, day, decided, found)) + found.add(_unregistered(store, day))
        outcome = {"at": NOW, "mismatches": count}
        with suppress(StorageError), store.engine.begin() as connection:  # An account that may only read can verify.
            connection.execute(insert(verified).values(part=part, **outcome).on_duplicate_key_update(outcome))
    return found


def _registered(store: Store, plant: Plant, day: date, decided: set[str], found: Findings) -> Iterator[Mismatch]:
    layouts: dict[int, str | None] = {}

    def in_database(ids: list[str]) -> tuple[list[File], list[tuple[File, Fault]], set[str]]:
        with store.snapshot() as connection:
            files = list(ledger.get_many(connection, ids))
            theirs = connection.scalars(sa.select(decisions.c.file_id).where(decisions.c.file_id.in_(ids))).all()
            return files, list(stored.faults(connection, files, layouts)), set(theirs)

    with ThreadPoolExecutor(WORKERS) as pool:
        for batch in batches(_files_of(store, day), lambda file: file.size):
            files, faults, with_decisions = store.patiently(partial(in_database, [file.id for file in batch]))
            in_buckets = pool.map(lambda file: store.patiently(partial(_bytes_fault, store, file)), files)
            for file, fault in zip(files, in_buckets, strict=True):
                found.files, found.bytes = found.files + 1, found.bytes + file.size
                found.waiting += file.status in WAITING
                faults += [(file, fault)] if fault else []
                if file.status in WAITING and not plant.receives(file.source):
                    faults.append((file, ("unknown_source", "waits, but plant.toml has no such source")))
                if file.corrections or file.id in decided or file.id in with_decisions:
                    faults += [(file, each) for each in store.transact(partial(_decision_faults, store, file.id))]
            for file, (kind, wrong) in faults:
                yield Mismatch(kind, f"{file.source}/{file.path} {wrong}", file.id, file.day)


def _files_of(store: Store, day: date) -> Iterator[File]:
    """A page at a time, along the index of day and source."""
    its = files_table.c.day == day
    query = sa.select(files_table.c.source).where(its).distinct()
    for source in store.transact(lambda connection: connection.scalars(query).all()):
        page = sa.select(*files_table.c["id", "size"]).where(its, files_table.c.source == source)
        page, last = page.order_by(files_table.c.id).limit(_PAGE), ""
        while files := store.transact(partial(_all, page.where(files_table.c.id > last))):
            yield from files
            last = files[-1].id


def _all(query: sa.Select, connection: sa.Connection) -> list[File]:
    return list(connection.execute(query))


def _sha256(store: Store, bucket: str, key: str, version: str | None = None) -> str:
    digest = hashlib.sha256()
    for chunk in store.buckets.chunks(bucket, key, version):
        digest.update(chunk)
    return digest.hexdigest()


def _is_landed(store: Store, file: File | RawFile) -> bool:
    for version in landed_copies(store, file):
        with suppress(Missing):
            if _sha256(store, store.buckets.landing, version.key, version.version) == file.sha256:
                return True
    return False


def _bytes_fault(store: Store, file: File) -> Fault | None:
    if not file.raw_key:
        if _is_landed(store, file):
            return None
        file = store.transact(partial(ledger.get, file_id=file.id)) or file
        if not file.raw_key:
            return "file_lost", "was received, but is in neither bucket"
    try:
        if _sha256(store, store.buckets.raw, file.raw_key) != file.sha256:
            return "raw_changed", f"no longer has the SHA-256 that it arrived with, at {file.raw_key}"
        recorded = store.buckets.describe(file.raw_key)
    except Missing:
        return "raw_missing", f"is not in the raw bucket, at {file.raw_key}"
    except Unreadable:
        return "raw_metadata", f"has lost the metadata that a rebuild needs, at {file.raw_key}"
    if names := [each.name for each in fields(RawFile) if getattr(recorded, each.name) != getattr(file, each.name)]:
        return "raw_metadata", f"has another {' and '.join(names)} in the ledger than at {file.raw_key}"
    return None


def _decision_faults(store: Store, file_id: str, connection: sa.Connection) -> list[Fault]:
    # A decision is archived and committed under this lock.
    file = ledger.get(connection, file_id, lock=True)
    query = decisions.select().where(decisions.c.file_id == file_id).order_by(decisions.c.number)
    committed = [Decision(**row._asdict()) for row in connection.execute(query)]
    try:
        archived = list(archived_decisions(store, file_id))
    except Unreadable as error:
        return [("decision_lost", f"has a damaged decision: {error}")]
    faults = [("decision_lost", f"has a {d.kind} that the raw bucket lacks") for d in committed if d not in archived]
    faults += [
        ("decision_unapplied", f"has a {each.kind} only in the raw bucket, which a rebuild would apply")
        for each in archived[len(committed) :]
    ]
    corrected = {cell["key"]: cell["value"] for each in committed for cell in each.cells or ()}
    if file and (file.corrections or {}) != corrected:
        faults.append(("decision_lost", "has corrected values that its decisions do not account for"))
    return faults


def _unregistered(store: Store, day: date) -> Iterator[Mismatch]:
    """A second copy of a registered file is no mismatch: two runs may each have archived one of its resends."""
    for keys in chunks(store.buckets.keys(store.buckets.raw, f"{RAW_FILES}{day}/"), _PAGE):
        ids = {key: RawFile.id_in(key) for key in keys}
        known = store.transact(partial(ledger.archived, ids=list(ids.values())))
        for key in (key for key in keys if ids[key] not in known):
            try:
                file = store.patiently(partial(store.buckets.describe, key))
            except Unreadable as error:
                yield Mismatch("raw_foreign", str(error), day=day)
                continue
            if not (_is_landed(store, file) or store.transact(partial(ledger.archived, ids=[file.id]))):
                yield Mismatch("not_in_ledger", f"{file.source}/{file.path} is only at {key}", file.id, day)
