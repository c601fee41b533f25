"""What a report says of the whole inspection: in its name, in keys and values, and in rows of barcodes."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile
from operator import not_
from typing import Any, NamedTuple

from mes_pipeline.formats import spellings
from mes_pipeline.formats.declared.declaration import BARCODE_FIELDS, TEXT_FIELDS, Declaration, Place
from mes_pipeline.formats.reading import Reading
from mes_pipeline.formats.sheet import Row, plain
from mes_pipeline.formats.spellings import BadCell
from mes_pipeline.model.problems import Code, shorten
from mes_pipeline.model.reports import Board

_NAME = "file name"
_STAMPS = ("%Y%m%d%H%M%S",)
_KEY_AND_VALUE = re.compile(r"([^:：=]+)[:：=]\s*(\S.*)", re.DOTALL)


class Cell(NamedTuple):
    """In the order in which the methods of `Reading` take them."""

    text: str
    line: Any
    column: str


@dataclass
class Header:
    line: int = 1
    fields: dict[str, Cell] = field(default_factory=dict)
    counts: dict[str, Cell] = field(default_factory=dict)
    extra: dict[str, Cell] = field(default_factory=dict)
    boards: tuple[Board, ...] = ()


def key_and_value(row: Row) -> tuple[str, str]:
    """From `Key: value unit`, in one cell or several, lined up by any number of empty ones."""
    key, *rest = [cell for cell in row.cells if cell]
    if found := _KEY_AND_VALUE.fullmatch(key):
        key, rest = found[1], [found[2], *rest]
    return key.rstrip(":： "), " ".join(rest)


def _value(it: Declaration, reading: Reading, target: str, cell: Cell, row: Row) -> Cell:
    """In a `key,value` row, a cell beyond an empty one is a remark, but one right after the value may be its rest."""
    key, *rest = dropwhile(not_, row.cells)
    if _KEY_AND_VALUE.fullmatch(key):
        return cell
    cells = list(filter(None, rest) if it.table.shape == "blocks" else takewhile(bool, rest))
    if len(cells) < 2 or target == "inspected_at":
        return cell._replace(text=" ".join(cells))
    doubtful = " | ".join(cells)

    def parse(text: str) -> str:
        if text == doubtful:
            raise BadCell(Code.AMBIGUOUS, f"is {len(cells)} cells; put quotes around a value that holds the separator")
        return text

    return cell._replace(text=reading.convert(doubtful, cell.line, cell.column, parse) or cells[0])


def warn_unknown(reading: Reading, name: str, line: int) -> None:
    reading.warn(
        Code.UNKNOWN_COLUMN, f'"{shorten(name)}" is not in the format\'s declaration and is not read', line, name
    )


def name_fields(it: Declaration, reading: Reading) -> dict[str, Cell] | None:
    """None if the name doesn't fit."""
    pattern, rule = it.name_pattern, it.file_name
    if not pattern or not rule:
        return {}

    def parse(name: str) -> dict[str, Cell]:
        if not (found := pattern.match(name)):
            raise BadCell(Code.BAD_FILE_NAME, f"does not fit this format, whose names are like {rule.example}")
        groups = {group: text for group, text in found.groupdict().items() if text is not None}
        try:
            if "inspected_at" in groups:
                spellings.time(groups["inspected_at"], (*it.time_formats, *_STAMPS))
        except BadCell:
            raise BadCell(Code.BAD_FILE_NAME, "has a time stamp that is no date and time") from None
        return {group: Cell(text, None, _NAME) for group, text in groups.items()}

    return reading.convert(reading.name, None, _NAME, parse)


def read_header(it: Declaration, reading: Reading, rows: list[Row]) -> Header:
    """`rows` are those that are not the table's."""
    header = Header()
    sections: list[tuple[Mapping[Any, Place], dict[str, Cell]]] = [
        (it.header, header.fields),
        (it.counts, header.counts),
        (it.extra, header.extra),
    ]
    known = {plain(name) for places, _ in sections for place in places.values() for name in place.name}
    paired = it.barcode_rows
    horizontal = {plain(name) for name in (*paired.positions, *paired.barcodes)} if paired else set()
    keyed: dict[str, tuple[Cell, Row]] = {}
    for row in rows if known or horizontal else ():
        key, value = key_and_value(row)
        name = plain(key)
        if name not in known and name not in horizontal:
            if keyed and value and name not in map(plain, it.table.ignore):  # Above the first key is a title.
                warn_unknown(reading, key, row.line)
        elif keyed.setdefault(name, (Cell(value, row.line, key), row))[0].text != value:
            message = f"line {keyed[name][0].line} gives another value for this"
            reading.error(Code.AMBIGUOUS, message, row.line, key, value)
    for places, cells in sections:
        for target, place in places.items():
            if place.cell and rows:
                cells[target] = Cell(rows[-1].cell(place.cell - 1), rows[-1].line, target)
            elif found := _first(keyed, place.name):
                cells[target] = found[0] if cells is header.extra else _value(it, reading, target, *found)
            elif not place.optional:
                cells[target] = _absent(reading, place.name[0] if place.name else target)
    header.line = min((cell.line for _, cells in sections for cell in cells.values() if cell.line), default=1)
    if paired:
        header.boards = _paired_boards(it, reading, _first(keyed, paired.positions), _first(keyed, paired.barcodes))
    return header


def _first(keyed: Mapping[str, tuple[Cell, Row]], names: Iterable[str]) -> tuple[Cell, Row] | None:
    return next((keyed[plain(name)] for name in names if plain(name) in keyed), None)


def _absent(reading: Reading, key: str) -> Cell:
    """A correction can supply the value of a line that is missing."""

    def parse(text: str) -> str:
        if not text:
            raise BadCell(Code.MISSING_VALUE, f'the header has no line "{key}"')
        return text

    return Cell(reading.convert("", None, key, parse) or "", None, key)


def barcode(it: Declaration, reading: Reading, text: str | None, line: int | None, column: str) -> str | None:
    unread = text in it.missing or (text or "").casefold() in map(str.casefold, it.unread)
    return None if unread else reading.barcode(text, line, column)


def _paired_boards(
    it: Declaration, reading: Reading, numbers: tuple[Cell, Row] | None, codes: tuple[Cell, Row] | None
) -> tuple[Board, ...]:
    assert it.barcode_rows
    if not numbers or not codes:
        name = (it.barcode_rows.barcodes if numbers else it.barcode_rows.positions)[0]
        reading.error(Code.BAD_BARCODE_BLOCK, f'the header has no row "{name}"', column=name)
        return ()
    (above_key, above), (key, row) = numbers, codes
    first = next(n for n, cell in enumerate(above.cells) if cell) + 1
    places = above.cells[first:]
    # Unread barcodes at the end are empty cells, which only the row's width tells from cells that are not there.
    if len(row.cells) > len(above.cells) or (len(row.cells) < len(above.cells) and row.width < above.width):
        count = max(len(row.cells), row.width - (above.width > len(above.cells))) - first
        message = f"{count} barcodes don't pair up with the {len(places)} block numbers of line {above.line}"
        reading.error(Code.BAD_BARCODE_BLOCK, message, row.line, key.column)
        return ()
    positions = [int(found[1]) for place in places if (found := re.fullmatch(r"([0-9]{1,9})([.,]0+)?", place))]
    if not places or len(set(positions)) < len(places):
        message = "the blocks need whole numbers, each used once"
        reading.error(Code.BAD_BARCODE_BLOCK, message, above.line, above_key.column, above_key.text)
        return ()
    reading.header_lines["barcode"], reading.headings["barcode"] = row.line, key.column
    return tuple(
        Board(position, barcode(it, reading, row.cell(n), row.line, key.column))
        for n, position in enumerate(positions, first)
    )


def _side(it: Declaration, reading: Reading, cell: Cell) -> str | None:
    def parse(text: str) -> str | None:
        for side in ("top", "bottom"):
            if re.search(getattr(it.side, side), text, re.IGNORECASE):
                return side
        if text and text not in it.missing and it.side.field == "side":
            raise BadCell(Code.UNKNOWN_WORD, "is neither the top side nor the bottom")
        return None

    return reading.convert(*cell, parse)


def interpret(it: Declaration, reading: Reading, cells: Mapping[str, Cell]) -> dict[str, Any]:
    """Fields of `Inspection`, and `barcode`. A cell with neither line nor text is absent, and has its error."""
    cells = {name: cell for name, cell in cells.items() if cell.line or cell.text}
    values: dict[str, Any] = {"inspected_at": None}
    if "date" in cells and "time" in cells:
        day = cells["date"]
        cells["inspected_at"] = day._replace(text=f"{day.text} {cells['time'].text}")
    for name, cell in cells.items():
        if name in TEXT_FIELDS:
            values[name] = None if cell.text in it.missing else cell.text or None
        elif name in BARCODE_FIELDS:
            values[name] = barcode(it, reading, *cell)
        elif name == "inspected_at":
            values[name] = reading.time(*cell, (*it.time_formats, *_STAMPS))
        elif name == "result":
            word = reading.word(*cell, {each: 1 for each, meaning in it.meanings.items() if meaning})
            values |= {"result": word and it.meanings[word.casefold()], "machine_result": word}
            if word and word.casefold() in map(str.casefold, it.results.operator_pass):
                values["verdict"] = "pass"
    if it.side.field in cells:
        values["side"] = _side(it, reading, cells[it.side.field])
    return values
