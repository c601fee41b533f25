"""A report as plain lists and dictionaries, whose keys are the views' columns."""

from dataclasses import asdict
from typing import Any
from zoneinfo import ZoneInfo

from mes_pipeline.model.columns import INSPECTION_COLUMNS, KINDS
from mes_pipeline.model.reports import Inspection, Report


def _inspection(inspection: Inspection, zone: ZoneInfo) -> dict[str, Any]:
    fields = {column.name: getattr(inspection, column.name) for column in INSPECTION_COLUMNS}
    fields["inspected_at"] = inspection.inspected_at.astimezone(zone).isoformat()
    fields |= {"extra": dict(inspection.extra), "boards": [asdict(board) for board in inspection.boards]}
    for name, kind in KINDS.items():
        empty = dict.fromkeys(kind.by_name)
        fields[name] = [empty | row for row in inspection.tables[name].to_pylist()] if name in inspection.tables else []
    return fields


def plain_report(report: Report, zone: ZoneInfo) -> dict[str, Any]:
    return {
        "inspections": [_inspection(inspection, zone) for inspection in report.inspections],
        "errors": [asdict(problem) for problem in report.errors],
        "error_total": report.error_total,
        "warnings": [asdict(problem) for problem in report.warnings],
    }
