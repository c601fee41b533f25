"""Koh Young solder paste inspection: two header lines and a table of pads, read column by column."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from mes_pipeline.formats.format import Format
from mes_pipeline.formats.grid import NO_TEXT, Grid, read_grid
from mes_pipeline.formats.reading import Reading
from mes_pipeline.formats.sheet import Row, Sheet, open_sheet, plain, refuse_utf8
from mes_pipeline.formats.vendors import _rows
from mes_pipeline.formats.vendors._koh_young_header import KNOWN, RESULTS, header
from mes_pipeline.model.columns import PADS
from mes_pipeline.model.problems import Code
from mes_pipeline.model.reports import Board, Inspection

_HEADINGS = {
    "Component ID": "component",
    "Pad ID": "pad",
    "PinNumber": "pin",
    "Library_Name": "package",
    "Panel": "position",
    "Result": "result",
    "Pad Verification": "extra",
    "Volume(%)": "volume_pct",
    "Height(um)": "height_um",
    "Area(%)": "area_pct",
    "OffsetX(%)": "offset_x_pct",
    "OffsetY(%)": "offset_y_pct",
    "OffsetX(mm)": "offset_x_mm",
    "OffsetY(mm)": "offset_y_mm",
    "PosX(mm)": "x_mm",
    "PosY(mm)": "y_mm",
    "Volume(um3)": "volume_um3",
    "Area(um2)": "area_um2",
    "Shape": "shape_um",
    "Vol_Min(%)": "volume_pct_low",
    "Vol_Max(%)": "volume_pct_high",
    "Height_Low(um)": "height_um_low",
    "Height_High(um)": "height_um_high",
    "Area_Min(%)": "area_pct_low",
    "Area_Max(%)": "area_pct_high",
    "OffsetX_Error(mm)": "offset_x_mm_high",
    "OffsetY_Error(mm)": "offset_y_mm_high",
}
_COLUMNS = {plain(heading): column for heading, column in _HEADINGS.items()}
_REQUIRED = ("Volume(%)", "Result")
_TYPES = {column: PADS.by_name[column].type for column in _HEADINGS.values()} | {"shape_um": "text"}
_SHAPES = {"um": "shape_um", "µm": "shape_um", "%": "shape_pct"}
_CALLS = {"w.": "warn", "e.": "fail"}
_TIMES = ("%m/%d/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p")
_COMPONENT = pc.ExtractRegexOptions(r"^(?:(?P<program_block>[0-9]+):)?(?P<component>(?s:.*))$")
_MAX_TITLE_ROWS = 20


def _top(sheet: Sheet) -> tuple[dict[str, str], int, Row]:
    """The header's fields, their line, and the table's headings."""
    reading, rows = sheet.reading, sheet.rows()
    for names in islice(rows, _MAX_TITLE_ROWS):
        if len({"BARCODE", "DATE", "S.TIME"}.intersection(" ".join(names.cells).upper().split())) > 1:
            break
    else:
        reading.stop(Code.MALFORMED, "this is not a Koh Young report: no header line names BARCODE", 1)
    values = next(rows, names)
    for headings in islice(rows, _MAX_TITLE_ROWS):
        if sum(plain(cell) in _COLUMNS for cell in headings.cells) > 1:
            break
    else:
        reading.stop(Code.MISSING_COLUMN, "no row below the header holds the table's headings", values.line, "Result")
    fields = header(reading, names, values)
    for name in [name for name in fields if " " not in name and name not in KNOWN]:
        reading.warn(Code.UNKNOWN_COLUMN, "this header field is not known", names.line, name)
    return fields, values.line, headings


def _places(reading: Reading, headings: Row) -> dict[str, int]:
    places: dict[str, int] = {}
    for index, heading in enumerate(headings.cells):
        if (column := _COLUMNS.get(plain(heading))) in places:
            reading.stop(Code.AMBIGUOUS, "the table has this column twice", headings.line, heading)
        if column:
            places[column], reading.headings[column] = index, heading
        elif heading:
            reading.warn(Code.UNKNOWN_COLUMN, "this column is not known, and is not stored", headings.line, heading)
    for heading in _REQUIRED:
        if _HEADINGS[heading] not in places:
            reading.stop(Code.MISSING_COLUMN, "the table lacks this column", headings.line, heading)
    return places


def _components(cells: pa.Array) -> dict[str, pa.Array]:
    """`1:C600_04` is C600_04 of block 1. If every name ends in such a number, that is the board."""
    parts = pc.extract_regex(cells, options=_COMPONENT).flatten()
    block, names = (pc.if_else(pc.equal(part, ""), NO_TEXT, part) for part in parts)
    columns = {"program_block": block, "component": names}
    if pc.all(pc.match_substring_regex(names, "_[0-9][0-9]$")).as_py():
        columns["position"] = pc.utf8_slice_codeunits(names, -2).cast(pa.int32())
    return columns


def _shape(grid: Grid, index: int, heading: str, line: int) -> dict[str, pa.Array]:
    """The unit is in the cells."""
    cells = grid.texts(index)
    for unit, column in _SHAPES.items():
        if pc.any(pc.ends_with(cells, unit)).as_py():
            return {column: replace(grid, columns={0: pc.replace_substring(cells, unit, "")}).numbers(0, heading)}
    if cells.null_count < len(cells):
        grid.reading.warn(Code.UNKNOWN_UNIT, "the shape is in neither um nor %, and is not stored", line, heading)
    return {}


def _pads(grid: Grid, places: dict[str, int], headings: Row) -> pa.Table:
    columns = {"file_line": grid.lines}
    for column, index in places.items():
        heading = headings.cells[index]
        if column == "component":
            columns = _components(grid.texts(index)) | columns
        elif column == "shape_um":
            columns |= _shape(grid, index, heading, headings.line)
        elif column == "result":
            words = (word.casefold() for word in grid.texts(index).unique().drop_null().to_pylist())
            meanings = RESULTS | {word: _CALLS[word[:2]] for word in words if word[:2] in _CALLS}
            columns["result"], columns["machine_result"] = grid.words(index, heading, meanings)
        elif column == "extra":
            coded = grid.texts(index).dictionary_encode()
            kept = [json.dumps({"Pad Verification": cell}) for cell in coded.dictionary.to_pylist()]
            columns[column] = pa.array(kept, pa.string()).take(coded.indices)
        elif _TYPES[column] == "text":
            columns[column] = grid.texts(index)
        else:
            columns[column] = (grid.integers if column == "position" else grid.numbers)(index, heading)
    for offset in ("offset_x_mm", "offset_y_mm"):
        if f"{offset}_high" in columns:  # One tolerance, for both directions.
            columns[f"{offset}_low"] = pc.negate(columns[f"{offset}_high"])
    return pa.table(columns)


def _check_end(sheet: Sheet, pads: pa.Table, result: str | None) -> None:
    """The file declares no count, so only its last row and its result can show that it was cut."""
    above, last = [b"", *sheet.body[-4000:].split(b"\n")][-2:]
    closing = sheet.separator.encode()
    if not pads.num_rows:
        sheet.reading.error(Code.CUT_OFF, "the table has no pads", sheet.line_at(len(sheet.body.rstrip())))
    elif last.strip() and above.rstrip().endswith(closing) and last.count(closing) < above.count(closing):
        sheet.reading.error(Code.CUT_OFF, "the file ends inside this row", sheet.line_at(len(sheet.body)))
    elif result == "fail" and pads["result"].unique().to_pylist() == ["pass"]:
        sheet.reading.warn(Code.COUNT_MISMATCH, "the panel failed but none of its pads did: the table may be cut")


def read(reading: Reading) -> Iterator[Inspection]:
    refuse_utf8(reading, "windows-1252")
    sheet = open_sheet(reading, "windows-1252")
    fields, line, headings = _top(sheet)
    places = _places(reading, headings)
    types = {index: _TYPES[column] for column, index in places.items()}
    grid = read_grid(sheet, headings.end, tuple(map(types.get, range(len(headings.cells)))), ("-",))
    pads = _pads(grid, places, headings)
    at = reading.time(f"{fields.get('DATE', '')} {fields.get('S.TIME', '')}", line, "DATE", _TIMES)
    result = reading.result(fields.get("RESULT"), line, "RESULT", RESULTS)
    barcode = reading.barcode(fields.get("BARCODE"), line, "BARCODE")
    if not reading.error_total:
        _check_end(sheet, pads, result)
    stored = ("BARCODE", "DATE", "S.TIME", "JOB", "RESULT", "USER", "LOTINFO", "MACHINE")
    for inspection in _rows.inspection(
        at,
        result,
        {},
        {name: value for name, value in fields.items() if name not in stored},
        machine_result=fields.get("RESULT"),
        machine=fields.get("MACHINE"),
        program=fields.get("JOB"),
        lot=fields.get("LOTINFO"),
        side=_rows.side_of(fields.get("SIDE")) or _rows.side_of(fields.get("JOB")),
        panel_barcode=barcode,
        operator=fields.get("USER"),
        file_line=line,
        boards=(Board(None, barcode, result),),
    ):
        yield replace(inspection, tables={"pads": pads})


FORMAT = Format(
    "koh-young-spi",
    "Koh Young solder paste inspection",
    read,
    (".csv",),
    re.compile(r"([0-9]{14})\.csv$", re.IGNORECASE),
    _rows.REAL_OUTPUT,
)
