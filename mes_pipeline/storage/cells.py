"""Read packed detail rows with the standard library alone. Arrow imports pandas, which doubles a command's time."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from mes_pipeline.model.columns import Kind
from mes_pipeline.storage.tables.inspections import LAYOUT_ROWS, VALUES

Columns = dict[str, list[Any]]

_AT_ONCE = 2000
"""Rows of a layout in one cell, which must fit MySQL's packet."""


def layout_columns(
    connection: sa.Connection, kind: Kind, layout_ids: Collection[int], names: Collection[str]
) -> dict[int, Columns]:
    """These shared columns of each layout, in the order of `n`."""
    table = LAYOUT_ROWS[kind.name]
    # One JSON cell for many rows decodes several times as fast as the rows would in the driver.
    cells = sa.func.json_arrayagg(sa.func.json_array(table.c.n, *(table.c[name] for name in names)), type_=sa.JSON)
    query = sa.select(table.c.layout_id, cells).group_by(table.c.layout_id)
    found: dict[int, Columns] = {}
    start = 0
    while layout_ids:
        part = query.where(table.c.layout_id.in_(layout_ids), table.c.n.between(start, start + _AT_ONCE - 1))
        layout_ids, start = [], start + _AT_ONCE
        for layout_id, rows in connection.execute(part):
            _, *columns = zip(*sorted(rows), strict=True)
            for name, column in zip(names, columns, strict=True):
                found.setdefault(layout_id, {}).setdefault(name, []).extend(column)
            layout_ids += [layout_id] * (len(rows) == _AT_ONCE)
    return found


def measured_column(kind: Kind, packed: Mapping[Any, Any], name: str, rows: Iterable[int]) -> list[Any]:
    """The cells of these rows, as `packing.unpack` gives them."""
    at, width, cells, words = packed[f"{name}_at"], packed[f"{name}_width"], packed["cells"], packed["words"]
    if not width:
        return [None for _ in rows]
    read: Any = {"number": float, "integer": int, "text": lambda cell: words[int(cell)]}[kind.by_name[name].type]
    texts = (cells[at + n * width : at + (n + 1) * width] for n in rows)
    return [None if text.isspace() else read(text) for text in texts]


def read_rows(connection: sa.Connection, kind: Kind, inspection_ids: Collection[int]) -> dict[int, list[dict]]:
    """Each inspection's rows in file order, with the view's columns. One with no rows of this kind is left out."""
    values = VALUES[kind.name]
    found = connection.execute(values.select().where(values.c.inspection_id.in_(inspection_ids))).mappings().all()
    if not found:
        return {}
    shared = layout_columns(connection, kind, {row["layout_id"] for row in found}, [c.name for c in kind.shared])
    rows = {}
    for packed in found:
        layout, every = shared[packed["layout_id"]], range(packed["row_count"])
        columns = [layout[c.name] if c.shared else measured_column(kind, packed, c.name, every) for c in kind.columns]
        rows[packed["inspection_id"]] = [
            dict(zip(kind.by_name, row, strict=True)) for row in zip(*columns, strict=True)
        ]
    return rows


def some_rows(connection: sa.Connection, kind: Kind, packed: Mapping[Any, Any], numbers: list[int]) -> list[dict]:
    """These rows of one inspection, in this order, with the view's columns."""
    table = LAYOUT_ROWS[kind.name]
    query = table.select().where(table.c.layout_id == packed["layout_id"], table.c.n.in_(numbers))
    shared = {row["n"]: row for row in connection.execute(query).mappings()}
    columns = [
        [shared[n][c.name] for n in numbers] if c.shared else measured_column(kind, packed, c.name, numbers)
        for c in kind.columns
    ]
    return [dict(zip(kind.by_name, row, strict=True)) for row in zip(*columns, strict=True)]


def rows_with(packed: Mapping[Any, Any], name: str, word: str) -> Iterator[int]:
    """The rows in which a text column has this word."""
    at, width = packed[f"{name}_at"], packed[f"{name}_width"]
    cells = packed["cells"][at : at + width * packed["row_count"]]
    for index in (index for index, each in enumerate(packed["words"]) if each == word):
        if len(cell := b"%*d" % (width, index)) == width:
            # Matches may overlap, and one that spans two cells is none.
            start = cells.find(cell)
            while start >= 0:
                if start % width == 0:
                    yield start // width
                start = cells.find(cell, start + 1)
