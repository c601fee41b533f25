"""Restore the database from the raw bucket: register the files with their decisions, then read them as a run does.

It only adds, and every step may be repeated. Live runs may work beside it, since outcomes follow the order of arrival.
"""

import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import partial
from tempfile import TemporaryFile

import sqlalchemy as sa

from mes_pipeline.ingest import correct, inbox
from mes_pipeline.ingest.archive import fetch
from mes_pipeline.ingest.run import Run, running
from mes_pipeline.ingest.stage import stage
from mes_pipeline.ingest.status import Decision
from mes_pipeline.ingest.swap import swap
from mes_pipeline.ingest.workers import WORKERS
from mes_pipeline.model.files import ITEMS, WAITING, Status
from mes_pipeline.model.plant import Plant
from mes_pipeline.model.problems import MesError
from mes_pipeline.quality import summaries
from mes_pipeline.quality.history import chunks
from mes_pipeline.storage import counters, leases, ledger
from mes_pipeline.storage.buckets import RAW_FILES, Missing, RawFile, Unreadable
from mes_pipeline.storage.migrate import is_current, prepare
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables import files as tables
from mes_pipeline.storage.tables.base import NOW
from mes_pipeline.upkeep.retention import STALE_DIGEST, drop_old_details

_UNFINISHED = tables.counters.c.name == "rebuild"
_RUN = "rebuild:"
_BATCH = 500
_HELD_BACK = "A rebuild applies no workbook. Restore the item tables from a backup, or retry this file."


@dataclass
class Rebuilt:
    registered: int = 0
    decisions: int = 0
    workbooks: int = 0
    """Of `registered`. They are cancelled."""
    files: dict[str, int] = field(default_factory=dict)
    """The whole ledger at the end, by status."""
    problems: list[str] = field(default_factory=list)
    """What is in the raw bucket and could not be restored."""


def rebuild(
    store: Store, plant: Plant, *, missing: bool = False, progress: Callable[[str], None] = lambda _: None
) -> Rebuilt:
    """With `missing`, the database may be in use: it gets the files and decisions that it lacks."""
    if not store.buckets.folders(store.buckets.raw, RAW_FILES):
        raise MesError(f'The bucket "{store.buckets.raw}" holds no archived file. Check MES_S3_URL and MES_RAW_BUCKET.')
    with store.engine.connect() as connection:
        if not missing:
            _refuse_if_in_use(connection)
        current = is_current(connection)
    if not current:
        prepare(store.settings)
    store.transact(_begin)
    done = Rebuilt()
    with running(store, plant, f"{_RUN}{uuid.uuid4()}") as run:
        _register(run, done, progress)
        _read(run, progress)
        summaries.refresh(store, plant)
        run.transact(partial(_end, plant, done))
    return done


def _refuse_if_in_use(connection: sa.Connection) -> None:
    has_files = sa.inspect(connection).has_table(tables.ledger.name) and connection.scalar(
        sa.select(tables.ledger.c.id).limit(1)
    )
    if has_files and not connection.scalar(sa.select(tables.counters.c.name).where(_UNFINISHED)):
        raise MesError(
            f'The database "{connection.engine.url.database}" already holds files, so nothing was done. Point'
            " MES_DATABASE_URL at an empty one, or add only what this one lacks with `mes rebuild --missing`."
        )


def _begin(connection: sa.Connection) -> None:
    counters.lock(connection, "rebuild")
    # An earlier rebuild is dead, or stops at its next write.
    earlier = sa.select(tables.leases.c.run_id).where(tables.leases.c.run_id.startswith(_RUN))
    for run_id in connection.scalars(earlier).all():
        leases.release(connection, run_id, crashed=True)


def _register(run: Run, done: Rebuilt, progress: Callable[[str], None]) -> None:
    store, decided = run.store, {}
    for file_id in store.buckets.folders(store.buckets.raw, correct.DECISIONS):
        # A damaged one stops the rebuild here, or its file might be published though it was cancelled.
        decided[file_id] = list(correct.archived_decisions(store, file_id))

    def describe(key: str) -> RawFile | None:
        try:
            return store.patiently(partial(store.buckets.describe, key))
        except Unreadable as error:
            done.problems.append(str(error))
            return None

    def enter(files: list[RawFile], ids: set[str]) -> None:
        theirs = {file_id: decided.pop(file_id) for file_id in ids & decided.keys()}
        counts = run.transact(partial(_enter, files, theirs))
        done.registered += counts["files"]
        done.decisions += counts["decisions"]
        done.workbooks += counts["workbooks"]
        for file in store.transact(partial(ledger.get_many, ids=theirs)):
            if file.status == Status.CANCELLED:
                correct.note_mentions(store, file)

    with ThreadPoolExecutor(WORKERS) as pool:
        # Keys are listed by day and arrival, so the first copy of a file that was archived twice comes first.
        for keys in chunks(store.buckets.keys(store.buckets.raw, RAW_FILES), _BATCH):
            progress(f"Registering {keys[0].removeprefix(RAW_FILES)[:10]}")
            ids = {RawFile.id_in(key) for key in keys}
            known = {file.raw_key for file in store.transact(partial(ledger.get_many, ids=ids))}
            files = list(filter(None, pool.map(describe, (key for key in keys if key not in known))))
            enter(files, ids)
    # A file can be cancelled or corrected before it is archived. It stays in landing, which live runs may need.
    for file in _landed(run) if decided else ():
        if file.id in decided:
            store.transact(partial(ledger.announce, file=file))
            enter([], {file.id})
    for file_id in decided:
        done.problems.append(f"{correct.DECISIONS}{file_id} is about a file that was not found. Try `--missing`.")


def _landed(run: Run) -> Iterator[RawFile]:
    for source in inbox.survey(run.store.buckets, run.plant)[0]:
        format_ = inbox.format_of(run.plant, source)
        for _, history in inbox.landed(run.store.buckets, run.plant, source):
            for version in (version for version in history if version.is_file):
                with suppress(Missing), TemporaryFile() as copy:
                    yield fetch(run, version, format_, copy)


def _enter(files: Sequence[RawFile], decided: Mapping[str, list[Decision]], connection: sa.Connection) -> Counter[str]:
    """In one transaction, or a live run could publish a file that was cancelled."""
    known = {file.id: file for file in ledger.get_many(connection, [file.id for file in files]) if file.raw_key}
    ledger.register(connection, files)
    for file in files:
        if file.id in known and file.source != ITEMS and file.arrived_at < known[file.id].arrived_at:
            _backdate(connection, file)
    applied = sum(correct.replay(connection, each) for its in decided.values() for each in its)
    new = {file.id: file for file in files if file.id not in known}
    # What a workbook did depended on things that are not archived, such as whether the opening stock was closed.
    workbooks = [file.id for file in new.values() if file.source == ITEMS]
    held_back = {"status": Status.CANCELLED.value, "cause": "cancel", "reason": _HELD_BACK, "finished_at": NOW}
    connection.execute(tables.ledger.update().where(tables.ledger.c.id.in_(workbooks)).values(held_back))
    return Counter(files=len(new), decisions=applied, workbooks=len(workbooks))


def _backdate(connection: sa.Connection, file: RawFile) -> None:
    """It was sent again to a database that had forgotten it. Rewriting it restores its place among its revisions."""
    row = tables.ledger.c
    change = tables.ledger.update().where(row.id == file.id, row.arrived_at > file.arrived_at)
    status = sa.case((row.status == Status.CANCELLED.value, row.status), else_=Status.RECEIVED.value)
    place = {"day": file.day, "arrived_at": file.arrived_at, "raw_key": file.raw_key}
    connection.execute(change.values(**place, status=status, digest=STALE_DIGEST, generation=row.generation + 1))


def _read(run: Run, progress: Callable[[str], None]) -> None:
    row, sources = tables.ledger.c, list(run.plant.sources)
    left = sa.select(row.day).where(row.status.in_(WAITING), row.raw_key.is_not(None), row.source.in_(sources))
    left = left.where(row.arrived_at <= datetime.now(UTC)).distinct().order_by(row.day.desc())

    def read_day(day: date) -> bool:
        progress(f"Reading {day}")
        stage(run, day, sources, again=False)
        if not swap(run, sources).files:
            return False
        summaries.refresh(run.store, run.plant)
        drop_old_details(run.store, run.plant, day)
        return True

    # The newest day first: its boards are the ones that people ask about.
    while days := run.transact(lambda connection: connection.scalars(left).all()):
        if not sum(map(read_day, days)):
            # Live runs hold the rest, or dead ones that a backup remembers.
            run.store.transact(_release_dead)
            time.sleep(1)
    leases.sweep(run.store)


def _release_dead(connection: sa.Connection) -> None:
    for run_id in (leases.living(connection) or ((), ()))[1]:
        leases.release(connection, run_id, crashed=True)


def _end(plant: Plant, done: Rebuilt, connection: sa.Connection) -> None:
    row = tables.ledger.c
    done.files = dict(connection.execute(sa.select(row.status, sa.func.count()).group_by(row.status)).all())
    waiting = sa.select(row.source, sa.func.count()).where(row.status.in_(WAITING)).group_by(row.source)
    for source, count in connection.execute(waiting):
        if not plant.receives(source):
            done.problems.append(f"plant.toml has no source {source}. Its files ({count:,}) wait until it has.")
    connection.execute(tables.counters.delete().where(_UNFINISHED))
