"""The ranking, charts and baselines, from published files."""

import json
import statistics

import pytest

from mes_pipeline.model.problems import Forbidden, NotFound
from mes_pipeline.quality import charts
from mes_pipeline.quality.capability import ranking
from mes_pipeline.quality.filters import BadQuestion, ChartFilter, RankingFilter
from mes_pipeline.simulator.spi import spi_file
from mes_pipeline.simulator.testers import Step, ict_file
from mes_pipeline_tests.quality.line import at, mes
from mes_pipeline_tests.quality.test_statistics import NIST
from mes_pipeline_tests.web.client import Api, bearer

X, PUBLISHED = NIST["imr"]["x"], NIST["imr"]["published"]


def chart(factory, allowed=None, **filters):
    return charts.chart(factory.store, factory.plant, ChartFilter(**filters), allowed)


def test_nists_series_as_test_steps_has_its_published_limits_and_distinct_indices(factory, capsys):
    steps = [[Step("steady", 100 + n % 2), Step("flow", x, 45, 60)] for n, x in enumerate(X)]
    factory.publish(*(ict_file(at(n * 300), {f"B{n}": its}) for n, its in enumerate(steps)))
    flow, steady = ranking(factory.store, factory.plant, RankingFilter()).rows
    assert (flow.name, flow.n, steady.name) == ("flow", 10, "steady")
    assert flow.cpk == pytest.approx((50.81 - 45) / (3 * PUBLISHED["mr_bar"] / 1.128), abs=1e-4)
    assert flow.ppk == pytest.approx((50.81 - 45) / (3 * statistics.stdev(X)))
    found = chart(factory, characteristic=flow.id)
    assert (found.lower, found.upper) == pytest.approx((PUBLISHED["lcl"], PUBLISHED["ucl"]), abs=1e-4)
    assert [(point.barcode, point.value) for point in found.points] == [(f"B{n}", x) for n, x in enumerate(X)]
    assert (sum(each.count for each in found.histogram), found.low, found.high) == (10, 45, 60)
    assert [point.value for point in chart(factory, points=3).points] == X[-3:]
    assert json.loads(mes(capsys, "spc", "--json")) == Api(factory).get("/spc/ranking").json()
    assert flow.id in mes(capsys, "spc")
    with pytest.raises(NotFound):
        chart(factory, characteristic="other")


def test_a_step_is_pooled_across_boards_and_short_runs_but_never_across_limits(factory):
    factory.publish(
        ict_file(at(0), {"A": [Step("r1", 99), Step("r2", 100)], "B": [Step("r1", 101), Step("r2", 100)]}),
        ict_file(at(1), {"C": [Step("r1", 103)]}),
        ict_file(at(2), {"D": [Step("r1", 96, low=95)]}),
    )
    rows = ranking(factory.store, factory.plant, RankingFilter(metric="value")).rows
    assert [(r.name, r.low, r.n, r.mean) for r in rows] == [("r1", 90, 3, 101), ("r2", 90, 2, 100), ("r1", 95, 1, 96)]
    assert [r.ppk for r in rows] == [1.5, None, None]


def test_a_drift_ranks_first_though_its_cpk_is_good_and_a_constant_beyond_its_limit_before_it(factory):
    volumes = [{"NOISY": 100 + 6 * (n % 2), "DRIFT": 110 - 4 * n, "STUCK": 40} for n in range(10)]
    factory.publish(*(spi_file(at(n), [f"B{n}"], its) for n, its in enumerate(volumes)))

    def names(**filters):
        return [row.name.split()[0] for row in ranking(factory.store, factory.plant, RankingFilter(**filters)).rows]

    assert names() == names(order="ppk") == ["STUCK", "DRIFT", "NOISY"]
    assert names(order="cpk") == ["STUCK", "NOISY", "DRIFT"]
    assert names(line="Line03") == []
    assert [point.value for point in chart(factory).points] == pytest.approx([sum(v.values()) / 3 for v in volumes])


def test_a_frozen_baseline_keeps_its_limits_and_flags_a_later_shift(factory, capsys):
    store, plant, api = factory.store, factory.plant, Api(factory)
    with pytest.raises(BadQuestion):
        charts.freeze(store, plant, ChartFilter(), actor="ada")
    factory.publish(*(spi_file(at(n), [f"B{n}"], {"U7": 50 + x}) for n, x in enumerate(X)))
    assert api.put("/spc/baseline", headers=bearer(factory, "rea", "read")).status_code == 403
    assert api.put("/spc/baseline").json()["baseline"]["frozen_by"] == "ada"
    factory.publish(*(spi_file(at(20 + n), [f"C{n}"], {"U7": 103 + n % 2}) for n in range(5)))
    found = chart(factory, rules="1,2")
    assert (found.center, found.upper) == pytest.approx((50 + PUBLISHED["mean"], 50 + PUBLISHED["ucl"]), abs=1e-4)
    assert [(point.barcode, point.rules) for point in found.points if point.rules] == [("C3", (2,)), ("C4", (2,))]
    assert "frozen by ada" in mes(capsys, "spc", "--chart")

    factory.publish(*(spi_file(at(40 + n), [f"D{n}"], {"U7": 90 + n}) for n in range(2)), source="line3-spi")
    assert chart(factory, ["line3-spi"]).baseline is None
    with pytest.raises(Forbidden):
        charts.unfreeze(store, plant, ChartFilter(), ["line3-spi"])
    assert api.delete("/spc/baseline").status_code == 204
    assert chart(factory).baseline is None
