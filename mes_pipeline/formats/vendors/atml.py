"""ATML test results (IEEE 1636.1 and 1671) as NI TestStand writes them, one inspection per unit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from mes_pipeline.formats.format import Format
from mes_pipeline.formats.reading import Reading
from mes_pipeline.formats.vendors import _rows, _xml
from mes_pipeline.formats.vendors._rows import Row
from mes_pipeline.formats.vendors._units import converted
from mes_pipeline.model.columns import Result
from mes_pipeline.model.problems import Code
from mes_pipeline.model.reports import Board, Inspection

_FINISHED: _rows.Words = {"passed": "pass", "failed": "fail"}
_STOPPED = _rows.meaning("error", "aborted", "error", "terminated")
_UNJUDGED = ("done", "skipped", "notstarted", "running", "userdefined", "unknown")
_STEP_WORDS = _FINISHED | _STOPPED | _rows.meaning(None, *_UNJUDGED, "")
_UNIT_WORDS = _FINISHED | _STOPPED | _rows.meaning("error", *_UNJUDGED)
_NUMERIC = re.compile("double|float|integer|long|number|hexadecimal|octal|binary", re.IGNORECASE)
_RADIX = re.compile(r"0x[0-9a-f]{1,16}|0b[01]{1,64}", re.IGNORECASE)
_CALLER = re.compile(r"SequenceCallStepName\s*=\s*'(.*)'")
_STEPS = ("TestGroup", "Test", "SessionAction")


def _outcome(reading: Reading, node: _xml.Node, words: _rows.Words) -> tuple[Result | None, str | None]:
    """TestStand's own status is the qualifier, where ATML has no word for it: a skipped step can be `Aborted`."""
    outcome = node.child("ActionOutcome" if node.tag == "SessionAction" else "Outcome")
    word, qualifier = outcome.word("value"), outcome.word("qualifier")
    if qualifier and qualifier.casefold() in words and (word or "").casefold() not in _FINISHED:
        return words[qualifier.casefold()], qualifier
    return reading.result(*outcome.cell("value"), words), qualifier if word == "UserDefined" and qualifier else word


def _unit(datum: _xml.Node) -> str | None:
    return datum.word("nonStandardUnit") or datum.word("standardUnit")


def _value(reading: Reading, datum: _xml.Node) -> tuple[float | None, str | None]:
    kind = next((kind for name, kind in datum.items() if name.endswith(":type")), None)
    cell, line, column = datum.cell("value")
    if cell is None or (kind and not _NUMERIC.search(kind)):
        return None, _rows.message(cell or datum.child("Value").word())
    if _RADIX.fullmatch(cell):
        return int(cell, 0) + 0.0, cell
    return _rows.measured(reading, cell, line, column)


def _data(reading: Reading, holder: _xml.Node, name: str | None) -> Iterator[Row]:
    """The values in a datum, an array or a collection of these."""
    for node in holder.each("*"):
        if node.tag == "Datum":
            value, text = _value(reading, node)
            yield {"file_line": node.line, "name": name, "value": value, "text": text, "unit": _unit(node)}
        elif node.tag == "IndexedArray":
            cells = (f"{cell.word('value') or cell.child('Value').word() or ''}" for cell in node.each("Element"))
            yield {"file_line": node.line, "name": name, "text": _rows.message(", ".join(cells)), "unit": _unit(node)}
        elif node.tag == "Collection":
            for item in node.each("Item"):
                if item.get("name") != "ReportText":
                    yield from _data(reading, item, _rows.path(name, item.word("name")))


def _limits(reading: Reading, result: _xml.Node, unit: str | None) -> Row:
    limits = result.child("TestLimits", "Limits")
    pair = limits.child("LimitPair")
    bounds = []
    for limit in (*pair.each("Limit"), *limits.each("SingleLimit"), *limits.each("Expected")):
        datum = limit.child("Datum")
        value, text = _value(reading, datum)
        if value is None and limit.tag == "Expected":
            return {"extra": _rows.extra_of({"expected": text, "comparison": limit.word("comparator")})}
        value = converted(reading, value, _unit(datum), unit, datum.line, "Datum/@nonStandardUnit")
        bounds.append((limit.get("comparator", ""), value))
    found = _rows.compared(bounds)
    return _rows.outside(found.get("high"), found.get("low")) if pair.get("operator") == "OR" else found


def _name(step: _xml.Node) -> str | None:
    if step.tag != "TestGroup":
        return step.word("name") or step.word("ID")
    caller = _CALLER.match(step.get("userDefinedType", ""))
    return step.word("callerName") or (caller[1] if caller else step.get("name", "").rpartition("#")[2])


@dataclass
class _Unit:
    reading: Reading
    position: int | None
    rows: list[Row] = field(default_factory=list)

    def read(self, group: _xml.Node, sequence: str | None) -> None:
        for step in group.each("*"):
            if step.tag in _STEPS:
                # ATML 2.02 wraps the main sequence in a group, where later versions have the result set alone.
                main = step.tag == "TestGroup" and group.tag == "ResultSet" and step.get("ID", "") == group.get("ID")
                self.step(step, sequence if main else _rows.path(sequence, _name(step)))

    def step(self, step: _xml.Node, name: str | None) -> None:
        result, word = _outcome(self.reading, step, _STEP_WORDS)
        kind = step.child("Extension", "TSStepProperties", "StepType").word()
        common = {"position": self.position, "step_type": kind}
        start, measurements = len(self.rows), step.each("TestResult")
        for measurement in measurements:
            label = measurement.word("name") or measurement.word("ID")
            limited = measurement.find("TestLimits") is not None
            own = _outcome(self.reading, measurement, _STEP_WORDS)
            if not own[1] and (limited or label in ("Numeric", "String") or len(measurements) == 1):
                own = result, word
            full_name = name if label in ("Numeric", "String") else _rows.path(name, label)
            data = list(_data(self.reading, measurement.child("TestData"), full_name))
            data = data or [{"file_line": measurement.line, "name": full_name}]
            unit = data[0].get("unit")
            limits = _limits(self.reading, measurement, unit) if limited else {}
            call = common | {"result": own[0], "machine_result": own[1]}
            self.rows += (row | call | (limits if row.get("unit") == unit else {}) for row in data)
        self.read(step, name)
        if _rows.unexplained(result, self.rows, start) or (step.tag == "Test" and len(self.rows) == start):
            notes = (*step.each("Events/Event/Message"), *step.each("Data/Collection/Item[@name='ReportText']//Value"))
            text = _rows.message("\n".join(filter(None, (note.word() for note in notes))))
            row = {"file_line": step.line, "name": name or step.tag, "text": text}
            self.rows.append(row | common | {"result": result, "machine_result": word})
        self.rows += (row | common for row in _data(self.reading, step.child("Data"), name))


def _started(reading: Reading, results: _xml.Node) -> datetime | None:
    cell, line, column = results.cell("startDateTime")
    at = reading.time(cell, line, column)
    # TestStand rounds 30.9996 s to "30.1000", a thousand milliseconds.
    return at + timedelta(milliseconds=900) if at and at.year < 9999 and (cell or "").endswith(".1000") else at


def _inspection(reading: Reading, report: _xml.Node) -> Iterator[Inspection]:
    results, properties = report.child("ResultSet"), report.child("Extension", "TSResultSetProperties")
    socket = reading.integer(*properties.child("TestSocketIndex").cell("value"))
    unit = _Unit(reading, None if socket is None or socket < 0 else socket)
    unit.read(results, None)
    result, word = _outcome(reading, results, _UNIT_WORDS)
    operator = report.child("Personnel", "SystemOperator")
    part = report.child("UUT", "Definition", "Identification", "IdentificationNumbers", "IdentificationNumber")
    yield from _rows.inspection(
        _started(reading, results),
        result,
        {"measurements": unit.rows},
        {"part_number": part.word("number"), "batch": properties.child("BatchSerialNumber").word("value")},
        machine_result=word,
        machine=report.child("TestStation", "SerialNumber").word(),
        program=re.split(r"[\\/]", results.get("name", "").partition("#")[0])[-1],
        operator=operator.word("name") or operator.word("ID"),
        file_line=report.line,
        boards=(Board(unit.position, reading.barcode(*report.child("UUT", "SerialNumber").cell()), result),),
    )


def read(reading: Reading) -> Iterator[Inspection]:
    root = _xml.parse(reading, "TestResultsCollection", "TestResults")
    if not (reports := [root] if root.tag == "TestResults" else root.each("TestResults")):
        reading.stop(Code.MISSING_COLUMN, "the collection has no <TestResults>", root.line, "TestResults")
    for report in reports:
        yield from _inspection(reading, report)


FORMAT = Format(
    "atml",
    "ATML test results, as NI TestStand writes them",
    read,
    (".xml", ".atml"),
    checked_against="real machine output and demo runs",
)
