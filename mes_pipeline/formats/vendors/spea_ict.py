"""SPEA in-circuit test logs: runs of `START`, tests, `SN`, `BOARDRESULT` and `END`, each run an attempt."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from mes_pipeline.formats.format import Format
from mes_pipeline.formats.reading import Reading
from mes_pipeline.formats.sheet import Row, open_sheet, refuse_utf8
from mes_pipeline.formats.vendors import _rows
from mes_pipeline.model.problems import Code
from mes_pipeline.model.reports import Board, Inspection

_OUTCOMES = _rows.PASS_OR_FAIL | _rows.meaning("error", "abort", "aborted", "interrupted", "error")
_RESULTS = _OUTCOMES | _rows.meaning("fail", "fail(+)", "fail(-)", "fail(+/-)")
_RESULTS |= _rows.meaning(None, "none", "skip", "skipped")
_DATE_ORDERS = {"mmdd": ("%m/%d/%Y %H:%M:%S",), "ddmm": ("%d/%m/%Y %H:%M:%S",)}
_WHOLE_TIME = re.compile(r"[0-9]:[0-9][0-9]:[0-9][0-9]")
_TEST_CELLS = 12


@dataclass
class _Run:
    start: Row
    patterns: tuple[str, ...]
    steps: list[_rows.Row] = field(default_factory=list)
    records: dict[str, list[Row]] = field(default_factory=lambda: {"LOT": [], "SN": [], "BOARDRESULT": []})


def _step(reading: Reading, row: Row) -> _rows.Row:
    """`ANL;site;part;task;step;description;;result;value;low;high;unit;test points;number`"""
    cells, line = row.cells + [""] * (_TEST_CELLS + 1 - len(row.cells)), row.line
    text: str | None
    if cells[8].casefold() == "automatic":
        # A shorts or floating test. It has no value, and where a limit would be it repeats its test number.
        value, text, cells[9], cells[10] = None, cells[8], "", ""
    else:
        value, text = _rows.measured(reading, cells[8], line, "value")
    result = reading.result(cells[7], line, "result", _RESULTS)
    # What the repair bench needs to find a fault.
    where = result != "pass" and {"task": cells[3], "step": cells[4], "test_points": cells[12]}
    return {
        "file_line": line,
        "position": reading.integer(cells[1], line, "site"),
        "name": cells[5] or cells[2] or f"{cells[3]}.{cells[4]}",
        "step_type": cells[0].upper(),
        "component": cells[2] or None,
        "value": value,
        "low": _rows.limit(reading, cells[9], line, "low"),
        "high": _rows.limit(reading, cells[10], line, "high"),
        "unit": cells[11] or None,
        "text": text or cells[6] or None,
        "result": result,
        "machine_result": cells[7],
        "extra": _rows.extra_of(where) if where else None,
    }


def _by_site(rows: list[Row], sites: list[int | None]) -> dict[int | None, tuple[str, int]] | None:
    """A cell and its line for each site: a row each as `SN;site;barcode`, or all of them in the order of the sites."""
    numbers = {str(site): site for site in sites}
    numbered = sorted(row.cell(1) for row in rows) == sorted(numbers)
    if numbered and max(len(row.cells) for row in rows) == 3:
        return {numbers[row.cell(1)]: (row.cell(2), row.line) for row in rows}
    cells = [(cell, row.line) for row in rows for cell in row.cells[1:] or [""]]
    if len(rows) == 1 and 1 < len(cells) < len(sites) < rows[0].width:  # The last sites' cells are empty.
        cells += [("", rows[0].line)] * (len(sites) - len(cells))
    return dict(zip(sites, cells, strict=True)) if len(cells) == len(sites) else None


def _boards(reading: Reading, run: _Run, end: Row) -> tuple[str | None, tuple[Board, ...]]:
    """The panel's barcode, and its boards."""
    serials, panel = run.records["SN"], None
    sites: list[int | None] = [*sorted({step["position"] for step in run.steps} - {None})] or [None]
    if len(serials) == 1 and len(serials[0].cells) - 1 > len(sites) and not _by_site(serials, sites):
        sites = list(range(1, len(serials[0].cells)))  # A site that was switched off has a barcode and no tests.
    if (barcodes := _by_site(serials, sites)) is None:
        if len(serials) != 1 or len(serials[0].cells) > 2:
            message = f"expected one barcode for the panel or one for each of its {len(sites)} sites"
            reading.error(Code.BAD_BARCODE_BLOCK, message, (serials or [end])[0].line, "SN")
        else:
            panel = reading.barcode(serials[0].cell(1), serials[0].line, "SN")
    results = _by_site(run.records["BOARDRESULT"], sites)
    return panel, tuple(
        Board(
            site,
            reading.barcode(*barcodes[site], "SN") if barcodes else None,
            reading.result(*results[site], "BOARDRESULT", _RESULTS | {"": None}) if results else None,
        )
        for site in sites
    )


def _inspection(reading: Reading, run: _Run, end: Row) -> Iterator[Inspection]:
    """`START;project;program;version;board;operator;date;time`"""
    start, result = run.start, reading.result(end.cell(1), end.line, "END", _OUTCOMES)
    named = start._replace(cells=start.cells[:-2])
    panel, boards = _boards(reading, run, end)
    yield from _rows.inspection(
        reading.time(" ".join(start.cells[1:][-2:]), start.line, "START", run.patterns),
        result,
        {"measurements": run.steps},
        {"project": named.cell(1), "program_version": named.cell(3), "board": named.cell(4)},
        machine_result=end.cell(1),
        program=named.cell(2),
        lot=next((row.cell(1) for row in run.records["LOT"]), None),
        panel_barcode=panel,
        operator=named.cell(5),
        file_line=start.line,
        boards=boards,
    )


def read(reading: Reading) -> Iterator[Inspection]:
    refuse_utf8(reading, "windows-1252")
    sheet = open_sheet(reading, "windows-1252", ";")
    run, last, unknown = None, None, set()
    patterns: tuple[str, ...] = _DATE_ORDERS["mmdd"]
    for row in sheet.rows():
        kind = row.cells[0].upper()
        if kind in ("ANL", "FUNC") or (row.width >= _TEST_CELLS and row.cell(7).casefold() in _RESULTS):
            if run and row.width >= _TEST_CELLS:
                run.steps.append(_step(reading, row))
            elif not run:
                reading.error(Code.MALFORMED, "this test is outside any run (START to END)", row.line)
            elif row.end < len(sheet.body):
                reading.error(Code.MALFORMED, f"the test has {row.width} cells, not {_TEST_CELLS} or more", row.line)
        elif kind == "FORMAT":
            patterns = _DATE_ORDERS.get(row.cell(1).casefold(), ())
        elif kind == "START":
            if run:
                reading.error(Code.CUT_OFF, "this run has no END", run.start.line)
            run = _Run(row, patterns)
        elif kind in ("END", "SN", "BOARDRESULT", "LOT"):
            if not run:
                reading.error(Code.MALFORMED, f"this {kind} has no START before it", row.line)
            elif kind == "END":
                yield from _inspection(reading, run, row)
                run = None
            else:
                run.records[kind].append(row)
        elif not last:
            continue  # A title.
        elif kind not in unknown:
            unknown.add(kind)
            reading.warn(Code.UNKNOWN_COLUMN, "this kind of record is not known", row.line, kind[:60])
        last = row
    if not last:
        reading.stop(Code.MALFORMED, "this is not a SPEA log: it has no START record", 1)
    unterminated = last.end == len(sheet.body) and not sheet.body.endswith((b"\n", b"\r"))
    if run or last.cells[0].upper() == "FORMAT" or (unterminated and not _WHOLE_TIME.search(last.cells[-1])):
        reading.error(Code.CUT_OFF, "the file ends before its last run does", last.line)


FORMAT = Format(
    "spea-ict",
    "SPEA in-circuit test log",
    read,
    (".csv", ".txt", ".dat", ".log"),
    checked_against="real machine output, anonymised",
)
