"""What the checks last found."""

import sqlalchemy as sa

from mes_pipeline.storage.tables.base import UtcTime, table

verified = table(
    "verified_parts",
    "When each day, and what belongs to no day, was last verified.",
    sa.Column("part", sa.String(10), primary_key=True),
    sa.Column("at", UtcTime, nullable=False),
    sa.Column("mismatches", sa.Integer, nullable=False),
)
