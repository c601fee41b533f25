"""Store layouts once, and read detail rows back as tables."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import repeat
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from mes_pipeline.model.columns import Kind
from mes_pipeline.model.layouts import ARROW_TYPES, Layout
from mes_pipeline.storage import counters
from mes_pipeline.storage.database import insert_rows
from mes_pipeline.storage.packing import unpack
from mes_pipeline.storage.tables.inspections import LAYOUT_ROWS, VALUES, layouts


def layout_ids(connection: sa.Connection, wanted: Collection[Layout]) -> dict[str, int]:
    """Digest to id, storing the layouts that are new."""
    known = sa.select(layouts.c.digest, layouts.c.id).where(layouts.c.digest.in_([each.digest for each in wanted]))
    ids = dict(connection.execute(known).all())
    if len(ids) == len(wanted):
        return ids
    counters.lock(connection, "layouts")
    ids = dict(connection.execute(known).all())  # Another run may have been first.
    new = [layout for layout in wanted if layout.digest not in ids]
    for layout, id_ in zip(new, counters.take_ids(connection, "layouts", len(new)), strict=True):
        ids[layout.digest] = id_
        connection.execute(layouts.insert(), {"id": id_, "digest": layout.digest, "kind": layout.kind.name})
        cells = {"n": range(layout.rows)} | layout.table.to_pydict()
        rows = list(zip(repeat(id_), *cells.values()))
        insert_rows(connection, LAYOUT_ROWS[layout.kind.name], ["layout_id", *cells], rows)
    return ids


def insert_values(connection: sa.Connection, packed: Iterable[tuple[Kind, dict[str, Any]]]) -> None:
    by_kind = defaultdict(list)
    for kind, row in packed:
        by_kind[kind.name].append(row | {"words": json.dumps(row["words"])})
    for name, rows in by_kind.items():
        insert_rows(connection, VALUES[name], list(rows[0]), [tuple(row.values()) for row in rows])


def read_layout(connection: sa.Connection, kind: Kind, layout_id: int) -> pa.Table:
    """Every shared column, in the order of `n`."""
    table = LAYOUT_ROWS[kind.name]
    query = sa.select(*(table.c[column.name] for column in kind.shared)).where(table.c.layout_id == layout_id)
    columns = zip(*connection.execute(query.order_by(table.c.n)), strict=True)
    return pa.table(
        {c.name: pa.array(cells, ARROW_TYPES[c.type]) for c, cells in zip(kind.shared, columns, strict=True)}
    )


def read_details(connection: sa.Connection, kind: Kind, inspection_ids: Iterable[int]) -> dict[int, pa.Table]:
    """All columns of these inspections' rows, replaced revisions too. One with no rows of this kind is left out."""
    values = VALUES[kind.name]
    shared: dict[int, pa.Table] = {}
    tables = {}
    for row in connection.execute(values.select().where(values.c.inspection_id.in_(inspection_ids))).mappings().all():
        if row["layout_id"] not in shared:
            shared[row["layout_id"]] = read_layout(connection, kind, row["layout_id"])
        own = unpack(kind, row, (column.name for column in kind.measured))
        tables[row["inspection_id"]] = pa.table(
            {c.name: (shared[row["layout_id"]] if c.shared else own)[c.name] for c in kind.columns}
        )
    return tables
