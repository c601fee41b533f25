"""WATS Standard JSON Format: test reports with their tree of steps, and repair reports with their failures."""

from collections.abc import Iterator

from mes_pipeline.formats.format import Format
from mes_pipeline.formats.reading import Reading
from mes_pipeline.formats.vendors import _json, _rows
from mes_pipeline.formats.vendors._rows import Row
from mes_pipeline.model.columns import Result
from mes_pipeline.model.problems import Code
from mes_pipeline.model.reports import Board, Inspection

_OUTCOMES: dict[str, Result | None] = {"p": "pass", "f": "fail"}
_OUTCOMES |= _rows.PASS_OR_FAIL | _rows.meaning("error", "e", "error", "t", "terminated")
_STATUSES = _OUTCOMES | _rows.meaning(None, "d", "done", "s", "skipped", "")


def _limits(reading: Reading, node: _json.Node) -> Row:
    """A one-sided test keeps its limit in `lowLimit`, even where that is the most the value may be."""
    operator = (node.word("compOp") or "").upper()
    first, second = _rows.limit(reading, *node.cell("lowLimit")), _rows.limit(reading, *node.cell("highLimit"))
    if operator in ("GELE", "GELT", "GTLE", "GTLT", ""):
        return {"low": first, "high": second}
    if operator in ("LEGE", "LEGT", "LTGE", "LTGT"):
        return _rows.outside(first, second)
    if operator in ("GE", "GT", "LE", "LT", "EQ", "NE"):
        return _rows.compared([(operator, second if first is None else first)])
    if operator != "LOG":
        reading.warn(Code.UNKNOWN_WORD, f'the comparison "{operator[:20]}" is not known', node.line, "compOp")
    if first is None and second is None:
        return {}
    return {"extra": _rows.extra_of({"compOp": operator, "lowLimit": first, "highLimit": second})}


def _measurements(reading: Reading, step: _json.Node) -> Iterator[tuple[_json.Node, Row]]:
    for node in step.each("numericMeas"):
        value, text = _rows.measured(reading, *node.cell("value"))
        yield node, {"value": value, "text": text, "unit": node.word("unit")} | _limits(reading, node)
    for node in step.each("stringMeas"):
        expected = node.word("limit") and {"expected": node.word("limit"), "comparison": node.word("compOp")}
        yield node, {"text": _rows.message(node.word("value")), "extra": _rows.extra_of(expected or {})}
    for node in step.each("booleanMeas"):
        yield node, {}


def _step(reading: Reading, step: _json.Node, name: str | None, rows: list[Row]) -> None:
    start, result = len(rows), reading.result(*step.cell("status"), _STATUSES)
    own: Row = {
        "file_line": step.line,
        "name": name or step.word("name"),
        "step_type": step.word("stepType"),
        "result": result,
        "machine_result": step.word("status"),
    }
    for node, row in _measurements(reading, step):
        row = own | row | {"file_line": node.line, "name": _rows.path(own["name"], node.word("name"))}
        if status := node.word("status"):
            row |= {"result": reading.result(*node.cell("status"), _STATUSES), "machine_result": status}
        rows.append(row)
    for child in step.each("steps"):
        _step(reading, child, _rows.path(name, child.word("name") or child.word("stepType")), rows)
    text = step.word("errorMessage") or step.word("reportText")
    # A wait or a jump that is merely done is no test.
    if _rows.unexplained(result, rows, start) or (name and len(rows) == start and (result or text)):
        rows.append(own | {"text": _rows.message(text)})


def _failures(report: _json.Node) -> Iterator[Row]:
    for unit in report.each("subUnits"):
        for failure in unit.each("failures"):
            details = {key: failure.word(key) for key in ("category", "comment", "refStepName")}
            yield {
                "file_line": failure.line,
                "component": failure.word("compRef") or failure.word("comRef"),
                "package": failure.word("artNumber"),
                "defect": failure.word("code"),
                "result": "fail",
                "verdict": "fail",
                "extra": _rows.extra_of(details | {"unit": unit.word("sn")}),
            }


def read(reading: Reading) -> Iterator[Inspection]:
    for report in _json.documents(reading):
        report.expect("a WSJF report", "sn", "root", "uur")
        rows: list[Row] = []
        _step(reading, report.child("root"), None, rows)
        repair = report.word("type") == "R"
        about = report.child("uur" if repair else "uut")
        result = reading.result(*report.cell("result"), _OUTCOMES)
        sequence = (report.child("root").child("seqCall").word("path") or "").replace("\\", "/").rpartition("/")[2]
        parts = (unit.word("sn") for unit in report.each("subUnits") if unit.word("sn") != report.word("sn"))
        yield from _rows.inspection(
            reading.time(*report.cell("start" if report.word("start") or not report.word("startUTC") else "startUTC")),
            result,
            {"measurements": rows, "components": list(_failures(report))},
            {
                "report": "repair" if repair else "test",
                "part_number": report.word("pn"),
                "revision": report.word("rev"),
                "process": report.word("processName") or report.word("processCode"),
                "fixture": about.word("fixtureId"),
                "comment": _rows.message(about.word("comment"), 500),
                "sub_units": _rows.message(", ".join(filter(None, parts)), 1000),
            },
            machine_result=report.word("result"),
            machine=report.word("machineName"),
            program=sequence or report.word("processName"),
            lot=about.word("batchSN"),
            operator=about.word("user"),
            file_line=report.line,
            boards=(Board(None, reading.barcode(*report.cell("sn")), result),),
        )


FORMAT = Format(
    "wats-wsjf", "WATS JSON test or repair report", read, (".json", ".jsonl", ".wsjf"), checked_against="demo runs"
)
