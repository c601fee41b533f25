"""Store layouts once, and read detail rows back as tables."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from mes_pipeline.model.columns import Kind
from mes_pipeline.model.layouts import ARROW_TYPES, Layout
from mes_pipeline.storage import counters
from mes_pipeline.storage.database import insert_rows
from mes_pipeline.storage.packing import unpack
from mes_pipeline.storage.tables.inspections import LAYOUT_ROWS, VALUES, layouts

_ROWS_PER_INSERT = 2000


def layout_ids(connection: sa.Connection, wanted: Collection[Layout]) -> dict[str, int]:
    """Digest to id, storing the layouts that are new."""
    known = sa.select(layouts.c.digest, layouts.c.id).where(layouts.c.digest.in_([each.digest for each in wanted]))
    ids = dict(connection.execute(known).all())
    if len(ids) == len(wanted):
        return ids
    counters.lock(connection, "layouts")
    ids = dict(connection.execute(known).all())  # Another run may have been first.
    new = [layout for layout in wanted if layout.digest not in ids]
    ids |= dict(zip((layout.digest for layout in new), counters.take_ids(connection, "layouts", len(new)), strict=True))
    entries = [(ids[layout.digest], layout.digest, layout.kind.name) for layout in new]
    insert_rows(connection, layouts, ["id", "digest", "kind"], entries)
    for kind in {layout.kind for layout in new}:
        tables = (_numbered(layout, ids[layout.digest]) for layout in new if layout.kind == kind)
        _insert_table(connection, LAYOUT_ROWS[kind.name], pa.concat_tables(tables, promote_options="default"))
    return ids


def _numbered(layout: Layout, id_: int) -> pa.Table:
    keys = {"layout_id": pa.repeat(id_, layout.rows), "n": pa.arange(0, layout.rows)}
    return pa.table(keys | dict(zip(layout.table.schema.names, layout.table.columns, strict=True)))


def _insert_table(connection: sa.Connection, table: sa.Table, rows: pa.Table) -> None:
    """The statement is built column by column: the driver, cell by cell, takes ten times as long."""
    driver: Any = connection.connection.driver_connection

    def literals(cells: pa.Array) -> pa.Array:
        if cells.type != pa.string():
            return cells.cast(pa.string())
        coded = cells.dictionary_encode()
        return pa.array([driver.escape(text) for text in coded.dictionary.to_pylist()], pa.string()).take(coded.indices)

    names = ", ".join(f"`{name}`" for name in rows.schema.names)
    for batch in rows.combine_chunks().to_batches(_ROWS_PER_INSERT):
        joined = pc.binary_join_element_wise(
            *map(literals, batch.columns), ",", null_handling="replace", null_replacement="NULL"
        )
        statement = f"INSERT INTO {table.name} ({names}) VALUES ({'),('.join(joined.to_pylist())})"
        connection.exec_driver_sql(statement, execution_options={"no_parameters": True})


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
