"""How the answers' times grow with the pads stored, beside the plain SQL that gives the same numbers."""

import math
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from functools import partial
from typing import Any

from benchmarks.rig import bare_plant
from mes_pipeline.quality import summaries
from mes_pipeline.simulator.days import spi_day
from mes_pipeline_tests.factory import Factory
from mes_pipeline_tests.web.client import Api

PADS = 1376
FILES_A_DAY = 2000
FIRST_DAY = date(2025, 3, 1)

_RANKING = """
SELECT pad, COUNT(v), LEAST(high - AVG(v), AVG(v) - low) / (3 * AVG(step) / 1.128),
       LEAST(high - AVG(v), AVG(v) - low) / (3 * STDDEV_SAMP(v))
FROM (SELECT p.pad, p.volume_pct AS v, p.volume_pct_low AS low, p.volume_pct_high AS high,
             ABS(p.volume_pct - LAG(p.volume_pct) OVER (PARTITION BY p.n ORDER BY i.inspected_at)) AS step
      FROM inspections i JOIN pads p ON p.inspection_id = i.id WHERE i.program = 'SIM100-T') series
GROUP BY pad, low, high"""
_YIELD = """
SELECT side, COUNT(*), SUM(first IN ('pass', 'warn')), SUM(result IN ('pass', 'warn'))
FROM (SELECT i.side, b.result, FIRST_VALUE(b.result) OVER attempts AS first, LEAD(i.id) OVER attempts AS next
      FROM inspections i JOIN boards b ON b.inspection_id = i.id
      WINDOW attempts AS (PARTITION BY b.barcode, i.station, i.side ORDER BY i.inspected_at)) attempts
WHERE next IS NULL GROUP BY side ORDER BY side"""
_PARETO = "SELECT component, COUNT(*) FROM pads WHERE result = 'fail' GROUP BY component"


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

    pairs = {
        "ranking page, with its chart": (ms("/control?program=SIM100-T"), plain_ranking_ms),
        "yield page, with its Pareto": (ms("/yield"), plain_yield_ms + plain_pareto_ms),
        "ranking alone, by the API": (ms("/api/v1/spc/ranking?program=SIM100-T"), plain_ranking_ms),
        "yield alone, by the API": (ms("/api/v1/yield"), plain_yield_ms),
    }
    return [
        f"containment of U7 under 70% {ms('/api/v1/containment?component=U7&metric=volume_pct&below=70', 1):,.0f} ms",
        *(
            f"{name} {ours:,.0f} ms, GROUP BY {sql:,.0f} ms: {sql / ours:,.1f} times"
            for name, (ours, sql) in pairs.items()
        ),
    ]


def _fill(factory: Factory, first_day: date, files: int) -> None:
    for n, start in enumerate(range(0, files, FILES_A_DAY)):
        with ThreadPoolExecutor(3) as pool:
            list(
                pool.map(factory.land, spi_day(first_day + timedelta(days=n), max(2, min(FILES_A_DAY, files - start))))
            )
        factory.publish()
    summaries.refresh(factory.store, factory.plant)


def answers(million_pads: float = 30, *, pages: bool = True) -> Iterator[str]:
    """Trace, ranking and yield, in a plant with a tenth of this many pads and in one with all of them."""
    barcode, sizes = next(spi_day(FIRST_DAY, FILES_A_DAY)).barcodes[0], (million_pads / 10, million_pads)
    with bare_plant(["spi-block-zh"]) as small, bare_plant(["spi-block-zh"]) as large:
        plants = [(factory, Api(factory)) for factory in (small, large)]
        for (factory, api), size in zip(plants, sizes, strict=True):
            _fill(factory, FIRST_DAY, round(size * 1e6 / PADS))
            assert len(api.get(f"/boards/{barcode}").json()["inspections"][0]["pads"]) == PADS
        for name, path in {"by the API": f"/api/v1/boards/{barcode}", "as a page": f"/trace?barcode={barcode}"}.items():
            # In turn, so that a slow moment of the machine costs both alike.
            turns = [[_ms(api, path, 1) for _, api in plants] for _ in range(25)]
            few, many = map(statistics.median, zip(*turns, strict=True))
            yield f"trace {name}: {few:.0f} ms, then {many:.0f} ms: {many / few:.2f} times as long"
        for (factory, api), size in zip(plants, sizes if pages else (), strict=False):
            yield f"{size:g} million pads"
            yield from (f"  {line}" for line in _measure(factory, api))
