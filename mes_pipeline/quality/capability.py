"""A program's pads or test steps, ranked worst first by Cpk or Ppk."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from math import isfinite
from typing import Any

import numpy as np
import sqlalchemy as sa

from mes_pipeline.model.columns import KINDS
from mes_pipeline.model.files import digest_of
from mes_pipeline.model.plant import Plant
from mes_pipeline.quality import summaries
from mes_pipeline.quality.filters import Period, RankingFilter
from mes_pipeline.quality.gaps import Gap, Landing, counted, snapshot
from mes_pipeline.quality.history import Allowed, chunks
from mes_pipeline.quality.statistics import MOMENTS, indices, joined, pooled, sigmas
from mes_pipeline.storage.cells import layout_columns
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables.quality import blocks, moments

_PAD = ("position", "program_block", "pad", "component", "pin", "x_mm", "y_mm")
_FETCHED_ROWS = 500_000


@dataclass(frozen=True)
class Program:
    program: str
    station: str
    kind: str
    """pads or measurements."""
    first_day: date
    last_day: date
    inspections: int


@dataclass(frozen=True)
class Capability:
    """One pad or step under one pair of limits. An index is None with no limit, too few values or no spread."""

    id: str
    name: str
    station: str
    position: int | None
    """A pad's board. A step is followed across all boards."""
    unit: str | None
    low: float | None
    high: float | None
    n: int
    mean: float | None
    sigma_within: float | None
    sigma_overall: float | None
    cp: float | None
    cpk: float | None
    pp: float | None
    ppk: float | None


@dataclass(frozen=True)
class Ranking:
    program: str | None
    metric: str
    total: int
    rows: list[Capability]
    gaps: list[Gap]


@dataclass(frozen=True)
class Study:
    """The blocks that a question is about: those of one program and one kind of row."""

    program: str | None
    kind: str
    metric: str
    blocks: list[sa.Row[Any]]


class Characteristics:
    """A study's pads or steps. Layouts differ wherever a tester stopped early, so each is found again by its names."""

    def __init__(self, connection: sa.Connection, study: Study) -> None:
        self._study = study
        is_pad, metric = study.kind == "pads", study.metric
        names = (*_PAD, f"{metric}_low", f"{metric}_high") if is_pad else ("position", "name", "unit", "low", "high")
        layouts = layout_columns(connection, KINDS[study.kind], {block.layout_id for block in study.blocks}, names)
        numbers: dict[tuple[Any, ...], int] = {}
        self.places: dict[tuple[str, int], np.ndarray] = {}
        """For a station and a layout, the number of each row's characteristic."""
        for station, layout_id in sorted({(block.station, block.layout_id) for block in study.blocks}):
            repeats: Counter[tuple[Any, ...]] = Counter()
            found = []
            for row in zip(*layouts[layout_id].values(), strict=True):
                repeats[named := row[:-2]] += 1
                found.append(numbers.setdefault((station, repeats[named], *row[not is_pad :]), len(numbers)))
            self.places[station, layout_id] = np.array(found)
        self._keys = list(numbers)
        self.moments = np.zeros(len(numbers), MOMENTS)
        for place, series in _series(connection, study):
            rows = np.arange(len(series))
            while len(rows):  # A step comes once for each board of a panel.
                which, first = np.unique(self.places[place][rows], return_index=True)
                self.moments[which] = pooled(self.moments[which], series[rows[first]])
                rows = np.delete(rows, first)
        low, high = np.array([key[-2:] for key in self._keys], float).reshape(-1, 2).T
        mean, (within, overall) = self.moments["mean"], sigmas(self.moments)
        figures = (mean, within, overall, *indices(mean, within, low, high), *indices(mean, overall, low, high))
        self._figures = dict(zip(("mean", "within", "overall", "cp", "cpk", "pp", "ppk"), figures, strict=True))

    def worst_first(self, index: str) -> list[int]:
        """A constant beyond its limit comes first, and whatever has no index last."""
        measured = np.flatnonzero(self.moments["n"])
        figures = self._figures.get(index, np.fmin(self._figures["cpk"], self._figures["ppk"]))
        return measured[np.argsort(figures[measured], kind="stable")].tolist()

    def number_of(self, id_: str) -> int | None:
        return next((number for number in range(len(self._keys)) if self._id(number) == id_), None)

    def _id(self, number: int) -> str:
        return digest_of(*self._keys[number])[:16]

    def describe(self, number: int) -> Capability:
        station, repeat, *names, low, high = self._keys[number]
        if self._study.kind == "pads":
            position, _, pad, component, pin, _, _ = names
            name = " ".join(filter(None, (component, pin and f"pin {pin}", pad and f"pad {pad}"))) or "unnamed pad"
            unit = KINDS["pads"].by_name[self._study.metric].unit
        else:
            position, (name, unit) = None, names
        name += f" #{repeat}" * (repeat > 1)
        figures = (finite(each[number]) for each in self._figures.values())
        n = int(self.moments["n"][number])
        return Capability(self._id(number), name, station, position, unit, low, high, n, *figures)


def finite(number: Any) -> float | None:
    return float(number) if isfinite(number) else None


def _series(connection: sa.Connection, study: Study) -> Iterator[tuple[tuple[str, int], np.ndarray]]:
    """The moments of each source's inspections with one layout, across its blocks."""
    series: dict[tuple[Any, ...], np.ndarray] = {}
    query = sa.select(moments.c.block_id, moments.c.cells).where(moments.c.metric == study.metric)
    widest = max((block.row_count for block in study.blocks), default=1)
    for some in chunks(study.blocks, _FETCHED_ROWS // max(widest, 100)):
        stored = dict(connection.execute(query.where(moments.c.block_id.in_([block.id for block in some]))).all())
        for block in some:
            key = (block.station, block.layout_id, block.source, block.line)
            if block.id in stored:
                its = np.frombuffer(stored[block.id], MOMENTS)
                series[key] = joined(series[key], its) if key in series else its.copy()
            elif key in series:
                series[key]["last"] = np.nan
    yield from ((key[:2], each) for key, each in series.items())


def programs(store: Store, plant: Plant, allowed: Allowed = None, asked: Period | None = None) -> list[Program]:
    """Those with pads or steps, the latest first."""
    summaries.catch_up(store, plant)
    with store.engine.connect() as connection:
        return _programs(connection, asked or Period(), allowed)


def _programs(connection: sa.Connection, asked: Period, allowed: Allowed) -> list[Program]:
    keys, last = (blocks.c.program, blocks.c.station, blocks.c.kind), sa.func.max(blocks.c.day)
    count = sa.cast(sa.func.sum(blocks.c.inspections), sa.Integer)
    query = sa.select(*keys, sa.func.min(blocks.c.day), last, count).where(*asked.where(blocks, allowed))
    return [
        Program(*row) for row in connection.execute(query.group_by(*keys).order_by(last.desc(), count.desc(), *keys))
    ]


def study_of(connection: sa.Connection, asked: RankingFilter, allowed: Allowed) -> Study:
    """With no program asked for, it is the one that ran last, paste before tests."""
    kind = "measurements" if asked.metric == "value" else "pads"
    fitting = [each for each in _programs(connection, asked, allowed) if each.kind == kind or not asked.metric]
    if not fitting:
        return Study(asked.program, kind, asked.metric or "volume_pct", [])
    chosen = min(fitting, key=lambda each: (each.program != asked.program, each.kind != "pads"))
    query = blocks.select().where(*asked.where(blocks, allowed), blocks.c.program == chosen.program)
    found = connection.execute(query.where(blocks.c.kind == chosen.kind).order_by(blocks.c.start)).all()
    return Study(
        chosen.program, chosen.kind, asked.metric or ("volume_pct" if chosen.kind == "pads" else "value"), [*found]
    )


def gaps_of(
    connection: sa.Connection, landing: Landing, plant: Plant, asked: Period, allowed: Allowed, study: Study
) -> list[Gap]:
    withdrawn: dict[date, int] = defaultdict(int)
    for block in study.blocks:
        withdrawn[block.day] += block.withdrawn
    advice = "as the day's rows had been dropped. Reprocess the day to correct this."
    inexact = [
        Gap("stale", f"{day} still counts {counted(count, 'withdrawn inspection')}, {advice}", count=count)
        for day, count in withdrawn.items()
        if count
    ]
    stations = {block.station for block in study.blocks} or None
    return inexact + summaries.gaps_of(connection, landing, plant, asked, allowed, stations)


def ranking(store: Store, plant: Plant, asked: RankingFilter, allowed: Allowed = None, limit: int = 50) -> Ranking:
    summaries.catch_up(store, plant)
    with snapshot(store, plant, allowed) as (connection, landing):
        study = study_of(connection, asked, allowed)
        found = Characteristics(connection, study)
        gaps = gaps_of(connection, landing, plant, asked, allowed, study)
    ranked = found.worst_first(asked.order)
    return Ranking(study.program, study.metric, len(ranked), [found.describe(each) for each in ranked[:limit]], gaps)
