"""Viscom `ViscomData` exports: the AOI's calls on a panel, and what the operator at the repair station made of them."""

from collections.abc import Iterator

from mes_pipeline.formats.format import Format
from mes_pipeline.formats.reading import Reading
from mes_pipeline.formats.vendors import _rows, _xml
from mes_pipeline.model.problems import Code
from mes_pipeline.model.reports import Board, Inspection

_FALSE_CALL = 2


def _call(reading: Reading, window: _xml.Node) -> _rows.Row:
    component, position = window.child("WinID").word(), reading.integer(*window.child("PCBNumber").cell())
    name, _, board = (component or "").rpartition("-")
    if name and board.isdecimal() and len(board) < 6 and position in (None, int(board)):
        component, position = name, int(board)
    kind = reading.integer(*window.child("Result", "Type").cell())
    analysis = window.child("Analysis")
    joint = window.child("SolderjointNumber").word()
    return {
        "file_line": window.line,
        "position": position,
        "component": component,
        "pin": None if joint == "0" else joint,
        "package": window.child("WinType").word(),
        # A window is listed because the machine called it, unless its analysis says that it found nothing.
        "result": "pass" if analysis.child("Result").word() == "0" else "fail",
        "machine_result": analysis.child("Result").word(),
        "defect": analysis.child("Mode").word(),
        "verdict": None if not kind else "pass" if kind == _FALSE_CALL else "fail",
        "operator_result": window.child("Result", "ErrorDescription").word(),
        "extra": _rows.extra_of(
            {
                "window": window.word("id"),
                "part_number": window.child("PartNumber").word(),
                "cad_x": window.child("CADPosition", "X").word(),
                "cad_y": window.child("CADPosition", "Y").word(),
            }
        ),
    }


def _board(reading: Reading, board: _xml.Node) -> Board:
    return Board(
        reading.integer(*(board.child("Number").cell() if board.child("Number").word() else board.cell("no"))),
        reading.barcode(*board.child("Barcode").cell()),
        reading.result(*board.child("Result").cell(), _rows.PASS_OR_FAIL | {"": None}),
    )


def read(reading: Reading) -> Iterator[Inspection]:
    root = _xml.parse(reading, "ViscomData")
    about = root.child("GlobalInformation")
    boards = tuple(_board(reading, board) for board in root.each("PCBInformation/SinglePCB"))
    calls = [_call(reading, window) for window in root.each("ComponentInformation/Window")]
    repair, station, program = about.child("Repair"), about.child("Station"), about.child("Program")
    verdict = reading.result(*repair.child("Result").cell(), _rows.PASS_OR_FAIL | {"": None})
    result = verdict or _rows.worst(board.result for board in boards)
    if not result and not reading.error_total:
        reading.error(Code.MISSING_VALUE, "neither the panel nor a board has a result", repair.line, "Result")
    day, time = about.child("Inspection", "Date", "Begin"), about.child("Inspection", "Time", "Begin")
    plan = program.child("InspectionPlanName").word()
    yield from _rows.inspection(
        reading.time(f"{day.word() or ''}{time.word() or ''}", day.line, "Begin", ("%Y%m%d%H%M%S",)),
        result,
        {"components": calls},
        {"variant": program.child("VariantName").word(), "station": station.child("Name").word()},
        machine_result=repair.child("Result").word(),
        verdict=verdict,
        machine=station.child("NameAOI").word() or station.child("Name").word(),
        program=plan,
        side=_rows.side_of(plan),
        operator=repair.child("OperatorName").word(),
        file_line=root.line,
        boards=boards,
    )


FORMAT = Format(
    "viscom-repair", "Viscom AOI calls with the operator's verdicts", read, (".xml",), checked_against=_rows.REAL_OUTPUT
)
