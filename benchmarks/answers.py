"""How the answers' times grow with the pads stored, beside the plain SQL that gives the same numbers."""

import math
import statistics
import time
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import partial
from typing import Any

from benchmarks.rig import bare_plant
from mes_pipeline.quality import summaries
from mes_pipeline.simulator.days import spi_day
from mes_pipeline_tests.factory import Factory
from mes_pipeline_tests.web.client import Api

PADS = 1376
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


def _measure(factory: Factory, api: Api, barcode: str) -> tuple[float, list[str]]:
    def ms(path: str, times: int = 9) -> float:
        return _timed(lambda: api.get(f"http://testserver{path}").raise_for_status(), times)[0]

    assert len(api.get(f"/boards/{barcode}").json()["inspections"][0]["pads"]) == PADS
    trace_ms = ms(f"/api/v1/boards/{barcode}", 25)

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
    return trace_ms, [
        f"trace {trace_ms:.0f} ms by the API, {ms(f'/trace?barcode={barcode}'):.0f} ms as a page",
        f"containment of U7 under 70% {ms('/api/v1/containment?component=U7&metric=volume_pct&below=70', 1):,.0f} ms",
        *(
            f"{name} {ours:,.0f} ms, GROUP BY {sql:,.0f} ms: {sql / ours:,.1f} times"
            for name, (ours, sql) in pairs.items()
        ),
    ]


def answers(million_pads: float = 30, files_a_day: int = 2000) -> Iterator[str]:
    """Trace, ranking and yield, at a tenth of this many pads and at all of them."""
    with bare_plant(["spi-block-zh"]) as factory:
        api, day, stored, traces = Api(factory), FIRST_DAY, 0, []
        barcode = next(spi_day(day, 2)).barcodes[0]
        for files in (max(4, round(million_pads * share * 1e6 / PADS)) for share in (0.1, 1)):
            while stored < files:
                count = max(2, min(files_a_day, files - stored))
                for file in spi_day(day, count):
                    factory.land(file)
                factory.publish()
                day, stored = day + timedelta(days=1), stored + count
            milliseconds, changes = _timed(partial(summaries.refresh, factory.store, factory.plant))
            trace_ms, lines = _measure(factory, api, barcode)
            traces.append(trace_ms)
            yield f"{stored * PADS / 1e6:.1f} million pads; summaries {milliseconds / max(changes, 1):.2f} ms a file"
            yield from (f"  {line}" for line in lines)
        yield f"a trace takes {traces[1] / traces[0]:.2f} times as long"
