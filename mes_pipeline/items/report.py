"""The answer of a dry run and of an import: one shape for the command, the API and the page."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

from pydantic import BaseModel

from mes_pipeline.items.cells import ITEM_FIELDS, STOCK_FIELDS
from mes_pipeline.items.matching import Entry, Match
from mes_pipeline.items.plan import Plan, differs
from mes_pipeline.items.read import Row, Workbook
from mes_pipeline.model.files import Status
from mes_pipeline.model.problems import Code, Problem

SHOWN = 1000
"""Of errors, of previewed rows and of references. The summary counts them all."""


class Summary(BaseModel):
    """Rows. Together they are all that were read."""

    inserted: int = 0
    updated: int = 0
    skipped: int = 0
    errors: int = 0


class ReferenceSummary(BaseModel):
    new_categories: list[str] = []
    new_attributes: list[str] = []
    unknown: dict[str, list[str]] = {}
    """By column, the values that plant.toml lacks."""


class Document(BaseModel):
    warehouse: str
    direction: str
    lines: int
    quantity: str


class WarehouseSync(BaseModel):
    lines_added: int
    lines_changed: int
    lines_removed: int
    opening_total: str
    documents: list[Document]


class Performance(BaseModel):
    parse_ms: int = 0
    validation_ms: int = 0
    apply_ms: int = 0
    total_ms: int = 0


class ImportReport(BaseModel):
    """Decimals are strings, so that no client rounds them."""

    id: str | None = None
    status: Status
    """Of a dry run: what the import's would be."""
    dry_run: bool = False
    match: Match
    plan: str | None = None
    """Of a dry run. Give it to the import, which then applies this very plan or nothing."""
    summary: Summary = Summary()
    errors: list[Problem] = []
    error_total: int = 0
    warnings: list[Problem] = []
    reference_summary: ReferenceSummary = ReferenceSummary()
    preview: list[dict[str, Any]] = []
    """`file_line`, `action`, `code`, `name`, and `changes` with `before` and `after` for each field."""
    warehouse_sync: WarehouseSync | None = None
    performance: Performance = Performance()

    @property
    def in_conflict(self) -> bool:
        return self.status == Status.REJECTED and self.errors[0].code == Code.IMPORT_WRITE_CONFLICT


def plain(value: Any) -> Any:
    """A decimal without its padding; anything else as it is."""
    if not isinstance(value, Decimal):
        return value
    text = f"{value:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def describe(book: Workbook, plan: Plan, match: Match) -> ImportReport:
    changing = [(entry, row) for entry in plan.entries for row in entry.rows if _changes(plan, entry, row)]
    inserted = sum(not entry.before for entry in plan.entries)
    failed = [row for row in plan.rows if row.errors]
    unknown: dict[str, dict[str, None]] = defaultdict(dict)
    for error in (book.problem(r, each) for r in failed for each in r.errors if each.code == Code.UNKNOWN_REFERENCE):
        unknown[str(error.column)][str(error.value)] = None
    return ImportReport(
        status=Status.COMPLETED_WITH_ERRORS if failed else Status.COMPLETED,
        match=match,
        summary=Summary(
            inserted=inserted,
            updated=len(changing) - inserted,
            skipped=len(plan.rows) - len(changing) - len(failed),
            errors=len(failed),
        ),
        errors=list(islice((book.problem(row, each) for row in failed for each in row.errors), SHOWN)),
        error_total=sum(len(row.errors) for row in failed),
        warnings=book.warnings,
        reference_summary=ReferenceSummary(
            new_categories=[name for kind, name in plan.new_terms if kind == "category"][:SHOWN],
            new_attributes=[name for kind, name in plan.new_terms if kind == "attribute"][:SHOWN],
            unknown={column: list(values)[:SHOWN] for column, values in unknown.items()},
        ),
        preview=[_preview(plan, entry, row) for entry, row in changing[:SHOWN]],
        warehouse_sync=None if plan.opening_total is None else _sync(plan),
    )


def _changes(plan: Plan, entry: Entry, row: Row) -> bool:
    return row in plan.lines or (row is entry.rows[0] and differs(entry))


def _preview(plan: Plan, entry: Entry, row: Row) -> dict[str, Any]:
    def fields() -> Iterator[tuple[str, Any, Any]]:
        if row is entry.rows[0]:
            yield from ((name, (entry.before or {}).get(name), entry.after[name]) for name in ITEM_FIELDS)
        if line:
            yield from zip(STOCK_FIELDS, line.before, line.after, strict=True)

    line = plan.lines.get(row)
    return {
        "file_line": row.line,
        "action": "insert" if row is entry.rows[0] and not entry.before else "update",
        "code": entry.after["code"],
        "name": entry.after["name"],
        "warehouse": line.warehouse if line else None,
        "changes": {name: {"before": plain(old), "after": plain(new)} for name, old, new in fields() if old != new},
    }


def _sync(plan: Plan) -> WarehouseSync:
    added = sum(change.before == (None, None) for change in plan.lines.values())
    removed = sum(change.after == (None, None) for change in plan.lines.values())
    documents = [
        Document(warehouse=name, direction=way, lines=len(each), quantity=plain(abs(sum(line.moved for line in each))))
        for (name, way), each in plan.documents().items()
    ]
    return WarehouseSync(
        lines_added=added,
        lines_changed=len(plan.lines) - added - removed,
        lines_removed=removed,
        opening_total=plain(plan.opening_total),
        documents=documents,
    )
