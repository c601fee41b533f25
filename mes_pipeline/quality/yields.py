"""First-pass, last-pass and rolled yield, the defect Pareto and the false-call rate."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from itertools import accumulate
from math import prod
from typing import Any

import sqlalchemy as sa

from mes_pipeline.model.plant import Plant
from mes_pipeline.quality import summaries
from mes_pipeline.quality.filters import Period, YieldFilter
from mes_pipeline.quality.gaps import Gap, counted, snapshot
from mes_pipeline.quality.history import Allowed, step_name
from mes_pipeline.quality.products import check_product
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables.items import master, programs
from mes_pipeline.storage.tables.quality import YIELD_COUNTS, defect_counts, yield_counts

DEFINITIONS = {
    "boards": "A board counts once at each station and side, on the day, line and program of its first attempt there.",
    "first_pass": "Boards whose first attempt ended in pass or warn, over all boards.",
    "last_pass": "Boards whose latest attempt, on any day, ended in pass or warn, over all boards.",
    "retested": "Boards with more than one attempt, over all boards.",
    "rolled": "The first-pass yields of all stations and sides, multiplied.",
    "defects": "Failed pads, calls and steps of all attempts, less those passed by an operator or on a retry.",
    "false_calls": "Calls that an operator passed, over all calls that have a verdict.",
}
_GROUPS = ("day", "line", "product", "program")


@dataclass(frozen=True)
class Ratio:
    numerator: int
    denominator: int
    value: float | None


def ratio(numerator: int, denominator: int) -> Ratio:
    return Ratio(numerator, denominator, numerator / denominator if denominator else None)


@dataclass(frozen=True)
class YieldRow:
    day: date | None
    line: str | None
    product: str | None
    program: str | None
    station: str
    side: str | None
    boards: int
    first_pass: Ratio
    last_pass: Ratio
    retested: Ratio
    retests: int
    """Attempts after the first."""
    unread: int
    """Attempts at boards with no barcode of their own or of their panel. They are in none of the ratios."""


@dataclass(frozen=True)
class Rolled:
    day: date | None
    line: str | None
    product: str | None
    program: str | None
    value: float
    factors: dict[str, Ratio]


@dataclass(frozen=True)
class Yields:
    rows: list[YieldRow]
    rolled: list[Rolled]
    definitions: dict[str, str]
    gaps: list[Gap]


@dataclass(frozen=True)
class Defect:
    station: str
    name: str | None
    """The component or the step."""
    defect: str | None
    count: int
    share: float
    cumulative: float


@dataclass(frozen=True)
class FalseCalls:
    line: str
    station: str
    rate: Ratio
    calls: int
    """With a verdict or without."""


@dataclass(frozen=True)
class Pareto:
    defects: list[Defect]
    total: int
    false_calls: list[FalseCalls]
    definitions: dict[str, str]
    gaps: list[Gap]


def _sum(table: sa.Table, name: str) -> sa.Label[int]:
    return sa.cast(sa.func.sum(table.c[name]), sa.Integer).label(name)


def yields(store: Store, plant: Plant, asked: YieldFilter, allowed: Allowed = None) -> Yields:
    summaries.catch_up(store, plant)
    keys: list[Any] = [yield_counts.c[name] for name in (*asked.by, "station", "side") if name != "product"]
    counts: sa.FromClause = yield_counts
    if {"product", "program"} & {*asked.by}:
        keys.append(master.c.code.label("product"))
        counts = counts.outerjoin(programs, programs.c.folded == sa.func.lower(yield_counts.c.program))
        counts = counts.outerjoin(master, master.c.id == programs.c.item_id)
    query = sa.select(*keys, *(_sum(yield_counts, name) for name in YIELD_COUNTS)).select_from(counts).group_by(*keys)
    with snapshot(store, plant, allowed) as (connection, landing):
        check_product(connection, asked.product)
        sums = connection.execute(query.where(*asked.where(yield_counts, allowed))).mappings().all()
        found = summaries.gaps_of(connection, landing, plant, asked, allowed)
    order = {station: n for n, station in enumerate(plant.stations)}
    rows = sorted(
        map(_row, sums),
        key=lambda row: (*(str(getattr(row, n) or "") for n in _GROUPS), order.get(row.station, 0), row.side or ""),
    )
    factors: dict[tuple[Any, Any, Any, Any], dict[str, Ratio]] = defaultdict(dict)
    for row in rows:
        if row.boards:
            factors[row.day, row.line, row.product, row.program][step_name(row.station, row.side)] = row.first_pass
    rolled = [Rolled(*key, prod(each.value or 0 for each in its.values()), its) for key, its in factors.items()]
    if unread := sum(row.unread for row in rows):
        message = f"Left out: {counted(unread, 'attempt')} at boards with no readable barcode."
        found.insert(0, Gap("unread_barcodes", message, count=unread))
    return Yields(rows, rolled, DEFINITIONS, found)


def _row(sums: sa.RowMapping) -> YieldRow:
    ratios = (ratio(sums[name], sums["boards"]) for name in ("first_pass", "last_pass", "retested"))
    keys: Any = (sums.get(name) or None for name in (*_GROUPS, "station", "side"))
    values: Any = (*keys, sums["boards"], *ratios, sums["retests"], sums["unread"])
    return YieldRow(*values)


def pareto(store: Store, plant: Plant, asked: Period, allowed: Allowed = None, limit: int = 20) -> Pareto:
    summaries.catch_up(store, plant)
    which, count = asked.where(defect_counts, allowed), _sum(defect_counts, "defects")
    names, places = defect_counts.c["station", "name", "defect"], defect_counts.c["line", "station"]
    worst = sa.select(*names, count).where(*which, defect_counts.c.defects > 0).group_by(*names)
    totals = sa.select(*places, count, *(_sum(defect_counts, name) for name in ("calls", "judged", "false_calls")))
    with snapshot(store, plant, allowed) as (connection, landing):
        check_product(connection, asked.product)
        top = connection.execute(worst.order_by(count.desc(), *names).limit(limit)).all()
        by_place = connection.execute(totals.where(*which).group_by(*places).order_by(*places)).all()
        found = summaries.gaps_of(connection, landing, plant, asked, allowed)
    total = sum(row.defects for row in by_place)
    defects = [
        Defect(row.station, row.name or None, row.defect or None, row.defects, row.defects / total, so_far / total)
        for row, so_far in zip(top, accumulate(row.defects for row in top), strict=True)
    ]
    rates = [FalseCalls(r.line, r.station, ratio(r.false_calls, r.judged), r.calls) for r in by_place if r.judged]
    return Pareto(defects, total, rates, DEFINITIONS, found)
