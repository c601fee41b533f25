"""Read a look-alike, or an edited copy of one, the way the pipeline does."""

from dataclasses import asdict, fields
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from mes_pipeline.formats.catalog import load_format
from mes_pipeline.formats.read import read_report
from mes_pipeline.model.checks import check_reports

CASES = Path(__file__).parent / "cases"
LOOK_ALIKES = sorted(f"{path.parent.name}/{path.name}" for path in CASES.glob("*/*"))
ZONE = ZoneInfo("Asia/Taipei")
RECEIVED_AT = datetime(2026, 12, 2, tzinfo=UTC)

I3070 = "keysight-i3070/1-261201083000ICT7"
KOH_YOUNG = "koh-young-spi/PX77120420261201083017.csv"
SPEA = "spea-ict/pump_PC2648000117.csv"
OPENHTF = "openhtf/PC2648000117.pump_test.json"
REXROTH = "rexroth-screw/Ch_000000000412.json"


def content(case):
    return (CASES / case).read_bytes()


def unchecked(case, data=None, corrections=None):
    format, _, name = case.partition("/")
    data = content(case) if data is None else data
    return read_report(load_format(format), name, data, ZONE, corrections or {}, RECEIVED_AT)


def read(case, data=None, corrections=None):
    return check_reports([unchecked(case, data, corrections)], [corrections or {}])[0]


def edited(case, *changes):
    """The look-alike with the first of each `(old, new)` replaced."""
    data = content(case)
    for old, new in changes:
        assert old in data
        data = data.replace(old, new, 1)
    return read(case, data)


def errors(report):
    return [(error.code, error.file_line) for error in report.errors]


def rows(inspection, kind="measurements"):
    return [_filled(row) for row in inspection.tables[kind].to_pylist()] if kind in inspection.tables else []


def step(report, name, inspection=0):
    assert not report.errors
    return next(row for row in rows(report.inspections[inspection]) if row["name"] == name)


def _filled(cells):
    return {name: cell for name, cell in sorted(cells.items()) if cell is not None}


def records(report):
    """All that would be stored, and the warnings: a record for each row."""
    assert not report.errors
    found = [{"warning": [warning.code, warning.file_line, warning.column]} for warning in report.warnings]
    for inspection in report.inspections:
        header = {field.name: getattr(inspection, field.name) for field in fields(inspection)}
        header |= {"inspected_at": inspection.inspected_at.isoformat(), "boards": None, "tables": None}
        found.append({"inspection": _filled(header)})
        found += ({"board": asdict(board)} for board in inspection.boards)
        found += ({kind: row} for kind in sorted(inspection.tables) for row in rows(inspection, kind))
    return found
