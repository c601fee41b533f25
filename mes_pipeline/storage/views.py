"""The views: all that readers, and their SQL, should use. They are derived from the model at each migration."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from mes_pipeline.model.columns import BOARD_COLUMNS, INSPECTION_COLUMNS, KINDS, Column, Kind
from mes_pipeline.storage.tables import files as file_tables
from mes_pipeline.storage.tables import inspections as tables
from mes_pipeline.storage.tables.base import COLLATION, sql_type


@dataclass(frozen=True)
class View:
    table: sa.TableClause
    """For queries: `sa.select(pads.c.volume_pct)`."""
    query: str


VIEWS: dict[str, View] = {}


def view(name: str, rest: str, columns: dict[str, tuple[str, Any]]) -> sa.TableClause:
    """Declare a view by its `FROM …` and, for each column, an SQL expression and a type."""
    selected = ", ".join(f"{expression} AS `{column}`" for column, (expression, _) in columns.items())
    table = sa.table(name, *(sa.column(column, type_) for column, (_, type_) in columns.items()))
    VIEWS[name] = View(table, f"SELECT {selected} {rest}")
    return table


def copied(alias: str, table: sa.Table, *names: str) -> dict[str, tuple[str, Any]]:
    return {name: (f"{alias}.`{name}`", table.c[name].type) for name in names}


def _unpacked(column: Column) -> str:
    """What `packing.unpack` does, in SQL."""
    at, width = f"v.{column.name}_at", f"v.{column.name}_width"
    cell = f"NULLIF(LTRIM(SUBSTRING(v.cells, {at} + l.n * {width} + 1, {width})), '')"
    if column.type == "text":
        word = f"JSON_UNQUOTE(JSON_EXTRACT(v.words, CONCAT('$[', CAST({cell} AS SIGNED), ']')))"
        return f"CAST({word} AS CHAR({column.length}) CHARACTER SET utf8mb4) COLLATE {COLLATION}"
    return f"CAST({cell} AS {'DOUBLE' if column.type == 'number' else 'SIGNED'})"


def _details(kind: Kind) -> sa.TableClause:
    # STRAIGHT_JOIN: an inspection's cells are fetched once for all its rows, never once a row.
    return view(
        kind.name,
        f"FROM inspection_headers i JOIN {kind.name}_values v ON v.inspection_id = i.id"
        f" STRAIGHT_JOIN {kind.name}_layouts l ON l.layout_id = v.layout_id {_PUBLISHED}",
        {"inspection_id": ("i.id", sa.BigInteger()), "layout_id": ("v.layout_id", sa.BigInteger())}
        | {"n": ("l.n", sa.Integer())}
        | {c.name: (f"l.`{c.name}`" if c.shared else _unpacked(c), sql_type(c)) for c in kind.columns},
    )


_PUBLISHED = f"WHERE i.state = '{tables.PUBLISHED}'"

files = view(
    "files",
    "FROM file_ledger f",
    copied("f", file_tables.ledger, "id", "source", "path", "sha256", "size", "day", "arrived_at", "raw_key")
    | copied("f", file_tables.ledger, *(name for name in file_tables.OUTCOME if name != "digest"))
    | copied("f", file_tables.ledger, "finished_at", "run_id", "attempts"),
)
inspections = view(
    "inspections",
    f"FROM inspection_headers i {_PUBLISHED}",
    copied("i", tables.headers, "id", "file_id", "ordinal", "source", "line", "station")
    | copied("i", tables.headers, *(column.name for column in INSPECTION_COLUMNS), "extra"),
)
boards = view(
    "boards",
    f"FROM inspection_headers i JOIN inspection_boards b ON b.inspection_id = i.id {_PUBLISHED}",
    copied("b", tables.boards, "inspection_id", *(column.name for column in BOARD_COLUMNS)),
)
DETAILS = {name: _details(kind) for name, kind in KINDS.items()}
pads, components, measurements = DETAILS["pads"], DETAILS["components"], DETAILS["measurements"]
