"""An inspection's measured values as one row of the database, and back, in Python and in SQL.

`cells` holds one column after another, each value as decimal text padded to the column's width, so value n of a column
starts at `at + n * width`. Blank is NULL. A text is written as its index in the JSON list `words`. A row per pad would
spend more on InnoDB's bookkeeping than on the values, in bytes and in time.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mes_pipeline.model.columns import Kind
from mes_pipeline.model.layouts import ARROW_TYPES, Details

_BLANK = pa.scalar("")


def pack(details: Details) -> dict[str, Any]:
    """The columns of `<kind>_values` but for its two ids."""
    row: dict[str, Any] = {"row_count": details.rows}
    words: list[str] = []
    cells = bytearray()
    present = dict(zip(details.values.schema.names, details.values.columns, strict=True))
    for column in details.layout.kind.measured:
        at, width = 0, 0
        if (chunks := present.get(column.name)) is not None:
            # Printing costs more than all the rest, so each value is printed once however often it occurs.
            coded = (chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()).dictionary_encode()
            distinct = coded.dictionary
            if column.type == "text":
                words += distinct.to_pylist()
                distinct = pa.arange(len(words) - len(distinct), len(words))
            # Arrow prints the shortest text that reads back as the same double.
            texts = distinct.cast(pa.string())
            at, width = len(cells), int(np.diff(np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1)).max())
            padded = pc.ascii_lpad(texts, width).buffers()[2].to_pybytes()[: width * len(texts)] + b" " * width
            indices = coded.indices.fill_null(len(texts)) if coded.null_count else coded.indices
            cells += np.frombuffer(padded, f"V{width}").take(indices.to_numpy()).tobytes()
        row[f"{column.name}_at"], row[f"{column.name}_width"] = at, width
    return row | {"words": words, "cells": cells.decode("ascii")}


def unpack(kind: Kind, row: Mapping[Any, Any], names: Iterable[str]) -> pa.Table:
    """The named measured columns of a row of `<kind>_values`."""
    rows, cells, columns = row["row_count"], pa.py_buffer(row["cells"]), {}
    for name in names:
        type_ = kind.by_name[name].type
        if not (width := row[f"{name}_width"]):
            columns[name] = pa.nulls(rows, ARROW_TYPES[type_])
            continue
        padded = pa.Array.from_buffers(pa.binary(width), rows, [None, cells.slice(row[f"{name}_at"], rows * width)])
        texts = pc.ascii_ltrim_whitespace(padded.cast(pa.binary()).view(pa.string()))
        texts = pc.if_else(pc.equal(texts, _BLANK), None, texts)
        if type_ == "text":
            columns[name] = pa.array(row["words"], pa.string()).take(texts.cast(pa.int32()))
        else:
            columns[name] = texts.cast(ARROW_TYPES[type_])
    return pa.table(columns)
