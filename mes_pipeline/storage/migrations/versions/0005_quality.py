"""Create the quality summaries and exports."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "summary_basis",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("timezone", sa.String(length=64), nullable=False),
        sa.Column("golden_boards", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        comment="One row: the parts of plant.toml that the summaries were made with.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_table(
        "summary_boards",
        sa.Column("code", sa.String(length=128), autoincrement=False, nullable=False),
        sa.Column("known_by", sa.String(length=10), autoincrement=False, nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("station", sa.String(length=32), autoincrement=False, nullable=False),
        sa.Column("side", sa.String(length=6), autoincrement=False, nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("source", sa.String(length=64), nullable=False),
        sa.Column("line", sa.String(length=64), nullable=False),
        sa.Column("program", sa.String(length=255), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("first_pass", sa.Boolean(), nullable=False),
        sa.Column("last_pass", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("code", "known_by", "position", "station", "side"),
        comment="Each board's attempts at a station and side, under the day, source and program of the first.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_table(
        "summary_yields",
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("source", sa.String(length=64), nullable=False),
        sa.Column("line", sa.String(length=64), nullable=False),
        sa.Column("station", sa.String(length=32), nullable=False),
        sa.Column("program", sa.String(length=255), nullable=False),
        sa.Column("side", sa.String(length=6), autoincrement=False, nullable=False),
        sa.Column("boards", sa.Integer(), nullable=False),
        sa.Column("first_pass", sa.Integer(), nullable=False),
        sa.Column("last_pass", sa.Integer(), nullable=False),
        sa.Column("retested", sa.Integer(), nullable=False),
        sa.Column("retests", sa.Integer(), nullable=False),
        sa.Column("unread", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("day", "source", "line", "station", "program", "side"),
        comment="The sums of summary_boards.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_table(
        "summary_inspection_defects",
        sa.Column("inspection_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", sa.CHAR(length=32), autoincrement=False, nullable=False),
        sa.Column("defects", sa.Integer(), nullable=False),
        sa.Column("calls", sa.Integer(), nullable=False),
        sa.Column("judged", sa.Integer(), nullable=False),
        sa.Column("false_calls", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("inspection_id", "id"),
        comment="What each inspection added to summary_defects, to be taken out when it is withdrawn.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_table(
        "summary_defects",
        sa.Column("id", sa.CHAR(length=32), autoincrement=False, nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("source", sa.String(length=64), nullable=False),
        sa.Column("line", sa.String(length=64), nullable=False),
        sa.Column("station", sa.String(length=32), nullable=False),
        sa.Column("program", sa.String(length=255), nullable=False),
        sa.Column("name", sa.String(length=500), nullable=False),
        sa.Column("defect", sa.String(length=255), nullable=False),
        sa.Column("defects", sa.Integer(), nullable=False),
        sa.Column("calls", sa.Integer(), nullable=False),
        sa.Column("judged", sa.Integer(), nullable=False),
        sa.Column("false_calls", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        comment="Failed rows by day, component or step, and defect.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_index(op.f("summary_defects_by_day"), "summary_defects", ["day"], unique=False)
    op.create_table(
        "summary_blocks",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("source", sa.String(length=64), nullable=False),
        sa.Column("line", sa.String(length=64), nullable=False),
        sa.Column("station", sa.String(length=32), nullable=False),
        sa.Column("program", sa.String(length=255), nullable=False),
        sa.Column("kind", sa.String(length=16), nullable=False),
        sa.Column("layout_id", sa.BigInteger(), nullable=False),
        sa.Column("start", sa.BINARY(length=28), nullable=False),
        sa.Column("row_count", sa.Integer(), nullable=False),
        sa.Column("inspections", sa.Integer(), nullable=False),
        sa.Column(
            "withdrawn", sa.Integer(), nullable=False, comment="Still counted, as their rows were dropped before."
        ),
        sa.PrimaryKeyConstraint("id"),
        comment="A run of one day's consecutive inspections from one source, with one layout.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_index(op.f("summary_blocks_by_layout_id_day"), "summary_blocks", ["layout_id", "day"], unique=False)
    op.create_index(op.f("summary_blocks_by_program_day"), "summary_blocks", ["program", "day"], unique=False)
    op.create_table(
        "summary_members",
        sa.Column("inspection_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("block_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("place", sa.BINARY(length=28), nullable=False),
        sa.Column("volume_pct", sa.Double()),
        sa.Column("height_um", sa.Double()),
        sa.Column("area_pct", sa.Double()),
        sa.Column("offset_x_mm", sa.Double()),
        sa.Column("offset_y_mm", sa.Double()),
        sa.PrimaryKeyConstraint("inspection_id", "block_id"),
        comment="The inspections of each block, with the mean of their pads.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_index(op.f("summary_members_by_block_id_place"), "summary_members", ["block_id", "place"], unique=False)
    op.create_table(
        "summary_moments",
        sa.Column("block_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("metric", sa.String(length=16), autoincrement=False, nullable=False),
        sa.Column("cells", mysql.LONGBLOB(), nullable=False),
        sa.PrimaryKeyConstraint("block_id", "metric"),
        comment="A block's count, mean, spread and moving ranges of one metric, for each row of its layout.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_table(
        "control_baselines",
        sa.Column("chart", sa.CHAR(length=32), autoincrement=False, nullable=False),
        sa.Column("sources", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("center", sa.Double(), nullable=False),
        sa.Column("sigma", sa.Double(), nullable=False),
        sa.Column("n", sa.Integer(), nullable=False),
        sa.Column("first_at", mysql.DATETIME(fsp=6), nullable=False),
        sa.Column("last_at", mysql.DATETIME(fsp=6), nullable=False),
        sa.Column("frozen_at", mysql.DATETIME(fsp=6), nullable=False),
        sa.Column("frozen_by", sa.String(length=128), nullable=False),
        sa.PrimaryKeyConstraint("chart"),
        comment="Frozen control limits. They are decisions, so a rebuild of the summaries leaves them alone.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_table(
        "exports",
        sa.Column("id", sa.CHAR(length=32), autoincrement=False, nullable=False),
        sa.Column("owner", sa.String(length=128), nullable=False),
        sa.Column("sources", sa.JSON(none_as_null=True), comment="What the owner could see. NULL is every source."),
        sa.Column("barcodes", sa.JSON(none_as_null=True)),
        sa.Column("run_id", sa.String(length=64)),
        sa.Column("barcode_count", sa.Integer(), nullable=False),
        sa.Column("done", sa.Integer(), nullable=False),
        sa.Column("total", sa.Integer(), comment="Raw files to be zipped, once that is known."),
        sa.Column("size", sa.BigInteger(), comment="Set when the zip is whole."),
        sa.Column("error", sa.String(length=1000)),
        sa.Column("created_at", mysql.DATETIME(fsp=6), nullable=False),
        sa.Column("expires_at", mysql.DATETIME(fsp=6), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        comment="Zips that were asked for. Until one is finished, its state is its Dagster run's.",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_0900_bin",
    )
    op.create_index(op.f("exports_by_expires_at"), "exports", ["expires_at"], unique=False)
