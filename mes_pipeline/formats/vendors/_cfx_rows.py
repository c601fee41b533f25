"""The pads, calls and test steps of one unit in an IPC-CFX message."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from mes_pipeline.formats.declared.units import scaled
from mes_pipeline.formats.reading import Reading
from mes_pipeline.formats.vendors import _rows
from mes_pipeline.formats.vendors._json import Node, Number
from mes_pipeline.formats.vendors._rows import Row
from mes_pipeline.formats.vendors._units import converted
from mes_pipeline.model.columns import Result
from mes_pipeline.model.problems import Code

RESULTS = _rows.PASS_OR_FAIL | _rows.meaning("error", "error", "aborted")
RESULTS |= {"warning": "warn", "skipped": None}
_VERDICTS: dict[str, Result] = {
    "defectconfirmed": "fail",
    "defectrepaired": "fail",
    "defectrejected": "pass",
    "falsecall": "pass",
}
# Column, field, and the power of ten from CFX's mm, mm² and ml.
_OFFSETS = (("offset_x_mm", "DX", 0), ("offset_y_mm", "DY", 0))
_PASTE = (*_OFFSETS, ("height_um", "Z", 3), ("area_um2", "A", 6), ("volume_um3", "Vol", 12))
_PLACEMENT = (*_OFFSETS, ("angle_deg", "RXY", 0))
_NUMERIC_LIMITS = {"low": "MinimumAcceptableValue", "high": "MaximumAcceptableValue", "nominal": "ExpectedValue"}
_CONDITION_UNITS = {"Temperature": "°C", "Humidity": "%"}


def verdict(node: Node) -> Result | None:
    return _VERDICTS.get((node.word("Verification") or "").casefold())


def _kind(node: Node) -> str:
    return (node.word("$type") or "").partition(",")[0].rpartition(".")[2]


def _designator(name: str | None) -> Row:
    """`R22.1` is pin 1 of R22."""
    component, _, pin = (name or "").rpartition(".")
    return {"component": component, "pin": pin or None} if component and "," not in component else {"component": name}


def _other_numbers(node: Node, *read: str) -> str | None:
    numbers = (key for key, value in node.fields.items() if isinstance(value, Number) and key.isidentifier())
    return _rows.extra_of({key: node.word(key) for key in numbers if key not in (*read, "Sequence")})


@dataclass
class Details:
    reading: Reading
    rows: dict[str, list[Row]] = field(default_factory=lambda: {"pads": [], "components": [], "measurements": []})

    def result(self, node: Node) -> Result | None:
        return self.reading.result(*node.cell("Result"), RESULTS | {"": None})

    def step(self, step: Node, position: int | None) -> None:
        name, result = step.word("TestName") or step.word("InspectionName"), self.result(step)
        symptoms = step.each("SymptomsFound") + step.each("Symptoms")
        found = [self.defect(defect, step) for defect in step.each("DefectsFound")]
        found += (self.measurement(node, step, name) for node in self.measurements(step, symptoms))
        if not found or symptoms or _rows.unexplained(result, [row for _, row in found]):
            notes = (step.word("Error"), *(node.word("Description") or node.word("SymptomCode") for node in symptoms))
            parts = {
                _designator(part.word("ReferenceDesignator"))["component"]
                for symptom in symptoms
                for part in symptom.each("ComponentsOfInterest")
            }
            row = {
                "file_line": step.line,
                "name": name or step.word("UniqueIdentifier") or step.path.rstrip("."),
                "component": parts.pop() if len(parts) == 1 else None,
                "text": _rows.message("\n".join(filter(None, notes))),
                "result": result,
                "machine_result": step.word("Result"),
            }
            found.append(("measurements", row))
        found += (self.condition(node, name) for node in step.each("TestConditions"))
        for kind, row in found:
            self.rows[kind].append({"position": position} | row)

    def measurements(self, step: Node, symptoms: list[Node]) -> Iterator[Node]:
        """A symptom or a defect may hold the only copy of a measurement, or repeat one of the step's."""
        own = step.each("Measurements")
        yield from own
        seen = {node.word("UniqueIdentifier") for node in own}
        for finding in symptoms + step.each("DefectsFound"):
            for node in finding.each("RelatedMeasurements"):
                if (key := node.word("UniqueIdentifier")) is None or key not in seen:
                    seen.add(key)
                    yield node

    def defect(self, defect: Node, step: Node) -> tuple[str, Row]:
        part, judged = defect.child("ComponentOfInterest"), defect if verdict(defect) else step
        row = _designator(part.word("ReferenceDesignator")) | {
            "file_line": defect.line,
            "package": part.word("PartNumber"),
            "defect": defect.word("DefectCode") or _rows.message(defect.word("Description"), 255),
            "result": "fail",
            "verdict": verdict(judged),
            "operator_result": verdict(judged) and judged.word("Verification"),
            "extra": _rows.extra_of({key: defect.word(key) for key in ("DefectCategory", "Description", "Comments")}),
        }
        if (position := self.reading.integer(*part.cell("UnitPosition"))) is not None:
            row["position"] = position
        return "components", row

    def measurement(self, node: Node, step: Node, step_name: str | None) -> tuple[str, Row]:
        kind, name = _kind(node), node.word("MeasurementName")
        row = {"file_line": node.line, "result": self.result(node), "machine_result": node.word("Result")}
        if "Vol" in node.fields:
            row |= _designator(node.word("CRDs")) | {"pad": name or step.word("RefNo")}
            return "pads", row | self.lengths(node, _PASTE)
        if "RXY" in node.fields:
            row |= _designator(node.word("CRDs")) | {"verdict": verdict(step)}
            return "components", row | self.lengths(node, _PLACEMENT)
        row |= {"name": name or step_name or kind, "step_type": kind or None, "component": node.word("CRDs")}
        if isinstance(node.fields.get("MeasuredValue"), Node):
            return "measurements", row | self.numeric(node.child("MeasuredValue"))
        if kind not in ("TextMeasurement", "BooleanMeasurement", "Measurement", "NumericMeasurement"):
            self.reading.warn(Code.UNKNOWN_COLUMN, "this type of measurement is not known", node.line, kind[:60])
            return "measurements", row | {"extra": _other_numbers(node)}
        text, expected = node.word("Value") or node.word("MeasuredValue"), node.word("ExpectedValue")
        return "measurements", row | {"text": _rows.message(text), "extra": _rows.extra_of({"expected": expected})}

    def lengths(self, node: Node, columns: tuple[tuple[str, str, int], ...]) -> Row:
        row: Row = {
            column: scaled(_rows.limit(self.reading, *node.cell(key)), Decimal(10**power))
            for column, key, power in columns
        }
        return row | {"extra": _other_numbers(node, *(key for _, key, _ in columns))}

    def numeric(self, node: Node) -> Row:
        """The limits are in the unit of the expected value, which need not be that of the measured one."""
        limits_unit, line, column = node.cell("ExpectedValueUnits")
        unit = node.word("ValueUnits") or limits_unit
        value, text = _rows.measured(self.reading, *node.cell("Value"))
        return {"value": value, "text": text, "unit": unit} | {
            end: converted(self.reading, _rows.limit(self.reading, *node.cell(key)), limits_unit, unit, line, column)
            for end, key in _NUMERIC_LIMITS.items()
        }

    def condition(self, node: Node, step_name: str | None) -> tuple[str, Row]:
        return "measurements", {
            "file_line": node.line,
            "name": _rows.path(step_name, _kind(node) or "Condition"),
            "step_type": "TestCondition",
            "value": _rows.limit(self.reading, *node.cell("MeanValue")),
            "unit": _CONDITION_UNITS.get(_kind(node)),
            "extra": _other_numbers(node, "MeanValue"),
        }
