"""Whether the stored rows are still the ones that were published. No file is parsed: their digest is made again."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby

import sqlalchemy as sa

from mes_pipeline.ingest.rows import Row, content_digest
from mes_pipeline.ingest.settle import Revision, settle
from mes_pipeline.model.columns import BOARD_COLUMNS, KINDS
from mes_pipeline.model.files import DROPPED, ITEMS, WAITING, Status
from mes_pipeline.model.layouts import split
from mes_pipeline.storage import publishing
from mes_pipeline.storage.details import read_layout
from mes_pipeline.storage.ledger import File
from mes_pipeline.storage.tables.files import leases, ledger, staged_files
from mes_pipeline.storage.tables.inspections import DUPLICATE, VALUES, boards, discarded, headers, staged_headers

Fault = tuple[str, str]
"""A mismatch's kind, and what is wrong."""

_WITH_ROWS = (Status.COMPLETED, Status.DUPLICATE)


def faults(
    connection: sa.Connection, files: Sequence[File], layouts: dict[int, str | None]
) -> Iterator[tuple[File, Fault]]:
    """Call in the snapshot that `files` were read in. `layouts` remembers each layout's digest between calls."""
    theirs = headers.c.file_id.in_([file.id for file in files])
    inspections = defaultdict(list)
    for header in connection.execute(headers.select().where(theirs).order_by(headers.c.ordinal)):
        inspections[header.file_id].append(header._asdict())
    its_boards = defaultdict(list)
    query = boards.select().where(boards.c.inspection_id == headers.c.id, theirs).order_by(boards.c.ordinal)
    for board in connection.execute(query).mappings():
        its_boards[board["inspection_id"]].append({column.name: board[column.name] for column in BOARD_COLUMNS})
    values = _values(connection, theirs, layouts)
    states = _due_states(connection, {header["identity"] for its in inspections.values() for header in its})
    for file in files:
        its = inspections[file.id]
        if file.source == ITEMS or not (its or file.digest or file.status in _WITH_ROWS):
            continue
        if not its:
            yield file, ("rows_missing", f"is {file.status}, but has no inspection")
        elif not file.digest or file.status not in (*_WITH_ROWS, *WAITING):
            yield file, ("rows_unexpected", f"is {file.status}, but has inspections that the ledger does not know")
        elif not file.digest.startswith(DROPPED) and file.digest != content_digest(
            (each, its_boards[each["id"]], values[each["id"]]) for each in its
        ):
            yield file, ("rows_changed", "has rows that are not the ones that were published")
        if wrong := next((each for each in its if each["state"] != states[each["id"]]), None):
            due = states[wrong["id"]]
            yield file, ("wrong_state", f"has a {wrong['state']} inspection that is {due} by the order of arrival")
        elif its and file.status in _WITH_ROWS and (file.status == DUPLICATE) != (its[0]["state"] == DUPLICATE):
            yield file, ("wrong_state", f"is {file.status}, but its inspections are {its[0]['state']}")


def _values(
    connection: sa.Connection, theirs: sa.ColumnElement[bool], layouts: dict[int, str | None]
) -> dict[int, list[tuple[str | None, Row]]]:
    found = defaultdict(list)
    for kind, table in sorted(VALUES.items()):
        for row in connection.execute(table.select().where(table.c.inspection_id == headers.c.id, theirs)).all():
            packed = row._asdict() | {"cells": row.cells.decode("latin-1")}
            inspection_id, layout_id = packed.pop("inspection_id"), packed.pop("layout_id")
            if layout_id not in layouts:
                layouts[layout_id] = None
                with suppress(ValueError):  # It has no rows left.
                    layouts[layout_id] = split(
                        KINDS[kind], read_layout(connection, KINDS[kind], layout_id)
                    ).layout.digest
            found[inspection_id].append((layouts[layout_id], packed))
    return found


def _due_states(connection: sa.Connection, identities: set[str]) -> dict[int, str]:
    states: dict[int, str] = {}
    for _, group in groupby(publishing.revisions(connection, identities), lambda revision: revision.identity):
        states |= settle(Revision(revision.id, revision.path, revision.twin) for revision in group)
    return states


def ownerless(connection: sa.Connection) -> Iterator[Fault]:
    """Rows that belong to no file or run, and so to no day. Call in a snapshot."""
    owners = {
        headers.c.file_id: [ledger.c.id],
        boards.c.inspection_id: [headers.c.id],
        staged_files.c.run_id: [leases.c.run_id],
        staged_headers.c.run_id: [leases.c.run_id],
    } | {table.c.inspection_id: [headers.c.id, staged_headers.c.id, discarded.c.id] for table in VALUES.values()}
    for column, keys in owners.items():
        query = sa.select(sa.func.count(), sa.func.min(column)).where(*(~sa.exists().where(k == column) for k in keys))
        count, first = connection.execute(query).one()
        if count:
            yield (
                "ownerless_rows",
                f"{column.table.name} has {count:,} rows with no owner, such as {column.name} {first}",
            )
