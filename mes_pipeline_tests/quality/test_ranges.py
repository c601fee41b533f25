"""Containment by measurement finds what plain SQL finds, whatever the summaries let it skip."""

import random
from dataclasses import replace

import pytest

from mes_pipeline.quality import ranges, summaries
from mes_pipeline.quality.containment import contain
from mes_pipeline.quality.filters import ContainmentFilter
from mes_pipeline.quality.summaries import blocks
from mes_pipeline.simulator.spi import spi_file
from mes_pipeline.simulator.testers import Step, ict_file
from mes_pipeline_tests.factory import PLANT
from mes_pipeline_tests.quality.line import at


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_INSPECTIONS", (3, 3))


def found(factory, **asked):
    return {board.barcode for board in contain(factory.store, factory.plant, ContainmentFilter(**asked)).boards}


def by_sql(factory, metric, component, below, above):
    view, name = ("measurements", "name") if metric == "value" else ("pads", "component")
    both = "AND" if None not in (below, above) and above < below else "OR"
    query = f"""SELECT barcode FROM {view} d JOIN boards USING (inspection_id, position)
        WHERE (:name IS NULL OR d.{name} = :name) AND ({metric} < :below {both} {metric} > :above)"""
    return set(factory.column(query, name=component, below=below, above=above))


def test_the_answer_is_the_same_with_summaries_that_are_current_behind_or_missing(factory):
    rng = random.Random(1)
    levels = [60.1, 69.9, 70, 130.1, float("nan"), *[100] * 12]

    def check():
        for metric, component in (("volume_pct", "U7"), ("volume_pct", None), ("value", "r1")):
            for below, above in ((70, None), (None, 130), (70, 130), (70, 60.1)):
                asked = {"metric": metric, "component": component, "below": below, "above": above}
                assert found(factory, **asked) == by_sql(factory, **asked), asked

    factory.configure(f'golden_boards = ["P3A"]\n{PLANT}')
    for _ in range(2):
        for n in rng.sample(range(14), 8):  # Some come late, and some replace an earlier one.
            volumes = {part: rng.choices(levels, k=2) for part in ("U7", "R1")}
            steps = [Step(name, rng.choice(levels[:4] + levels[5:])) for name in ("r1", "r2")]
            printed = replace(spi_file(at(n), [f"P{n}A", f"P{n}B"], volumes), path=f"P{n}_{at(n):%Y%m%d%H%M%S}_NG.csv")
            factory.land(printed, ict_file(at(n), {f"T{n}": steps}))
        factory.publish()
        check()
        summaries.refresh(factory.store, factory.plant)
    check()


def test_a_value_a_hair_past_the_bound_is_found(factory):
    factory.publish(ict_file(at(0), {"A": [Step("r1", 3.3)]}))
    summaries.refresh(factory.store, factory.plant)
    step = {"metric": "value", "component": "r1"}
    assert found(factory, **step, below=3.3 + 1e-12) == found(factory, **step, above=3.3 - 1e-12) == {"A"}
    assert found(factory, **step, below=1e300, above=-1e300) == {"A"}
    assert found(factory, **step, below=3.3, above=3.3) == set()


def test_only_the_inspections_that_may_match_are_read(factory, monkeypatch):
    lows = {1: {"U7": 45}, 4: {"R1": 45}}
    factory.publish(*(spi_file(at(n), [f"B{n}"], {"U7": 100, "R1": 100} | lows.get(n, {})) for n in range(9)))
    summaries.refresh(factory.store, factory.plant)
    read, read_packed = [], ranges.read_packed
    monkeypatch.setattr(ranges, "read_packed", lambda *given: read.extend(given[2]) or read_packed(*given))
    assert found(factory, metric="volume_pct", component="u7", below=70) == {"B1"}
    assert len(read) == 1
