"""The statements of a swap that record what became of each file."""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from mes_pipeline.model.files import WAITING, Status
from mes_pipeline.model.problems import Problem
from mes_pipeline.storage.tables.base import NOW
from mes_pipeline.storage.tables.files import OUTCOME, attempts, ledger, mentions
from mes_pipeline.storage.tables.files import staged_files as staged

StagedFile = sa.Row[Any]
"""What `lock_staged` selects."""

_HELD = ledger.c.status.in_(WAITING)


def _these(run_id: str, file_ids: Collection[str]) -> sa.ColumnElement[bool]:
    return (staged.c.run_id == run_id) & staged.c.file_id.in_(file_ids)


def staged_ids(connection: sa.Connection, run_id: str, sources: Collection[str]) -> list[str]:
    """In order of arrival, so that a revision is not shown for a moment after the one that replaces it arrived."""
    query = sa.select(staged.c.file_id).join(ledger, ledger.c.id == staged.c.file_id)
    query = query.where(staged.c.run_id == run_id, staged.c.source.in_(sources))
    return list(connection.scalars(query.order_by(ledger.c.arrived_at)))


def lock_staged(connection: sa.Connection, run_id: str, file_ids: Collection[str]) -> list[StagedFile]:
    """A cancel or a correction of these files now waits for the swap to end."""
    query = sa.select(
        *staged.c["file_id", "source", "generation", "reading", "has_rows", "status", "digest"],
        *staged.c["total_rows", "error_total"],
        *ledger.c["path", "last_reading", "traceparent"],
        ledger.c.generation.label("present_generation"),
        ledger.c.digest.label("stored_digest"),
        _HELD.label("held"),
    ).join(ledger, ledger.c.id == staged.c.file_id)
    return list(connection.execute(query.where(_these(run_id, file_ids)).with_for_update()))


def first_errors(connection: sa.Connection, run_id: str, file_ids: Collection[str]) -> dict[str, Problem]:
    if not file_ids:
        return {}
    rows = connection.execute(sa.select(staged.c.file_id, staged.c.errors[0]).where(_these(run_id, file_ids)))
    return {file_id: Problem(**error) for file_id, error in rows}


def record(connection: sa.Connection, run_id: str, files: Sequence[StagedFile], duplicates: Collection[str]) -> None:
    """Add an attempt for each file. It becomes the file's outcome, unless it would unpublish the file."""
    if not files:
        return
    if duplicates:
        copies = staged.update().where(_these(run_id, duplicates), staged.c.status == Status.COMPLETED.value)
        connection.execute(copies.values(status=Status.DUPLICATE.value))
    _add_attempts(connection, run_id, [file.file_id for file in files])
    kept = {file.file_id for file in files if file.status != Status.COMPLETED and file.stored_digest}
    concluded = [file.file_id for file in files if file.file_id not in kept]

    def update(file_ids: Collection[str], values: dict[str, Any]) -> None:
        if file_ids:
            statement = ledger.update().where(ledger.c.id == staged.c.file_id, _these(run_id, file_ids))
            connection.execute(statement.values({ledger.c[name]: value for name, value in values.items()}))

    # MySQL leaves open the order of assignments in a joined update, so none may read what another sets.
    update(
        concluded,
        {name: staged.c[name] for name in OUTCOME}
        | {"run_id": run_id, "finished_at": NOW, "attempt": ledger.c.attempts + 1},
    )
    update(
        [file.file_id for file in files],
        {"attempts": ledger.c.attempts + 1, "last_reading": staged.c.reading, "crashes": 0, "tries": 0},
    )
    _set_published_status(connection, kept, duplicates)
    _replace_mentions(connection, run_id, concluded)


def record_first(connection: sa.Connection, outcome: dict[str, Any]) -> None:
    """Conclude a file that was read at its upload, with no run. `outcome` is what a run would have staged."""
    shared = {name: outcome[name] for name in OUTCOME} | {"finished_at": NOW}
    problems = {name: outcome[name] for name in ("errors", "warnings")}
    connection.execute(attempts.insert().values(file_id=outcome["file_id"], number=1, **shared, **problems))
    first = {"attempts": 1, "attempt": 1, "last_reading": outcome["reading"]}
    connection.execute(ledger.update().where(ledger.c.id == outcome["file_id"]).values(shared | first))


def add_mentions(connection: sa.Connection, file_id: str, barcodes: Collection[str]) -> None:
    if barcodes:
        rows = [{"file_id": file_id, "barcode": barcode} for barcode in barcodes]
        connection.execute(mentions.insert().prefix_with("IGNORE"), rows)


def restate(connection: sa.Connection, file_ids: Collection[str], duplicates: Collection[str]) -> None:
    """Bring the status of published files in line with their inspections. One that waits for a run stays waiting."""
    _set_published_status(connection, file_ids, duplicates, ~_HELD)


def _set_published_status(
    connection: sa.Connection, file_ids: Collection[str], duplicates: Collection[str], *only: sa.ColumnElement[bool]
) -> None:
    if file_ids:
        status = sa.case((ledger.c.id.in_(duplicates), Status.DUPLICATE.value), else_=Status.COMPLETED.value)
        connection.execute(ledger.update().where(ledger.c.id.in_(file_ids), *only).values(status=status))


def _add_attempts(connection: sa.Connection, run_id: str, file_ids: Collection[str]) -> None:
    columns: dict[str, Any] = {name: staged.c[name] for name in ("file_id", "run_id", "errors", "warnings", *OUTCOME)}
    columns |= {
        "number": ledger.c.attempts + 1,
        "finished_at": NOW,
        "cause": sa.case((_HELD, ledger.c.cause), else_="reprocess"),
        "actor": sa.case((_HELD, ledger.c.actor)),
        "reason": sa.case((_HELD, ledger.c.reason)),
    }
    query = sa.select(*columns.values()).where(ledger.c.id == staged.c.file_id, _these(run_id, file_ids))
    connection.execute(attempts.insert().from_select(list(columns), query))


def _replace_mentions(connection: sa.Connection, run_id: str, file_ids: Collection[str]) -> None:
    connection.execute(mentions.delete().where(mentions.c.file_id.in_(file_ids)))
    insert = sa.text(
        "INSERT IGNORE INTO file_mentions (file_id, barcode) SELECT s.file_id, m.barcode FROM staged_files s,"
        " JSON_TABLE(s.mentions, '$[*]' COLUMNS (barcode VARCHAR(128) CHARACTER SET utf8mb4 PATH '$')) m"
        " WHERE s.run_id = :run_id AND s.file_id IN :file_ids"
    )
    connection.execute(insert.bindparams(sa.bindparam("file_ids", list(file_ids), expanding=True), run_id=run_id))
