"""Create tokens, corrections and heartbeats."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "api_tokens",
        sa.Column("sha256", sa.CHAR(length=64), nullable=False),
        sa.Column("name", sa.String(length=64), nullable=False),
        sa.Column("actions", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("sources", sa.JSON(none_as_null=True), comment="NULL is every source."),
        sa.Column("created_at", mysql.DATETIME(fsp=6), nullable=False),
        sa.Column("revoked_at", mysql.DATETIME(fsp=6)),
        sa.PrimaryKeyConstraint("sha256"),
        comment="Tokens, by their SHA-256. A revoked one stays, since corrections name it.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_index(op.f("api_tokens_by_name"), "api_tokens", ["name"], unique=False)
    op.create_table(
        "file_decisions",
        sa.Column("file_id", sa.CHAR(length=32), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.String(length=16), nullable=False),
        sa.Column("at", mysql.DATETIME(fsp=6), nullable=False),
        sa.Column("actor", sa.String(length=128), nullable=False),
        sa.Column("reason", sa.String(length=1000)),
        sa.Column(
            "cells",
            sa.JSON(none_as_null=True),
            comment="Of a correction: each key, its place, the file's value and the corrected one.",
        ),
        sa.PrimaryKeyConstraint("file_id", "number"),
        comment="Corrections, cancellations, and retries that lifted one. The raw bucket holds a copy.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_table(
        "uploader_heartbeats",
        sa.Column("source", sa.String(length=64), nullable=False),
        sa.Column("at", mysql.DATETIME(fsp=6), nullable=False),
        sa.Column("backlog", sa.Integer(), nullable=False),
        sa.Column("oldest_waiting_seconds", sa.Double()),
        sa.Column("host", sa.String(length=255)),
        sa.Column("version", sa.String(length=64)),
        sa.PrimaryKeyConstraint("source"),
        comment="The last word from each source's uploader.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
