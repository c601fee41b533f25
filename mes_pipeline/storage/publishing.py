"""The statements of a swap that move inspections in and out of the views, and note each move for the summaries."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import sqlalchemy as sa

from mes_pipeline.storage.tables.files import ledger
from mes_pipeline.storage.tables.inspections import (
    DUPLICATE,
    PUBLISHED,
    boards,
    changes,
    discarded,
    headers,
    staged_boards,
    staged_headers,
)

_UNSETTLED = "unsettled"
"""The state between `move_in` and `set_states`. It is never committed."""


def note(connection: sa.Connection, which: sa.ColumnElement[bool], *, entered: bool) -> None:
    barcodes = sa.select(sa.func.json_arrayagg(boards.c.barcode)).where(boards.c.inspection_id == headers.c.id)
    names = ["source", "line", "station", "program", "side", "inspected_at", "panel_barcode"]
    moved = sa.select(headers.c.id, sa.literal(entered), barcodes.scalar_subquery(), *(headers.c[n] for n in names))
    connection.execute(
        changes.insert().from_select(["inspection_id", "entered", "barcodes", *names], moved.where(which))
    )


def withdraw(connection: sa.Connection, file_ids: Collection[str]) -> set[str]:
    """Remove the inspections of these files, leaving their details to the sweep. Returns their identities."""
    theirs = headers.c.file_id.in_(file_ids)
    if identities := set(connection.scalars(sa.select(headers.c.identity).where(theirs))):
        note(connection, theirs & (headers.c.state == PUBLISHED), entered=False)
        connection.execute(discarded.insert().from_select(["id"], sa.select(headers.c.id).where(theirs)))
        connection.execute(boards.delete().where(boards.c.inspection_id == headers.c.id, theirs))
        connection.execute(headers.delete().where(theirs))
    return identities


def move_in(connection: sa.Connection, run_id: str, file_ids: Collection[str]) -> set[str]:
    """Copy staged inspections and their boards. Returns their identities."""
    theirs = (staged_headers.c.run_id == run_id) & staged_headers.c.file_id.in_(file_ids)
    names = [column.name for column in headers.c if column.name != "state"]
    staged = sa.select(*(staged_headers.c[name] for name in names), sa.literal(_UNSETTLED)).where(theirs)
    connection.execute(headers.insert().from_select([*names, "state"], staged))
    their_boards = sa.select(staged_boards).where(staged_boards.c.inspection_id == staged_headers.c.id, theirs)
    connection.execute(boards.insert().from_select(staged_boards.c.keys(), their_boards))
    return set(connection.scalars(sa.select(staged_headers.c.identity).where(theirs)))


def revisions(connection: sa.Connection, identities: Collection[str]) -> list[sa.Row[Any]]:
    """Every inspection with one of these identities, by identity and in order of arrival."""
    query = sa.select(*headers.c["id", "identity", "twin", "state", "file_id"], ledger.c.path)
    query = query.join(ledger, ledger.c.id == headers.c.file_id).where(headers.c.identity.in_(identities))
    return list(connection.execute(query.order_by(headers.c.identity, ledger.c.arrived_at, ledger.c.id)))


def set_states(connection: sa.Connection, moves: Iterable[tuple[int, str, str]]) -> None:
    """Each move is an inspection's id, its old state and its new one."""
    grouped: dict[tuple[str, str], list[int]] = defaultdict(list)
    for id_, old, new in moves:
        grouped[old, new].append(id_)
    for (old, new), ids in grouped.items():
        connection.execute(headers.update().where(headers.c.id.in_(ids)).values(state=new))
        if PUBLISHED in (old, new):
            note(connection, headers.c.id.in_(ids), entered=new == PUBLISHED)


def duplicates(connection: sa.Connection, file_ids: Collection[str]) -> set[str]:
    """Those of these files that repeat an earlier one."""
    if not file_ids:
        return set()
    query = sa.select(headers.c.file_id).where(headers.c.file_id.in_(file_ids), headers.c.state == DUPLICATE)
    return set(connection.scalars(query))
