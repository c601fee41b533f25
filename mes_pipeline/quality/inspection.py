"""One inspection, read only as far as a page shows it: some of its rows, or its pad map."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from mes_pipeline.model.columns import KINDS, PADS, Kind
from mes_pipeline.model.problems import NotFound
from mes_pipeline.quality.gaps import Gap, dropped
from mes_pipeline.quality.history import Allowed, Board, visible, within
from mes_pipeline.quality.trace import Row, failing_first
from mes_pipeline.storage.cells import Columns, layout_columns, measured_column, some_rows
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables.files import ledger
from mes_pipeline.storage.tables.inspections import LAYOUT_ROWS, VALUES, boards, headers

_MAPPED = ("x_mm", "y_mm", "position", "component", "pad", "volume_pct", "result", "file_line")
_RECENT = 2000
"""The latest failures are those among this many latest inspections."""


@dataclass(frozen=True)
class Opened:
    header: sa.Row[Any]
    """With its file's `path`, `format` and `format_version`."""
    boards: list[Board]
    counts: dict[str, int]
    """Rows by kind, of the kinds that it has."""
    kind: str | None
    matching: int
    rows: list[Row]
    gaps: Sequence[Gap] = ()


def open_inspection(
    store: Store,
    file_id: str,
    ordinal: int,
    allowed: Allowed,
    *,
    kind: str | None = None,
    position: int | None = None,
    name: str = "",
    offset: int = 0,
    limit: int = 100,
) -> Opened:
    """Failures first. `name` is any part of a component's or a step's. An ordinal, unlike an id, survives backfills."""
    with store.snapshot() as connection:
        header = _header(connection, file_id, ordinal, allowed)
        on_panel = sa.select(*boards.c["position", "barcode", "result"]).where(boards.c.inspection_id == header.id)
        its_boards = [Board(*row) for row in connection.execute(on_panel.order_by(boards.c.position))]
        packed = {key: found for key, each in KINDS.items() if (found := _packed(connection, each, header.id))}
        counts = {key: found["row_count"] for key, found in packed.items()}
        if (kind := kind if kind in packed else next(iter(packed), None)) is None:
            return Opened(header, its_boards, counts, None, 0, [], dropped(connection, headers.c.id == header.id))
        numbers = _matching(connection, KINDS[kind], packed[kind], position, name.strip())
        rows = some_rows(connection, KINDS[kind], packed[kind], numbers[offset : offset + limit])
    return Opened(header, its_boards, counts, kind, len(numbers), rows)


def pad_map(store: Store, file_id: str, ordinal: int, allowed: Allowed) -> Columns:
    """Of the pads whose place is known."""
    with store.snapshot() as connection:
        if not (packed := _packed(connection, PADS, _header(connection, file_id, ordinal, allowed).id)):
            return {name: [] for name in _MAPPED}
        shared = [name for name in _MAPPED if PADS.by_name[name].shared]
        (layout,) = layout_columns(connection, PADS, [packed["layout_id"]], shared).values()
    placed = [n for n, place in enumerate(zip(layout["x_mm"], layout["y_mm"], strict=True)) if None not in place]
    return {
        name: [layout[name][n] for n in placed] if name in layout else measured_column(PADS, packed, name, placed)
        for name in _MAPPED
    }


def latest_boards(store: Store, allowed: Allowed, *, failed: bool, limit: int = 6) -> list[sa.Row[Any]]:
    """Somewhere to start for a person with no board in hand."""
    columns = headers.c["id", "inspected_at", "line", "station", "program"]
    recent = (
        sa.select(*columns).where(visible(allowed)).order_by(headers.c.inspected_at.desc()).limit(_RECENT).subquery()
    )
    query = sa.select(recent, *boards.c["barcode", "result"]).join(boards, boards.c.inspection_id == recent.c.id)
    query = query.where(boards.c.barcode.is_not(None), boards.c.result == "fail" if failed else sa.true())
    with store.engine.connect() as connection:
        return list(connection.execute(query.order_by(recent.c.inspected_at.desc(), boards.c.barcode).limit(limit)))


def _header(connection: sa.Connection, file_id: str, ordinal: int, allowed: Allowed) -> sa.Row[Any]:
    query = sa.select(headers, *ledger.c["path", "format", "format_version"]).where(ledger.c.id == headers.c.file_id)
    query = query.where(headers.c.file_id == file_id, headers.c.ordinal == ordinal, within(headers.c.source, allowed))
    if (header := connection.execute(query).first()) is None:
        raise NotFound("UNKNOWN_INSPECTION", "There is no such inspection. Trace the board's barcode again.")
    return header


def _packed(connection: sa.Connection, kind: Kind, inspection_id: int) -> sa.RowMapping | None:
    values = VALUES[kind.name]
    return connection.execute(values.select().where(values.c.inspection_id == inspection_id)).mappings().first()


def _matching(
    connection: sa.Connection, kind: Kind, packed: sa.RowMapping, position: int | None, name: str
) -> list[int]:
    layout = LAYOUT_ROWS[kind.name]
    which: list[Any] = [] if position is None else [(layout.c.position == position) | layout.c.position.is_(None)]
    if name:
        names = (layout.c[each] for each in ("component", "name") if each in layout.c)
        which.append(sa.or_(*(column.icontains(name, autoescape=True) for column in names)))
    query = sa.select(layout.c.n).where(layout.c.layout_id == packed["layout_id"], *which).order_by(layout.c.n)
    numbers = connection.scalars(query).all() if which else range(packed["row_count"])
    calls = {
        each: measured_column(kind, packed, each, numbers) for each in ("result", "verdict") if each in kind.by_name
    }
    rows = [dict(zip(("n", *calls), row, strict=True)) for row in zip(numbers, *calls.values(), strict=True)]
    return [row["n"] for row in failing_first(rows)]
