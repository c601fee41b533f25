"""Enter files in the ledger, and hand them to runs."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from datetime import date
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy.dialects.mysql import insert

from mes_pipeline.model.files import ITEMS, UNPUBLISHED, WAITING, Status
from mes_pipeline.storage.tables.base import NOW
from mes_pipeline.storage.tables.files import attempts, ledger

if TYPE_CHECKING:
    from mes_pipeline.storage.buckets import RawFile

File = sa.Row[Any]
"""A row of the ledger."""

_READY = (ledger.c.status == Status.RECEIVED) & ledger.c.raw_key.is_not(None)
_GLANCE = sa.select(*ledger.c["status", "raw_key", "attempts", "generation"]).where(ledger.c.id == sa.bindparam("id"))


def announce(connection: sa.Connection, file: "RawFile", traceparent: str | None = None) -> None:
    """Enter a file that is in the landing bucket so far. Its day and arrival are settled when it is registered."""
    row = asdict(file) | {"status": Status.RECEIVED.value, "traceparent": traceparent}
    statement = insert(ledger)
    first_trace = sa.func.coalesce(ledger.c.traceparent, statement.inserted.traceparent)
    connection.execute(statement.on_duplicate_key_update(traceparent=first_trace), row)


def get(connection: sa.Connection, file_id: str, *, lock: bool = False) -> File | None:
    query = ledger.select().where(ledger.c.id == file_id)
    return connection.execute(query.with_for_update() if lock else query).first()


def glance(connection: sa.Connection, file_id: str) -> File | None:
    """What an upload needs to know. The driver's cost is by the column, and a whole row costs more than the PUT."""
    return connection.execute(_GLANCE, {"id": file_id}).first()


def get_many(connection: sa.Connection, ids: Collection[str]) -> Sequence[File]:
    return connection.execute(ledger.select().where(ledger.c.id.in_(ids))).all()


def archived(connection: sa.Connection, ids: Collection[str]) -> set[str]:
    return set(connection.scalars(sa.select(ledger.c.id).where(ledger.c.id.in_(ids), ledger.c.raw_key.is_not(None))))


def register(connection: sa.Connection, files: Sequence["RawFile"]) -> None:
    """Enter files that are in the raw bucket. One that is registered already stays as it is."""
    if not files:
        return
    statement = insert(ledger)
    # MySQL assigns from left to right, so raw_key comes last.
    once = [
        (name, sa.func.IF(ledger.c.raw_key.is_(None), statement.inserted[name], ledger.c[name]))
        for name in ("day", "arrived_at", "raw_key")
    ]
    rows = [
        asdict(file) | {"raw_key": file.raw_key, "status": Status.RECEIVED.value}
        for file in sorted(files, key=lambda file: (file.id, file.arrived_at))
    ]
    connection.execute(statement.on_duplicate_key_update(once), rows)


def waiting(connection: sa.Connection) -> list[tuple[date, str]]:
    """The days and sources with files that no run has taken."""
    return [
        (day, source)
        for day, source in connection.execute(sa.select(ledger.c.day, ledger.c.source).where(_READY).distinct())
    ]


def claim(connection: sa.Connection, run_id: str, day: date, sources: Collection[str]) -> list[File]:
    """Take the day's waiting files for this run, in order of arrival."""
    mine = (ledger.c.day == day, ledger.c.source.in_(sources))
    taken = ledger.update().where(_READY, *mine).values(status=Status.PROCESSING.value, run_id=run_id, started_at=NOW)
    connection.execute(taken)
    # A file that was rejected at its upload is read by one run too, so that it shows in Dagster like any other.
    unseen = (ledger.c.status == Status.REJECTED.value, ledger.c.run_id.is_(None), ledger.c.raw_key.is_not(None))
    connection.execute(ledger.update().where(*unseen, *mine).values(run_id=run_id))
    held = ledger.select().where(
        ledger.c.status.in_([Status.PROCESSING, Status.REJECTED]), ledger.c.run_id == run_id, *mine
    )
    return sorted(connection.execute(held), key=lambda file: (file.arrived_at, file.id))


def set_tries(connection: sa.Connection, file_id: str, tries: int) -> None:
    connection.execute(ledger.update().where(ledger.c.id == file_id).values(tries=tries))


def finished(connection: sa.Connection, day: date, sources: Collection[str]) -> list[File]:
    """The day's files that reprocessing reads again: all that have an outcome, but for the cancelled."""
    query = (
        ledger.select()
        .where(ledger.c.day == day, ledger.c.source.in_(sources), ledger.c.status.not_in([*WAITING, Status.CANCELLED]))
        .where(ledger.c.raw_key.is_not(None))
    )
    return sorted(connection.execute(query), key=lambda file: (file.arrived_at, file.id))


def mark_pruned(connection: sa.Connection, run_ids: Collection[str], days: Collection[date]) -> None:
    """Dagster is about to forget these runs of these days, so nothing may link to them. Any run may take a workbook."""
    for files in (ledger.c.day.in_(days), ledger.c.source == ITEMS):
        for table, joined in ((attempts, attempts.c.file_id == ledger.c.id), (ledger, sa.true())):
            theirs = table.update().where(files, joined, table.c.run_id.in_(run_ids))
            connection.execute(theirs.values({table.c.run_id: "pruned:" + table.c.run_id}))


def days_with_files(connection: sa.Connection, first: date, last: date, sources: Collection[str]) -> list[date]:
    query = sa.select(ledger.c.day).where(ledger.c.day.between(first, last), ledger.c.source.in_(sources))
    return list(connection.scalars(query.distinct().order_by(ledger.c.day)))


def count_unpublished(connection: sa.Connection, sources: Collection[str]) -> int:
    query = sa.select(sa.func.count()).where(ledger.c.status.in_(UNPUBLISHED), ledger.c.source.in_(sources))
    return connection.execute(query).scalar_one()
