"""A sheet's table, column by column. A clean one never passes through Python; any other is read with care."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from mes_pipeline.formats.reading import Reading
from mes_pipeline.formats.sheet import Sheet
from mes_pipeline.model.bounds import MAX_ROWS
from mes_pipeline.model.layouts import ARROW_TYPES
from mes_pipeline.model.problems import Code

_TEXT, _INTEGER, _NUMBER = (ARROW_TYPES[name] for name in ("text", "integer", "number"))
NO_TEXT = pa.nulls(1, _TEXT)[0]  # pa.scalar would import pandas, which the sensor has no use for.
_WIDEST_PADDING = 12
_CELLS_AT_ONCE = 200_000

Types = tuple[str | None, ...]
"""For each column of the table: `text`, `integer`, `number`, or None where it is not wanted."""


@dataclass(frozen=True)
class Grid:
    """Columns go by their index. `heading` is the name that an error shows."""

    reading: Reading
    lines: pa.Array
    columns: Mapping[int, pa.Array]
    """Typed already, or still text. Missing cells are NULL."""
    skipped: int = 0
    """Rows that had too few or too many cells. Each has its error."""

    def __len__(self) -> int:
        return len(self.lines)

    def texts(self, index: int) -> pa.Array:
        return self.columns[index]

    def numbers(self, index: int, heading: str) -> pa.Array:
        return self._typed(self.columns[index], heading, _NUMBER, self.reading.number)

    def integers(self, index: int, heading: str) -> pa.Array:
        return self._typed(self.columns[index], heading, _INTEGER, self.reading.integer)

    def _typed(self, cells: pa.Array, heading: str, type_: pa.DataType, read: Callable[..., Any]) -> pa.Array:
        if cells.type == type_:
            return cells
        with suppress(pa.ArrowInvalid):
            if self.reading.decimal_mark == ".":
                return cells.cast(type_)
            if not pc.any(pc.match_substring(cells, ".")).as_py():
                return pc.replace_substring(cells, ",", ".").cast(type_)
        return self.converted(cells, heading, read, type_)

    def converted(
        self, cells: pa.Array, heading: str, read: Callable[[str | None, int, str], Any], type_: pa.DataType = _TEXT
    ) -> pa.Array:
        """Cell by cell, through a method of `Reading`. A text that was good once is not read again."""
        known: dict[str | None, Any] = {}
        values = []
        for cell, line in zip(cells.to_pylist(), self.lines.to_pylist(), strict=True):
            if cell in known:
                values.append(known[cell])
                continue
            faults = self.reading.faults
            values.append(read(cell, line, heading))
            if self.reading.faults == faults:
                known[cell] = values[-1]
        return pa.array(values, type_)

    def words(self, index: int, heading: str, meanings: Mapping[str, str | None]) -> tuple[pa.Array, pa.Array]:
        """Each cell's meaning, and the word itself. `meanings` has lower-case keys, and "" if a cell may be empty."""
        cells = self.columns[index]
        coded = cells.dictionary_encode("encode")
        found = coded.dictionary.to_pylist()
        if any((word or "").casefold() not in meanings for word in found):
            cells = _without(self.converted(cells, heading, partial(self.reading.word, words=meanings)), ())
            coded = cells.dictionary_encode("encode")
            found = coded.dictionary.to_pylist()
        return pa.array([meanings.get((word or "").casefold()) for word in found], _TEXT).take(coded.indices), cells

    def results(self, index: int, heading: str, words: Mapping[str, str | None]) -> pa.Array:
        return self.words(index, heading, words)[0]


def read_grid(sheet: Sheet, start: int, types: Types, missing: tuple[str, ...] = ()) -> Grid:
    """The rows from the offset `start` (the `end` of the heading row) to the end of the file."""
    grid = _read_clean(sheet, start, types, missing)
    if grid is None:
        grid = _read_with_care(sheet, start, types, missing)
    if types[-1] == "number" and not sheet.body.endswith((b"\n", b"\r")) and len(grid):
        _check_last_cell(sheet, start, len(types))
    return grid


@lru_cache(maxsize=64)
def _options(types: Types, cells: int, separator: str, mark: str, missing: tuple[str, ...]) -> tuple[Any, ...]:
    wanted = {str(n): ARROW_TYPES[name] for n, name in enumerate(types) if name}
    # One block, so that each column is one array.
    reading = csv.ReadOptions(column_names=[str(n) for n in range(cells)], use_threads=False, block_size=2**30)
    converting = csv.ConvertOptions(
        column_types=wanted | {str(n): pa.null() for n in range(len(types), cells)},
        include_columns=[*wanted, *map(str, range(len(types), cells))],
        null_values=[" " * n + word for word in ("", *missing) for n in range(_WIDEST_PADDING)],
        strings_can_be_null=True,
        decimal_point=mark,
        check_utf8=False,
    )
    return reading, csv.ParseOptions(delimiter=separator, quote_char=False), converting


@lru_cache(maxsize=64)
def _line_numbers(first: int, rows: int) -> pa.Array:
    return pa.array(np.arange(first, first + rows, dtype=np.int32))


@lru_cache(maxsize=64)
def _blanks(missing: tuple[str, ...]) -> pa.Array:
    return pa.array(["", *missing], _TEXT)


def _without(cells: pa.Array, missing: tuple[str, ...]) -> pa.Array:
    return pc.if_else(pc.is_in(cells, _blanks(missing)), NO_TEXT, cells)


def _read_clean(sheet: Sheet, start: int, types: Types, missing: tuple[str, ...]) -> Grid | None:
    """None unless every line is a row, and every cell is plainly of its type."""
    body, end = sheet.body, len(sheet.body)
    while end > start and end > len(body) - 16 and body[end - 1] in b"\r\n":
        end -= 1
    rows = np.count_nonzero(np.frombuffer(body, np.uint8)[start:end] == ord("\n")) + 1  # Five times as fast as `count`.
    first_end = body.find(b"\n", start, end)
    cells = body.count(sheet.separator.encode(), start, end if first_end < 0 else first_end) + 1
    if cells < len(types) or cells > len(types) + 2 or rows > MAX_ROWS or body.find(b'"', start) >= 0:
        return None
    options = _options(types, cells, sheet.separator, sheet.reading.decimal_mark, missing)
    try:
        table = csv.read_csv(pa.BufferReader(pa.py_buffer(body)[start:]), *options)
    except pa.ArrowInvalid:
        return None
    arrays = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
    columns = dict(zip((n for n, name in enumerate(types) if name), arrays, strict=False))
    for n, name in enumerate(types):
        if name == "text" and not (trimmed := pc.utf8_trim_whitespace(columns[n])).equals(columns[n]):
            columns[n] = _without(trimmed, missing)
    # With a NULL in every column, a row may be empty.
    if table.num_rows != rows or all(array.null_count for array in columns.values()):
        return None
    return Grid(sheet.reading, _line_numbers(sheet.line_at(start), rows), columns)


def _read_with_care(sheet: Sheet, start: int, types: Types, missing: tuple[str, ...]) -> Grid:
    reading, width = sheet.reading, len(types)
    lines: list[int] = []
    skipped = 0

    def whole_rows() -> Iterator[Sequence[str]]:
        nonlocal skipped
        for row in sheet.rows(start):
            if len(lines) + skipped == MAX_ROWS:
                reading.stop(Code.FILE_TOO_LARGE, f"the table has more than {MAX_ROWS:,} rows", row.line)
            if len(row.cells) <= width <= row.width:
                lines.append(row.line)
                yield row.cells + [""] * (width - len(row.cells))
                continue
            skipped += 1
            if row.width < width and row.end == len(sheet.body):
                reading.error(Code.CUT_OFF, f"the file ends after {row.width} of this row's {width} cells", row.line)
            else:
                count = row.width if row.width < width else len(row.cells)
                reading.error(Code.MALFORMED, f"the row has {count} cells, and the table {width} columns", row.line)

    chunks: dict[int, list[pa.Array]] = {n: [pa.array([], _TEXT)] for n, name in enumerate(types) if name}
    rows = whole_rows()
    while columns := list(zip(*islice(rows, _CELLS_AT_ONCE // width), strict=True)):
        for n, arrays in chunks.items():
            arrays.append(pa.array(columns[n], _TEXT))
    texts = {n: _without(pa.concat_arrays(arrays), missing) for n, arrays in chunks.items()}
    return Grid(reading, pa.array(lines, _INTEGER), texts, skipped)


def _check_last_cell(sheet: Sheet, start: int, width: int) -> None:
    """A number that was cut short still reads as a number. With no line end after it, compare it with those above."""
    lines = sheet.body[max(start, len(sheet.body) - 20_000) :].splitlines()[-20:]
    if lines[-1].count(sheet.separator.encode()) != width - 1:
        return
    *above, last = [line.rpartition(sheet.separator.encode())[2].strip() for line in lines]
    above = [cell for cell in above if cell]
    fewer_decimals = all(len(cell.partition(b".")[2]) > len(last.partition(b".")[2]) for cell in above)
    alone = len(lines) == 1 and last != b"-"
    if alone or (above and last not in above and (above[-1].startswith(last) or fewer_decimals)):
        message = "the file ends in a number that may be cut short; if it is whole, add a line end"
        sheet.reading.error(Code.CUT_OFF, message, sheet.line_at(len(sheet.body)), value=last.decode())
