"""Which item each row is, and whether what must be unique still would be. The order of the rows never matters."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import sqlalchemy as sa

from mes_pipeline.items.cells import ITEM_FIELDS, normalised
from mes_pipeline.items.read import Row, Workbook
from mes_pipeline.model.problems import Code
from mes_pipeline.storage.items import where_in
from mes_pipeline.storage.tables.items import master, programs

Match = Literal["code", "name"]
Values = dict[str, Any]

_NAMES = ("id", "name_key", "file_id", *ITEM_FIELDS)
_REPEATING = ("file_id", "category", "unit", "currency", "tax_type", "tax_unit")
"""Each of their few texts is kept once."""


@dataclass(slots=True, eq=False)
class Entry:
    """One item and its rows: one row, or one for each warehouse."""

    rows: list[Row]
    before: Values | None
    after: Values = field(default_factory=dict)


def name_key(name: str) -> str:
    return hashlib.blake2b(normalised(name).encode(), digest_size=16).hexdigest()


def _stored(connection: sa.Connection, column: str, keys: Iterable[str]) -> Iterator[Values]:
    found = where_in(connection, sa.select(*master.c[_NAMES]), master.c[column], keys)
    texts: dict[str, str] = {}
    for row in found:
        item = dict(zip(_NAMES, row, strict=True))
        for name in _REPEATING:
            item[name] = texts.setdefault(item[name], item[name])
        yield item


def _lines(rows: list[Row]) -> str:
    return ", ".join(str(row.line) for row in rows[:5]) + (", …" if len(rows) > 5 else "")


def match_rows(connection: sa.Connection, book: Workbook, match: Match) -> list[Entry]:
    """A row with no code is matched by its name in either mode, or each import would add it again."""
    by_code: dict[str, list[Row]] = defaultdict(list)
    by_name: dict[str, list[Row]] = defaultdict(list)
    place = book.places.get("code")
    for row in book.rows:
        if match == "code" and "code" in row.values:
            by_code[row.values["code"]].append(row)
        elif "name" in row.values and (match == "name" or place is None or row.cells[place] == ""):
            by_name[name_key(row.values["name"])].append(row)
    for column, groups in (("code", by_code), ("name", by_name)):
        for rows in groups.values():
            if len(rows) > 1:
                _check_repeats(book, column, rows)
    stored = {item["code"]: item for item in _stored(connection, "code", by_code)}
    entries = [Entry(rows, stored.get(code)) for code, rows in by_code.items()]

    namesakes = defaultdict(list)
    for item in _stored(connection, "name_key", by_name):
        if item["code"] not in by_code:
            namesakes[item["name_key"]].append(item)
    coded = (row for rows in by_code.values() for row in rows if "name" in row.values) if by_name else ()
    coded_names = {name_key(row.values["name"]): row.line for row in coded}
    for key, rows in by_name.items():
        found = namesakes[key]
        for row in rows:
            if key in coded_names:
                book.fail(row, "name", Code.REPEATED_KEY, f"is also on line {coded_names[key]}; give this row a code")
            elif len(found) > 1:
                codes = ", ".join(sorted(item["code"] for item in found[:5]))
                book.fail(row, "name", Code.AMBIGUOUS, f"is the name of {len(found)} items ({codes}); match by code")
        entries.append(Entry(rows, found[0] if found else None))
    return sorted(entries, key=lambda entry: entry.rows[0].line)


def _check_repeats(book: Workbook, column: str, rows: list[Row]) -> None:
    """All of them fail, since nothing tells which is right."""
    place = book.places.get("warehouse")
    warehouses = {"" if place is None else normalised(str(row.cells[place])) for row in rows}
    agreed: Values = {}
    differs = any(
        agreed.setdefault(name, value) != value
        for row in rows
        for name, value in row.values.items()
        if name in ITEM_FIELDS
    )
    if differs or "" in warehouses or len(warehouses) < len(rows):
        reason = f"is on lines {_lines(rows)}; an item may be repeated only for its stock in another warehouse"
        for row in rows:
            book.fail(row, column, Code.REPEATED_KEY, reason)


def _claims(values: Values | None, columns: Collection[str]) -> list[tuple[str, str]]:
    if not values:
        return []
    claims = [("programs", program.lower()) for program in values["programs"] or ()]
    return claims + [(column, values[column]) for column in columns if values[column]]


def check_unique(connection: sa.Connection, book: Workbook, entries: list[Entry], match: Match) -> list[Entry]:
    """The entries whose barcode, code and programs are free, or are given up by another entry that succeeds."""
    columns = ["barcode"] if match == "code" else ["barcode", "code"]
    wanted: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        new, old = _claims(entry.after, columns), _claims(entry.before, columns)
        for claim in new if old != new else ():
            if claim not in old:
                wanted[claim].append(entry)

    holders: dict[tuple[str, str], str] = {}
    for name in (*columns, "programs"):
        column = programs.c.folded if name == "programs" else master.c[name]
        query = sa.select(column, master.c.code.label("holder"))
        query = query.where(programs.c.item_id == master.c.id) if name == "programs" else query
        keys = [value for kind, value in wanted if kind == name]
        holders |= {(name, value): code for value, code in where_in(connection, query, column, keys)}

    failed: dict[Entry, None] = {}
    unsettled: list[Entry] = []

    def refuse(claim: tuple[str, str], code: Code, reason: str) -> None:
        name, value = claim
        for entry in wanted.get(claim, ()):
            if entry not in failed:
                for row in entry.rows:
                    book.fail(row, name, code, f"names {value}, which {reason}" if name == "programs" else reason)
                failed[entry] = None
                unsettled.append(entry)

    def released(entry: Entry) -> list[tuple[str, str]]:
        """What it gives up and another wants."""
        asked_for = [claim for claim in _claims(entry.before, columns) if claim in holders]
        kept = _claims(entry.after, columns) if asked_for else ()
        return [claim for claim in asked_for if claim not in kept]

    free = {claim for entry in entries for claim in released(entry)} if holders else set()
    for claim, rivals in wanted.items():
        if claim in holders and claim not in free:
            refuse(claim, Code.ALREADY_TAKEN, f"belongs to the item {holders[claim]}")
        elif len(rivals) > 1:
            refuse(
                claim, Code.REPEATED_KEY, f"is on lines {_lines([each.rows[0] for each in rivals])}; it must be unique"
            )
    while unsettled:  # An item that fails keeps what it would have given up.
        for claim in released(unsettled.pop()):
            refuse(claim, Code.ALREADY_TAKEN, f"belongs to the item {holders.get(claim)}, whose own row has an error")
    return [entry for entry in entries if entry not in failed]
