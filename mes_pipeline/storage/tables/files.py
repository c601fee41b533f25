"""The ledger: every file, each attempt to read it, and the runs at work."""

from typing import Any

import sqlalchemy as sa

from mes_pipeline.storage.tables.base import Digest, Json, RunId, UtcTime, table


def _count(name: str, comment: str | None = None) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, nullable=False, server_default="0", comment=comment)


def _outcome() -> list[sa.Column[Any]]:
    return [
        sa.Column("status", sa.String(24), nullable=False),
        sa.Column("format", sa.String(64)),
        sa.Column("format_version", sa.String(32)),
        sa.Column("digest", Digest, comment="Of the parsed result. In the ledger: of the rows that are stored."),
        sa.Column("started_at", UtcTime),
        sa.Column("total_rows", sa.Integer),
        sa.Column("error_rows", sa.Integer),
        sa.Column("error_total", sa.Integer),
        sa.Column("barcode_count", sa.Integer),
    ]


def _request() -> list[sa.Column[Any]]:
    return [
        sa.Column("cause", sa.String(16), nullable=False, server_default="arrival"),
        sa.Column("actor", sa.String(128)),
        sa.Column("reason", sa.String(1000)),
    ]


OUTCOME = tuple(column.name for column in _outcome())

ledger = table(
    "file_ledger",
    "Every file and its present outcome.",
    sa.Column("id", Digest, primary_key=True),
    sa.Column("source", sa.String(64), nullable=False),
    sa.Column("path", sa.String(1024), nullable=False),
    sa.Column("sha256", sa.CHAR(64), nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("day", sa.Date, nullable=False),
    sa.Column("arrived_at", UtcTime, nullable=False),
    sa.Column("raw_key", sa.String(400), comment="NULL while the file is only in the landing bucket."),
    sa.Column("traceparent", sa.String(55)),
    *_outcome(),
    sa.Column("run_id", RunId),
    sa.Column("finished_at", UtcTime),
    _count("attempts"),
    _count("attempt", "The attempt that gave the present outcome."),
    sa.Column("last_reading", Digest, comment="Of the last attempt. Reading the same again adds no attempt."),
    *_request(),
    sa.Column("corrections", Json, comment="Key to corrected text, of all corrections so far."),
    _count("generation", "Raised by a retry, correction or cancel, which voids what a run read before it."),
    _count("crashes", "Runs that died while they held the file."),
    _count("tries", "Runs that died while they read this very file."),
    sa.Index(None, "status", "day", "source"),
    sa.Index(None, "day", "source"),
    sa.Index(None, "source", "arrived_at"),
    sa.Index(None, "arrived_at"),
    sa.Index(None, "path", mysql_length=255),
)

attempts = table(
    "file_attempts",
    "Each reading that told something new. Never changed.",
    sa.Column("file_id", Digest, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    *_outcome(),
    sa.Column("run_id", RunId),
    sa.Column("finished_at", UtcTime, nullable=False),
    *_request(),
    sa.Column("errors", Json),
    sa.Column("warnings", Json),
)

mentions = table(
    "file_mentions",
    "What looks like a barcode in a file that is not published.",
    sa.Column("file_id", Digest, primary_key=True),
    sa.Column("barcode", sa.String(128), primary_key=True, index=True),
)

staged_files = table(
    "staged_files",
    "What a run has read and not yet swapped in.",
    sa.Column("run_id", RunId, primary_key=True),
    sa.Column("file_id", Digest, primary_key=True),
    sa.Column("source", sa.String(64), nullable=False),
    sa.Column("generation", sa.Integer, nullable=False),
    sa.Column("reading", Digest, nullable=False),
    sa.Column("has_rows", sa.Boolean, nullable=False),
    *_outcome(),
    sa.Column("errors", Json),
    sa.Column("warnings", Json),
    sa.Column("mentions", Json),
)

leases = table(
    "run_leases", "A run may write only while it has a row here.", sa.Column("run_id", RunId, primary_key=True)
)

beats = table(
    "run_heartbeats",
    "When each lease was last renewed. Apart from run_leases, whose row a long transaction keeps locked.",
    sa.Column("run_id", RunId, primary_key=True),
    sa.Column("at", UtcTime, nullable=False),
)

counters = table(
    "counters",
    "Named numbers. A row doubles as a lock.",
    sa.Column("name", sa.String(64), primary_key=True),
    sa.Column("value", sa.BigInteger, nullable=False),
)
