"""What became of a file, and of many. It shows committed work only, and only of sources that the caller may read."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime
from typing import Any, Literal

import sqlalchemy as sa

from mes_pipeline.model.access import Action, Caller
from mes_pipeline.model.bounds import MAX_PATH_BYTES
from mes_pipeline.model.files import ITEMS, WAITING, Status
from mes_pipeline.model.plant import Plant
from mes_pipeline.model.problems import NotFound, Problem, Refused, shorten
from mes_pipeline.storage.leases import LEASE_SECONDS
from mes_pipeline.storage.ledger import File, get
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables.access import decisions
from mes_pipeline.storage.tables.base import NOW
from mes_pipeline.storage.tables.files import attempts, beats, ledger, staged_files
from mes_pipeline.storage.tables.inspections import PUBLISHED, VALUES, headers

Stage = Literal["landed", "queued", "reading", "staged", "finished"]

_RECENT = 3000
"""Files in which a name is looked for first."""
_CURSOR_TIME = "%Y%m%d%H%M%S%f"
_RENEWED = beats.c.at > sa.func.timestampadd(sa.text("SECOND"), -LEASE_SECONDS, NOW)
# The sensor hands a dead run's files back, but it may have died with the run.
_STATUS = sa.case(
    (
        (ledger.c.status == Status.PROCESSING.value) & ~sa.exists().where(beats.c.run_id == ledger.c.run_id, _RENEWED),
        Status.RECEIVED.value,
    ),
    else_=ledger.c.status,
)


@dataclass(frozen=True)
class FileStatus:
    id: str
    source: str
    station: str | None
    path: str
    sha256: str
    size: int
    day: date
    status: Status
    stage: Stage
    format: str | None
    format_version: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    attempts: int
    total_rows: int | None
    processed_rows: int
    published_rows: int
    error_rows: int
    error_total: int
    barcode_count: int | None
    run_id: str | None
    run_url: str | None


@dataclass(frozen=True)
class Attempt:
    number: int
    status: Status
    cause: str
    actor: str | None
    reason: str | None
    format_version: str | None
    started_at: datetime | None
    finished_at: datetime
    error_total: int | None
    run_id: str | None
    run_url: str | None


@dataclass(frozen=True)
class Decision:
    file_id: str
    number: int
    kind: Literal["correction", "cancel", "retry"]
    at: datetime
    actor: str
    reason: str | None
    cells: list[dict[str, Any]] | None = None
    """Of a correction: `key`, `file_line`, `column`, `was` and `value`."""


@dataclass(frozen=True)
class FileDetail(FileStatus):
    history: list[Attempt]
    decisions: list[Decision]
    warnings: list[Problem]


@dataclass(frozen=True)
class FilePage:
    files: list[FileStatus]
    next_cursor: str | None


@dataclass(frozen=True)
class ErrorPage:
    attempt: int | None
    errors: list[Problem]
    error_total: int
    """Of the attempt. Only the first `MAX_PROBLEMS` are kept."""
    next_cursor: str | None = None


@dataclass(frozen=True)
class Filter:
    statuses: Collection[Status] = ()
    sources: Collection[str] = ()
    stations: Collection[str] = ()
    name: str | None = None
    """Any part of the path, in either case."""
    path: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    """Of arrival, `until` excluded. A time with no offset is the plant's."""

    def conditions(self, plant: Plant, caller: Caller) -> list[sa.ColumnElement[bool]]:
        def aware(time: datetime) -> datetime:
            if not 1970 <= time.year < 9999:
                raise Refused("BAD_REQUEST", f"The year {time.year} is out of range.")
            return time if time.tzinfo else time.replace(tzinfo=plant.timezone)

        found: list[sa.ColumnElement[bool]] = []
        if caller.sources is not None:
            found.append(ledger.c.source.in_(caller.sources))
        if self.sources:
            found.append(ledger.c.source.in_([shorten(source, 100) for source in self.sources]))
        if self.stations:
            found.append(ledger.c.source.in_(plant.sources_at(*self.stations)))
        if self.statuses:  # The first condition lets MySQL use its index.
            stored = {*self.statuses, *([Status.PROCESSING] if Status.RECEIVED in self.statuses else [])}
            found += [ledger.c.status.in_(stored), _STATUS.in_(self.statuses)]
        if self.name:
            found.append(ledger.c.path.icontains(shorten(self.name, MAX_PATH_BYTES), autoescape=True))
        if self.path:
            found.append(ledger.c.path == self.path)
        if self.since:
            found.append(ledger.c.arrived_at >= aware(self.since))
        if self.until:
            found.append(ledger.c.arrived_at < aware(self.until))
        return found


def find(connection: sa.Connection, caller: Caller, file_id: str, action: Action, *, lock: bool = False) -> File:
    """A file of another's source is not told apart from one that does not exist."""
    caller.require(action)
    file = get(connection, shorten(file_id), lock=lock)
    if file is None or not caller.sees(file.source):
        raise NotFound("UNKNOWN_FILE", f'There is no file with the id "{shorten(file_id)}".')
    return file


def file_status(store: Store, plant: Plant, caller: Caller, file_id: str) -> FileDetail:
    with store.snapshot() as connection:
        find(connection, caller, file_id, Action.READ)
        (status,) = _statuses(store, plant, connection, [file_id])
        columns = [column for column in attempts.c if column.name != "errors"]
        tried = connection.execute(sa.select(*columns).where(attempts.c.file_id == file_id).order_by("number")).all()
        decided = connection.execute(decisions.select().where(decisions.c.file_id == file_id).order_by("number"))
        return FileDetail(
            **vars(status),
            history=[Attempt(**_fields(Attempt, store, row)) for row in tried],
            decisions=[Decision(**row._asdict()) for row in decided],
            warnings=[Problem(**warning) for row in tried[-1:] for warning in row.warnings or ()],
        )


def list_files(
    store: Store, plant: Plant, caller: Caller, only: Filter, cursor: str | None = None, limit: int = 100
) -> FilePage:
    """Newest first."""
    caller.require(Action.READ)
    query = sa.select(ledger.c.id).where(*only.conditions(plant, caller))
    if cursor:
        try:
            at, last = datetime.strptime(cursor[:20], _CURSOR_TIME).replace(tzinfo=UTC), cursor[20:]
        except ValueError:
            raise _bad_cursor() from None
        query = query.where(ledger.c.arrived_at <= at, (ledger.c.arrived_at < at) | (ledger.c.id < last))
    with store.snapshot() as connection:
        query = query.order_by(ledger.c.arrived_at.desc(), ledger.c.id.desc()).limit(limit + 1)
        ids = _by_name(connection, query, limit + 1) if only.name else connection.scalars(query).all()
        files = _statuses(store, plant, connection, ids[:limit])
    return FilePage(files, f"{files[-1].created_at:{_CURSOR_TIME}}{files[-1].id}" if len(ids) > limit else None)


def _by_name(connection: sa.Connection, newest: sa.Select[str], wanted: int) -> Sequence[str]:
    """In order of arrival, a file takes ten times as long to look at as in a scan. That pays only for a common name."""
    edge = sa.select(ledger.c.arrived_at).order_by(ledger.c.arrived_at.desc()).offset(_RECENT).limit(1)
    if since := connection.scalar(edge):
        if len(ids := connection.scalars(newest.where(ledger.c.arrived_at > since)).all()) == wanted:
            return ids
        by_arrival = "IGNORE INDEX FOR ORDER BY (file_ledger_by_arrived_at, file_ledger_by_source_arrived_at)"
        newest = newest.with_hint(ledger, by_arrival)
    return connection.scalars(newest).all()


def count_files(store: Store, plant: Plant, caller: Caller, only: Filter) -> dict[Status, int]:
    """By status, in the order of `Status`. One that no file has is left out."""
    caller.require(Action.READ)
    query = sa.select(ledger.c.status, sa.func.count()).where(*only.conditions(plant, caller))
    waiting = query.with_only_columns(_STATUS.label("shown"), sa.func.count()).where(ledger.c.status.in_(WAITING))
    if only.name:  # Every row must be read, which is quickest in a scan.
        query = query.with_hint(ledger, "IGNORE INDEX (file_ledger_by_status_day_source)")
    with store.snapshot() as connection:
        counts = dict(connection.execute(query.where(ledger.c.status.not_in(WAITING)).group_by("status")).all())
        counts |= dict(connection.execute(waiting.group_by("shown")).all())
    return {status: counts[status] for status in Status if status in counts}


def file_errors(
    store: Store,
    caller: Caller,
    file_id: str,
    cursor: str | None = None,
    limit: int | None = None,
    attempt: int | None = None,
) -> ErrorPage:
    """Of the last attempt, unless another is named. A cursor stays with the attempt that it began in."""
    start = 0
    if cursor:
        if not (found := re.fullmatch(r"([0-9]{1,9})-([0-9]{1,9})", cursor)):
            raise _bad_cursor()
        attempt, start = int(found[1]), int(found[2])
    with store.snapshot() as connection:
        file = find(connection, caller, file_id, Action.READ)
        if attempt is not None and not 1 <= attempt <= file.attempts:
            raise NotFound("UNKNOWN_ATTEMPT", f"The file has no attempt {attempt}.")
        return errors_of(connection, file_id, attempt or file.attempts, start, limit)


def errors_of(
    connection: sa.Connection, file_id: str, attempt: int, start: int = 0, limit: int | None = None
) -> ErrorPage:
    query = sa.select(attempts.c.errors, attempts.c.error_total)
    row = connection.execute(query.where(attempts.c.file_id == file_id, attempts.c.number == attempt)).first()
    if row is None:
        return ErrorPage(None, [], 0)
    kept = row.errors or []
    end = start + (limit or len(kept))
    errors = [Problem(**error) for error in kept[start:end]]
    return ErrorPage(attempt, errors, row.error_total or 0, f"{attempt}-{end}" if end < len(kept) else None)


def _bad_cursor() -> Refused:
    return Refused("BAD_CURSOR", "The cursor must be the `next_cursor` of the page before.")


def _fields(shape: type, store: Store, row: sa.Row[Any]) -> dict[str, Any]:
    """Those of the row's columns that `shape` has, and the link to its run."""
    dagster = store.settings.dagster_link
    in_dagster = row.run_id and ":" not in row.run_id  # Not `pruned:…` or `rebuild:…`.
    link = f"{dagster}/runs/{row.run_id}" if dagster and in_dagster else None
    shared = {field.name: row._mapping[field.name] for field in fields(shape) if field.name in row._mapping}
    return shared | {"status": Status(row.status), "run_url": link}


def _statuses(store: Store, plant: Plant, connection: sa.Connection, ids: Sequence[str]) -> list[FileStatus]:
    staged = (staged_files.c.file_id == ledger.c.id) & (staged_files.c.run_id == ledger.c.run_id)
    query = sa.select(
        *(column for column in ledger.c if column.name not in ("status", "corrections")),
        _STATUS.label("status"),
        staged_files.c.generation.label("staged_generation"),
        staged_files.c.total_rows.label("staged_rows"),
    ).outerjoin(staged_files, staged)
    rows = {row.id: row for row in connection.execute(query.where(ledger.c.id.in_(ids)))}
    shown = sa.union_all(
        *(
            sa.select(headers.c.file_id, sa.func.sum(values.c.row_count))
            .join(values, values.c.inspection_id == headers.c.id)
            .where(headers.c.file_id.in_(ids), headers.c.state == PUBLISHED)
            .group_by(headers.c.file_id)
            for values in VALUES.values()
        )
    )
    published = dict.fromkeys(ids, 0)
    for file_id, count in connection.execute(shown):
        published[file_id] += int(count)
    return [_status(store, plant, rows[file_id], published[file_id]) for file_id in ids]


def _status(store: Store, plant: Plant, row: Any, published_rows: int) -> FileStatus:
    stage: Stage = "finished"
    if row.status == Status.RECEIVED:
        stage = "queued" if row.raw_key else "landed"
    elif row.status == Status.PROCESSING:
        stage = "staged" if row.staged_generation == row.generation else "reading"
    total = row.staged_rows if stage == "staged" else row.total_rows
    source = plant.sources.get(row.source)
    if row.source == ITEMS and row.total_rows:
        published_rows = row.total_rows - row.error_rows
    derived = {
        "station": source and source.station,
        "stage": stage,
        "created_at": row.arrived_at,
        "started_at": None if row.status == Status.RECEIVED else row.started_at,
        "finished_at": None if row.status in WAITING else row.finished_at,
        "total_rows": total,
        "processed_rows": (total or 0) if stage in ("staged", "finished") else 0,
        "published_rows": published_rows,
        "error_rows": row.error_rows or 0,
        "error_total": row.error_total or 0,
    }
    return FileStatus(**_fields(FileStatus, store, row) | derived)
