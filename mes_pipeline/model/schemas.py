"""The rules that each column's declaration implies, and the Pandera schemas that apply them to a table."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache, partial

import pandas as pd
import pandera.pandas as pandera
import pyarrow as pa
import pyarrow.compute as pc
from pandera.errors import SchemaErrors

from mes_pipeline.model.bounds import TIME_RANGE
from mes_pipeline.model.columns import Column
from mes_pipeline.model.layouts import ARROW_TYPES
from mes_pipeline.model.problems import Code

NOT_UNICODE = "\uffff"
"""Stands in for a lone surrogate, which Arrow can't hold."""

_validating = threading.Lock()
"""Pandera keeps its settings in a global and changes a schema while it validates."""


@dataclass(frozen=True)
class Rule:
    code: Code
    reason: str
    """Follows the quoted value."""
    holds: Callable[[pa.ChunkedArray], pa.ChunkedArray]
    """For each cell. NULL counts as true."""


@cache
def rules(column: Column) -> tuple[Rule, ...]:
    found = [Rule(Code.MISSING_VALUE, "is empty, and a value is needed", pc.is_valid)] if column.required else []
    if column.choices:
        allowed = pa.array([*column.choices, None], pa.string())
        reason = f"is not one of {', '.join(column.choices)}"
        found.append(Rule(Code.UNKNOWN_WORD, reason, partial(pc.is_in, value_set=allowed)))
    elif column.type == "text":
        reason = f"is longer than {column.length:,} characters"
        found.append(Rule(Code.TOO_LONG, reason, lambda cells: pc.less_equal(pc.utf8_length(cells), column.length)))
        found.append(Rule(Code.WRONG_ENCODING, "is not valid Unicode", lambda cells: pc.not_equal(cells, NOT_UNICODE)))
    elif column.type == "number":
        found.append(Rule(Code.NOT_A_NUMBER, "is not a number", pc.is_finite))
    elif column.type == "time":
        first, end = TIME_RANGE
        reason = f"is not between {first.year} and {end.year}"
        found.append(Rule(Code.OUT_OF_RANGE, reason, lambda at: pc.and_(pc.greater_equal(at, first), pc.less(at, end))))
    if column.minimum is not None:
        least = pa.scalar(column.minimum, ARROW_TYPES[column.type])
        found.append(Rule(Code.OUT_OF_RANGE, f"is below {column.minimum:g}", lambda c: pc.invert(pc.less(c, least))))
    return tuple(found)


def _holds_throughout(column: Column, series: pd.Series) -> bool:
    # One answer for the column: given one per cell, Pandera would copy and print every failing cell.
    cells = pa.chunked_array(pa.array(series))
    return all(pc.all(rule.holds(cells), min_count=0).as_py() for rule in rules(column))


@lru_cache(maxsize=256)
def schema_of(columns: tuple[Column, ...]) -> pandera.DataFrameSchema:
    return pandera.DataFrameSchema(
        {
            column.name: pandera.Column(
                pd.ArrowDtype(ARROW_TYPES[column.type]),
                pandera.Check(partial(_holds_throughout, column), name=column.name, ignore_na=False),
                nullable=not column.required,
                description=column.description,
            )
            for column in columns
        },
        strict=True,
    )


Breaches = Iterator[tuple[Column, Rule, pa.Array]]
"""For each broken rule, the numbers of the rows that break it."""
Finder = Callable[[tuple[Column, ...], pa.Table], Breaches]


def broken_rules(columns: tuple[Column, ...], table: pa.Table) -> Breaches:
    """The schema's rules without Pandera, whose fixed cost is several times that of parsing one report."""
    for column in columns:
        for rule in rules(column):
            if len(rows := pc.indices_nonzero(pc.invert(rule.holds(table[column.name])))):
                yield column, rule, rows


def breaches(columns: tuple[Column, ...], table: pa.Table) -> Breaches:
    """Validates the table with Pandera, as every run does before it stages anything."""
    arrays = {column.name: pd.arrays.ArrowExtensionArray(table[column.name]) for column in columns}
    try:
        with _validating:
            schema_of(columns).validate(pd.DataFrame(arrays, copy=False), lazy=True, inplace=True)
        return
    except SchemaErrors as refusal:
        failed = {error.schema.name for error in refusal.schema_errors}
        found = list(broken_rules(tuple(column for column in columns if column.name in failed), table))
        if not found:
            raise
    yield from found
