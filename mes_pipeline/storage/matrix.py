"""Read one measured column of many inspections at once, as a matrix. It avoids the Arrow calls that import pandas."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from mes_pipeline.model.columns import Kind
from mes_pipeline.storage.tables.inspections import VALUES

Packed = Mapping[Any, Any]


def read_packed(connection: sa.Connection, kind: Kind, ids: Collection[int], names: Sequence[str]) -> dict[int, Packed]:
    """The cells of these columns alone, under their names."""
    values = VALUES[kind.name]
    size = values.c.row_count
    cells = (sa.func.substring(values.c.cells, values.c[f"{n}_at"] + 1, values.c[f"{n}_width"] * size) for n in names)
    query = sa.select(values.c.inspection_id, *map(sa.label, names, cells)).where(values.c.inspection_id.in_(ids))
    return {row["inspection_id"]: row for row in connection.execute(query).mappings()}


def matrix(cells: Sequence[bytes | None], rows: int) -> np.ndarray:
    """A line for each inspection, NaN where there is no value."""
    parts = [each or b" " * rows for each in cells]
    text = b"".join(parts)
    ends = np.zeros(len(parts) * rows + 1, np.int32)
    np.cumsum(np.repeat(np.array([len(part) // rows for part in parts], np.int32), rows), out=ends[1:])
    filled = np.frombuffer(text, np.uint8).take(ends[1:] - 1) != ord(" ")
    validity = None if filled.all() else pa.py_buffer(np.packbits(filled, bitorder="little"))
    texts = pa.Array.from_buffers(pa.string(), len(filled), [validity, pa.py_buffer(ends), pa.py_buffer(text)])
    numbers = np.frombuffer(pc.ascii_ltrim_whitespace(texts).cast(pa.float64()).buffers()[1], count=len(filled))
    return (numbers if validity is None else np.where(filled, numbers, np.nan)).reshape(len(parts), rows)
