"""What the summaries share: an inspection's scope, and sums that are kept by adding differences."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.mysql import insert

from mes_pipeline.model.plant import Plant
from mes_pipeline.quality.history import Seen, chunks

SCOPE = ("day", "source", "line", "station", "program")


def scope_of(plant: Plant, seen: Seen) -> tuple[date, str, str, str, str]:
    at = seen.header
    return at.inspected_at.astimezone(plant.timezone).date(), at.source, at.line, at.station, at.program or ""


def add(connection: sa.Connection, table: sa.Table, counts: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> None:
    """Add each row's counts to those under its key. A row that comes to nothing is removed."""
    if not (rows := [row for row in rows if any(row[name] for name in counts)]):
        return
    statement = insert(table)
    connection.execute(statement.on_duplicate_key_update({n: table.c[n] + statement.inserted[n] for n in counts}), rows)
    key = table.primary_key.columns
    lessened = (tuple(row[column.name] for column in key) for row in rows if any(row[name] < 0 for name in counts))
    for some in chunks(lessened):
        connection.execute(table.delete().where(sa.tuple_(*key).in_(some), *(table.c[name] == 0 for name in counts)))
