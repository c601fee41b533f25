"""Create the record of what was verified."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "verified_parts",
        sa.Column("part", sa.String(length=10), nullable=False),
        sa.Column("at", mysql.DATETIME(fsp=6), nullable=False),
        sa.Column("mismatches", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("part"),
        comment="When each day, and what belongs to no day, was last verified.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
