"""Which boards match a lot, program, machine, line, window, result or measurement, and where each has got to."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from mes_pipeline.model.plant import Plant
from mes_pipeline.model.spreadsheets import Kind, spreadsheet
from mes_pipeline.quality import gaps
from mes_pipeline.quality.filters import BadQuestion, ContainmentFilter, loosely, programs_of
from mes_pipeline.quality.gaps import Gap, GapKind, counted, snapshot
from mes_pipeline.quality.history import (
    Allowed,
    Board,
    Histories,
    Seen,
    Sighting,
    Via,
    attempts,
    chunks,
    load,
    step_name,
    worst,
)
from mes_pipeline.quality.products import Products, check_product, route_note
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables.inspections import PUBLISHED, boards, headers

Hits = dict[int, dict[int | None, float]]
"""For each inspection, the matching value at each position."""

MAX_INSPECTIONS = 100_000
"""That match. Past it the question is refused: a recall's list is never cut short."""


@dataclass(frozen=True)
class LastResult:
    result: str | None
    inspected_at: datetime
    via: Via
    attempts: int


@dataclass(frozen=True)
class ContainedBoard:
    """The fields from `position` to `value` are of the board's first matching inspection."""

    barcode: str | None
    via: Literal["board", "panel"]
    """panel: its panel matched, and nobody can tell whether this board did."""
    panel_barcode: str | None
    position: int | None
    matched_at: datetime
    inspection_id: int
    file_id: str
    source: str
    line: str
    station: str
    program: str | None
    lot: str | None
    result: str | None
    value: float | None
    """The matching value that lies furthest from the bound."""
    last: dict[str, LastResult]
    """By station and side."""
    product: str | None = None
    route: str | None = None
    """`passed`, or the required stations that it failed, skipped or has yet to reach. None if no route is known."""


@dataclass(frozen=True)
class Containment:
    boards: list[ContainedBoard]
    stations: list[str]
    total: int
    """Of `boards`, before it was cut to a page."""
    unread: int
    """Of those, how many have no barcode."""
    gaps: list[Gap]


def contain(
    store: Store,
    plant: Plant,
    asked: ContainmentFilter,
    allowed: Allowed = None,
    *,
    limit: int | None = None,
    offset: int = 0,
) -> Containment:
    if not asked.model_dump(include=ContainmentFilter.model_fields.keys() - {"metric"}, exclude_none=True):
        raise BadQuestion("Say which boards: by lot, product, program, machine, line, time, result or measurement.")
    with snapshot(store, plant, allowed) as (connection, landing):
        which = _clauses(connection, plant, asked, allowed)
        hits = None
        if asked.below is None and asked.above is None:
            ids = connection.scalars(sa.select(headers.c.id).where(*which).limit(MAX_INSPECTIONS + 1)).all()
        else:
            from mes_pipeline.quality.ranges import in_range  # numpy and Arrow: only for this kind of question.

            ids = list(hits := in_range(connection, asked, which))
        if len(ids) > MAX_INSPECTIONS:
            raise BadQuestion(
                f"More than {MAX_INSPECTIONS:,} inspections match. Ask for a shorter time or one station."
            )
        matching = sorted(load(connection, ids).values(), key=lambda seen: seen.order)
        found = _boards(connection, plant, asked, allowed, matching, hits)
        products = Products(connection, plant, allowed)
        unjudged: list[Gap] = []
        if asked.route:
            found, unjudged = _off_route(connection, products, asked.route, found, allowed)
        page = found[offset:][:limit]
        known = Histories(connection, {code for each in page if (code := each.barcode or each.panel_barcode)}, allowed)
        by_id = {seen.header.id: seen for seen in matching}
        page = list(_followed(plant, products, known, page, by_id))
        missing = unjudged + gaps.for_period(connection, landing, plant, asked.window(plant)[0], allowed)
        if hits is not None:
            missing = gaps.dropped(connection, *which) + missing
    if unread := sum(each.barcode is None for each in found):
        missing.insert(
            0, Gap("unread_barcodes", f"{counted(unread, 'matching board')} had no readable barcode.", count=unread)
        )
    if by_panel := sum(each.via == "panel" for each in found):
        message = f"Listed only because their panel matched: {counted(by_panel, 'board')}."
        missing.insert(0, Gap("unread_barcodes", message, count=by_panel))
    stations = in_plant_order(plant, (name for each in page for name in each.last))
    return Containment(
        page, stations, len(found), unread, gaps.misnamed(plant, asked) + missing + gaps.limited(allowed)
    )


def _followed(
    plant: Plant, products: Products, known: Histories, page: list[ContainedBoard], matching: dict[int, Seen]
) -> Iterator[ContainedBoard]:
    """With their last results, products and routes. Most boards fared as their siblings did, and are judged once."""
    judged: dict[tuple[Any, ...], dict[str, Any]] = {}
    for board in page:
        barcode, sightings = board.barcode, _sightings(known, board, matching)
        holder = barcode if barcode and known.members(barcode) else None
        key = (bool(barcode), holder, board.program, *((id(each.seen), each.via, each.result) for each in sightings))
        if key not in judged:
            its = products.of(known, barcode, sightings) if barcode else []
            judged[key] = {
                "last": last_results(plant, sightings),
                "product": ", ".join(each.code for each in its) or products.code(board.program),
                "route": "; ".join(filter(None, map(route_note, its))) or None,
            }
        yield ContainedBoard(**vars(board) | judged[key])


def _off_route(
    connection: sa.Connection, products: Products, fault: str, found: list[ContainedBoard], allowed: Allowed
) -> tuple[list[ContainedBoard], list[Gap]]:
    known = Histories(connection, {each.barcode for each in found if each.barcode}, allowed)
    wanted = {"skipped", "failed"} if fault == "either" else {fault}
    off, unjudged, unfinished = [], 0, 0
    for board in found:
        routed = [each for each in products.of(known, board.barcode) if each.route] if board.barcode else []
        unjudged += not routed
        if wanted & (faults := {name for each in routed for name in each.faults}):
            off.append(board)
        elif "skipped" in wanted:  # One that skipped the last station looks just like one that is on its way there.
            unfinished += "unfinished" in faults
    left_out: list[tuple[GapKind, int, str]] = [
        ("no_route", unjudged, "with no readable barcode or no known route."),
        ("unfinished", unfinished, 'yet to reach the end of the route. The route filter "unfinished" lists them.'),
    ]
    told = (Gap(kind, f"Left out: {counted(n, 'matching board')} {why}", count=n) for kind, n, why in left_out)
    return off, [gap for gap in told if gap.count]


def _clauses(
    connection: sa.Connection, plant: Plant, asked: ContainmentFilter, allowed: Allowed
) -> list[sa.ColumnElement[bool]]:
    check_product(connection, asked.product)
    which = [headers.c.state == PUBLISHED, *asked.where(headers, allowed)]
    for column, value in ((headers.c.lot, asked.lot), (headers.c.program, asked.program)):
        if value:  # Its spellings are found in the index, which a comparison in any case could not use.
            every = sa.select(column).distinct().subquery()
            which.append(column.in_(connection.scalars(sa.select(every).where(loosely(every.c[0]) == value)).all()))
    if asked.product:
        every = sa.select(headers.c.program).distinct().subquery()
        its = sa.select(every).where(sa.func.lower(every.c.program).in_(programs_of(asked.product)))
        which.append(headers.c.program.in_(connection.scalars(its).all()))
    if asked.machine:
        which.append(loosely(headers.c.machine) == asked.machine)
    since, until = asked.window(plant)
    which += [headers.c.inspected_at >= since] if since else []
    which += [headers.c.inspected_at <= until] if until else []
    if asked.result:
        which.append(sa.exists().where(boards.c.inspection_id == headers.c.id, boards.c.result == asked.result))
    return which


def _matching(seen: Seen, asked: ContainmentFilter, hits: Hits | None) -> Iterator[tuple[Board, float | None]]:
    its = seen.boards or (Board(None, None, seen.outcome),)
    numbered = {board.position for board in its} - {None}
    for board in its:
        # A value that is tied to no board may be any board's.
        found = [] if hits is None else hits[seen.header.id].items()
        values = [value for position, value in found if position == board.position or position not in numbered]
        if asked.result in (None, board.result) and (hits is None or values):
            yield board, (max if asked.below is None else min)(values, default=None)


def _boards(
    connection: sa.Connection,
    plant: Plant,
    asked: ContainmentFilter,
    allowed: Allowed,
    matching: list[Seen],
    hits: Hits | None,
) -> list[ContainedBoard]:
    found: dict[Any, ContainedBoard] = {}
    for seen in matching:
        at = seen.header
        place = (at.inspected_at.astimezone(plant.timezone), at.id, at.file_id, at.source, at.line, at.station)
        for n, (board, value) in enumerate(_matching(seen, asked, hits)):
            key = board.barcode or ((seen.panel, at.station, board.position) if seen.panel else (at.id, n))
            if key not in found:
                names = (board.barcode, "board", seen.panel, board.position)
                found[key] = ContainedBoard(*names, *place, at.program, at.lot, board.result, value, {})  # type: ignore[arg-type]
    # Other stations may have read the boards of a panel that matched under its own barcode, or with one unread.
    by_id = {seen.header.id: seen for seen in matching}
    panels = _panels(connection, [each.barcode for each in found.values() if each.barcode]) | {None}
    vague = [(each, by_id[each.inspection_id].barcodes) for each in found.values() if each.barcode in panels]
    codes = {code for each, read in vague for code in (*read, each.panel_barcode) if code}
    known = Histories(connection, codes, allowed)
    for each, read in vague:
        panel = each.barcode or each.panel_barcode
        whole = panel and (not each.barcode or known.is_of_panel(by_id[each.inspection_id], panel))
        kin = known.on_panel(panel) if panel and whole else set()
        for code in sorted(kin.union(*(() if each.barcode else map(known.siblings, read))) - read):
            found.setdefault(code, replace(each, barcode=code, via="panel", panel_barcode=panel, position=None))
    return sorted(found.values(), key=lambda each: each.matched_at)


def _panels(connection: sa.Connection, codes: Collection[str]) -> set[str]:
    query = sa.select(headers.c.panel_barcode).distinct()
    return {
        code for some in chunks(codes) for code in connection.scalars(query.where(headers.c.panel_barcode.in_(some)))
    }


def _sightings(known: Histories, board: ContainedBoard, matching: dict[int, Seen]) -> list[Sighting]:
    if board.barcode:
        return known.of(board.barcode)
    if board.panel_barcode:
        return [replace(each, via="panel") for each in known.of(board.panel_barcode)]
    return [Sighting(matching[board.inspection_id], "board", board.result)]


def last_results(plant: Plant, sightings: list[Sighting]) -> dict[str, LastResult]:
    """Where a panel's or unit's boards were inspected one by one, the worst of their last results."""
    latest: dict[str, dict[Any, LastResult]] = defaultdict(dict)
    for each, attempt in zip(sightings, attempts(sightings), strict=True):
        at = each.seen.header
        if each.via != "parent" and each.result:
            subject = frozenset(each.seen.barcodes) if each.via == "member" else None
            last = LastResult(each.result, at.inspected_at.astimezone(plant.timezone), each.via, attempt)
            latest[step_name(at.station, at.side)][subject] = last
    found = {}
    for name, its in latest.items():
        result = worst(each.result for each in its.values())
        found[name] = next(each for each in its.values() if each.result == result)
    return found


def in_plant_order(plant: Plant, steps: Iterable[str]) -> list[str]:
    order = {station: n for n, station in enumerate(plant.stations)}
    return sorted(set(steps), key=lambda step: (order.get(step.partition(" ")[0], len(order)), step))


def shown(last: LastResult | None) -> str | None:
    return f"{last.result}{' (panel)' * (last.via == 'panel')}" if last else None


def as_spreadsheet(answer: Containment, kind: Kind) -> bytes:
    """The gaps stand in a last column, so that the list can't be passed on without them."""
    names = (
        "barcode",
        "via",
        "panel_barcode",
        "position",
        "matched_at",
        "line",
        "station",
        "program",
        "lot",
        "result",
        "value",
        "product",
        "route",
    )
    rows: list[list[Any]] = [
        [*(getattr(each, name) for name in names), *(shown(each.last.get(step)) for step in answer.stations), None]
        for each in answer.boards
    ]
    header = [*names, *(f"last {step}" for step in answer.stations), "gaps of this list"]
    if answer.gaps:
        rows = rows or [[None] * len(header)]
        rows[0][-1] = " ".join(gap.message for gap in answer.gaps)
    return spreadsheet(kind, header, rows, "Boards")
