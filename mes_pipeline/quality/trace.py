"""Everything that is known about one barcode, and what may be missing."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from mes_pipeline.model.columns import INSPECTION_COLUMNS, KINDS
from mes_pipeline.model.plant import Plant
from mes_pipeline.quality import gaps
from mes_pipeline.quality.filters import typed_barcode
from mes_pipeline.quality.gaps import Gap, snapshot
from mes_pipeline.quality.history import Allowed, Board, Histories, Sighting, Via, attempts, barcode_at, naming
from mes_pipeline.quality.products import Product, Products
from mes_pipeline.quality.telling import telling_pads
from mes_pipeline.storage.cells import read_rows
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables.files import ledger
from mes_pipeline.storage.tables.inspections import REPLACED, VALUES, headers

MAX_INSPECTIONS = 1000
MAX_ROWS = 200_000
"""A golden board's history has no end. Past these, a trace keeps the latest and says so."""

Row = dict[str, Any]
"""A view's columns, and `own`: True on the traced board, False on a sibling, None where nobody can tell."""

_RANK = {"fail": 0, "error": 0, "warn": 1}


@dataclass(frozen=True)
class Revision:
    """An earlier account of an inspection, which a later file replaced."""

    id: int
    file_id: str
    path: str
    arrived_at: datetime
    result: str
    verdict: str | None
    file_line: int


@dataclass(frozen=True)
class TracedInspection:
    id: int
    inspected_at: datetime
    """In plant time, as all times of an answer are."""
    result: str
    machine_result: str | None
    verdict: str | None
    machine: str | None
    program: str | None
    lot: str | None
    side: str | None
    panel_barcode: str | None
    parent_barcode: str | None
    operator: str | None
    file_line: int
    extra: dict[str, str]
    source: str
    line: str
    station: str
    attempt: int
    via: Via
    board_result: str | None
    """The traced board's own. Unless `via` is board, that of what was inspected in its place."""
    position: int | None
    """The traced board's, as this machine numbers it."""
    file_id: str
    ordinal: int
    path: str
    sha256: str
    arrived_at: datetime
    format: str | None
    format_version: str | None
    corrections: dict[str, str]
    """A corrected cell's key, and the text that was read in its place."""
    replaced: list[Revision]
    boards: list[Board]
    pads: list[Row]
    components: list[Row]
    measurements: list[Row]

    def rows(self, kind: str) -> list[Row]:
        """All but the siblings' rows: failures first, then warnings."""
        return failing_first([row for row in getattr(self, kind) if row["own"] is not False])

    def flagged(self, kind: str) -> list[Row]:
        return [row for row in self.rows(kind) if row["result"] in _RANK or row.get("verdict") == "fail"]


@dataclass(frozen=True)
class Trace:
    barcode: str
    inspections: list[TracedInspection]
    gaps: list[Gap]
    panels: list[str]
    parents: list[str]
    siblings: list[str]
    members: list[str]
    """The boards that this panel or unit holds."""
    products: list[Product]

    def paste_under(self, inspection: TracedInspection, call: Row) -> tuple[TracedInspection, list[Row]] | None:
        """The last paste inspection of the same board and side before an optical call, and the component's pads."""
        board = barcode_at(inspection.boards, call["position"])
        for earlier in reversed(self.inspections[: [each.id for each in self.inspections].index(inspection.id)]):
            if None not in (earlier.side, inspection.side) and earlier.side != inspection.side:
                continue
            pads = [pad for pad in earlier.pads if _same(pad["component"], call["component"])]
            if same := [pad for pad in pads if board and barcode_at(earlier.boards, pad["position"]) == board]:
                return earlier, same
            # Printed under the panel's barcode: these pads may be any of its boards'.
            if earlier.via != "board" and (unknown := [pad for pad in pads if pad["own"] is None]):
                return earlier, unknown
        return None


def _same(one: str | None, other: str | None) -> bool:
    return bool(one and other and one.casefold() == other.casefold())


def failing_first(rows: list[Row]) -> list[Row]:
    """A false call comes after the defects, which many of them would otherwise push out of sight."""

    def rank(row: Row) -> tuple[int, bool]:
        verdict = row.get("verdict") or ""
        return min(_RANK.get(row["result"], 2), _RANK.get(verdict, 2)), verdict == "pass"

    return sorted(rows, key=rank)


def trace(store: Store, plant: Plant, barcode: str, allowed: Allowed = None, *, every_pad: bool = True) -> Trace:
    """An unknown barcode has no inspections, but it may have gaps. `flagged` and `paste_under` don't need every pad."""
    with snapshot(store, plant, allowed) as (connection, landing):
        # A scanner may add white space. A barcode that was stored with some is found as it is.
        if barcode == (bare := typed_barcode(barcode)) or not naming(connection, [barcode]):
            barcode = bare
        known = Histories(connection, [barcode], allowed)
        sightings = known.of(barcode)
        numbered = list(zip(sightings, attempts(sightings), strict=True))[-MAX_INSPECTIONS:]
        found = gaps.for_barcodes(connection, landing, plant, known.names(barcode), allowed)
        if (older := len(sightings) - len(numbered)) > 0:
            found.append(Gap("truncated", f"Not shown: {gaps.counted(older, 'older inspection')}.", count=older))
        detailed = _within_row_limit(connection, [each.seen.header.id for each, _ in numbered])
        found += gaps.dropped(connection, headers.c.id.in_(detailed))
        if bare_ones := len(numbered) - len(detailed):
            message = f"Shown without their rows: {gaps.counted(bare_ones, 'older inspection')}."
            found.append(Gap("truncated", message, count=bare_ones))
        inspections = _described(connection, plant, barcode, known, numbered, detailed, every_pad)
        products = Products(connection, plant, allowed).of(known, barcode)
    kin = (known.panels, known.parents, known.siblings, known.members)
    panels, parents, siblings, members = (sorted(each(barcode)) for each in kin)
    return Trace(barcode, inspections, found + gaps.limited(allowed), panels, parents, siblings, members, products)


def _within_row_limit(connection: sa.Connection, ids: list[int]) -> list[int]:
    sizes = (sa.select(*t.c["inspection_id", "row_count"]).where(t.c.inspection_id.in_(ids)) for t in VALUES.values())
    counts: dict[int, int] = defaultdict(int)
    for id_, count in connection.execute(sa.union_all(*sizes)):
        counts[id_] += count
    kept, total = [], 0
    for id_ in reversed(ids):
        if total < MAX_ROWS or not counts[id_]:
            kept.append(id_)
            total += counts[id_]
    return kept


def _described(
    connection: sa.Connection,
    plant: Plant,
    barcode: str,
    known: Histories,
    numbered: list[tuple[Sighting, int]],
    detailed: list[int],
    every_pad: bool,
) -> list[TracedInspection]:
    file = ledger.c["path", "sha256", "arrived_at", "format", "format_version", "corrections"]
    query = sa.select(headers, *file).join(ledger, ledger.c.id == headers.c.file_id)
    stored = {r.id: r for r in connection.execute(query.where(headers.c.id.in_(s.seen.header.id for s, _ in numbered)))}
    earlier = query.where(headers.c.state == REPLACED, headers.c.identity.in_(row.identity for row in stored.values()))
    replaced = defaultdict(list)
    for old in connection.execute(earlier.order_by(ledger.c.arrived_at)):
        arrived_at = old.arrived_at.astimezone(plant.timezone)
        revision = Revision(old.id, old.file_id, old.path, arrived_at, old.result, old.verdict, old.file_line)
        replaced[old.identity].append(revision)
    details = {
        name: read_rows(connection, kind, detailed) for name, kind in KINDS.items() if every_pad or name != "pads"
    }
    if not every_pad:
        called = {call["component"] for calls in details["components"].values() for call in calls if call["component"]}
        details["pads"] = telling_pads(connection, detailed, called)
    own, others = {barcode, *known.members(barcode)}, known.siblings(barcode)
    copied = (
        *(c.name for c in INSPECTION_COLUMNS),
        "id",
        "source",
        "line",
        "station",
        "file_id",
        "ordinal",
        *(c.name for c in file),
    )
    described = []
    for sighting, attempt in numbered:
        row, boards = stored[sighting.seen.header.id], list(sighting.seen.boards)
        values = {name: getattr(row, name) for name in copied}
        values |= {name: values[name].astimezone(plant.timezone) for name in ("inspected_at", "arrived_at")}
        values |= {"extra": row.extra or {}, "corrections": row.corrections or {}, "replaced": replaced[row.identity]}
        for name, by_id in details.items():
            rows = values[name] = by_id.get(row.id, [])
            owners = {position: barcode_at(boards, position) for position in {each["position"] for each in rows}}
            whole = sighting.seen.panel == barcode and sighting.via != "panel"
            placed = any(board.barcode == barcode and board.position is not None for board in boards)
            elsewhere = {board.position for board in boards if placed} - {None}
            is_own = {
                position: True if whole or code in own else False if code in others or position in elsewhere else None
                for position, code in owners.items()
            }
            for each in rows:
                each["own"] = is_own[each["position"]]
        position = next((board.position for board in boards if board.barcode == barcode), None)
        described.append(
            TracedInspection(
                **values,
                attempt=attempt,
                via=sighting.via,
                board_result=sighting.result,
                position=position,
                boards=boards,
            )
        )
    return described
