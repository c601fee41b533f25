"""Split detail rows into the layout that a program's panels share and the values measured on one of them."""

import hashlib
import json
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

import pyarrow as pa

from mes_pipeline.model.columns import Kind

ARROW_TYPES = {"text": pa.string(), "integer": pa.int32(), "number": pa.float64(), "time": pa.timestamp("us", "UTC")}

_MAX_REMEMBERED_BYTES = 16_000_000


@dataclass(frozen=True)
class Layout:
    """Names, positions and limits, addressed by their content."""

    kind: Kind = field(compare=False)
    digest: str
    table: pa.Table = field(compare=False)
    rows: int = field(compare=False)
    """Stated apart, because a layout may have no columns."""


@dataclass(frozen=True)
class Details:
    """Row n of `values` belongs to row n of the layout. A column that is NULL throughout is in neither."""

    layout: Layout
    values: pa.Table
    rows: int


@lru_cache(maxsize=64)
def _recent(kind: str, rows: int) -> deque[Layout]:
    return deque(maxlen=8)


def _digest(kind: Kind, arrays: dict[str, pa.Array], rows: int) -> str:
    """Of the values alone, however they lie in memory, and equal wherever `Table.equals` holds."""
    digest = hashlib.sha256(json.dumps([kind.name, rows, list(arrays)]).encode())
    for cells in arrays.values():
        if cells.type == pa.string():
            digest.update(json.dumps(cells.to_pylist()).encode())
        else:
            digest.update(cells.is_valid().to_numpy(zero_copy_only=False).tobytes())
            digest.update((cells.fill_null(0).to_numpy() + 0.0).astype("<f8").tobytes())  # Adding turns -0 into 0.
    return digest.hexdigest()[:32]


def _layout(kind: Kind, table: pa.Table, rows: int) -> Layout:
    # Comparing with a known layout is far cheaper than hashing one.
    recent = _recent(kind.name, rows)
    for layout in tuple(recent):
        if layout.table.equals(table):
            return layout
    # Copied, so that a remembered layout keeps none of the file's buffers alive.
    arrays = {name: pa.concat_arrays(table[name].chunks) for name in table.schema.names}
    layout = Layout(kind, _digest(kind, arrays, rows), pa.table(arrays, schema=table.schema), rows)
    recent.appendleft(layout)
    with suppress(IndexError):  # Another thread may be trimming too.
        while len(recent) > 1 and len(recent) * layout.table.nbytes > _MAX_REMEMBERED_BYTES:
            recent.pop()
    return layout


def split(kind: Kind, table: pa.Table) -> Details:
    rows = table.num_rows
    if unknown := set(table.schema.names) - kind.by_name.keys():
        raise ValueError(f"{kind.name} has no column {', '.join(sorted(unknown))}")
    filled = {name for name, cells in zip(table.schema.names, table.columns, strict=True) if cells.null_count < rows}
    shared = table.select([column.name for column in kind.shared if column.name in filled])
    values = table.select([column.name for column in kind.measured if column.name in filled])
    return Details(_layout(kind, shared, rows), values, rows)
