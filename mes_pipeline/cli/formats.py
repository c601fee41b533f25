"""`mes formats` and `mes parse`: neither needs a server."""

import json
import sys
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from mes_pipeline.cli.terminal import Json, say
from mes_pipeline.formats.catalog import list_formats, load_format
from mes_pipeline.formats.format import Format
from mes_pipeline.formats.plain_data import plain_report
from mes_pipeline.formats.read import ReaderCrashed, read_report, too_large
from mes_pipeline.model.columns import RESULTS
from mes_pipeline.model.plant import load_plant
from mes_pipeline.model.problems import Code, MesError, Problem
from mes_pipeline.model.reports import Inspection, Report
from mes_pipeline.model.settings import plant_path

_SHOWN = 20


def formats(*, as_json: Json = False) -> None:
    """List the formats, built in and the plant's own.

    Parameters
    ----------
    as_json
        Print JSON.
    """
    keys = ("name", "version", "description", "extensions", "checked_against")
    found = [{key: getattr(each, key) for key in keys} for each in list_formats(plant_path().parent)]
    if as_json:
        print(json.dumps(found, indent=2))
        return
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(Column("format", no_wrap=True), Column("version", no_wrap=True), "checked against", "reads", box=None)
    for each in found:
        table.add_row(each["name"], each["version"], each["checked_against"], each["description"])
    Console(markup=False, width=None if sys.stdout.isatty() else 200).print(table)


def parse(file: Path, /, *, format: str, timezone: str | None = None, as_json: Json = False) -> None:
    """Read and check one file as the pipeline would. Exits with 1 if it would be rejected.

    Parameters
    ----------
    file
        The report.
    format
        One of `mes formats`.
    timezone
        The zone of times that state none, such as Asia/Taipei. By default the plant's, or UTC with no plant.toml.
    as_json
        Print every value, as JSON.
    """
    zone = _zone(timezone)
    report = _read(file, load_format(format, plant_path().parent), zone)
    if as_json:
        print(json.dumps(plain_report(report, zone)))
    else:
        for line in _summary(file.name, report, zone):
            say(line)
    if report.errors:
        sys.exit(1)


def _zone(name: str | None) -> ZoneInfo:
    if name is None:
        return load_plant().timezone if plant_path().exists() else ZoneInfo("UTC")
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise MesError(f'"{name}" is not a time zone. Give a name such as Asia/Taipei or Europe/Berlin.') from None


def _read(file: Path, format: Format, zone: ZoneInfo) -> Report:
    try:
        status = file.stat()
        if refusal := too_large(status.st_size):
            return refusal
        data = file.read_bytes()
    except OSError as error:
        raise MesError(f"{file} can't be read: {error.strerror}.") from None
    try:
        report = read_report(format, file.name, data, zone, received_at=datetime.fromtimestamp(status.st_mtime, UTC))
    except ReaderCrashed as crash:
        return Report(errors=(Problem(Code.READ_FAILED, f"{crash}: {crash.__cause__}"),), error_total=1)
    if not report.inspections and not report.drafts:
        return report
    from mes_pipeline.model.checks import check_reports

    return check_reports([report])[0]


def _summary(name: str, report: Report, zone: ZoneInfo) -> list[str]:
    lines = []
    for inspection in report.inspections[:_SHOWN]:
        lines += _described(inspection, zone)
    for label, problems in (("warning", report.warnings), ("error", report.errors)):
        lines += [f"{label} {problem.code}: {problem.describe(name)}" for problem in problems[:_SHOWN]]
    outcome, count, noun = (
        ("rejected", report.error_total, "error")
        if report.errors
        else ("accepted", len(report.inspections), "inspection")
    )
    more = f" (the first {_SHOWN} are shown; see --json)" if count > _SHOWN else ""
    return [*lines, f"{name} would be {outcome}: {count:,} {noun}{'s' * (count != 1)}{more}"]


def _described(inspection: Inspection, zone: ZoneInfo) -> list[str]:
    by = f" (operator's verdict: {inspection.verdict})" if inspection.verdict else ""
    lines = [f"{inspection.inspected_at.astimezone(zone).isoformat(' ')}  {inspection.result}{by}"]
    names = ("machine", "program", "lot", "side", "operator", "panel_barcode", "parent_barcode")
    rows = [(name.replace("_", " "), value) for name in names if (value := getattr(inspection, name))]
    for board in inspection.boards:
        label = "board" if board.position is None else f"board {board.position}"
        rows.append((label, f"{board.barcode or '(unread)'}  {board.result or ''}".strip()))
    for kind, table in inspection.tables.items():
        counts = Counter(table["result"].to_pylist() if "result" in table.schema.names else ())
        by_result = ", ".join(f"{counts[result]:,} {result}" for result in RESULTS if counts[result])
        rows.append((kind, f"{table.num_rows:,}  ({by_result})" if by_result else f"{table.num_rows:,}"))
    return [*lines, *(f"  {label:<15}{value}" for label, value in rows), ""]
