"""Viscom vVision exports: a tree of panel, boards, components and pins, with each inspected feature's values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from mes_pipeline.formats.declared.units import scaled
from mes_pipeline.formats.format import Format
from mes_pipeline.formats.reading import Reading
from mes_pipeline.formats.vendors import _rows, _xml
from mes_pipeline.formats.vendors._rows import Row
from mes_pipeline.formats.vendors._units import converted
from mes_pipeline.model.columns import Result
from mes_pipeline.model.problems import Code
from mes_pipeline.model.reports import Board, Inspection

_FAILED: dict[str, Result | None] = {"true": "fail", "false": "pass"}
_MM_PER_UM = Decimal("0.001")
_BOARD_NAME = re.compile(r"[^0-9]*([0-9]{1,6})")
_PLACEMENT = {
    "DisplacementX": ("offset_x_mm", "mm"),
    "DisplacementY": ("offset_y_mm", "mm"),
    "Rotation": ("angle_deg", "°"),
}


def _limits(reading: Reading, value: _xml.Node, axis: str) -> Row:
    """`Threshold` packs `key=value` pairs. A two-dimensional one gives its extent along this value's axis."""
    parts = dict(part.partition("=")[::2] for part in value.get("Threshold", "").split("÷"))
    mode = parts.get("CompareMode", "").partition(";")[2]

    def number(key: str) -> float | None:
        return _rows.limit(reading, parts.get(key), value.line, f"Threshold {key}")

    def around(centre: float | None, reach: float | None, share: str = "1") -> tuple[float | None, float | None]:
        if reach is None:
            return None, None
        middle, half = Decimal(repr(centre or 0)), Decimal(repr(reach)) * Decimal(share)
        return float(middle - half), float(middle + half)

    if "Threshold" in parts and mode in ("greater", "less"):
        return {"low" if mode == "greater" else "high": number("Threshold")}
    if "Threshold" in parts:
        low, high = around(0, number("Threshold"))
    elif "ThresholdLow" in parts:
        low, high = number("ThresholdLow"), number("ThresholdUpper")
    elif f"Radius{axis}" in parts:
        low, high = around(number(f"Center{axis}"), number(f"Radius{axis}"))
    elif (size := {"X": "ThresholdRectWidth", "Y": "ThresholdRectHeight"}.get(axis, "?")) in parts:
        low, high = around(number(f"ThresholdRectCenter{axis}"), number(size), "0.5")
    else:
        low = high = None
    if (low, high) != (None, None):
        if mode.startswith(("inside", "between", "absolute value less")):
            return {"low": low, "high": high}
        if mode.startswith(("outside", "absolute value greater")):
            return _rows.outside(low, high)
    return {"extra": _rows.extra_of({"threshold": value.get("Threshold")})}


@dataclass
class _Panel:
    reading: Reading
    boards: list[Board] = field(default_factory=list)
    components: list[Row] = field(default_factory=list)
    measurements: list[Row] = field(default_factory=list)
    known_limits: dict[tuple[str, str], Row] = field(default_factory=dict)

    def call(self, node: _xml.Node) -> Result | None:
        inspected = node.child("Status", "Inspection")
        result = self.reading.result(*inspected.cell("IsInspectionFailed"), _FAILED | {"": None})
        return None if result == "pass" and inspected.get("IsInspected") == "False" else result

    def verdict(self, node: _xml.Node) -> Result | None:
        classified = node.child("Status", "Classification")
        if classified.get("IsClassified") != "True" or classified.get("IsClassificationIgnored") == "True":
            return None
        return self.reading.result(*classified.cell("IsClassificationFailed"), _FAILED)

    def read(self, node: _xml.Node, place: Row) -> None:
        """A row for each failed feature, or one for a component that has none, so that no defect counts twice."""
        kind, name, start = node.get("Class"), node.word("Name"), len(self.components)
        if kind == "Board":
            numbered = _BOARD_NAME.fullmatch(name or "")
            place = {"position": int(numbered[1]) if numbered else len(self.boards) + 1}
            outcome = self.reading.result(*node.child("Status", "Overall").cell("IsFailed"), _FAILED | {"": None})
            self.boards.append(Board(place["position"], self.reading.barcode(*node.cell("Barcode")), outcome))
        elif kind != "Panel":
            at = node.child("Geometry", "Position")
            named = {"pin": name} if "component" in place else {"component": name, "package": node.word("Type")}
            place = place | named
            place |= {f"{axis.lower()}_mm": scaled(self.reading.number(*at.cell(axis)), _MM_PER_UM) for axis in "XY"}
        features = node.child("Features").each("Feature")
        results = [self.call(feature) for feature in features]
        for feature, result in zip(features, results, strict=True):
            placement = self.measure(feature, result, place)
            place = place | placement if kind == "Comp" else place
        for feature, result in zip(features, results, strict=True):
            if result == "fail":
                self.add(feature, place, result, feature.word("Name"))
        for child in node.each("Object"):
            self.read(child, place)
        if kind == "Comp" and len(self.components) == start:
            self.add(node, place, self.call(node), None)

    def add(self, node: _xml.Node, place: Row, result: Result | None, defect: str | None) -> None:
        classified = node.child("Status", "Classification")
        self.components.append(
            place
            | {
                "file_line": node.line,
                "result": result,
                "machine_result": node.child("Status", "Inspection").word("InspectionResult"),
                "defect": defect,
                "verdict": self.verdict(node),
                "operator_result": classified.word("ClassificationText") or classified.word("ClassificationResult"),
            }
        )

    def measure(self, feature: _xml.Node, result: Result | None, place: Row) -> Row:
        """Adds the feature's values, and returns those that are also columns of the component."""
        placement, start = {}, len(self.measurements)
        step = _rows.path(_rows.path(place.get("component"), place.get("pin")), feature.word("Name"))
        for value in feature.child("Values").each("Value"):
            name, threshold, cell = value.get("Name", ""), value.get("Threshold"), value.word("Value")
            if cell is None and not threshold:
                continue
            row: Row = {
                "file_line": value.line,
                "position": place.get("position"),
                "name": step if name == "Value" else _rows.path(step, name),
                "step_type": feature.word("Name"),
                "component": place.get("component"),
                "unit": value.word("Unit"),
                "result": result if threshold else None,
            }
            # Features that read a code or a marking have text for a value.
            if threshold or row["unit"]:
                row["value"], row["text"] = _rows.measured(self.reading, *value.cell("Value"))
            else:
                row["text"] = _rows.message(cell)
            if threshold:
                if (key := (threshold, name[-1:])) not in self.known_limits:
                    self.known_limits[key] = _limits(self.reading, value, name[-1:])
                row |= self.known_limits[key]
            self.measurements.append(row)
            if name in _PLACEMENT and row["unit"] in ("µm", "mm", "°"):
                column, unit = _PLACEMENT[name]
                placement[column] = converted(self.reading, row["value"], row["unit"], unit, value.line, "Value/@Unit")
        # The machine judges the feature as a whole. Where some value broke its limits, the others did not fail.
        if result == "fail" and not all(map(_rows.within_limits, values := self.measurements[start:])):
            for row in filter(_rows.within_limits, values):
                row["result"] = None
        return placement


def _inspection(reading: Reading, model: _xml.Node) -> Iterator[Inspection]:
    panel, top = _Panel(reading), model.child("Object")
    for node in model.each("Object"):
        panel.read(node, {})
    about, barcode = model.child("Inspection"), reading.barcode(*model.cell("Barcode"))
    result = reading.result(*top.child("Status", "Overall").cell("IsFailed"), _FAILED)
    aborted = about.get("InspectionAborted") == "True"
    boards = panel.boards or [Board(None, None, result)]
    if len(boards) == 1:
        boards = [Board(boards[0].position, boards[0].barcode or barcode, "error" if aborted else boards[0].result)]
    called = top.child("Status", "Inspection").word("IsInspectionFailed")
    scrapped = model.child("Classification").get("ClassificationScrapped") == "True"
    yield from _rows.inspection(
        reading.time(*about.cell("InspectionStart")),
        "error" if aborted else result,
        {"components": panel.components, "measurements": panel.measurements},
        {"software": about.word("InstallerVersion"), "scrapped": "True" if scrapped else None},
        machine_result="InspectionAborted=True" if aborted else called and f"IsInspectionFailed={called}",
        verdict="fail" if scrapped else panel.verdict(top),
        machine=about.word("MachineName"),
        program=model.word("Name"),
        side=_rows.side_of(model.word("Name")),
        panel_barcode=barcode,
        operator=model.child("Classification").word("ClassificationOperator"),
        file_line=model.line,
        boards=tuple(boards),
    )


def read(reading: Reading) -> Iterator[Inspection]:
    root = _xml.parse(reading, "VvExtDataExportXml")
    if not (models := root.each("DataModel")):
        reading.stop(Code.MISSING_COLUMN, "the export has no <DataModel>", root.line, "DataModel")
    for model in models:
        yield from _inspection(reading, model)


FORMAT = Format("viscom-aoi", "Viscom vVision AOI export", read, (".xml",), checked_against=_rows.REAL_OUTPUT)
