"""The `items` sheet of an xlsx file as rows of cells, as the person who saved it saw them."""

import io
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

from lxml import etree
from python_calamine import CalamineError, CalamineWorkbook, CellError

from mes_pipeline.formats.reading import Reading
from mes_pipeline.formats.sheet import plain
from mes_pipeline.items.cells import UNCALCULATED, Cell
from mes_pipeline.model.bounds import MAX_ITEM_CELLS, MAX_ITEM_ROWS, MAX_UNPACKED_BYTES
from mes_pipeline.model.problems import Code

SHEET = "items"

# Calamine allocates the whole rectangle up to the farthest value, so that is looked for first.
_FAR = re.compile(
    rb'r="((?:[A-Z]{3}|[D-Z][A-Z])\d+|[A-Z]+(?:10[1-9]\d{3}|1[1-9]\d{4}|[2-9]\d{5}|\d{7,}))"[^>/]*>\s*<[^/]'
)
_NO_RESULT = re.compile(rb'r="([A-Z]+\d+)"(?![^>]*t="str")[^>/]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_MAX_PARSED_BYTES = 16 * 1024 * 1024
"""Of a part that is read as a tree, which takes thirty times as much."""
_PARSED = ("xl/styles.xml", "xl/workbook.xml", "xl/_rels/workbook.xml.rels")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, KeyError, ValueError, etree.XMLSyntaxError)


def xlsx_rows(reading: Reading) -> list[tuple[int, list[Cell]]]:
    try:
        with tempfile.NamedTemporaryFile(suffix=".xlsx") as copy:
            name, unlike_calamine = _prepare(reading, copy)
            with CalamineWorkbook.from_path(copy.name) as book:
                sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        height, width = (last + 1 for last in sheet.end or (0, 0))
        if height * width > MAX_ITEM_CELLS:
            found = f"the values span {height:,} rows and {width:,} columns"
            reading.stop(Code.FILE_TOO_LARGE, f"{found}; the limit is {MAX_ITEM_CELLS:,} cells")
        grid: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        for line, column, shown in unlike_calamine:
            if line < len(grid) and column < len(grid[line]):
                grid[line][column] = shown
        for (top, column), (bottom, _) in sheet.merged_cell_ranges:
            for row in grid[top + 1 : bottom + 1]:
                row[column : column + 1] = grid[top][column : column + 1]
        del sheet
    except (*_DAMAGE, CalamineError):
        reading.stop(Code.MALFORMED, "the file is not an xlsx workbook, or is damaged")
    rows = ([cell.strip() if type(cell) is str else _plain(cell) for cell in row] for row in grid)
    return [(line, row) for line, row in enumerate(rows, 1) if row.count("") < len(row)]


def _prepare(reading: Reading, copy: IO[bytes]) -> tuple[str, list[tuple[int, int, str]]]:
    """Check the file and write calamine's copy. Returns the sheet's name and `_as_shown`, and lets go of the XML."""
    parts = _unpack(reading)
    name, part = _choose(reading, parts)
    if far := _FAR.search(parts[part]):
        limits = f"rows 1 to {MAX_ITEM_ROWS - 1:,} and columns A to CZ"
        reading.stop(Code.FILE_TOO_LARGE, f"cell {far[1].decode()} has a value; the limit is {limits}")
    if parts[part].count(b"</c>") + parts[part].count(b":c>") > MAX_ITEM_CELLS:
        reading.stop(Code.FILE_TOO_LARGE, f"the sheet has more than {MAX_ITEM_CELLS:,} cells")
    # So that calamine reads the bytes that were counted, whatever sizes the file states.
    with zipfile.ZipFile(copy, "w") as archive:
        for path, data in parts.items():
            archive.writestr(path, data)
    copy.flush()
    return name, list(_as_shown(parts, parts[part]))


def _plain(cell: Any) -> Any:
    if type(cell) is float:
        return cell
    return cell.value if isinstance(cell, CellError) else str(cell).upper() if isinstance(cell, int) else cell


def _unpack(reading: Reading) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(reading.data)) as archive:
        if (size := sum(entry.file_size for entry in archive.infolist())) > MAX_UNPACKED_BYTES:
            reading.stop(
                Code.FILE_TOO_LARGE, f"the file unpacks to {size:,} bytes; the limit is {MAX_UNPACKED_BYTES:,}"
            )
        wanted = [entry for entry in archive.infolist() if entry.filename.endswith((".xml", ".rels"))]
        for entry in wanted:
            if entry.filename in _PARSED and entry.file_size > _MAX_PARSED_BYTES:
                reading.stop(Code.FILE_TOO_LARGE, f"{entry.filename} unpacks to more than {_MAX_PARSED_BYTES:,} bytes")
        return {entry.filename: archive.open(entry).read(entry.file_size + 1) for entry in wanted}


def _elements(data: bytes, path: str) -> list[Any]:
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False)).findall(path)


def _choose(reading: Reading, parts: dict[str, bytes]) -> tuple[str, str]:
    """The name and the part of the sheet called `items`, or else of the only visible one with anything in it."""
    targets = {link.get("Id"): link.get("Target", "") for link in _elements(parts["xl/_rels/workbook.xml.rels"], "*")}
    filled = []
    for sheet in _elements(parts["xl/workbook.xml"], "{*}sheets/{*}sheet"):
        target = targets[next((value for key, value in sheet.items() if key.endswith("}id")), None)]
        name, part = sheet.get("name", ""), target[1:] if target.startswith("/") else f"xl/{target}"
        if plain(name) == SHEET:
            return name, part
        if sheet.get("state", "visible") == "visible" and re.search(rb"[<:](v|is)>", parts[part]):
            filled.append((name, part))
    if not filled:
        reading.stop(Code.EMPTY_FILE, "the workbook is empty")
    if len(filled) > 1:
        reading.stop(Code.AMBIGUOUS, f"no sheet is called {SHEET}; rename one of {', '.join(dict(filled))}")
    return filled[0]


def _as_shown(parts: dict[str, bytes], sheet: bytes) -> Iterator[tuple[int, int, str]]:
    """What calamine can't tell: 123 in the format 00000 is 00123, and a formula with no result is not empty."""
    if b"</f>" in sheet:
        yield from ((*_place(found[1]), UNCALCULATED) for found in _NO_RESULT.finditer(sheet))
    styles = parts.get("xl/styles.xml", b"<none/>")
    formats = {each.get("numFmtId"): each.get("formatCode", "") for each in _elements(styles, "{*}numFmts/*")}
    widths = {
        b"%d" % number: len(code)
        for number, style in enumerate(_elements(styles, "{*}cellXfs/*"))
        if re.fullmatch("0{2,64}", code := formats.get(style.get("numFmtId"), ""))
    }
    if widths:
        padded = (
            rb'<c (?=[^>]*r="([A-Z]+\d+)")(?![^>]*t="[^n])[^>]*s="(%s)"[^>/]*>(?:<f[^>]*>(?:[^<]*</f>)?)?<v>(\d+)</v>'
        )
        for reference, style, digits in re.findall(padded % b"|".join(widths), sheet):
            yield *_place(reference), digits.decode().zfill(widths[style])


def _place(reference: bytes) -> tuple[int, int]:
    letters, column = reference.rstrip(b"0123456789"), 0
    for letter in letters:
        column = column * 26 + letter - 64
    return int(reference[len(letters) :]) - 1, column - 1
