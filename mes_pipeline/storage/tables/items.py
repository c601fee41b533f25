"""The item master, its opening stock, and what each workbook did to them."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from mes_pipeline.storage.tables.base import Digest, Json, UtcTime, table
from mes_pipeline.storage.views import copied, view

Exact = sa.Numeric(18, 6)
Amount = sa.Numeric(48, 12)
"""Holds any sum of products of two `Exact` numbers, unrounded."""


def _id(name: str = "id") -> sa.Column[Any]:
    return sa.Column(name, sa.BigInteger, primary_key=True, autoincrement=False)


master = table(
    "item_master",
    "Products and materials.",
    _id(),
    sa.Column("code", sa.String(64), nullable=False, unique=True, index=True),
    sa.Column("name", sa.String(255), nullable=False),
    sa.Column("name_key", Digest, nullable=False, index=True, comment="Of the normalised name."),
    sa.Column("category", sa.String(128)),
    sa.Column("unit", sa.String(32)),
    sa.Column("attributes", Json),
    sa.Column("barcode", sa.String(128), unique=True, index=True),
    sa.Column("price", Exact),
    sa.Column("currency", sa.String(64)),
    sa.Column("tax_type", sa.String(64)),
    sa.Column("tax_unit", sa.String(64)),
    sa.Column("programs", Json),
    sa.Column("route", Json),
    sa.Column("file_id", Digest, nullable=False, comment="The workbook that last changed the item or its stock."),
    sa.Column("file_line", sa.Integer, nullable=False),
)

programs = table(
    "item_programs",
    "The item that each machine program builds.",
    sa.Column("folded", sa.String(510), primary_key=True, comment="In lower case, as programs are compared."),
    sa.Column("program", sa.String(255), nullable=False),
    sa.Column("item_id", sa.BigInteger, nullable=False, index=True),
)

terms = table(
    "item_terms",
    "Categories and attributes, each as it was first spelled.",
    sa.Column("kind", sa.String(16), primary_key=True),
    sa.Column("name", sa.String(128), primary_key=True),
)

opening = table(
    "opening_document",
    "The one opening document.",
    _id(),
    sa.Column("debit", Amount, nullable=False, comment="Stock: the sum of its lines' quantity times cost."),
    sa.Column("credit", Amount, nullable=False, comment="Opening equity, which balances it."),
    sa.Column("closed_at", UtcTime),
)

opening_lines = table(
    "opening_lines",
    "Its lines. They are never counted as stock: the movements are.",
    _id("item_id"),
    sa.Column("warehouse", sa.String(64), primary_key=True),
    sa.Column("opening_quantity", Exact),
    sa.Column("unit_cost", Exact),
)

stock_documents = table(
    "stock_documents",
    "One for each warehouse and direction in which an import moved stock.",
    sa.Column("id", sa.BigInteger, primary_key=True),
    sa.Column("file_id", Digest, nullable=False),
    sa.Column("warehouse", sa.String(64), nullable=False),
    sa.Column("direction", sa.String(3), nullable=False),
)

movements = table(
    "stock_movements",
    "Their lines.",
    _id("item_id"),
    _id("document_id"),
    sa.Column("quantity", Exact, nullable=False, comment="Negative if it goes out."),
)

imports = table(
    "item_imports",
    "The workbooks that were applied.",
    sa.Column("file_id", Digest, primary_key=True),
    # Not JSON, which would reorder the keys.
    sa.Column("report", mysql.LONGTEXT, nullable=False, comment="Of the last attempt."),
)

failures = table(
    "item_failures",
    "Their rows that are not applied. A retry or a correction reads only these.",
    sa.Column("file_id", Digest, primary_key=True),
    sa.Column("file_line", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("errors", sa.Text, nullable=False),
)

items = view("items", "FROM item_master m", copied("m", master, *(c.name for c in master.c if c.name != "name_key")))
products = view(
    "products",
    "FROM item_programs p JOIN item_master m ON m.id = p.item_id",
    copied("p", programs, "program") | copied("m", master, "code", "name", "route"),
)
_ON_HAND = (
    "(SELECT COALESCE(SUM(v.quantity), 0) FROM stock_movements v JOIN stock_documents d ON d.id = v.document_id"
    " WHERE v.item_id = l.item_id AND d.warehouse = l.warehouse)"
)
stock = view(
    "stock",
    "FROM opening_lines l JOIN item_master m ON m.id = l.item_id",
    copied("m", master, "code")
    | copied("l", opening_lines, "warehouse", "opening_quantity", "unit_cost")
    | {"on_hand": (_ON_HAND, Exact)},
)
