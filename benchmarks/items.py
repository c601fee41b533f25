"""The item import beside a row-at-a-time ORM import that commits each row."""

import io
import statistics
import time
import uuid
from decimal import Decimal

import openpyxl
import sqlalchemy as sa
from sqlalchemy.orm import Session, registry

from benchmarks.rig import rig, spread
from mes_pipeline.ingest.run import running
from mes_pipeline.items import export, imports
from mes_pipeline.items.cells import FIELDS
from mes_pipeline.items.matching import name_key
from mes_pipeline.items.run import import_waiting
from mes_pipeline.model.plant import References, load_plant
from mes_pipeline.model.spreadsheets import spreadsheet
from mes_pipeline.storage.tables import items as tables

REFERENCES = References(warehouses=("MAIN", "LINE"), currencies=("USD",), tax_types=("standard",), tax_units=("piece",))
_TABLES = (
    *(tables.master, tables.programs, tables.terms),
    *(tables.opening, tables.opening_lines, tables.stock_documents, tables.movements),
)
Item, Program, Term, Opening, Line, Document, Movement = _MAPPED = [type(table.name, (), {}) for table in _TABLES]
for _class, _table in zip(_MAPPED, _TABLES, strict=True):
    registry().map_imperatively(_class, _table)

_RESULT = (
    "SELECT COUNT(*), SUM(price), SUM(on_hand), (SELECT debit FROM opening_document), (SELECT COUNT(*) FROM products)"
    " FROM items JOIN stock USING (code)"
)


def workbook(count, kind="xlsx"):
    """Every row has stock, and one in ten is a product with programs and a route."""
    rows = (
        (
            *(f"{n:07}", f"Part {n}", f"Category {n % 40}", "pcs", f"size={n % 9}; grade={'AB'[n % 2]}", f"471{n:010}"),
            *(Decimal(n % 9973) / 100, "USD", "standard", "piece"),
            *((f"P{n}-T; P{n}-B", "spi; aoi; ict") if n % 10 == 0 else (None, None)),
            *(REFERENCES.warehouses[n % 2], 1 + n % 500, Decimal(n % 997) / 100),
        )
        for n in range(count)
    )
    return spreadsheet(kind, FIELDS, rows, "items")


def row_at_a_time(store, data):
    """What one writes first: look each thing up, add it, commit. It checks less than the import does."""
    rows = openpyxl.load_workbook(io.BytesIO(data), read_only=True)["items"].iter_rows(values_only=True)
    header = next(rows)
    with Session(store.engine, expire_on_commit=False) as session:
        for line, cells in enumerate(rows, 2):
            row = dict(zip(header, cells, strict=False))
            warehouse = row.pop("warehouse")
            quantity, cost = (Decimal(str(row.pop(name))) for name in ("opening_quantity", "unit_cost"))
            row["attributes"] = dict(pair.split("=") for pair in row["attributes"].split("; "))
            row |= {name: row[name] and row[name].split("; ") for name in ("programs", "route")}
            assert not session.scalar(sa.select(Item).filter_by(code=row["code"]))
            assert not session.scalar(sa.select(Item).filter_by(barcode=row["barcode"]))
            for kind, name in (("category", row["category"]), *(("attribute", name) for name in row["attributes"])):
                session.merge(Term(kind=kind, name=name))
            session.add(Item(id=line, name_key=name_key(row["name"]), file_id="", file_line=line, **row))
            session.add_all(Program(folded=name.lower(), program=name, item_id=line) for name in row["programs"] or ())
            if not (opening := session.get(Opening, 1, with_for_update=True)):
                session.add(opening := Opening(id=1, debit=0))
            opening.debit = opening.credit = opening.debit + quantity * cost
            session.add(Line(item_id=line, warehouse=warehouse, opening_quantity=quantity, unit_cost=cost))
            session.add(Document(id=line, file_id="", warehouse=warehouse, direction="in"))
            session.add(Movement(item_id=line, document_id=line, quantity=quantity))
            session.commit()


def pipeline(store, plant, data):
    """From landing to the committed outcome: all that a run does once it has started."""
    imports.submit(store, plant, "items", data)
    with running(store, plant, str(uuid.uuid4())) as run:
        (report,) = import_waiting(run)
    assert report.status == "completed", report.errors[:3]
    return report


def _timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def _from_empty(store, work, *arguments):
    with store.engine.begin() as connection:
        for table in _TABLES:
            connection.exec_driver_sql(f"TRUNCATE {table.name}")
    seconds = _timed(work, store, *arguments)
    with store.engine.connect() as connection:
        return seconds, connection.exec_driver_sql(_RESULT).one()


def compare(store, plant, sizes, repeats):
    pipeline(store, plant, workbook(10))
    for count in sizes:
        data = workbook(count)
        ours, results = zip(*(_from_empty(store, pipeline, plant, data) for _ in range(repeats)), strict=True)
        median = statistics.median(ours)
        yield f"{count:,} rows: {spread(ours, ' s', 2)}, {median / count * 1e6:.0f} µs a row"
        again, preview = _timed(pipeline, store, plant, data), _timed(imports.dry_run, store, plant, "items", data)
        exported = _timed(export.export, store)
        yield f"  the same again {again:.2f} s, its dry run {preview:.2f} s, export {exported:.2f} s"
        if count <= 5000:
            theirs, expected = zip(*(_from_empty(store, row_at_a_time, data) for _ in range(repeats)), strict=True)
            assert set(results) == set(expected), (results, expected)
            yield f"  row at a time {spread(theirs, ' s')}: {statistics.median(theirs) / median:.0f} times as long"


def items(*, sizes: tuple[int, ...] = (1000, 5000, 20_000, 100_000), repeats: int = 3):
    """The item workbook's import, a row-at-a-time ORM import, and a run's fixed start."""
    with rig(sensor=True) as bench:
        store = bench.stack.store
        plant = load_plant(store.settings.plant)

        def one_row():
            file_id = imports.submit(store, plant, "items.csv", b"code,name\nA,Relay\n")
            assert imports.outcome(store, file_id, 120).status == "completed"

        starts = []
        for _ in range(repeats + 1):
            time.sleep(5)  # For the run before to end.
            starts.append(_timed(one_row))
        yield f"fixed start, as one row through the sensor and a run: {spread(starts[1:], ' s')}"
        bench.stop_sensor()
        yield from compare(store, plant.model_copy(update={"items": REFERENCES}), sizes, repeats)
