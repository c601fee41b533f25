"""How the answers' times grow with the pads stored, beside the plain SQL that gives the same numbers."""

import hashlib
import io
import math
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Any

from benchmarks.rig import bare_plant
from mes_pipeline.model.files import file_id
from mes_pipeline.quality import summaries
from mes_pipeline.simulator.days import spi_day
from mes_pipeline.simulator.written import SimulatedFile
from mes_pipeline.storage import ledger
from mes_pipeline.storage.buckets import RawFile
from mes_pipeline_tests.factory import Factory
from mes_pipeline_tests.web.client import Api

PADS = 1376
FILES_A_DAY = 2000
FIRST_DAY = date(2025, 3, 1)

_RANKING = """
SELECT pad, n, LEAST(high - mean, mean - low) / (3 * step / 1.128), LEAST(high - mean, mean - low) / (3 * sigma)
FROM (SELECT p.pad, p.volume_pct_low AS low, p.volume_pct_high AS high, COUNT(p.volume_pct) AS n,
             AVG(p.volume_pct) AS mean, STDDEV_SAMP(p.volume_pct) AS sigma,
             AVG(ABS(p.volume_pct - q.volume_pct)) AS step
      FROM (SELECT id, LAG(id) OVER (ORDER BY inspected_at) AS previous FROM inspections WHERE program = 'SIM100-T') i
      JOIN pads p ON p.inspection_id = i.id LEFT JOIN pads q ON q.inspection_id = i.previous AND q.n = p.n
      GROUP BY p.pad, low, high) sums"""
_YIELD = """
SELECT side, COUNT(*), SUM(first IN ('pass', 'warn')), SUM(result IN ('pass', 'warn'))
FROM (SELECT i.side, b.result, FIRST_VALUE(b.result) OVER attempts AS first, LEAD(i.id) OVER attempts AS next
      FROM inspections i JOIN boards b ON b.inspection_id = i.id
      WINDOW attempts AS (PARTITION BY b.barcode, i.station, i.side ORDER BY i.inspected_at)) attempts
WHERE next IS NULL GROUP BY side ORDER BY side"""
_PARETO = "SELECT component, COUNT(*) FROM pads WHERE result = 'fail' GROUP BY component"
_CONTAINED = """
SELECT DISTINCT barcode FROM pads JOIN boards USING (inspection_id, position)
WHERE component = 'U7' AND volume_pct < 70"""


def _timed(work: Callable[[], Any], times: int = 1) -> tuple[float, Any]:
    """The median in milliseconds, and the result."""
    samples = []
    for _ in range(times):
        start, result = time.perf_counter(), work()
        samples.append((time.perf_counter() - start) * 1000)
    return statistics.median(samples), result


def _ms(api: Api, path: str, times: int = 9) -> float:
    return _timed(lambda: api.get(f"http://testserver{path}").raise_for_status(), times)[0]


def _measure(factory: Factory, api: Api) -> list[str]:
    ms = partial(_ms, api)
    plain_ranking_ms, rows = _timed(partial(factory.rows, _RANKING))
    plain = {pad: figures for pad, *figures in rows}
    for row in api.get("/spc/ranking?program=SIM100-T").json()["rows"]:
        assert all(map(math.isclose, (row["n"], row["cpk"], row["ppk"]), plain[row["name"].split()[-1]])), row

    (plain_yield_ms, sums), (plain_pareto_ms, failed) = (_timed(partial(factory.rows, q)) for q in (_YIELD, _PARETO))
    found = api.get("/yield").json()["rows"]
    assert [(r["side"], r["boards"], r["first_pass"]["numerator"], r["last_pass"]["numerator"]) for r in found] == sums
    assert api.get("/defects").json()["total"] == sum(count for _, count in failed)

    contained = "/containment?component=U7&metric=volume_pct&below=70"
    plain_contained_ms, barcodes = _timed(partial(factory.column, _CONTAINED))
    assert {board["barcode"] for board in api.get(contained).json()["boards"]} == set(barcodes)

    pairs = {
        "containment of U7 under 70%": (ms(f"/api/v1{contained}"), plain_contained_ms),
        "ranking page, with its chart": (ms("/control?program=SIM100-T"), plain_ranking_ms),
        "yield page, with its Pareto": (ms("/yield"), plain_yield_ms + plain_pareto_ms),
        "ranking alone, by the API": (ms("/api/v1/spc/ranking?program=SIM100-T"), plain_ranking_ms),
        "yield alone, by the API": (ms("/api/v1/yield"), plain_yield_ms),
    }
    return [
        f"{name} {ours:,.0f} ms, plain SQL {sql:,.0f} ms: {sql / ours:,.1f} times"
        for name, (ours, sql) in pairs.items()
    ]


def _archive(factory: Factory, day: date, file: SimulatedFile) -> RawFile:
    """Straight into the raw bucket: the way through the landing bucket would be half of the measure's time."""
    sha256 = hashlib.sha256(file.data).hexdigest()
    names = (file_id(file.format, file.path, sha256), file.format, file.path, sha256)
    raw = RawFile(*names, len(file.data), day, datetime.now(UTC))
    factory.store.buckets.archive(raw, io.BytesIO(file.data))
    return raw


def _fill(factory: Factory, files: int) -> None:
    for n, start in enumerate(range(0, files, FILES_A_DAY)):
        day = FIRST_DAY + timedelta(days=n)
        with ThreadPoolExecutor(3) as pool:
            raw = [*pool.map(partial(_archive, factory, day), spi_day(day, max(2, min(FILES_A_DAY, files - start))))]
        factory.store.transact(partial(ledger.register, files=raw))
        factory.publish()
    summaries.refresh(factory.store, factory.plant)


def answers(million_pads: float = 30, *, pages: bool = True) -> Iterator[str]:
    """Trace, ranking and yield, in a plant with a tenth of this many pads and in one with all of them."""
    barcode, sizes = next(spi_day(FIRST_DAY, FILES_A_DAY)).barcodes[0], (million_pads / 10, million_pads)
    with bare_plant(["spi-block-zh"]) as small, bare_plant(["spi-block-zh"]) as large:
        plants = [(factory, Api(factory)) for factory in (small, large)]
        for (factory, api), size in zip(plants, sizes, strict=True):
            _fill(factory, round(size * 1e6 / PADS))
            assert len(api.get(f"/boards/{barcode}").json()["inspections"][0]["pads"]) == PADS
        for name, path in {"by the API": f"/api/v1/boards/{barcode}", "as a page": f"/trace?barcode={barcode}"}.items():
            # In turn, so that a slow moment of the machine costs both alike.
            turns = [[_ms(api, path, 1) for _, api in plants] for _ in range(25)]
            few, many = map(statistics.median, zip(*turns, strict=True))
            yield f"trace {name}: {few:.0f} ms, then {many:.0f} ms: {many / few:.2f} times as long"
        for (factory, api), size in zip(plants, sizes if pages else (), strict=False):
            yield f"{size:g} million pads"
            yield from (f"  {line}" for line in _measure(factory, api))
