"""A workbook's bytes as rows of values. A bad cell spoils its own row and no other."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from mes_pipeline.formats.reading import Reading, Unreadable
from mes_pipeline.formats.sheet import open_sheet, plain
from mes_pipeline.formats.spellings import BadCell
from mes_pipeline.items import cells
from mes_pipeline.items.cells import FIELDS, NUMBERS, STOCK_FIELDS, Cell, shown
from mes_pipeline.model.bounds import MAX_FILE_BYTES, MAX_ITEM_CELLS, MAX_ITEM_LISTED, MAX_ITEM_ROWS
from mes_pipeline.model.plant import Plant
from mes_pipeline.model.problems import Code, MesError, Problem
from mes_pipeline.model.spreadsheets import unguarded

NOTES = "errors"
"""The column that annotates failed rows. An import passes over it."""

_HEADINGS = {plain(name): name for name in FIELDS} | {"itemcode": "code", "itemname": "name"}
_TITLE_ROWS = 50
_LISTED = re.compile("[^;；؛|\n,，、،]+")
_TOTALS = {"total", "totals", "subtotal", "grandtotal", "sum", "合计", "合計", "总计", "總計", "جمع", "جمعکل"}


class Rejected(MesError):
    """The workbook as a whole can't be imported."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.message)
        self.problem = problem


class Fault(NamedTuple):
    """An error in few bytes, as every cell may have one. `Workbook.problem` spells it out."""

    field: str | None
    code: Code
    reason: str


@dataclass(slots=True, eq=False)
class Row:
    line: int
    cells: list[Cell]
    original: list[Cell]
    """Before any correction."""
    values: dict[str, Any]
    """Of the cells that are filled and good. None clears a value."""
    errors: list[Fault]

    @property
    def has_stock(self) -> bool:
        return "opening_quantity" in self.values or "unit_cost" in self.values


@dataclass(frozen=True)
class Workbook:
    headings: list[str]
    places: dict[str, int]
    rows: list[Row] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    def key(self, row: Row, name: str) -> str:
        checksum = zlib.crc32(shown(row.original[self.places[name]]).encode(errors="replace"))
        return f"{name}@{row.line}:{checksum:08x}"

    def fail(self, row: Row, name: str, code: Code, reason: str) -> None:
        """`reason` follows the quoted cell, or `the cell is empty, and`."""
        row.errors.append(Fault(name, code, reason))

    def problem(self, row: Row, fault: Fault) -> Problem:
        name, code, reason = fault
        if name is None:
            return Problem(code, reason, row.line)
        if name not in self.places:
            return Problem(code, f"there is no such column, and it {reason}", row.line, name)
        cell, heading = shown(row.cells[self.places[name]]), self.headings[self.places[name]]
        message = BadCell(code, reason).about(cell) if cell else f"the cell is empty, and {reason}"
        return Problem(code, message, row.line, heading, cell, self.key(row, name))

    def notes(self, rows: Sequence[Row]) -> Iterator[tuple[int, str]]:
        """The line and the first errors of each row that has any."""
        for row in rows:
            if problems := [self.problem(row, fault) for fault in row.errors[:8]]:
                yield row.line, "; ".join(f"{p.column}: {p.message}" if p.column else p.message for p in problems)


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise Rejected(Problem(Code.FILE_TOO_LARGE, f"the file has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}"))


def read_workbook(plant: Plant, name: str, data: bytes, corrections: Mapping[str, str] | None = None) -> Workbook:
    check_size(len(data))
    reading = Reading(name, data, plant.timezone)
    try:
        book, default_mark = _open(reading)
        _check_listed(reading, book)
    except Unreadable:
        raise Rejected(reading.errors[0]) from None
    _correct(book, corrections or {})
    numbers = {row.cells[book.places[name]] for name in NUMBERS if name in book.places for row in book.rows}
    parsers = cells.parsers(plant, cells.decimal_marks(numbers, default_mark))
    for column, place in book.places.items():
        # Most columns repeat a few texts, and each is read and kept once.
        distinct = {row.cells[place] for row in book.rows} - {""}
        values = {cell: (cell, cells.value_of(column, parsers[column], cell)) for cell in distinct}
        for row in book.rows:
            if (cell := row.cells[place]) == "":
                continue
            row.cells[place], value = values[cell]
            if type(value) is BadCell:
                book.fail(row, column, value.code, value.reason)
            else:
                row.values[column] = value
    for row in book.rows:
        if row.cells[book.places["name"]] == "":
            book.fail(row, "name", Code.MISSING_VALUE, "is required")
        elif "code" not in row.values and plain(row.values.get("name", "")) in _TOTALS:
            book.fail(row, "name", Code.AMBIGUOUS, "looks like a row of totals; if it is an item, give it a code")
        if row.has_stock and ("warehouse" not in book.places or row.cells[book.places["warehouse"]] == ""):
            book.fail(row, "warehouse", Code.MISSING_VALUE, f"is required with {' or '.join(STOCK_FIELDS)}")
    return book


def _open(reading: Reading) -> tuple[Workbook, str]:
    """The rows as cells, and the decimal mark to assume where no number shows it."""
    if reading.data.startswith(b"\xd0\xcf\x11\xe0"):
        reading.stop(Code.WRONG_EXTENSION, "the file is an old xls workbook or has a password; save it as plain xlsx")
    if not reading.data.strip():
        reading.stop(Code.EMPTY_FILE, "the file is empty")
    if reading.data.startswith(b"PK\3\4") or reading.name.lower().endswith(".xlsx"):
        from mes_pipeline.items.xlsx import xlsx_rows

        return _table(reading, xlsx_rows(reading)), "."
    sheet = open_sheet(reading, "utf-8")
    # By the header alone: a cell that lists programs or stations is full of other separators.
    head = sheet.body[:65536].decode(errors="replace").replace('"', "").splitlines()[:_TITLE_ROWS]
    sheet = replace(
        sheet, separator=max(",;\t|", key=lambda mark: max(_known(line.split(mark)) for line in head or [""]))
    )
    rows: list[tuple[int, list[Cell]]] = []
    widths, widest = {}, 0
    for row in sheet.rows():
        if row.line >= MAX_ITEM_ROWS:
            reading.stop(Code.FILE_TOO_LARGE, f"the limit is {MAX_ITEM_ROWS - 1:,} lines", row.line)
        if (len(rows) + 1) * (widest := max(widest, len(row.cells))) > MAX_ITEM_CELLS:
            reading.stop(Code.FILE_TOO_LARGE, f"the limit is {MAX_ITEM_CELLS:,} cells, as rows times columns", row.line)
        rows.append((row.line, [unguarded(cell) if cell[:1] == "'" else cell for cell in row.cells]))
        widths[row.line] = len(row.cells), row.width
    book = _table(reading, rows)
    _check_widths(book, widths, ends_whole=sheet.body.endswith(b"\n"))
    return book, "" if sheet.separator == ";" else "."


def _check_listed(reading: Reading, book: Workbook) -> None:
    """Before they are read: each takes a hundred times its bytes in a plan."""
    places = [book.places[name] for name in ("attributes", "programs") if name in book.places]
    count = 0
    for row in book.rows if places else ():
        count += sum(len(_LISTED.findall(shown(row.cells[place]))) for place in places)
        if count > MAX_ITEM_LISTED:
            reading.stop(Code.FILE_TOO_LARGE, f"the limit is {MAX_ITEM_LISTED:,} attributes and programs", row.line)


def _known(row: Sequence[Cell]) -> int:
    return len({plain(cell) for cell in row if isinstance(cell, str) and len(cell) < 100} & _HEADINGS.keys())


def _table(reading: Reading, rows: list[tuple[int, list[Cell]]]) -> Workbook:
    if not rows:
        reading.stop(Code.EMPTY_FILE, "the sheet is empty")
    at = max(range(min(len(rows), _TITLE_ROWS)), key=lambda n: _known(rows[n][1]))
    line, header = rows[at]
    book = Workbook([shown(cell) for cell in header], {})
    for place, heading in enumerate(book.headings):
        if name := _HEADINGS.get(plain(heading)):
            if book.places.setdefault(name, place) != place:
                reading.stop(Code.AMBIGUOUS, f"two columns are called {name}", line, heading)
        elif heading and plain(heading) != NOTES:
            message = f"the column is not imported; the known ones are {', '.join(FIELDS)}"
            book.warnings.append(Problem(Code.UNKNOWN_COLUMN, message, line, heading))
    if "name" not in book.places:
        reading.stop(Code.MISSING_COLUMN, "no header has the column name, which is required", line, "name")
    width = len(header)
    for line, row in rows[at + 1 :]:
        if row != header:  # Repeated at the top of each printed page.
            row = row if len(row) == width else [*row, *[""] * (width - len(row))][:width]
            book.rows.append(Row(line, row, row, {}, []))
    return book


def _check_widths(book: Workbook, widths: dict[int, tuple[int, int]], *, ends_whole: bool) -> None:
    """Either fault would put a wrong value into a right-looking cell."""
    for row in book.rows:
        filled, width = widths[row.line]
        if filled > len(book.headings):
            message = f"the line has {filled} cells and the header {len(book.headings)}; quote text with a separator"
            row.errors.append(Fault(None, Code.MALFORMED, message))
        elif row is book.rows[-1] and width < len(book.headings) and not ends_whole:
            row.errors.append(Fault(None, Code.CUT_OFF, "the file ends in the middle of this line"))


def _correct(book: Workbook, corrections: Mapping[str, str]) -> None:
    lines = {key.partition("@")[2].partition(":")[0] for key in corrections}
    for row in book.rows if lines else ():
        if str(row.line) in lines:
            row.cells = list(row.original)
            for name, place in book.places.items():
                if (key := book.key(row, name)) in corrections:
                    row.cells[place] = corrections[key].strip()
