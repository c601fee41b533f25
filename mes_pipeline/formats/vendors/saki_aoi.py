"""Saki AOI results after review: the false calls and the confirmed defects of each board of a panel."""

from collections.abc import Iterator

from mes_pipeline.formats.format import Format
from mes_pipeline.formats.reading import Reading
from mes_pipeline.formats.vendors import _rows, _xml
from mes_pipeline.model.problems import Code
from mes_pipeline.model.reports import Board, Inspection

_VERDICTS = {"FalseCalls": "pass", "Failed": "fail"}
_TIMES = ("%m/%d/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p")


def _calls(reading: Reading, image: _xml.Node, position: int | None) -> Iterator[_rows.Row]:
    for calls in image.each("Results/*"):
        if calls.tag not in _VERDICTS:
            reading.warn(Code.UNKNOWN_COLUMN, "this list of calls is not known", calls.line, calls.tag)
        verdict = _VERDICTS.get(calls.tag)
        for call in calls.each("Reference"):
            yield {
                "file_line": call.line,
                "position": position,
                "component": call.word("designator"),
                "package": call.word("package"),
                "defect": call.word("description"),
                "result": "fail" if verdict else None,
                "verdict": verdict,
                "operator_result": calls.tag,
                "extra": _rows.extra_of({"part_number": call.word("partNumber")}),
            }


def read(reading: Reading) -> Iterator[Inspection]:
    panel = _xml.parse(reading, "Panel")
    boards, calls = [], list(_calls(reading, panel, None))
    for image in panel.each("Image"):
        position = reading.integer(*image.cell("id"))
        result = reading.result(*image.cell("result"), _rows.PASS_OR_FAIL | {"skipped": None, "": None})
        boards.append(Board(position, reading.barcode(*image.cell("barcode")), result))
        calls += _calls(reading, image, position)
    started = f"{panel.get('startDate', '')} {panel.get('startTime', '')}"
    result = reading.result(*panel.cell("result"), _rows.PASS_OR_FAIL)
    yield from _rows.inspection(
        reading.time(started, panel.line, "Panel/@startDate", _TIMES),
        result,
        {"components": calls},
        {"side": panel.word("side"), "program_version": panel.child("Program").word("ver")},
        machine_result=panel.word("result"),
        verdict=result if calls else None,
        program=panel.child("Program").word("name"),
        side=_rows.side_of(panel.word("side")),
        panel_barcode=reading.barcode(*panel.cell("barcode")),
        operator=panel.word("operator"),
        file_line=panel.line,
        boards=tuple(boards),
    )


FORMAT = Format(
    "saki-aoi", "Saki AOI results after review", read, (".xml",), checked_against="real machine output, anonymised"
)
