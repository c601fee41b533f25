"""What retention has dropped, and what the checks last found."""

import sqlalchemy as sa

from mes_pipeline.storage.tables.base import UtcTime, table

dropped = table(
    "dropped_details",
    "The rows of <kind>_values that retention has dropped.",
    sa.Column("inspection_id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("kind", sa.String(16), primary_key=True),
    sa.Column("row_count", sa.Integer, nullable=False),
)

verified = table(
    "verified_parts",
    "When each day, and what belongs to no day, was last verified.",
    sa.Column("part", sa.String(10), primary_key=True),
    sa.Column("at", UtcTime, nullable=False),
    sa.Column("mismatches", sa.Integer, nullable=False),
)
