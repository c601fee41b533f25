"""Create the file ledger."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "file_ledger",
        sa.Column("id", sa.CHAR(length=32), nullable=False),
        sa.Column("source", sa.String(length=64), nullable=False),
        sa.Column("path", sa.String(length=1024), nullable=False),
        sa.Column("sha256", sa.CHAR(length=64), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("arrived_at", mysql.DATETIME(fsp=6), nullable=False),
        sa.Column("raw_key", sa.String(length=400), comment="NULL while the file is only in the landing bucket."),
        sa.Column("traceparent", sa.String(length=55)),
        sa.Column("status", sa.String(length=24), nullable=False),
        sa.Column("format", sa.String(length=64)),
        sa.Column("format_version", sa.String(length=32)),
        sa.Column(
            "digest", sa.CHAR(length=32), comment="Of the parsed result. In the ledger: of the rows that are stored."
        ),
        sa.Column("started_at", mysql.DATETIME(fsp=6)),
        sa.Column("total_rows", sa.Integer()),
        sa.Column("error_rows", sa.Integer()),
        sa.Column("error_total", sa.Integer()),
        sa.Column("barcode_count", sa.Integer()),
        sa.Column("run_id", sa.String(length=64)),
        sa.Column("finished_at", mysql.DATETIME(fsp=6)),
        sa.Column("attempts", sa.Integer(), server_default="0", nullable=False),
        sa.Column(
            "attempt",
            sa.Integer(),
            server_default="0",
            nullable=False,
            comment="The attempt that gave the present outcome.",
        ),
        sa.Column(
            "last_reading", sa.CHAR(length=32), comment="Of the last attempt. Reading the same again adds no attempt."
        ),
        sa.Column("cause", sa.String(length=16), server_default="arrival", nullable=False),
        sa.Column("actor", sa.String(length=128)),
        sa.Column("reason", sa.String(length=1000)),
        sa.Column(
            "corrections", sa.JSON(none_as_null=True), comment="Key to corrected text, of all corrections so far."
        ),
        sa.Column(
            "generation",
            sa.Integer(),
            server_default="0",
            nullable=False,
            comment="Raised by a retry, correction or cancel, which voids what a run read before it.",
        ),
        sa.Column(
            "crashes",
            sa.Integer(),
            server_default="0",
            nullable=False,
            comment="Runs that died while they held the file.",
        ),
        sa.Column(
            "tries",
            sa.Integer(),
            server_default="0",
            nullable=False,
            comment="Runs that died while they read this very file.",
        ),
        sa.PrimaryKeyConstraint("id"),
        comment="Every file and its present outcome.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_index(op.f("file_ledger_by_arrived_at"), "file_ledger", ["arrived_at"], unique=False)
    op.create_index(op.f("file_ledger_by_day_source"), "file_ledger", ["day", "source"], unique=False)
    op.create_index(op.f("file_ledger_by_source_arrived_at"), "file_ledger", ["source", "arrived_at"], unique=False)
    op.create_index(op.f("file_ledger_by_status_day_source"), "file_ledger", ["status", "day", "source"], unique=False)
    op.create_table(
        "file_attempts",
        sa.Column("file_id", sa.CHAR(length=32), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("status", sa.String(length=24), nullable=False),
        sa.Column("format", sa.String(length=64)),
        sa.Column("format_version", sa.String(length=32)),
        sa.Column(
            "digest", sa.CHAR(length=32), comment="Of the parsed result. In the ledger: of the rows that are stored."
        ),
        sa.Column("started_at", mysql.DATETIME(fsp=6)),
        sa.Column("total_rows", sa.Integer()),
        sa.Column("error_rows", sa.Integer()),
        sa.Column("error_total", sa.Integer()),
        sa.Column("barcode_count", sa.Integer()),
        sa.Column("run_id", sa.String(length=64)),
        sa.Column("finished_at", mysql.DATETIME(fsp=6), nullable=False),
        sa.Column("cause", sa.String(length=16), server_default="arrival", nullable=False),
        sa.Column("actor", sa.String(length=128)),
        sa.Column("reason", sa.String(length=1000)),
        sa.Column("errors", sa.JSON(none_as_null=True)),
        sa.Column("warnings", sa.JSON(none_as_null=True)),
        sa.PrimaryKeyConstraint("file_id", "number"),
        comment="Each reading that told something new. Never changed.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_table(
        "file_mentions",
        sa.Column("file_id", sa.CHAR(length=32), nullable=False),
        sa.Column("barcode", sa.String(length=128), nullable=False),
        sa.PrimaryKeyConstraint("file_id", "barcode"),
        comment="What looks like a barcode in a file that is not published.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_index(op.f("file_mentions_by_barcode"), "file_mentions", ["barcode"], unique=False)
    op.create_table(
        "staged_files",
        sa.Column("run_id", sa.String(length=64), nullable=False),
        sa.Column("file_id", sa.CHAR(length=32), nullable=False),
        sa.Column("source", sa.String(length=64), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("reading", sa.CHAR(length=32), nullable=False),
        sa.Column("has_rows", sa.Boolean(), nullable=False),
        sa.Column("status", sa.String(length=24), nullable=False),
        sa.Column("format", sa.String(length=64)),
        sa.Column("format_version", sa.String(length=32)),
        sa.Column(
            "digest", sa.CHAR(length=32), comment="Of the parsed result. In the ledger: of the rows that are stored."
        ),
        sa.Column("started_at", mysql.DATETIME(fsp=6)),
        sa.Column("total_rows", sa.Integer()),
        sa.Column("error_rows", sa.Integer()),
        sa.Column("error_total", sa.Integer()),
        sa.Column("barcode_count", sa.Integer()),
        sa.Column("errors", sa.JSON(none_as_null=True)),
        sa.Column("warnings", sa.JSON(none_as_null=True)),
        sa.Column("mentions", sa.JSON(none_as_null=True)),
        sa.PrimaryKeyConstraint("run_id", "file_id"),
        comment="What a run has read and not yet swapped in.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_table(
        "run_leases",
        sa.Column("run_id", sa.String(length=64), nullable=False),
        sa.PrimaryKeyConstraint("run_id"),
        comment="A run may write only while it has a row here.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_table(
        "run_heartbeats",
        sa.Column("run_id", sa.String(length=64), nullable=False),
        sa.Column("at", mysql.DATETIME(fsp=6), nullable=False),
        sa.PrimaryKeyConstraint("run_id"),
        comment="When each lease was last renewed. Apart from run_leases, whose row a long transaction keeps locked.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_table(
        "counters",
        sa.Column("name", sa.String(length=64), nullable=False),
        sa.Column("value", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
        comment="Named numbers. A row doubles as a lock.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
