"""What a workbook would change. It only reads, so the dry run and the import make their plan with the same call."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from decimal import Decimal, localcontext
from typing import Any

import sqlalchemy as sa

from mes_pipeline.items.cells import ITEM_FIELDS, STOCK_FIELDS, normalised
from mes_pipeline.items.matching import Entry, Match, check_unique, match_rows
from mes_pipeline.items.read import Row, Workbook
from mes_pipeline.model.problems import Code
from mes_pipeline.storage import items
from mes_pipeline.storage.database import chunks
from mes_pipeline.storage.tables.items import opening_lines, terms

CODE_PREFIX = "ITEM-"

Line = tuple[Decimal | None, Decimal | None]
"""An opening quantity and a unit cost."""
NO_LINE: Line = (None, None)

_BLANK = dict.fromkeys(ITEM_FIELDS)


@dataclass(frozen=True, slots=True)
class LineChange:
    entry: Entry
    warehouse: str
    before: Line
    after: Line

    @property
    def moved(self) -> Decimal:
        return (self.after[0] or Decimal()) - (self.before[0] or Decimal())


@dataclass
class Plan:
    rows: list[Row]
    """All that it covers. Those with errors take no further part."""
    entries: list[Entry] = field(default_factory=list)
    """The items that are new, or that change, if only in their stock."""
    lines: dict[Row, LineChange] = field(default_factory=dict)
    new_terms: list[tuple[str, str]] = field(default_factory=list)
    opening_total: Decimal | None = None
    """The opening document's debit and credit afterwards. None if no row has a quantity or a cost."""

    def documents(self) -> dict[tuple[str, str], list[LineChange]]:
        """The movements, by warehouse and direction."""
        found = defaultdict(list)
        for change in self.lines.values():
            if moved := change.moved:
                found[change.warehouse, "in" if moved > 0 else "out"].append(change)
        return dict(sorted(found.items()))

    def digest(self) -> str:
        parts: tuple[Iterable[Any], ...] = (
            [[row.line for row in self.rows if row.errors]],
            ([(each.before or _BLANK)[name] for name in ITEM_FIELDS] + [each.after["code"]] for each in self.entries),
            ((row.line, change.before) for row, change in self.lines.items()),
            ([each.rows[0].line for each in self.entries], self.new_terms),
        )
        digest = hashlib.sha256()
        for part in parts:
            for some in chunks(part):
                digest.update(repr(some).encode())
        return digest.hexdigest()[:16]


def differs(entry: Entry) -> bool:
    return entry.before != entry.after


def make_plan(
    connection: sa.Connection,
    book: Workbook,
    match: Match,
    only: Collection[int] | None = None,
    newer: Collection[str] = (),
) -> Plan:
    """For a retry: `only` these lines are left to apply, and what the `newer` workbooks have changed stays."""
    plan = Plan([row for row in book.rows if only is None or row.line in only])
    entries = match_rows(connection, book, match)
    for entry in entries:
        entry.rows = [row for row in entry.rows if not row.errors and (only is None or row.line in only)]
    entries = [entry for entry in entries if entry.rows]
    has_stock = any(row.has_stock for entry in entries for row in entry.rows)
    document = items.opening_document(connection) if has_stock else None
    lines = _line_changes(connection, entries) if has_stock else {}
    if document and document.closed_at:
        for row, change in lines.items():
            column = STOCK_FIELDS[change.before[0] == change.after[0]]
            book.fail(row, column, Code.OPENING_CLOSED, "would change the opening document, which is closed")
            change.entry.rows.remove(row)

    known = {(kind, name) for kind, name in connection.execute(terms.select())}
    spellings = _Spellings(known)
    changing = []
    for entry in entries:
        _merge(entry, spellings)
        if entry.rows and (differs(entry) or any(row in lines for row in entry.rows)):
            if entry.before and entry.before["file_id"] in newer:
                for row in entry.rows:
                    book.fail(row, "name", Code.IMPORT_WRITE_CONFLICT, "is an item that a newer workbook has changed")
            else:
                changing.append(entry)
    plan.entries = check_unique(connection, book, changing, match)
    plan.lines = {row: change for row, change in lines.items() if not row.errors}
    _number(connection, book, [entry for entry in plan.entries if not entry.before])
    used = {("category", entry.after["category"]) for entry in plan.entries if entry.after["category"]}
    used |= {("attribute", name) for entry in plan.entries for name in entry.after["attributes"] or ()}
    plan.new_terms = sorted(used - known)
    if has_stock:
        with localcontext(prec=60):
            gains = (_amount(change.after) - _amount(change.before) for change in plan.lines.values())
            plan.opening_total = sum(gains, document.debit if document else Decimal())
    return plan


def _amount(line: Line) -> Decimal:
    return (line[0] or Decimal()) * (line[1] or Decimal())


class _Spellings(dict[tuple[str, str], str]):
    """From a category or an attribute as typed to its first spelling."""

    def __init__(self, known: Collection[Any]) -> None:
        self.first = {(kind, normalised(name)): name for kind, name in known}

    def __missing__(self, term: tuple[str, str]) -> str:
        return self.setdefault(term, self.first.setdefault((term[0], normalised(term[1])), term[1]))


def _merge(entry: Entry, spellings: _Spellings) -> None:
    after = entry.after = dict(entry.before or _BLANK)
    for row in entry.rows:
        after.update(row.values)
    for name in ("warehouse", *STOCK_FIELDS):
        after.pop(name, None)
    if after["category"]:
        after["category"] = spellings["category", after["category"]]
    if any(spellings["attribute", name] != name for name in after["attributes"] or ()):
        after["attributes"] = {spellings["attribute", name]: value for name, value in after["attributes"].items()}


def _line_changes(connection: sa.Connection, entries: list[Entry]) -> dict[Row, LineChange]:
    stocked = [(entry, row) for entry in entries for row in entry.rows if row.has_stock]
    ids = {entry.before["id"] for entry, _ in stocked if entry.before}
    found = items.where_in(connection, opening_lines.select(), opening_lines.c.item_id, ids)
    stored = {(id_, warehouse): (quantity, cost) for id_, warehouse, quantity, cost in found}
    changes = {}
    for entry, row in stocked:
        warehouse = row.values["warehouse"]
        before = stored.get((entry.before["id"], warehouse), NO_LINE) if entry.before else NO_LINE
        after = row.values.get("opening_quantity", before[0]), row.values.get("unit_cost", before[1])
        if after != before:
            changes[row] = LineChange(entry, warehouse, before, after)
    return changes


def _number(connection: sa.Connection, book: Workbook, new: list[Entry]) -> None:
    """Give new items their ids, and a code to those without: past all like it, in the file's bad rows too."""
    if not new:
        return
    last_id, last_code = items.highest(connection, CODE_PREFIX)
    pattern = re.compile(f"{CODE_PREFIX}([0-9]{{1,15}})")
    taken = (pattern.fullmatch(row.values.get("code", "")) for row in book.rows)
    last_code = max([last_code, *(int(found[1]) for found in taken if found)])
    for id_, entry in enumerate(new, last_id + 1):
        entry.after["id"] = id_
        if not entry.after["code"]:
            last_code += 1
            entry.after["code"] = f"{CODE_PREFIX}{last_code:06}"
