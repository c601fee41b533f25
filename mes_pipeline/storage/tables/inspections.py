"""Inspections and boards, staged and swapped in, and their detail rows."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from mes_pipeline.model.columns import BOARD_COLUMNS, INSPECTION_COLUMNS, KINDS, Kind
from mes_pipeline.storage.tables.base import Digest, Json, RunId, UtcTime, sql_columns, table

PUBLISHED, REPLACED, DUPLICATE = "published", "replaced", "duplicate"


def _key(name: str, type_: Any = sa.BigInteger) -> sa.Column[int]:
    return sa.Column(name, type_, primary_key=True, autoincrement=False)


def _header() -> list[sa.Column[Any]]:
    return [
        _key("id"),
        sa.Column("file_id", Digest, nullable=False),
        sa.Column("ordinal", sa.Integer, nullable=False, comment="Place in the file, from 1."),
        sa.Column("identity", Digest, nullable=False, comment="Source, time, barcodes, and which run of those."),
        sa.Column("twin", Digest, nullable=False, comment="Equal in files with the same bytes and inspections."),
        sa.Column("source", sa.String(64), nullable=False),
        sa.Column("line", sa.String(64), nullable=False),
        sa.Column("station", sa.String(32), nullable=False),
        *sql_columns(INSPECTION_COLUMNS),
        sa.Column("extra", Json),
    ]


def _board() -> list[sa.Column[Any]]:
    return [_key("inspection_id"), _key("ordinal", sa.Integer), *sql_columns(BOARD_COLUMNS)]


headers = table(
    "inspection_headers",
    "Every inspection that was swapped in. The views show those whose state is published.",
    *_header(),
    sa.Column("state", sa.String(9), nullable=False, server_default=PUBLISHED),
    sa.Index(None, "file_id"),
    sa.Index(None, "identity"),
    sa.Index(None, "panel_barcode"),
    sa.Index(None, "parent_barcode"),
    sa.Index(None, "inspected_at"),
    sa.Index(None, "lot"),
    sa.Index(None, "program", "inspected_at"),
)
boards = table("inspection_boards", "The boards of inspection_headers.", *_board(), sa.Index(None, "barcode"))

staged_headers = table(
    "staged_inspections",
    "Inspections that a run has loaded and not yet swapped in.",
    *_header(),
    sa.Column("run_id", RunId, nullable=False),
    sa.Index(None, "run_id", "file_id"),
)
staged_boards = table("staged_boards", "The boards of staged_inspections.", *_board())

discarded = table("discarded_inspections", "Inspections whose details wait for the sweep.", _key("id"))

changes = table(
    "inspection_changes",
    "Inspections that entered or left the views, in commit order, until the summaries have taken them in.",
    sa.Column("id", sa.BigInteger, primary_key=True),
    sa.Column("inspection_id", sa.BigInteger, nullable=False),
    sa.Column("entered", sa.Boolean, nullable=False),
    sa.Column("source", sa.String(64), nullable=False),
    sa.Column("line", sa.String(64), nullable=False),
    sa.Column("station", sa.String(32), nullable=False),
    sa.Column("program", sa.String(255)),
    sa.Column("side", sa.String(6)),
    sa.Column("inspected_at", UtcTime, nullable=False),
    sa.Column("panel_barcode", sa.String(128)),
    sa.Column("barcodes", Json),
)

layouts = table(
    "layouts",
    "Sets of names, positions and limits, each stored once.",
    _key("id"),
    sa.Column("digest", Digest, nullable=False, unique=True),
    sa.Column("kind", sa.String(16), nullable=False),
)


def _layout_rows(kind: Kind) -> sa.Table:
    return table(
        f"{kind.name}_layouts",
        f"The columns of {kind.name} that a program's panels share.",
        _key("layout_id"),
        _key("n", sa.Integer),
        *sql_columns(kind.shared),
        sa.Index(None, "layout_id", "name" if "name" in kind.by_name else "component"),
    )


def _values(kind: Kind) -> sa.Table:
    places = [
        sa.Column(f"{column.name}_{part}", type_, nullable=False, server_default="0")
        for column in kind.measured
        for part, type_ in (("at", sa.Integer), ("width", sa.SmallInteger))
    ]
    return table(
        f"{kind.name}_values",
        f"One inspection's own columns of {kind.name}, packed. The view unpacks them.",
        _key("inspection_id"),
        sa.Column("layout_id", sa.BigInteger, nullable=False, index=True),
        sa.Column("row_count", sa.Integer, nullable=False),
        *places,
        sa.Column("words", sa.JSON, nullable=False),
        sa.Column("cells", mysql.LONGBLOB, nullable=False),
    )


LAYOUT_ROWS = {name: _layout_rows(kind) for name, kind in KINDS.items()}
VALUES = {name: _values(kind) for name, kind in KINDS.items()}
