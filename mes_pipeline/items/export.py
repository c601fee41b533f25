"""Items on their way out: a list, the workbook that imports back unchanged, and a workbook's failed rows."""

from collections.abc import Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from mes_pipeline.formats.sheet import plain as heading_key
from mes_pipeline.items.cells import FIELDS, ITEM_FIELDS, NUMBERS, STOCK_FIELDS, shown, written
from mes_pipeline.items.read import NOTES, Row, Workbook, read_workbook
from mes_pipeline.items.report import plain
from mes_pipeline.items.xlsx import SHEET
from mes_pipeline.model.files import ITEMS
from mes_pipeline.model.plant import Plant
from mes_pipeline.model.spreadsheets import Kind, spreadsheet
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables.files import ledger
from mes_pipeline.storage.tables.items import failures, master, opening_lines


def list_items(store: Store, text: str = "", after: str | None = None, limit: int = 100) -> dict[str, Any]:
    """By code. `text` is part of a code, name, category or barcode; `next` is the next page's `after`."""
    searched = master.c["code", "name", "category", "barcode"]
    matches = [sa.or_(*(column.icontains(text, autoescape=True) for column in searched))] if text else []
    query = sa.select(*master.c[ITEM_FIELDS]).where(*matches, master.c.code > (after or "")).order_by(master.c.code)
    with store.snapshot() as connection:
        total = connection.scalar(sa.select(sa.func.count()).select_from(master).where(*matches))
        rows = connection.execute(query.limit(limit + 1)).mappings().all()
    found = [{name: plain(value) for name, value in row.items()} for row in rows[:limit]]
    return {"items": found, "total": total, "next": found[-1]["code"] if len(rows) > limit else None}


def template(kind: Kind = "xlsx") -> bytes:
    return spreadsheet(kind, FIELDS, (), SHEET)


def export(store: Store, kind: Kind = "xlsx") -> bytes:
    """A row for each item, and a further one for each further warehouse that it has opening stock in."""
    query = sa.select(*master.c[ITEM_FIELDS], *opening_lines.c["warehouse", *STOCK_FIELDS])
    query = query.outerjoin_from(master, opening_lines, opening_lines.c.item_id == master.c.id)
    with store.engine.connect() as connection:
        rows = connection.execute(query.order_by(master.c.code, opening_lines.c.warehouse)).all()
    return spreadsheet(kind, FIELDS, (list(map(written, FIELDS, row)) for row in rows), SHEET)


def annotated(book: Workbook, notes: Mapping[int, str]) -> bytes:
    """Only the rows with a note, so that importing it once it is mended repeats no row that was applied."""
    kept = [place for place, heading in enumerate(book.headings) if heading_key(heading) != NOTES]
    numbers = {place: name for name, place in book.places.items() if name in NUMBERS}

    def cells(row: Row) -> Iterator[Any]:
        yield f"line {row.line}: {notes[row.line]}"
        for place in kept:
            # As a number where it was read as one: without the other rows, 1.234 might read another way.
            number = row.values.get(numbers.get(place, ""))
            yield shown(row.cells[place]) if number is None else number

    rows = (list(cells(row)) for row in book.rows if row.line in notes)
    return spreadsheet("xlsx", [NOTES, *(book.headings[place] for place in kept)], rows, SHEET)


def failed_rows(store: Store, plant: Plant, file_id: str) -> bytes | None:
    """None if there is no such workbook, or none of its rows is left with an error."""
    from mes_pipeline.ingest.read import raw_bytes

    with store.snapshot() as connection:
        file = connection.execute(ledger.select().filter_by(id=file_id, source=ITEMS)).first()
        found = connection.execute(sa.select(*failures.c["file_line", "errors"]).filter_by(file_id=file_id))
        notes: dict[int, str] = dict(found.all())
    if not (file and notes):
        return None
    return annotated(read_workbook(plant, file.path, raw_bytes(store, file), file.corrections), notes)
