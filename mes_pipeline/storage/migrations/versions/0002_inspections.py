"""Create inspections and boards."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "inspection_headers",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("file_id", sa.CHAR(length=32), nullable=False),
        sa.Column("ordinal", sa.Integer(), nullable=False, comment="Place in the file, from 1."),
        sa.Column(
            "identity", sa.CHAR(length=32), nullable=False, comment="Source, time, barcodes, and which run of those."
        ),
        sa.Column(
            "twin", sa.CHAR(length=32), nullable=False, comment="Equal in files with the same bytes and inspections."
        ),
        sa.Column("source", sa.String(length=64), nullable=False),
        sa.Column("line", sa.String(length=64), nullable=False),
        sa.Column("station", sa.String(length=32), nullable=False),
        sa.Column("inspected_at", mysql.DATETIME(fsp=6), nullable=False),
        sa.Column("result", sa.String(length=5), nullable=False),
        sa.Column("machine_result", sa.String(length=128)),
        sa.Column("verdict", sa.String(length=4)),
        sa.Column("machine", sa.String(length=128)),
        sa.Column("program", sa.String(length=255)),
        sa.Column("lot", sa.String(length=128)),
        sa.Column("side", sa.String(length=6)),
        sa.Column("panel_barcode", sa.String(length=128)),
        sa.Column("parent_barcode", sa.String(length=128)),
        sa.Column("operator", sa.String(length=128)),
        sa.Column("file_line", sa.Integer(), nullable=False),
        sa.Column("extra", sa.JSON(none_as_null=True)),
        sa.Column("state", sa.String(length=9), server_default="published", nullable=False),
        sa.PrimaryKeyConstraint("id"),
        comment="Every inspection that was swapped in. The views show those whose state is published.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_index(op.f("inspection_headers_by_file_id"), "inspection_headers", ["file_id"], unique=False)
    op.create_index(op.f("inspection_headers_by_identity"), "inspection_headers", ["identity"], unique=False)
    op.create_index(op.f("inspection_headers_by_inspected_at"), "inspection_headers", ["inspected_at"], unique=False)
    op.create_index(op.f("inspection_headers_by_lot"), "inspection_headers", ["lot"], unique=False)
    op.create_index(op.f("inspection_headers_by_panel_barcode"), "inspection_headers", ["panel_barcode"], unique=False)
    op.create_index(
        op.f("inspection_headers_by_parent_barcode"), "inspection_headers", ["parent_barcode"], unique=False
    )
    op.create_index(
        op.f("inspection_headers_by_program_inspected_at"),
        "inspection_headers",
        ["program", "inspected_at"],
        unique=False,
    )
    op.create_table(
        "inspection_boards",
        sa.Column("inspection_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("ordinal", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("position", sa.Integer()),
        sa.Column("barcode", sa.String(length=128)),
        sa.Column("result", sa.String(length=5)),
        sa.PrimaryKeyConstraint("inspection_id", "ordinal"),
        comment="The boards of inspection_headers.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_index(op.f("inspection_boards_by_barcode"), "inspection_boards", ["barcode"], unique=False)
    op.create_table(
        "staged_inspections",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("file_id", sa.CHAR(length=32), nullable=False),
        sa.Column("ordinal", sa.Integer(), nullable=False, comment="Place in the file, from 1."),
        sa.Column(
            "identity", sa.CHAR(length=32), nullable=False, comment="Source, time, barcodes, and which run of those."
        ),
        sa.Column(
            "twin", sa.CHAR(length=32), nullable=False, comment="Equal in files with the same bytes and inspections."
        ),
        sa.Column("source", sa.String(length=64), nullable=False),
        sa.Column("line", sa.String(length=64), nullable=False),
        sa.Column("station", sa.String(length=32), nullable=False),
        sa.Column("inspected_at", mysql.DATETIME(fsp=6), nullable=False),
        sa.Column("result", sa.String(length=5), nullable=False),
        sa.Column("machine_result", sa.String(length=128)),
        sa.Column("verdict", sa.String(length=4)),
        sa.Column("machine", sa.String(length=128)),
        sa.Column("program", sa.String(length=255)),
        sa.Column("lot", sa.String(length=128)),
        sa.Column("side", sa.String(length=6)),
        sa.Column("panel_barcode", sa.String(length=128)),
        sa.Column("parent_barcode", sa.String(length=128)),
        sa.Column("operator", sa.String(length=128)),
        sa.Column("file_line", sa.Integer(), nullable=False),
        sa.Column("extra", sa.JSON(none_as_null=True)),
        sa.Column("run_id", sa.String(length=64), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        comment="Inspections that a run has loaded and not yet swapped in.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_index(
        op.f("staged_inspections_by_run_id_file_id"), "staged_inspections", ["run_id", "file_id"], unique=False
    )
    op.create_table(
        "staged_boards",
        sa.Column("inspection_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("ordinal", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("position", sa.Integer()),
        sa.Column("barcode", sa.String(length=128)),
        sa.Column("result", sa.String(length=5)),
        sa.PrimaryKeyConstraint("inspection_id", "ordinal"),
        comment="The boards of staged_inspections.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_table(
        "discarded_inspections",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        comment="Inspections whose details wait for the sweep.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_table(
        "inspection_changes",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("inspection_id", sa.BigInteger(), nullable=False),
        sa.Column("entered", sa.Boolean(), nullable=False),
        sa.Column("source", sa.String(length=64), nullable=False),
        sa.Column("line", sa.String(length=64), nullable=False),
        sa.Column("station", sa.String(length=32), nullable=False),
        sa.Column("program", sa.String(length=255)),
        sa.Column("side", sa.String(length=6)),
        sa.Column("inspected_at", mysql.DATETIME(fsp=6), nullable=False),
        sa.Column("panel_barcode", sa.String(length=128)),
        sa.Column("barcodes", sa.JSON(none_as_null=True)),
        sa.PrimaryKeyConstraint("id"),
        comment="Inspections that entered or left the views, in commit order, until the summaries have taken them in.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
