"""Real machines' files, from the folder that `MES_FIELD_SAMPLES` names: `<format>/<file>`."""

import os
from collections import Counter
from pathlib import Path

import pytest

from mes_pipeline_tests.formats.vendors.reports import LOOK_ALIKES, read, rows

FOLDER = os.environ.get("MES_FIELD_SAMPLES")
pytestmark = pytest.mark.skipif(not FOLDER, reason="MES_FIELD_SAMPLES is not set")


def _samples(format, pattern="*"):
    if not (paths := sorted(Path(FOLDER, format).glob(pattern))):
        pytest.skip(f"no {pattern} among the samples of {format}")
    return [(f"{format}/{path.name}", path.read_bytes()) for path in paths]


def _inspections(format, pattern="*"):
    return [inspection for sample in _samples(format, pattern) for inspection in read(*sample).inspections]


def _count(inspections, kind, *columns):
    return Counter(tuple(map(row.get, columns)) for inspection in inspections for row in rows(inspection, kind))


@pytest.mark.parametrize("format", sorted({case.partition("/")[0] for case in LOOK_ALIKES}))
def test_every_sample_is_accepted_whole_and_rejected_when_cut(format):
    for case, data in _samples(format):
        assert read(case, data).errors == ()
        assert read(case, data[: len(data) * 2 // 3].rstrip(b",\r\n")).errors


def test_koh_young_pads_add_up():
    first, second = _inspections("koh-young-spi", "MN*")
    assert _count([first], "pads", "result") == {("pass",): 2563, ("warn",): 1, ("fail",): 20}
    assert _count([second], "pads", "result") == {("pass",): 1791, ("fail",): 1}
    volumes = [sum(row["volume_pct"] for row in rows(panel, "pads")) for panel in (first, second)]
    assert volumes == pytest.approx([226_698.981, 166_689.841], abs=1e-6)


@pytest.mark.parametrize(("name", "results", "analog"), [("cmd*", ["pass"], 732), ("panel*", ["fail", "pass"], 726)])
def test_i3070_boards_and_analog_tests_add_up(name, results, analog):
    boards = _inspections("keysight-i3070", name)
    assert [board.result for board in boards] == results
    assert len({board.panel_barcode for board in boards}) == 1
    assert sum(row["step_type"].startswith("A-") for board in boards for row in rows(board)) == analog


def test_each_spea_run_is_an_attempt():
    runs = _inspections("spea-ict", "testdata*")
    assert [run.result for run in runs] == ["fail"] * 9 + ["pass"]
    assert sum(len(rows(run)) for run in runs) == 13_198


@pytest.mark.parametrize(
    ("format", "name", "calls"),
    [
        ("saki-aoi", "SAKI*", {("fail", "pass"): 28, ("fail", "fail"): 6}),
        ("viscom-repair", "rep_1*", {("fail", "pass"): 5}),
        ("viscom-aoi", "S3*", {("pass", None): 54, ("fail", None): 4}),
    ],
)
def test_calls_and_verdicts_add_up(format, name, calls):
    assert _count(_inspections(format, name), "components", "result", "verdict") == calls
