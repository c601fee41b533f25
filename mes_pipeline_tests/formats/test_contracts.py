"""Each declared format against its golden result, the field samples, and what the simulator writes."""

import json
import math
import os
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mes_pipeline.formats import catalog
from mes_pipeline.formats.read import read_report
from mes_pipeline.model.checks import check_reports
from mes_pipeline.model.problems import Code
from mes_pipeline.simulator import spi
from mes_pipeline_tests.formats.samples import CASES, DECLARED, ZONE, Sample, sample


def test_every_built_in_declaration_has_a_golden_result():
    assert sorted(path.stem for path in (Path(catalog.__file__).parent / "declarations").iterdir()) == DECLARED


@pytest.mark.parametrize("format", DECLARED)
def test_a_sample_gives_its_golden_result(format):
    assert sample(format).inspections() == json.loads((CASES / format / "golden.json").read_bytes())
    assert not sample(format).read().warnings


@pytest.mark.parametrize("format", DECLARED)
def test_a_wrong_extension_an_empty_file_and_a_wrong_encoding_are_rejected(format):
    good = sample(format)
    assert replace(good, name=f"{good.name}.bak").errors()[0][0] == Code.WRONG_EXTENSION
    assert replace(good, data=b"\xef\xbb\xbf\r\n").errors()[0][0] == Code.EMPTY_FILE
    assert good.saved(good.text, "utf-16-le").errors()[0][0] == Code.WRONG_ENCODING


@pytest.mark.parametrize("format", ["spi-block-zh", "spi-block-en", "aoi-wide"])
def test_a_name_that_does_not_fit_is_rejected(format):
    assert replace(sample(format), name="copy.csv").errors() == [(Code.BAD_FILE_NAME, None, "file name", "copy.csv")]


def field_sample(format):
    if not (folder := os.environ.get("MES_FIELD_SAMPLES")):
        pytest.skip("MES_FIELD_SAMPLES is not set")
    path = min((Path(folder) / format).iterdir())
    (inspection,) = Sample(format, path.name, path.read_bytes()).inspections()
    return inspection


def test_the_field_sample_of_spi_block_zh_has_its_counted_figures():
    panel = field_sample("spi-block-zh")
    assert (panel["side"], panel["result"], len(panel["boards"]), len(panel["pads"])) == ("bottom", "pass", 4, 24)
    assert math.fsum(pad["volume_pct"] for pad in panel["pads"]) == pytest.approx(2626.1)
    assert sum("bridge_um" not in pad for pad in panel["pads"]) == 2


def test_the_field_sample_of_fct_table_has_its_counted_figures():
    run = field_sample("fct-table")
    results = [step["result"] for step in run["measurements"]]
    assert (run["result"], len(results), results.count("fail")) == ("fail", 12, 7)


@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(st.lists(st.none() | st.text('AB019,;"<=状 ', min_size=3, max_size=9).map("{}7".format), min_size=1, max_size=5))
def test_any_barcode_reads_back_as_written(barcodes):
    barcodes = [code and code.strip() for code in barcodes]
    file = spi.spi_file(datetime(2026, 3, 1, 8), barcodes)
    (panel,) = Sample(file.format, file.path, file.data).inspections()
    assert [board.get("barcode") for board in panel["boards"]] == barcodes


def read_all(good, versions):
    format = catalog.load_format(good.format)
    reports = check_reports([read_report(format, good.name, data, ZONE) for data in versions])
    for report in reports:
        assert bool(report.inspections) != bool(report.errors)
        assert all(e.file_line or e.column or e.code == Code.EMPTY_FILE for e in report.errors)
    return reports


@pytest.mark.parametrize("format", DECLARED)
def test_a_cut_file_is_rejected_or_has_only_whole_rows(format):
    good = sample(format)
    cuts = range(len(good.data) - 1, 0, -1 - len(good.data) // 400)
    whole = [row for each in good.read().inspections for table in each.tables.values() for row in table.to_pylist()]
    for cut, report in zip(cuts, read_all(good, [good.data[:cut] for cut in cuts]), strict=True):
        rows = [row for each in report.inspections for table in each.tables.values() for row in table.to_pylist()]
        for row, expected in zip(rows, whole, strict=False):
            differing = {name for name, value in row.items() if value != expected[name]}
            assert differing <= {"machine_result"}, cut  # HIGH FAIL, cut to HIGH, is still a failure.
        if rows and format.startswith(("spi-block", "efficiency", "open-short")):
            assert len(rows) == len(whole)


@pytest.mark.parametrize("format", DECLARED)
def test_damaged_bytes_give_a_result_or_a_located_error(format):
    good, random = sample(format), np.random.default_rng(7)
    scraps = [b"", b'"', b",", b";", b"\t", b"\n", b"\r", b"\0", b"\xff", b"-", b"nan", b"1e999", b":", b"9" * 300]
    versions = []
    for _ in range(150):
        data = bytearray(good.data)
        for at in random.integers(0, len(data), random.integers(1, 4)):
            data[at : at + random.choice([0, 1, 1, 40])] = scraps[random.integers(len(scraps))]
        versions.append(bytes(data))
    assert any(report.errors for report in read_all(good, versions))
