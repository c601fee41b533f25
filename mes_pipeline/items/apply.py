"""Write a plan, in the caller's transaction."""

from decimal import Decimal
from operator import itemgetter

import sqlalchemy as sa
from sqlalchemy.dialects.mysql import insert

from mes_pipeline.items.cells import ITEM_FIELDS
from mes_pipeline.items.matching import name_key
from mes_pipeline.items.plan import NO_LINE, Plan
from mes_pipeline.storage import items
from mes_pipeline.storage.database import chunks
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables import items as tables
from mes_pipeline.storage.tables.base import NOW

_REST = itemgetter(*ITEM_FIELDS[2:])


def apply_plan(connection: sa.Connection, plan: Plan, file_id: str) -> None:
    if not plan.entries:
        return
    items.lock(connection, changing=True)
    items.insert(connection, tables.terms, plan.new_terms)
    # Out and in again under the same ids: row by row, two items that swap barcodes would collide half-way.
    old = [entry.before for entry in plan.entries if entry.before]
    items.delete(connection, tables.master.c.id, [item["id"] for item in old])
    items.delete(connection, tables.programs.c.item_id, [item["id"] for item in old if item["programs"]])
    new = [(entry.after, entry.rows[0].line) for entry in plan.entries]
    rows = (
        (item["id"], item["code"], item["name"], name_key(item["name"]), *_REST(item), file_id, line)
        for item, line in new
    )
    items.insert(connection, tables.master, rows)
    links = ((program.lower(), program, item["id"]) for item, _ in new for program in item["programs"] or ())
    items.insert(connection, tables.programs, links)
    if plan.lines:
        _write_opening(connection, plan)
        _move_stock(connection, plan, file_id)


def _write_opening(connection: sa.Connection, plan: Plan) -> None:
    lines = tables.opening_lines
    old = [(each.entry.after["id"], each.warehouse) for each in plan.lines.values() if each.before != NO_LINE]
    for warehouse in {warehouse for _, warehouse in old}:
        for ids in chunks(id_ for id_, its in old if its == warehouse):
            connection.execute(lines.delete().where(lines.c.warehouse == warehouse, lines.c.item_id.in_(ids)))
    new = (each for each in plan.lines.values() if each.after != NO_LINE)
    items.insert(connection, lines, ((each.entry.after["id"], each.warehouse, *each.after) for each in new))
    balanced = {"debit": plan.opening_total, "credit": plan.opening_total}
    connection.execute(insert(tables.opening).values(id=1, **balanced).on_duplicate_key_update(balanced))


def _move_stock(connection: sa.Connection, plan: Plan, file_id: str) -> None:
    for (warehouse, direction), changes in plan.documents().items():
        document = tables.stock_documents.insert().values(file_id=file_id, warehouse=warehouse, direction=direction)
        id_ = connection.execute(document).lastrowid
        items.insert(connection, tables.movements, ((each.entry.after["id"], id_, each.moved) for each in changes))


def close_opening(store: Store) -> None:
    """From now on, a row that would change an opening quantity or cost is an error."""

    def close(connection: sa.Connection) -> None:
        items.lock(connection, changing=True)
        empty = insert(tables.opening).values(id=1, debit=Decimal(), credit=Decimal(), closed_at=NOW)
        connection.execute(empty.on_duplicate_key_update(closed_at=sa.func.coalesce(tables.opening.c.closed_at, NOW)))

    store.transact(close)
