"""Keep the least and the greatest values in the summaries."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    # No block has them yet. A time zone that differs makes the next refresh start again.
    op.execute("UPDATE summary_basis SET timezone = ''")
    for table in ("summary_blocks", "summary_members", "summary_moments"):
        op.execute(f"TRUNCATE {table}")
    for metric in ("volume_pct", "height_um", "area_pct", "offset_x_mm", "offset_y_mm"):
        for end in ("min", "max"):
            op.add_column("summary_members", sa.Column(f"{metric}_{end}", sa.Double()))
    op.create_table_comment(
        "summary_members", "The inspections of each block, with the mean, the least and the greatest of their pads."
    )
    comment = "Each row's least value, then each's greatest."
    op.add_column("summary_moments", sa.Column("extremes", mysql.LONGBLOB(), nullable=False, comment=comment))
