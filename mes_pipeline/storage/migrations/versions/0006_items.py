"""Create the item master."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "item_master",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("code", sa.String(length=64), nullable=False),
        sa.Column("name", sa.String(length=255), nullable=False),
        sa.Column("name_key", sa.CHAR(length=32), nullable=False, comment="Of the normalised name."),
        sa.Column("category", sa.String(length=128)),
        sa.Column("unit", sa.String(length=32)),
        sa.Column("attributes", sa.JSON(none_as_null=True)),
        sa.Column("barcode", sa.String(length=128)),
        sa.Column("price", sa.Numeric(precision=18, scale=6)),
        sa.Column("currency", sa.String(length=64)),
        sa.Column("tax_type", sa.String(length=64)),
        sa.Column("tax_unit", sa.String(length=64)),
        sa.Column("programs", sa.JSON(none_as_null=True)),
        sa.Column("route", sa.JSON(none_as_null=True)),
        sa.Column(
            "file_id",
            sa.CHAR(length=32),
            nullable=False,
            comment="The workbook that last changed the item or its stock.",
        ),
        sa.Column("file_line", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        comment="Products and materials.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_index(op.f("item_master_by_barcode"), "item_master", ["barcode"], unique=True)
    op.create_index(op.f("item_master_by_code"), "item_master", ["code"], unique=True)
    op.create_index(op.f("item_master_by_name_key"), "item_master", ["name_key"], unique=False)
    op.create_table(
        "item_programs",
        sa.Column("folded", sa.String(length=510), nullable=False, comment="In lower case, as programs are compared."),
        sa.Column("program", sa.String(length=255), nullable=False),
        sa.Column("item_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("folded"),
        comment="The item that each machine program builds.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_index(op.f("item_programs_by_item_id"), "item_programs", ["item_id"], unique=False)
    op.create_table(
        "item_terms",
        sa.Column("kind", sa.String(length=16), nullable=False),
        sa.Column("name", sa.String(length=128), nullable=False),
        sa.PrimaryKeyConstraint("kind", "name"),
        comment="Categories and attributes, each as it was first spelled.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_table(
        "opening_document",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column(
            "debit",
            sa.Numeric(precision=48, scale=12),
            nullable=False,
            comment="Stock: the sum of its lines' quantity times cost.",
        ),
        sa.Column(
            "credit", sa.Numeric(precision=48, scale=12), nullable=False, comment="Opening equity, which balances it."
        ),
        sa.Column("closed_at", mysql.DATETIME(fsp=6)),
        sa.PrimaryKeyConstraint("id"),
        comment="The one opening document.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_table(
        "opening_lines",
        sa.Column("item_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("warehouse", sa.String(length=64), nullable=False),
        sa.Column("opening_quantity", sa.Numeric(precision=18, scale=6)),
        sa.Column("unit_cost", sa.Numeric(precision=18, scale=6)),
        sa.PrimaryKeyConstraint("item_id", "warehouse"),
        comment="Its lines. They are never counted as stock: the movements are.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_table(
        "stock_documents",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("file_id", sa.CHAR(length=32), nullable=False),
        sa.Column("warehouse", sa.String(length=64), nullable=False),
        sa.Column("direction", sa.String(length=3), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        comment="One for each warehouse and direction in which an import moved stock.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_table(
        "stock_movements",
        sa.Column("item_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("document_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("quantity", sa.Numeric(precision=18, scale=6), nullable=False, comment="Negative if it goes out."),
        sa.PrimaryKeyConstraint("item_id", "document_id"),
        comment="Their lines.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_table(
        "item_imports",
        sa.Column("file_id", sa.CHAR(length=32), nullable=False),
        sa.Column("report", mysql.LONGTEXT(), nullable=False, comment="Of the last attempt."),
        sa.PrimaryKeyConstraint("file_id"),
        comment="The workbooks that were applied.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_table(
        "item_failures",
        sa.Column("file_id", sa.CHAR(length=32), nullable=False),
        sa.Column("file_line", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("errors", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("file_id", "file_line"),
        comment="Their rows that are not applied. A retry or a correction reads only these.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
