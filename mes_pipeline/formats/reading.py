"""One pass over one file: turns its cells into values, and collects a located error for each that won't turn."""

import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import repeat
from typing import Any, NoReturn, TypeVar
from zoneinfo import ZoneInfo

import pyarrow as pa
import webencodings

from mes_pipeline.formats import spellings
from mes_pipeline.formats.spellings import BadCell
from mes_pipeline.model.bounds import TIME_RANGE
from mes_pipeline.model.columns import Kind, Result
from mes_pipeline.model.layouts import ARROW_TYPES
from mes_pipeline.model.problems import MAX_PROBLEMS, Code, Problem, shorten

T = TypeVar("T")
UNREAD = spellings.UNREAD


class Unreadable(Exception):
    """Ends a reading whose error is already recorded."""


@dataclass
class Reading:
    """A cell is named by its `line` and by `column`, the file's own name for it."""

    name: str
    data: bytes
    zone: ZoneInfo
    corrections: Mapping[str, str] = field(default_factory=dict)
    received_at: datetime | None = None
    """For formats that state no time of their own."""
    decimal_mark: str = "."
    """Opening the file as a sheet sets it."""
    headings: dict[str, str] = field(default_factory=dict)
    """The file's names for the model's columns. A reader that fills this gets them in the checks' messages."""
    header_lines: dict[str, int] = field(default_factory=dict)
    total_rows: int | None = None
    """Set by a reader that knows of rows which it could not return."""
    errors: list[Problem] = field(default_factory=list)
    error_total: int = 0
    error_lines: set[int] = field(default_factory=set)
    warnings: list[Problem] = field(default_factory=list)
    faults: int = 0
    """Cells that could not be read as they stand, corrected or not."""
    _keys: Counter[str] = field(default_factory=Counter)

    def error(
        self,
        code: Code,
        message: str,
        line: int | None = None,
        column: str | None = None,
        value: str | None = None,
        key: str | None = None,
    ) -> None:
        self.error_total += 1
        if line:
            self.error_lines.add(line)
        if len(self.errors) < MAX_PROBLEMS:
            self.errors.append(Problem(code, message, line, column, value, key))

    def stop(
        self, code: Code, message: str, line: int | None = None, column: str | None = None, value: str | None = None
    ) -> NoReturn:
        self.error(code, message, line, column, value)
        raise Unreadable

    def warn(self, code: Code, message: str, line: int | None = None, column: str | None = None) -> None:
        if len(self.warnings) < MAX_PROBLEMS:
            self.warnings.append(Problem(code, message, line, column))

    def text(self, encoding: str, end: int | None = None) -> str:
        """Up to the byte `end`. A byte-order mark outranks the declared encoding."""
        try:
            return str(webencodings.decode(self.data[:end], encoding, errors="strict")[0])
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            self.stop(Code.WRONG_ENCODING, f"the file is not {encoding} text", line)

    def convert(self, cell: str | None, line: int | None, column: str, parse: Callable[[str], T]) -> T | None:
        """What `parse` makes of the stripped cell. If it raises `BadCell`: of the cell's correction, or else an error.

        The key holds the column, the line and a checksum of the cell, so that under another version of the format a
        correction can't land on another value.
        """
        cell = (cell or "").strip()
        try:
            return parse(cell)
        except BadCell as error:
            bad = error
        self.faults += 1
        key = f"{shorten(column, 80)}@{line or 0}:{zlib.crc32(cell.encode(errors='replace')):08x}"
        if self.corrections or len(self.errors) < MAX_PROBLEMS:
            self._keys[key] += 1  # One line of JSON can hold the same fault many times.
            key += f"#{self._keys[key]}" if self._keys[key] > 1 else ""
        if key in self.corrections:
            cell = self.corrections[key].strip()
            try:
                return parse(cell)
            except BadCell as error:
                bad = error
        self.error(bad.code, bad.about(cell), line, column, cell, key)
        return None

    def number(self, cell: str | None, line: int, column: str) -> float | None:
        """An empty cell is missing."""
        # Nearly every cell is a plain number, and testers' logs hold thousands.
        if cell and self.decimal_mark == "." and cell.isascii() and "_" not in cell:
            try:
                if math.isfinite(value := float(cell)):
                    return value
            except ValueError:
                pass
        return self.convert(cell, line, column, lambda text: spellings.number(text, self.decimal_mark))

    def integer(self, cell: str | None, line: int, column: str) -> int | None:
        if cell and len(cell) < 10 and cell.isascii() and cell.isdigit():
            return int(cell)
        return self.convert(cell, line, column, lambda text: spellings.integer(text, self.decimal_mark))

    def time(self, cell: str | None, line: int | None, column: str, patterns: Sequence[str] = ()) -> datetime | None:
        """By a `strptime` pattern, or any spelling that is not ambiguous. A time with no offset is the plant's."""

        def parse(text: str) -> datetime:
            value = spellings.time(text, patterns)
            value = value if value.tzinfo else value.replace(tzinfo=self.zone)
            if not TIME_RANGE[0] <= value < TIME_RANGE[1]:
                raise BadCell(Code.OUT_OF_RANGE, f"is not between {TIME_RANGE[0].year} and {TIME_RANGE[1].year}")
            return value

        return self.convert(cell, line, column, parse)

    def word(self, cell: str | None, line: int | None, column: str, words: Mapping[str, object]) -> str | None:
        """The cell, or its correction, if it is one of `words`, whose keys are in lower case."""

        def parse(text: str) -> str:
            if text.casefold() not in words:
                raise BadCell(Code.UNKNOWN_WORD, f"is not one of {', '.join(filter(None, words))}")
            return text

        return self.convert(cell, line, column, parse)

    def result(self, cell: str | None, line: int, column: str, words: Mapping[str, Result | None]) -> Result | None:
        """`words` has lower-case keys."""
        if cell and (known := words.get(cell.casefold())):
            return known
        word = self.word(cell, line, column, words)
        return None if word is None else words[word.casefold()]

    def barcode(self, cell: str | None, line: int | None, column: str) -> str | None:
        """None if it was unread."""
        return self.convert(cell, line, column, spellings.barcode)


def table_of(kind: Kind, rows: Iterable[dict[str, Any]]) -> pa.Table:
    """Detail rows from dictionaries, for formats that are not tables to begin with."""
    rows = list(rows)
    arrays = {}
    for name in sorted(set().union(*rows)):
        column, cells = kind.by_name[name], list(map(dict.get, rows, repeat(name)))
        if column.type == "text" and max(map(len, filter(None, cells)), default=0) > column.length:
            # Still too long for the checks, but one huge text that many rows share is not copied for each.
            cells = [cell and cell[: column.length + 1] for cell in cells]
        arrays[name] = pa.array(cells, ARROW_TYPES[column.type])
    return pa.table(arrays)
