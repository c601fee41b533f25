"""Bosch Rexroth tightening results: the torque, angle and time that each step of a screw's program ended on."""

import re
from collections import Counter
from collections.abc import Iterator

from mes_pipeline.formats.format import Format
from mes_pipeline.formats.reading import Reading
from mes_pipeline.formats.vendors import _json, _rows
from mes_pipeline.formats.vendors._rows import Row
from mes_pipeline.model.columns import Result
from mes_pipeline.model.reports import Board, Inspection

_RESULTS: dict[str, Result | None] = {"ok": "pass", "nok": "fail"}
# TF is the target that ends a step; MF and MFs watch a limit.
_FUNCTION = re.compile(r"(TF|MFs?) +(.{1,80}?) ?(Min|Max)?")


def _quantities(reading: Reading, step: _json.Node, torque_unit: str | None) -> list[Row]:
    """One row for the functions that share a quantity and its reading, each function giving one limit."""
    rows: list[Row] = []
    latest: dict[tuple[str, float | None], Row] = {}
    for function in step.each("tightening functions"):
        title = function.word("name") or ""
        found = _FUNCTION.fullmatch(title)
        quantity = found[2] if found else title
        end = {"Min": "low", "Max": "high"}.get(found[3] if found else "", "nominal")
        value, text = _rows.measured(reading, *function.cell("act"))
        row = latest.get((quantity, value))
        if row is None or end in row:
            unit = {"Torque": torque_unit, "Angle": "°", "Time": "s"}.get(quantity)
            row = {"file_line": function.line, "name": quantity, "value": value, "text": text, "unit": unit}
            latest[quantity, value] = row
            rows.append(row)
        row[end] = _rows.limit(reading, *function.cell("nom"))
    return rows


def _steps(reading: Reading, channel: _json.Node, torque_unit: str | None) -> Iterator[Row]:
    steps = channel.each("tightening steps")
    uses = Counter(step.word("name") for step in steps)
    for step in steps:
        name, place = step.word("name"), f"{step.word('row') or ''}{step.word('column') or ''}"
        name = name if name and uses[name] == 1 else f"{name or 'Step'} {place}".strip()
        result = reading.result(*step.cell("result"), _RESULTS | {"": None})
        call = {"result": result, "machine_result": step.word("result")}
        # The controller judges the step as a whole. Its NOK goes to the quantities that broke a limit.
        rows = [
            row
            | {"name": _rows.path(name, row["name"])}
            | ({} if result == "fail" and _rows.within_limits(row) else call)
            for row in _quantities(reading, step, torque_unit)
        ]
        if not rows or _rows.unexplained(result, rows):
            rows.append({"file_line": step.line, "name": name, "text": step.word("last cmd")} | call)
        yield from (row | {"step_type": step.word("step type")} for row in rows)


def _tightening(reading: Reading, channel: _json.Node, application: _json.Node) -> Iterator[Inspection]:
    def cell(key: str) -> tuple[str | None, int, str]:
        return (channel if channel.word(key) or not application.word(key) else application).cell(key)

    result = reading.result(*channel.cell("result"), _RESULTS)
    yield from _rows.inspection(
        reading.time(*cell("date")),
        result,
        {"measurements": list(_steps(reading, channel, cell("torque unit")[0]))},
        {key: cell(key)[0] for key in ("hardware", "node id", "cycle", "prg nr", "quality code", "total time")},
        machine_result=channel.word("result"),
        machine=channel.word("channel") or channel.word("tool serial"),
        program=channel.word("prg name") or channel.word("prg nr"),
        file_line=channel.line,
        boards=(Board(None, reading.barcode(*cell("id code")), result),),
    )


def read(reading: Reading) -> Iterator[Inspection]:
    for document in _json.documents(reading):
        document.expect("a Rexroth tightening result", "tightening steps", "channels")
        for channel in document.each("channels") or [document]:
            yield from _tightening(reading, channel, document)


FORMAT = Format(
    "rexroth-screw", "Bosch Rexroth tightening result", read, (".json", ".jsonl"), checked_against=_rows.REAL_OUTPUT
)
