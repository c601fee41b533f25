"""One pass over one file: turns its cells into values, and collects a located error for each that won't turn."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NoReturn
from zoneinfo import ZoneInfo

import pyarrow as pa
import webencodings

from mes_pipeline.model.columns import Kind, Result
from mes_pipeline.model.layouts import ARROW_TYPES
from mes_pipeline.model.problems import MAX_PROBLEMS, Code, Problem

UNREAD = frozenset({"", "-", "n/a", "none", "null", "noread", "no read", "no_read", "nobarcode", "unknown"})
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_SPREADSHEET_NUMBER = re.compile(r"[0-9]([.,][0-9]+)?[eE]\+[0-9]+")


class Unreadable(Exception):
    """Ends a reading whose error is already recorded."""


@dataclass
class Reading:
    """A cell is named by its `line` and by `column`, the file's own name for it."""

    name: str
    data: bytes
    zone: ZoneInfo
    corrections: Mapping[str, str] = field(default_factory=dict)
    errors: list[Problem] = field(default_factory=list)
    error_total: int = 0
    warnings: list[Problem] = field(default_factory=list)

    def error(
        self, code: Code, message: str, line: int | None = None, column: str | None = None, value: str | None = None
    ) -> None:
        self.error_total += 1
        if len(self.errors) < MAX_PROBLEMS:
            self.errors.append(Problem(code, message, line, column, value))

    def stop(
        self, code: Code, message: str, line: int | None = None, column: str | None = None, value: str | None = None
    ) -> NoReturn:
        self.error(code, message, line, column, value)
        raise Unreadable

    def warn(self, code: Code, message: str, line: int | None = None, column: str | None = None) -> None:
        if len(self.warnings) < MAX_PROBLEMS:
            self.warnings.append(Problem(code, message, line, column))

    def text(self, encoding: str) -> str:
        """A byte-order mark outranks the declared encoding."""
        try:
            return str(webencodings.decode(self.data, encoding, errors="strict")[0])
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            self.stop(Code.WRONG_ENCODING, f"the file is not {encoding} text", line)

    def number(self, cell: str | None, line: int, column: str) -> float | None:
        """An empty cell is missing."""
        if not (cell := (cell or "").strip()):
            return None
        if _NUMBER.fullmatch(cell) and math.isfinite(value := float(cell)):
            return value
        self.error(Code.NOT_A_NUMBER, f'"{cell}" is not a number', line, column, cell)
        return None

    def integer(self, cell: str | None, line: int, column: str) -> int | None:
        value = self.number(cell, line, column)
        if value is not None and not (value.is_integer() and abs(value) < 2**31):
            self.error(Code.NOT_A_NUMBER, f'"{cell}" is not a whole number', line, column, cell)
            return None
        return None if value is None else int(value)

    def time(self, cell: str | None, line: int, column: str, patterns: Sequence[str] = ()) -> datetime | None:
        """By one of the `strptime` patterns, or ISO 8601. A time with no offset is the plant's."""
        cell = (cell or "").strip()
        for pattern in (*patterns, None):
            try:
                value = datetime.strptime(cell, pattern) if pattern else datetime.fromisoformat(cell)
            except ValueError:
                continue
            return value if value.tzinfo else value.replace(tzinfo=self.zone)
        self.error(Code.NOT_A_TIME, f'"{cell}" is not a date and time', line, column, cell)
        return None

    def result(self, cell: str | None, line: int, column: str, words: Mapping[str, Result | None]) -> Result | None:
        """`words` has lower-case keys."""
        word = (cell or "").strip()
        if word.casefold() not in words:
            self.error(Code.UNKNOWN_WORD, f'"{word}" is not a result; expected {", ".join(words)}', line, column, word)
        return words.get(word.casefold())

    def barcode(self, cell: str | None, line: int, column: str) -> str | None:
        """None if it was unread."""
        cell = (cell or "").strip()
        if _SPREADSHEET_NUMBER.fullmatch(cell):
            self.error(Code.DAMAGED_BARCODE, f'a spreadsheet turned this barcode into "{cell}"', line, column, cell)
        return None if cell.casefold() in UNREAD else cell


def table_of(kind: Kind, rows: Iterable[Mapping[str, Any]]) -> pa.Table:
    """Detail rows from dictionaries, for formats that are not tables to begin with."""
    rows = list(rows)
    names = set().union(*rows)
    return pa.Table.from_pylist(
        rows, pa.schema([(name, ARROW_TYPES[kind.by_name[name].type]) for name in sorted(names)])
    )
