"""A plant of any size with a bit of everything that may slow an answer."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import date

from benchmarks import items
from benchmarks.rig import Rig
from mes_pipeline.model.plant import load_plant
from mes_pipeline.quality import summaries
from mes_pipeline.simulator.days import spi_day, steps_day
from mes_pipeline.simulator.written import SimulatedFile
from mes_pipeline.storage.database import chunks
from mes_pipeline_tests.factory import Factory

OLD, USUAL, MANY_PROGRAMS, HALF_BAD, HUGE_PANEL, MANY_BOARDS, STEPS = (date(2026, 11, day) for day in range(1, 8))
SPI = "line1-spi-block-zh"

# A list or a search never opens the raw bucket, so entries in the ledger stand in for a long history of files.
_OLD_FILES = """
INSERT INTO file_ledger (id, source, path, sha256, size, day, arrived_at, raw_key, status)
WITH RECURSIVE few (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM few WHERE n < 999),
     numbers AS (SELECT a.n * 1000 + b.n AS n FROM few a, few b WHERE a.n < :thousands)
SELECT MD5(CONCAT(:seed, '/', n)) AS id, :source, CONCAT('2026/11/OLD', :seed, 'N', n, '_20261101083000_OK.csv'),
       SHA2(n, 256), 1, :day, TIMESTAMPADD(SECOND, n, :day), '', 'completed' FROM numbers ORDER BY id"""
_SIZE = """SELECT (SELECT SUM(row_count) FROM pads_values), (SELECT COUNT(DISTINCT program) FROM inspections),
                  (SELECT COUNT(*) FROM boards), (SELECT COUNT(*) FROM file_ledger)"""


def factory_of(running: Rig) -> Factory:
    plant = load_plant(running.stack.folder / "plant.toml")
    return Factory(running.stack.store, plant.model_copy(update={"items": items.REFERENCES}))


def huge_panel() -> SimulatedFile:
    return next(spi_day(HUGE_PANEL, 1, pads=50_000, programs=1))


def _files(share: float, seed: int) -> Iterator[SimulatedFile]:
    yield from spi_day(USUAL, round(1500 * share), seed=seed, limits_change=True)
    yield from spi_day(MANY_PROGRAMS, round(500 * share), seed=seed, programs=round(100 * share))
    yield from spi_day(HALF_BAD, round(400 * share), seed=seed, bad_share=0.5)
    yield from spi_day(MANY_BOARDS, round(2450 * share), pads=40, seed=seed, programs=1, boards=20)
    yield from steps_day(STEPS, round(2000 * share), seed=seed)
    yield huge_panel()


def grow(running: Rig, share: float, seed: int) -> str:
    """A share of 1 adds 3 million pads, a day of 49,000 boards, 200,000 old files and 5,000 items. Returns the size."""
    factory = factory_of(running)
    with ThreadPoolExecutor(3) as pool:
        for some in chunks(_files(share, seed), 200):
            list(pool.map(running.deliver, some))
    factory.publish()
    summaries.refresh(factory.store, factory.plant)
    factory.rows(_OLD_FILES, thousands=200 * share, seed=seed, source=SPI, day=OLD)
    items.pipeline(factory.store, factory.plant, items.workbook(round(5000 * share)))
    return "{:,} pads, {:,} programs, {:,} boards, {:,} files".format(*factory.rows(_SIZE)[0])
