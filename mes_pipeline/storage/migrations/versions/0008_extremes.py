"""Keep the least and the greatest values in the summaries."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0008"
down_revision = "0007"


def _add(table: str, column: sa.Column[Any]) -> None:
    """MySQL commits each change by itself, so an upgrade that was cut short has made some."""
    if column.name not in {found["name"] for found in sa.inspect(op.get_bind()).get_columns(table)}:
        op.add_column(table, column)


def upgrade() -> None:
    for metric in ("volume_pct", "height_um", "area_pct", "offset_x_mm", "offset_y_mm"):
        for end in ("min", "max"):
            _add("summary_members", sa.Column(f"{metric}_{end}", sa.Double()))
    op.create_table_comment(
        "summary_members", "The inspections of each block, with the mean, the least and the greatest of their pads."
    )
    comment = "Each row's least value, then each's greatest. NULL if unknown."
    _add("summary_moments", sa.Column("extremes", mysql.LONGBLOB(), comment=comment))
