"""Who may use the API, what people decided about files, and what the uploaders last said."""

import sqlalchemy as sa

from mes_pipeline.storage.tables.base import Digest, Json, UtcTime, table

tokens = table(
    "api_tokens",
    "Tokens, by their SHA-256. A revoked one stays, since corrections name it.",
    sa.Column("sha256", sa.CHAR(64), primary_key=True),
    sa.Column("name", sa.String(64), nullable=False, index=True),
    sa.Column("actions", Json, nullable=False),
    sa.Column("sources", Json, comment="NULL is every source."),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Column("revoked_at", UtcTime),
)

decisions = table(
    "file_decisions",
    "Corrections, cancellations, and retries that lifted one. The raw bucket holds a copy.",
    sa.Column("file_id", Digest, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("at", UtcTime, nullable=False),
    sa.Column("actor", sa.String(128), nullable=False),
    sa.Column("reason", sa.String(1000)),
    sa.Column("cells", Json, comment="Of a correction: each key, its place, the file's value and the corrected one."),
)

heartbeats = table(
    "uploader_heartbeats",
    "The last word from each source's uploader.",
    sa.Column("source", sa.String(64), primary_key=True),
    sa.Column("at", UtcTime, nullable=False),
    sa.Column("backlog", sa.Integer, nullable=False),
    sa.Column("oldest_waiting_seconds", sa.Double),
    sa.Column("host", sa.String(255)),
    sa.Column("version", sa.String(64)),
)
