"""The statistics against published results: NIST's, and the R package qcc's where MES_STATISTICS names their folder."""

import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest

from mes_pipeline.quality.statistics import RULES, indices, joined, moments_of, nelson, sigmas

NIST = json.loads((Path(__file__).parent / "cases" / "nist.json").read_text())
FOLDER = Path(os.environ.get("MES_STATISTICS", "none"))
with_qcc = pytest.mark.skipif(not (FOLDER / "qcc.json").exists(), reason="MES_STATISTICS is not set")


def described(values):
    moments = moments_of(np.array(values, float)[:, None])
    return moments["mean"][0], *(sigma[0] for sigma in sigmas(moments))


def flagged(values, rule, center=0, sigma=1):
    return (np.flatnonzero(nelson(np.array(values, float), center, sigma, [rule])[rule]) + 1).tolist()


def test_the_individuals_chart_has_the_limits_that_nist_prints():
    mean, within, _ = described(NIST["imr"]["x"])
    published = NIST["imr"]["published"]
    expected = [published[name] for name in ("mean", "lcl", "ucl")]
    assert [mean, mean - 3 * within, mean + 3 * within] == pytest.approx(expected, abs=1e-4)


def test_capability_is_what_nist_prints_and_one_limit_gives_only_the_second_index():
    case = NIST["capability"]
    published, mean, sigma = case["published"], np.float64(case["mean"]), case["sd"]
    assert indices(mean, sigma, case["lsl"], case["usl"]) == pytest.approx(
        (published["cp"], published["cpk"]), abs=1e-4
    )
    assert indices(mean, sigma, case["lsl"], np.nan) == pytest.approx((np.nan, published["cpl"]), abs=1e-4, nan_ok=True)


def test_a_point_on_the_limit_is_not_beyond_it():
    assert flagged(NIST["c_chart"]["x"], 1, center=16, sigma=4) == NIST["c_chart"]["derived"]["beyond_limits"]


@pytest.mark.parametrize(
    ("rule", "pattern"),
    [
        (1, [1, -3.1]),
        (2, [0.1] * 9),
        (3, [6, 5, 4, 3, 2, 1]),
        (4, [0, 1] * 7),
        (5, [2.1, -1, 2.1]),
        (6, [-1.1, -1.1, 0, -1.1, -1.1]),
        (7, [0.9, 0, -0.9] * 5),
        (8, [1.1] * 7 + [-1.1]),
    ],
)
def test_each_rule_flags_the_point_that_completes_its_pattern(rule, pattern):
    assert flagged(pattern, rule) == [len(pattern)]
    assert RULES[rule]


def test_moments_that_are_joined_keep_their_precision_far_from_zero():
    values = 1e9 + np.random.default_rng(0).normal(size=(200, 3))
    both = joined(moments_of(values[:77]), moments_of(values[77:]))
    assert sigmas(both)[1] == pytest.approx((values - 1e9).std(0, ddof=1), rel=1e-6)
    assert sigmas(both)[0] == pytest.approx(np.abs(np.diff(values, axis=0)).mean(0) / 1.128)


def test_a_constant_has_no_spread():
    assert described([0.1] * 7)[1:] == (0, 0)


def trial(name, column):
    with (FOLDER / f"{name}.csv").open() as file:
        return [float(row[column]) for row in csv.DictReader(file) if row["trial"] == "TRUE"]


@with_qcc
def test_limits_indices_and_rules_agree_with_qcc():
    qcc = json.loads((FOLDER / "qcc.json").read_text())
    values, published = trial("viscosity", "viscosity"), qcc["viscosity"]["published"]
    mean, within, _ = described(values)
    assert (mean, within) == pytest.approx((published["center"], published["sigma"]), abs=1e-6)
    assert flagged(values, 1, mean, within) == published["beyond_limits"]
    rings = qcc["pistonrings"]
    mean, _, overall = described(trial("pistonrings", "diameter"))
    expected = rings["derived"]["pp"], rings["derived"]["ppk"]
    assert indices(mean, overall, rings["lsl"], rings["usl"]) == pytest.approx(expected, abs=1e-3)
    for case in qcc["nelson"]["cases"]:
        assert flagged(case["x"], case["rule"]) == case["flagged"], case
