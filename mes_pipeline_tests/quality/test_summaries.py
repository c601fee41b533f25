"""The summaries equal a computation from scratch, whatever happened to the files."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta

import pytest
import sqlalchemy as sa

from mes_pipeline.quality import capability, charts, summaries
from mes_pipeline.quality.filters import ChartFilter, Period, RankingFilter, YieldFilter
from mes_pipeline.quality.summaries import blocks
from mes_pipeline.quality.yields import pareto, yields
from mes_pipeline.simulator.spi import spi_file
from mes_pipeline.simulator.testers import Step, ict_file
from mes_pipeline_tests.factory import PLANT
from mes_pipeline_tests.quality import scratch

EVENING = datetime(2025, 3, 1, 23, 30)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_INSPECTIONS", (3, 3))
    monkeypatch.setattr(summaries, "BATCH", 7)


def answers(factory):
    store, plant = factory.store, factory.plant
    rows = yields(store, plant, YieldFilter(by="day,line,program")).rows
    defects = Counter()
    for each in pareto(store, plant, Period(), limit=1000).defects:
        defects[each.station, each.name] += each.count
    ranked = capability.ranking(store, plant, RankingFilter(metric="volume_pct"), limit=1000).rows
    return (
        {
            (r.day, r.line, r.program, r.station, r.side): (
                r.boards,
                r.first_pass.numerator,
                r.last_pass.numerator,
                r.retests,
            )
            for r in rows
            if r.boards
        },
        defects,
        {(r.name.split()[0], r.position, r.low): (r.n, r.mean, r.sigma_within, r.sigma_overall) for r in ranked},
    )


def from_scratch(factory):
    volumes = {
        key: tuple(x if x is None else pytest.approx(x, rel=1e-9) for x in figures)
        for key, figures in scratch.volumes(factory).items()
    }
    return scratch.yields(factory), scratch.defects(factory), volumes


def check(factory):
    summaries.refresh(factory.store, factory.plant)
    assert factory.value("SELECT COUNT(*) FROM inspection_changes") == 0
    assert answers(factory) == from_scratch(factory)


def paste(rng, minute, panel):
    """The same minute and panel give the same name, and so a replacement."""
    volumes = {part: [rng.choice([rng.uniform(40, 140)] * 9 + [float("nan")]) for _ in "ab"] for part in ("U7", "R1")}
    limits = (190, rng.choice([50, 50, 50, 55]), 170, 65)
    barcodes = [f"P{panel}A", f"P{panel}B" if panel % 4 else None]
    stated = rng.choice([None, None, None, "Judge"])
    file = spi_file(EVENING + timedelta(minutes=minute), barcodes, volumes, volume_limits=limits, stated=stated)
    return replace(file, path=f"P{panel}_{file.inspected_at:%Y%m%d%H%M%S}_{'Judge' if panel == 3 else 'NG'}.csv")


def series(rng, count):
    return [paste(rng, minute, minute) for minute in range(count)]


@pytest.mark.parametrize("seed", range(2))
def test_late_files_replacements_reprocessing_and_new_settings_leave_the_summaries_exact(factory, seed):
    rng = random.Random(seed)
    sent = []
    for turn in range(7):
        for _ in range(rng.randint(1, 12)):
            minute, panel = rng.choice(sent) if sent and rng.random() < 0.25 else (rng.randrange(45), rng.randrange(8))
            sent.append((minute, panel))
            factory.land(paste(rng, minute, panel), source=rng.choice(["line1-spi"] * 4 + ["line3-spi"]))
        steps = {f"P{rng.randrange(4)}{side}": [Step("r1", rng.uniform(85, 115))] for side in "AB"}
        factory.publish(ict_file(EVENING + timedelta(minutes=rng.randrange(60)), steps))
        if turn == 2:
            factory.configure(f'golden_boards = ["P{rng.randrange(4)}A", "P5B"]\n{PLANT}')
        if turn == 4:
            factory.configure(PLANT.replace("Line01", "Line09"))
            factory.reprocess()
        if turn == 5:
            factory.configure(PLANT.replace("Asia/Taipei", "Asia/Tokyo"))
        if rng.random() < 0.8:
            check(factory)
    check(factory)
    factory.rows("UPDATE summary_yields SET boards = boards + 1")
    factory.rows("UPDATE summary_defects SET defects = defects + 1")
    factory.rows("DELETE FROM summary_moments")
    summaries.rebuild(factory.store, factory.plant)
    check(factory)


def test_a_crash_at_any_statement_changes_nothing_and_two_runs_at_once_count_once(factory):
    rng = random.Random(3)
    factory.publish(*series(rng, 4))
    check(factory)
    factory.publish(paste(rng, 1, 1), *series(rng, 12)[4:])

    def crash(*_):
        left[0] -= 1
        if left[0] < 0:
            raise KeyboardInterrupt

    waiting = factory.value("SELECT COUNT(*) FROM inspection_changes")
    for allowed in range(1, 40, 3):
        left = [allowed]
        sa.event.listen(factory.store.engine, "after_cursor_execute", crash)
        with pytest.raises(KeyboardInterrupt):
            summaries.refresh(factory.store, factory.plant)
        sa.event.remove(factory.store.engine, "after_cursor_execute", crash)
        assert factory.value("SELECT COUNT(*) FROM inspection_changes") in (waiting, waiting - 7)
    waiting = factory.value("SELECT COUNT(*) FROM inspection_changes")
    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(lambda _: summaries.refresh(factory.store, factory.plant), range(3))) == waiting
    check(factory)


def test_a_new_or_late_file_reads_only_itself_and_its_neighbours(factory, monkeypatch):
    rng = random.Random(4)
    factory.publish(
        *(spi_file(EVENING + timedelta(seconds=2 * n), [f"B{n}"], {"U7": rng.uniform(70, 130)}) for n in range(20))
    )
    check(factory)
    read, real = [], blocks.read_packed
    monkeypatch.setattr(
        blocks, "read_packed", lambda c, kind, ids, names: read.append(len(ids)) or real(c, kind, ids, names)
    )
    for second in (60, 1):
        factory.publish(spi_file(EVENING + timedelta(seconds=second), [f"L{second}"], {"U7": 80}))
        check(factory)
    assert read == [2, 3]


def test_the_summaries_outlive_the_rows_and_say_when_they_could_not_follow_a_replacement(factory):
    store, plant = factory.store, factory.plant
    files = [spi_file(EVENING + timedelta(minutes=n), [f"B{n}"], {"U7": v}) for n, v in enumerate((45, 100, 110))]
    factory.publish(*files)
    before = answers(factory)
    factory.rows("DELETE FROM pads_values")
    summaries.rebuild(store, plant)
    assert answers(factory) == before
    assert len(charts.chart(store, plant, ChartFilter()).points) == 3
    (pad,) = capability.ranking(store, plant, RankingFilter()).rows
    assert "details_dropped" in {
        gap.kind for gap in charts.chart(store, plant, ChartFilter(characteristic=pad.id)).gaps
    }

    factory.publish(spi_file(EVENING + timedelta(minutes=1), ["B1"], {"U7": 105}))
    assert "still counts 1 withdrawn inspection" in capability.ranking(store, plant, RankingFilter()).gaps[0].message
    factory.configure(PLANT.replace("Line01", "Line09"))
    factory.reprocess()
    check(factory)
    assert "stale" not in {gap.kind for gap in capability.ranking(store, plant, RankingFilter()).gaps}


def test_a_long_backlog_is_a_gap_until_a_run_takes_it_in(factory, monkeypatch):
    monkeypatch.setattr(summaries, "_AT_ONCE", 2)
    factory.publish(*series(random.Random(5), 3))
    assert (
        yields(factory.store, factory.plant, YieldFilter()).gaps[0].message.startswith("The summaries lag by 3 changes")
    )
    check(factory)
    assert "stale" not in {gap.kind for gap in yields(factory.store, factory.plant, YieldFilter()).gaps}
