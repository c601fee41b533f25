"""An individuals chart and a histogram of one pad, one step or each panel's mean, and its frozen baseline."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from typing import Any

import numpy as np
import sqlalchemy as sa

from mes_pipeline.model.columns import PADS
from mes_pipeline.model.files import digest_of
from mes_pipeline.model.plant import Plant
from mes_pipeline.model.problems import Forbidden, NotFound
from mes_pipeline.quality import summaries
from mes_pipeline.quality.capability import Capability, Characteristics, Study, finite, gaps_of, study_of
from mes_pipeline.quality.filters import BadQuestion, ChartFilter
from mes_pipeline.quality.gaps import Gap, counted, snapshot
from mes_pipeline.quality.history import Allowed, barcode_at, load
from mes_pipeline.quality.statistics import MOMENTS, RULES, moments_of, nelson, pooled, sigmas
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables.base import NOW
from mes_pipeline.storage.tables.quality import baselines, members
from mes_pipeline.storage.views import DETAILS


@dataclass(frozen=True)
class Point:
    inspected_at: datetime
    value: float
    inspection_id: int
    barcode: str | None
    position: int | None
    source: str
    file_id: str
    file_line: int
    rules: tuple[int, ...] = ()
    """The rules whose pattern this point completes."""


@dataclass(frozen=True)
class Baseline:
    center: float
    sigma: float
    n: int
    first_at: datetime
    last_at: datetime
    frozen_at: datetime
    frozen_by: str


@dataclass(frozen=True)
class Bin:
    low: float
    high: float
    count: int


@dataclass(frozen=True)
class Chart:
    program: str | None
    metric: str
    name: str
    unit: str | None
    points: list[Point]
    center: float | None
    sigma: float | None
    lower: float | None
    upper: float | None
    """The control limits: the baseline's if one is frozen, otherwise these points'."""
    low: float | None
    high: float | None
    """The machine's limits."""
    baseline: Baseline | None
    histogram: list[Bin]
    rules: dict[int, str]
    capability: Capability | None
    """Over the whole period, as in the ranking."""
    gaps: list[Gap]


def chart(store: Store, plant: Plant, asked: ChartFilter, allowed: Allowed = None) -> Chart:
    summaries.catch_up(store, plant)
    with snapshot(store, plant, allowed) as (connection, landing):
        study = study_of(connection, asked, allowed)
        capability, points, gaps = _points(connection, plant, study, asked)
        gaps += gaps_of(connection, landing, plant, asked, allowed, study)
        frozen = connection.execute(baselines.select().where(_key(study, asked, capability))).first()
    baseline = None
    if frozen and _sees(frozen, allowed):
        times = (at.astimezone(plant.timezone) for at in (frozen.first_at, frozen.last_at, frozen.frozen_at))
        baseline = Baseline(
            frozen.center, frozen.sigma, frozen.n, next(times), next(times), next(times), frozen.frozen_by
        )
    center, sigma = (baseline.center, baseline.sigma) if baseline else _center_and_sigma(points)
    values, rules = np.array([point.value for point in points]), sorted(set(asked.rules))
    lower = upper = None
    if center is not None and sigma:
        lower, upper = finite(center - 3 * sigma), finite(center + 3 * sigma)
        broken = nelson(values, center, sigma, rules) if points else {}
        points = [replace(point, rules=tuple(r for r in rules if broken[r][n])) for n, point in enumerate(points)]
    name, unit, low, high = "Mean of each panel", None, None, None
    if capability:
        name, unit, low, high = capability.name, capability.unit, capability.low, capability.high
    elif study.kind == "pads":
        unit = PADS.by_name[study.metric].unit
    return Chart(
        *(study.program, study.metric, name, unit, points, center, sigma, lower, upper, low, high, baseline),
        *(_histogram(values), {rule: RULES[rule] for rule in rules}, capability, gaps),
    )


def freeze(store: Store, plant: Plant, asked: ChartFilter, allowed: Allowed = None, *, actor: str) -> None:
    """Fix this chart's centre and sigma at those of the points that `asked` shows."""
    summaries.catch_up(store, plant)
    with store.snapshot() as connection:
        study = study_of(connection, asked, allowed)
        capability, points, _ = _points(connection, plant, study, asked)
    center, sigma = _center_and_sigma(points)
    if center is None or not sigma:
        raise BadQuestion("A baseline needs points that differ from one another.")
    row = {"chart": _name(study, asked, capability), "sources": sorted({point.source for point in points})}
    span = {"n": len(points), "first_at": points[0].inspected_at, "last_at": points[-1].inspected_at}

    def write(connection: sa.Connection) -> None:
        _drop(connection, _key(study, asked, capability), allowed)
        connection.execute(
            baselines.insert().values(**row, **span, center=center, sigma=sigma, frozen_at=NOW, frozen_by=actor)
        )

    store.transact(write)


def unfreeze(store: Store, plant: Plant, asked: ChartFilter, allowed: Allowed = None) -> None:
    with store.engine.begin() as connection:
        study = study_of(connection, asked, allowed)
        _drop(connection, _key(study, asked, _points(connection, plant, study, asked)[0]), allowed)


def _name(study: Study, asked: ChartFilter, capability: Capability | None) -> str:
    """Whatever its period, a chart is the same chart."""
    place = (name and name.casefold() for name in (asked.line, asked.source))
    return digest_of(study.program, study.metric, capability and capability.id, *place)


def _key(study: Study, asked: ChartFilter, capability: Capability | None) -> sa.ColumnElement[bool]:
    return baselines.c.chart == _name(study, asked, capability)


def _sees(frozen: sa.Row[Any], allowed: Allowed) -> bool:
    return allowed is None or set(frozen.sources) <= set(allowed)


def _drop(connection: sa.Connection, key: sa.ColumnElement[bool], allowed: Allowed) -> None:
    if frozen := connection.execute(baselines.select().where(key).with_for_update()).first():
        if not _sees(frozen, allowed):
            raise Forbidden("FORBIDDEN", "This chart's baseline rests on sources that you may not see.")
        connection.execute(baselines.delete().where(key))


def _center_and_sigma(points: list[Point]) -> tuple[float | None, float | None]:
    """A step from one machine or position to another is no moving range."""
    series = defaultdict(list)
    for point in points:
        series[point.source, point.position].append([point.value])
    total = np.zeros(1, MOMENTS)
    for values in series.values():
        total = pooled(total, moments_of(np.array(values)))
    return (finite(total["mean"][0]), finite(sigmas(total)[0][0])) if points else (None, None)


def _histogram(values: np.ndarray) -> list[Bin]:
    if not len(values):
        return []
    shares = np.linspace(0, 1, int(np.clip(np.sqrt(len(values)), 5, 40)) + 1)
    # Weighed, and made unique, so that neither a vast range nor a constant breaks the edges.
    edges = np.unique([values.min(), values.max(), *(values.min() * (1 - shares) + values.max() * shares)])
    if values.min() == values.max():
        return [Bin(float(values[0]), float(values[0]), len(values))]
    return list(map(Bin, edges[:-1].tolist(), edges[1:].tolist(), np.histogram(values, edges)[0].tolist()))


def _latest(blocks: list[sa.Row[Any]], count: int) -> Iterator[int]:
    """The blocks of the last days that hold this many inspections."""
    for _, of_day in groupby(sorted(blocks, key=lambda block: block.day, reverse=True), lambda block: block.day):
        if count > 0:
            for block in of_day:
                count -= block.inspections
                yield block.id


def _points(
    connection: sa.Connection, plant: Plant, study: Study, asked: ChartFilter
) -> tuple[Capability | None, list[Point], list[Gap]]:
    capability, rows, blocks = None, [], study.blocks
    if blocks and (asked.characteristic or study.kind != "pads"):
        every = Characteristics(connection, study)
        # Steps have no mean worth charting, so it is the worst of them.
        number = (
            every.number_of(asked.characteristic)
            if asked.characteristic
            else next(iter(every.worst_first(asked.order)), None)
        )
        if number is None and asked.characteristic:
            raise NotFound("NOT_FOUND", f"{study.program} has no such pad or step in this period.")
        capability = None if number is None else every.describe(number)
        places = {place: np.flatnonzero(numbers == number).tolist() for place, numbers in every.places.items()}
        rows = [(layout_id, n) for (_, layout_id), its in places.items() for n in its]
        blocks = [block for block in blocks if places[block.station, block.layout_id]]
    mean = members.c[study.metric] if study.kind == "pads" else sa.null()
    query = sa.select(members.c.inspection_id, mean).where(members.c.block_id.in_([*_latest(blocks, asked.points)]))
    means = dict(reversed(connection.execute(query.order_by(members.c.place.desc()).limit(asked.points)).all()))
    inspections = load(connection, means)
    values: dict[int, list[Any]] = defaultdict(list)
    if capability:
        view = DETAILS[study.kind].c
        cells = sa.select(view.inspection_id, view[study.metric], view.position, view.file_line)
        cells = cells.where(view.inspection_id.in_(list(means)), sa.tuple_(view.layout_id, view.n).in_(rows))
        for id_, *cell in connection.execute(cells.where(view.n.in_({n for _, n in rows})).order_by(view.n)):
            values[id_].append(cell)
    else:
        values.update({id_: [(means[id_], None, seen.header.file_line)] for id_, seen in inspections.items()})
    points = []
    for seen in (inspections[id_] for id_ in means if id_ in inspections):
        at = seen.header
        for value, position, file_line in values.get(at.id, ()):
            own = barcode_at(seen.boards, position) if capability else None
            barcode = own or at.panel_barcode or (None if capability else min(seen.barcodes, default=None))
            when = at.inspected_at.astimezone(plant.timezone)
            if value is not None:
                points.append(Point(when, value, at.id, barcode, position, at.source, at.file_id, file_line))
    gaps = []
    if dropped := len(inspections.keys() - values.keys()):
        message = f"Not charted: {counted(dropped, 'inspection')} whose rows were dropped by retention."
        gaps.append(Gap("details_dropped", message, count=dropped))
    return capability, points[-asked.points :], gaps
