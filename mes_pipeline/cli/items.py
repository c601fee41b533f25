"""`mes import-items`, `mes export-items` and `mes close-opening`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mes_pipeline.cli.terminal import Json, print_table, say
from mes_pipeline.items import apply, export, imports
from mes_pipeline.items.matching import Match
from mes_pipeline.items.read import Rejected, check_size
from mes_pipeline.items.report import ImportReport
from mes_pipeline.model.files import WAITING, Status
from mes_pipeline.model.plant import load_plant
from mes_pipeline.model.problems import MesError, shorten
from mes_pipeline.model.spreadsheets import Kind
from mes_pipeline.storage.store import open_store

Flag = Annotated[bool, Parameter(negative="")]

_SHOWN = 20


def import_items(
    file: Path,
    *,
    dry_run: Flag = False,
    match: Match = "code",
    plan: str | None = None,
    errors: Path | None = None,
    timeout: float = 300,
    json: Json = False,
) -> None:
    """Import the item workbook. Exits with 1 unless every row is good.

    Parameters
    ----------
    file
        An xlsx or CSV file. `mes export-items --template` writes an empty one.
    dry_run
        Tell what would change, and write nothing.
    match
        Find each row's item by its code, or by its name.
    plan
        From a dry run: apply that very plan, or nothing if the items have changed since.
    errors
        Write the rows that fail to this xlsx file, each beside its errors.
    timeout
        Seconds to wait for the outcome. The import goes on without this command.
    """
    if errors and (errors.suffix.lower() != ".xlsx" or errors.resolve() == file.resolve()):
        raise MesError("--errors needs an xlsx file other than the one that is imported.")
    plant, store = load_plant(), open_store()
    failed = None
    try:
        data = _read(file)
        if dry_run:
            book, _, report = imports.planned(store, plant, file.name, data, match)
            if errors and report.errors:
                failed = export.annotated(book, dict(book.notes(book.rows)))
        else:
            id_ = imports.submit(store, plant, file.name, data, match, plan)
            report = imports.outcome(store, id_, timeout)
            failed = export.failed_rows(store, plant, id_) if errors else None
    except Rejected as error:
        report = imports.refusal(error.problem, match, dry_run=dry_run)
    try:
        if json:
            print(report.model_dump_json(ensure_ascii=True))
        else:
            _show(file.name, report)
    finally:  # Also if nobody reads the report to its end.
        if errors and failed:
            _write(errors, failed)
    if report.status != Status.COMPLETED:
        sys.exit(1)


def export_items(file: Path, *, template: Flag = False) -> None:
    """Write all items as a workbook that imports back unchanged.

    Parameters
    ----------
    file
        A new file, whose name ends in .xlsx or .csv.
    template
        Write only the header. This needs no server.
    """
    kinds: dict[str, Kind] = {".xlsx": "xlsx", ".csv": "csv"}
    if not (kind := kinds.get(file.suffix.lower())):
        raise MesError(f"The name must end in .xlsx or .csv, unlike {file}.")
    if file.exists():  # It may be the plant's own workbook, with edits that were never imported.
        raise MesError(f"{file} exists. Remove it, or choose another name.")
    _write(file, export.template(kind) if template else export.export(open_store(), kind))
    say(f"Wrote {file}.")


def close_opening() -> None:
    """Close the opening document for good. A row that would change an opening quantity or cost is then an error."""
    apply.close_opening(open_store())
    say("The opening document is closed.")


def _read(file: Path) -> bytes:
    try:
        check_size(file.stat().st_size)
        return file.read_bytes()
    except OSError as error:
        raise MesError(f"{file} can't be read: {error.strerror}") from None


def _write(file: Path, data: bytes) -> None:
    try:
        file.write_bytes(data)
    except OSError as error:
        raise MesError(f"{file} can't be written: {error.strerror}") from None


def _show(name: str, report: ImportReport) -> None:
    if report.status in WAITING:
        say(f"{name} is {report.status}, with the id {report.id}. It is imported once Dagster runs; see `mes status`.")
        return
    if report.dry_run and report.preview:
        changes = (
            (
                row["file_line"],
                row["action"],
                row["code"],
                field,
                *(shorten(str(v or "-"), 40) for v in change.values()),
            )
            for row in report.preview[:_SHOWN]
            for field, change in row["changes"].items()
            if row["action"] == "update" or field == "name"
        )
        print_table(("line", "action", "code", "field", "before", "after"), changes)
        _more(report.summary.inserted + report.summary.updated, "rows")
        say()
    for problem in (*report.warnings[:_SHOWN], *report.errors[:_SHOWN]):
        say(problem.describe(name))
    _more(report.error_total, "errors; --errors FILE writes them all")
    references = report.reference_summary
    for kind, names in (("categories", references.new_categories), ("attributes", references.new_attributes)):
        if names:
            say(f"New {kind}: {shorten(', '.join(names), 200)}")
    for each in report.warehouse_sync.documents if report.warehouse_sync else ():
        say(f"Stock {each.direction}, {each.warehouse}: {each.quantity} in {each.lines:,} line{'s' * (each.lines > 1)}")
    if report.status not in (Status.COMPLETED, Status.COMPLETED_WITH_ERRORS):
        say(f"Nothing was imported: {report.status}{' with IMPORT_WRITE_CONFLICT' * report.in_conflict}.")
        return
    counts = ", ".join(f"{count:,} {'with errors' if kind == 'errors' else kind}" for kind, count in report.summary)
    say(f"Dry run: {counts}. To apply exactly this: --plan {report.plan}" if report.dry_run else f"Imported: {counts}.")


def _more(total: int, what: str) -> None:
    if total > _SHOWN:
        say(f"... and {total - _SHOWN:,} more {what}")
