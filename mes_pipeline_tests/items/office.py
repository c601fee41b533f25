"""Whoever keeps the item workbook: writes one, previews it, imports it, and looks at the tables."""

import io
from dataclasses import dataclass

import openpyxl

from mes_pipeline.items import imports
from mes_pipeline.items.run import import_waiting
from mes_pipeline.storage.tables import items as tables
from mes_pipeline_tests.factory import Factory

REFERENCES = """
[items]
warehouses = ["MAIN", "LINE"]
currencies = ["USD", "EUR"]
tax_types = ["standard"]
tax_units = ["piece"]
"""
DATA = [
    *(tables.master, tables.programs, tables.terms),
    *(tables.opening, tables.opening_lines, tables.stock_documents, tables.movements),
]


def csv(*lines):
    return "".join(f"{line}\n" for line in lines).encode()


def xlsx(*rows, title="items", edit=lambda sheet: None):
    book = openpyxl.Workbook()
    book.active.title = title
    for row in rows:
        book.active.append(row)
    edit(book.active)
    return saved(book)


def saved(book):
    book.save(out := io.BytesIO())
    return out.getvalue()


def counts(report):
    """Inserted, updated, skipped, errors."""
    return tuple(count for _, count in report.summary)


def faults(report):
    return [(error.file_line, error.column, error.code) for error in report.errors]


@dataclass
class Office:
    factory: Factory

    def preview(self, data, match="code"):
        return imports.dry_run(self.factory.store, self.factory.plant, "items", data, match)

    def submit(self, data, match="code", plan=None):
        return imports.submit(self.factory.store, self.factory.plant, "items", data, match, plan)

    def run(self):
        with self.factory.running() as run:
            return import_waiting(run)

    def report(self, file_id):
        return imports.report(self.factory.store, file_id)

    def load(self, data, match="code", plan=None):
        file_id = self.submit(data, match, plan)
        self.run()
        return self.report(file_id)

    def items(self, columns="code, name"):
        return [tuple(row) for row in self.factory.rows(f"SELECT {columns} FROM items ORDER BY code")]

    def everything(self):
        with self.factory.store.engine.connect() as connection:
            return {each.name: connection.execute(each.select().order_by(*each.primary_key)).all() for each in DATA}

    def clear(self):
        for table in DATA:
            self.factory.rows(f"DELETE FROM {table.name}")
