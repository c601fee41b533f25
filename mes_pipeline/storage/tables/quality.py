"""The summaries that yield and process control read, frozen baselines, and exports."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from mes_pipeline.model.columns import PAD_METRICS
from mes_pipeline.storage.tables.base import Digest, Json, RunId, UtcTime, table

Place = sa.BINARY(28)
"""Sorts as attempts do: by time, arrival, file and place in the file."""


def _scope(*, key: bool = False) -> list[sa.Column[Any]]:
    """What answers are filtered by. With no program, it is the empty text."""
    sizes = {"source": 64, "line": 64, "station": 32, "program": 255}
    names = (sa.Column(name, sa.String(size), nullable=False, primary_key=key) for name, size in sizes.items())
    return [sa.Column("day", sa.Date, nullable=False, primary_key=key), *names]


def _counts(*names: str) -> list[sa.Column[int]]:
    return [sa.Column(name, sa.Integer, nullable=False) for name in names]


def _key(name: str, type_: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, primary_key=True, autoincrement=False)


YIELD_COUNTS = ("boards", "first_pass", "last_pass", "retested", "retests", "unread")
DEFECT_COUNTS = ("defects", "calls", "judged", "false_calls")

basis = table(
    "summary_basis",
    "One row: the parts of plant.toml that the summaries were made with.",
    _key("id", sa.Integer),
    sa.Column("timezone", sa.String(64), nullable=False),
    sa.Column("golden_boards", Json, nullable=False),
)

board_yields = table(
    "summary_boards",
    "Each board's attempts at a station and side, under the day, source and program of the first.",
    _key("code", sa.String(128)),
    _key("known_by", sa.String(10)),
    _key("position", sa.Integer),
    _key("station", sa.String(32)),
    _key("side", sa.String(6)),
    *(column for column in _scope() if column.name != "station"),
    *_counts("attempts"),
    sa.Column("first_pass", sa.Boolean, nullable=False),
    sa.Column("last_pass", sa.Boolean, nullable=False),
)

yield_counts = table(
    "summary_yields",
    "The sums of summary_boards.",
    *_scope(key=True),
    _key("side", sa.String(6)),
    *_counts(*YIELD_COUNTS),
)

inspection_defects = table(
    "summary_inspection_defects",
    "What each inspection added to summary_defects, to be taken out when it is withdrawn.",
    _key("inspection_id", sa.BigInteger),
    _key("id", Digest),
    *_counts(*DEFECT_COUNTS),
)

defect_counts = table(
    "summary_defects",
    "Failed rows by day, component or step, and defect.",
    _key("id", Digest),
    *_scope(),
    sa.Column("name", sa.String(500), nullable=False),
    sa.Column("defect", sa.String(255), nullable=False),
    *_counts(*DEFECT_COUNTS),
    sa.Index(None, "day"),
)

blocks = table(
    "summary_blocks",
    "A run of one day's consecutive inspections from one source, with one layout.",
    sa.Column("id", sa.BigInteger, primary_key=True),
    *_scope(),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("layout_id", sa.BigInteger, nullable=False),
    sa.Column("start", Place, nullable=False),
    *_counts("row_count", "inspections"),
    sa.Column("withdrawn", sa.Integer, nullable=False, comment="Still counted, as their rows were dropped before."),
    sa.Index(None, "layout_id", "day"),
    sa.Index(None, "program", "day"),
)

members = table(
    "summary_members",
    "The inspections of each block, with the mean, the least and the greatest of their pads.",
    _key("inspection_id", sa.BigInteger),
    _key("block_id", sa.BigInteger),
    sa.Column("place", Place, nullable=False),
    *(sa.Column(metric, sa.Double) for metric in PAD_METRICS),
    *(sa.Column(f"{metric}_{end}", sa.Double) for metric in PAD_METRICS for end in ("min", "max")),
    sa.Index(None, "block_id", "place"),
)

moments = table(
    "summary_moments",
    "A block's count, mean, spread and moving ranges of one metric, for each row of its layout.",
    _key("block_id", sa.BigInteger),
    _key("metric", sa.String(16)),
    sa.Column("cells", mysql.LONGBLOB, nullable=False),
    sa.Column("extremes", mysql.LONGBLOB, comment="Each row's least value, then each's greatest. NULL if unknown."),
)

baselines = table(
    "control_baselines",
    "Frozen control limits. They are decisions, so a rebuild of the summaries leaves them alone.",
    _key("chart", Digest),
    sa.Column("sources", Json, nullable=False),
    sa.Column("center", sa.Double, nullable=False),
    sa.Column("sigma", sa.Double, nullable=False),
    *_counts("n"),
    *(sa.Column(name, UtcTime, nullable=False) for name in ("first_at", "last_at", "frozen_at")),
    sa.Column("frozen_by", sa.String(128), nullable=False),
)

exports = table(
    "exports",
    "Zips that were asked for. Until one is finished, its state is its Dagster run's.",
    _key("id", Digest),
    sa.Column("owner", sa.String(128), nullable=False),
    sa.Column("sources", Json, comment="What the owner could see. NULL is every source."),
    sa.Column("barcodes", Json),
    sa.Column("run_id", RunId),
    *_counts("barcode_count", "done"),
    sa.Column("total", sa.Integer, comment="Raw files to be zipped, once that is known."),
    sa.Column("size", sa.BigInteger, comment="Set when the zip is whole."),
    sa.Column("error", sa.String(1000)),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Column("expires_at", UtcTime, nullable=False, index=True),
)
