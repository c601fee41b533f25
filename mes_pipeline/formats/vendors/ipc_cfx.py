"""IPC-CFX `UnitsInspected` and `UnitsTested` messages, bare or in their envelope."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from mes_pipeline.formats.format import Format
from mes_pipeline.formats.reading import Reading
from mes_pipeline.formats.vendors import _json, _rows
from mes_pipeline.formats.vendors._cfx_rows import RESULTS, Details, verdict
from mes_pipeline.formats.vendors._json import Node
from mes_pipeline.model.problems import Code
from mes_pipeline.model.reports import Board, Inspection


@dataclass
class _Panel:
    barcode: str | None
    units: dict[int | None, tuple[Node, str | None]] = field(default_factory=dict)
    """Each unit and its own barcode, by position."""
    whole: Node | None = None
    """What was inspected on the panel itself."""


def _panels(reading: Reading, body: Node) -> list[_Panel]:
    """An identifier at several positions is a panel's. A position that comes again is another attempt or unit."""
    units = [
        (unit, reading.barcode(*unit.cell("UnitIdentifier")), reading.integer(*unit.cell("UnitPositionNumber")))
        for unit in body.each("InspectedUnits") + body.each("TestedUnits")
    ]
    positions = defaultdict(set)
    for _, identifier, position in units:
        positions[identifier].add(position)
    whole = body.child("InspectedPanel" if "InspectedPanel" in body.fields else "TestedPanel")
    named = reading.barcode(*whole.cell("UnitIdentifier"))
    panels = [_Panel(named, whole=whole)] if whole.fields else []
    latest = {named: panels[0]} if panels else {}
    for unit, identifier, position in units:
        shared = identifier is not None and (identifier == named or len(positions[identifier]) > 1)
        barcode = identifier if shared else named
        if (panel := latest.get(barcode)) is None or position in panel.units:
            panel = latest[barcode] = _Panel(barcode)
            panels.append(panel)
        panel.units[position] = unit, None if shared else identifier
    return panels


def _started(reading: Reading, steps: list[Node], envelope: Node) -> datetime | None:
    for cells in (
        [step.cell(key) for step in steps for key in ("TestStartTime", "InspectionStartTime")],
        [envelope.cell("TimeStamp")],
        (node.cell("TimeRecorded") for step in steps for node in step.each("Measurements")),
    ):
        # .NET writes the year 1 for a time that was never set.
        if times := [reading.time(*cell) for cell in cells if cell[0] and not cell[0].startswith("0001-")]:
            return min(filter(None, times), default=None)
    if reading.received_at is None:
        reading.stop(Code.MISSING_VALUE, "the message has no time", envelope.line, "TimeStamp")
    reading.warn(Code.MISSING_VALUE, "the message has no time, so its time of arrival stands in", envelope.line)
    return reading.received_at


def _inspection(reading: Reading, panel: _Panel, body: Node, envelope: Node) -> Iterator[Inspection]:
    details, boards, steps, outcomes = Details(reading), [], [], []
    parts = [(position, unit, barcode) for position, (unit, barcode) in panel.units.items()]
    for position, unit, barcode in ([(None, panel.whole, None)] if panel.whole else []) + parts:
        result = reading.result(*unit.cell("OverallResult"), RESULTS)
        outcomes.append((result, unit))
        if unit is not panel.whole:
            boards.append(Board(position, barcode, verdict(unit) or result))
        for step in unit.each("Inspections") + unit.each("Tests"):
            details.step(step, position)
            steps.append(step)
    result = _rows.worst(result for result, _ in outcomes)
    decisive = next(unit for outcome, unit in outcomes if outcome == result)
    verdicts = {verdict(unit) for outcome, unit in outcomes if outcome != "pass" or verdict(unit)}
    person = body.child("Inspector" if "Inspector" in body.fields else "Tester")
    yield from _rows.inspection(
        _started(reading, steps, envelope),
        # Every unit was skipped: the panel went through without being judged.
        result or "error",
        details.rows,
        {key: body.word(key) for key in ("TransactionId", "InspectionMethod", "TestMethod", "RecipeRevision")},
        machine_result=decisive.word("OverallResult"),
        verdict="fail" if "fail" in verdicts else "pass" if verdicts == {"pass"} else None,
        machine=envelope.word("Source"),
        program=body.word("RecipeName"),
        panel_barcode=panel.barcode,
        operator=person.word("OperatorIdentifier") or person.word("LoginName"),
        file_line=outcomes[0][1].line,
        boards=tuple(boards),
    )


def read(reading: Reading) -> Iterator[Inspection]:
    for envelope in _json.documents(reading):
        body = envelope.child("MessageBody") if "MessageBody" in envelope.fields else envelope
        body.expect("a UnitsInspected or UnitsTested message", "InspectedUnits", "TestedUnits", "InspectedPanel")
        if not (panels := _panels(reading, body)):
            reading.error(Code.MISSING_VALUE, "the message names no unit and no panel", body.line)
        for panel in panels:
            yield from _inspection(reading, panel, body, envelope)


FORMAT = Format(
    "ipc-cfx",
    "IPC-CFX UnitsInspected or UnitsTested message",
    read,
    (".json", ".jsonl"),
    checked_against="the specification's examples",
)
