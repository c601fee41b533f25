"""Empty the staging tables, and sweep the details that no inspection points to any more."""

from collections.abc import Collection

import sqlalchemy as sa

from mes_pipeline.storage.tables.files import staged_files
from mes_pipeline.storage.tables.inspections import VALUES, discarded, headers, staged_boards, staged_headers

_SWEEP_BATCH = 500


def unstage(connection: sa.Connection, run_id: str, file_ids: Collection[str] | None = None) -> None:
    """Remove what a run staged. The details of inspections that were not swapped in are left to the sweep."""

    def mine(table: sa.Table) -> list[sa.ColumnElement[bool]]:
        return [table.c.run_id == run_id, *([] if file_ids is None else [table.c.file_id.in_(file_ids)])]

    if not connection.execute(staged_files.delete().where(*mine(staged_files))).rowcount:
        return
    swapped_in = sa.exists().where(headers.c.id == staged_headers.c.id)
    unused = sa.select(staged_headers.c.id).where(*mine(staged_headers), ~swapped_in)
    connection.execute(discarded.insert().from_select(["id"], unused))
    connection.execute(
        staged_boards.delete().where(staged_boards.c.inspection_id == staged_headers.c.id, *mine(staged_headers))
    )
    connection.execute(staged_headers.delete().where(*mine(staged_headers)))


def sweep_some(connection: sa.Connection) -> int:
    """Returns how many inspections it swept: call it until that is 0."""
    ids = connection.scalars(sa.select(discarded.c.id).limit(_SWEEP_BATCH).with_for_update(skip_locked=True)).all()
    if ids:
        for values in VALUES.values():
            connection.execute(values.delete().where(values.c.inspection_id.in_(ids)))
        connection.execute(discarded.delete().where(discarded.c.id.in_(ids)))
    return len(ids)
