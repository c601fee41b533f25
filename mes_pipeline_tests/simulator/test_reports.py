"""What the simulator says it wrote is exactly what the readers read."""

from datetime import date, datetime

import numpy as np
import pytest

from mes_pipeline.simulator import aoi, days, paste, spi, testers
from mes_pipeline.simulator.demo import demo_day
from mes_pipeline.simulator.testers import Step
from mes_pipeline_tests.simulator.reading import ZONE, read_all

DAY, AT = date(2025, 6, 3), datetime(2025, 6, 3, 8, 30, 15)


def read_back(files):
    """Asserts that each file reads as written, and returns the inspections of each."""
    files = list(files)
    reports = read_all((file.format, file.path, file.data) for file in files)
    for file, report in zip(files, reports, strict=True):
        assert {error.code for error in report.errors} == ({file.fault} if file.fault else set()), file
        if file.fault:
            continue
        found = report.inspections
        tables = [table for each in found for table in each.tables.values()]
        assert {each.inspected_at for each in found} == {file.inspected_at.replace(tzinfo=ZONE)}, file
        assert tuple(board.barcode for each in found for board in each.boards) == file.barcodes, file
        assert {each.result for each in found} - {"pass"} == {file.result} - {"pass"}, file
        assert sum(table.num_rows for table in tables) == file.rows, file
        for column, written in file.values.items():
            np.testing.assert_array_equal(np.concatenate([table[column].to_numpy() for table in tables]), written)
    return [report.inspections for report in reports]


@pytest.mark.parametrize("seed", range(5))
def test_any_day_of_paste_reports_reads_back_exactly(seed):
    pads, programs, boards = np.random.default_rng(seed).integers(1, (400, 5, 7)).tolist()
    files = days.spi_day(DAY, 12, pads, seed, programs, boards=boards, limits_change=True, bad_share=1 / 3)
    assert sum(map(len, read_back(files))) == 8


def test_small_reports_of_every_tester_read_back_exactly():
    files = list(days.steps_day(DAY, 45))
    assert {file.format for file in files} == set(days.TEST_FORMATS)
    assert all(read_back(files))


def test_a_day_of_the_demo_reads_back_exactly():
    files = list(demo_day(DAY))
    assert sum(map(bool, read_back(files))) == sum(not file.fault for file in files) > 300


def test_a_seed_gives_the_same_bytes_and_another_seed_other_barcodes():
    first, again, other = (list(days.spi_day(DAY, 3, 20, seed)) for seed in (1, 1, 2))
    assert [file.data for file in first] == [file.data for file in again]
    assert not {code for file in first for code in file.barcodes} & {code for file in other for code in file.barcodes}


def test_limits_can_change_within_a_program():
    found = read_back(days.spi_day(DAY, 4, 8, programs=1, limits_change=True))
    assert [each.tables["pads"]["volume_pct_low"][0].as_py() for (each,) in found] == [50, 50, 55, 55]


def test_a_small_report_holds_what_was_chosen():
    barcodes = ["板<b>1</b>", None]
    printed, looked, tested = read_back(
        [
            spi.spi_file(AT, barcodes, {"U7": [45, 60]}, lot="L7", stated="Judge"),
            aoi.aoi_file(AT, barcodes, [aoi.Call("U7"), aoi.Call("R1", 2, false_call=True)]),
            testers.ict_file(AT, {"B1": [Step("r1", 120)], "B2": [Step("r1", 100)]}, panel="P1"),
        ]
    )
    assert (printed[0].lot, printed[0].tables["pads"]["result"].to_pylist()) == ("L7", ["fail", "warn"])
    assert looked[0].tables["components"]["verdict"].to_pylist() == ["fail", "pass"]
    assert [(each.panel_barcode, board.result) for each in tested for board in each.boards] == [
        ("P1", "fail"),
        ("P1", "pass"),
    ]


def test_a_value_too_wide_for_its_cell_is_not_written_as_another():
    with pytest.raises(ValueError, match="too large"):
        spi.block_report(AT, ["B1"], paste.lay_out("P-T", 1, 1), paste.nominal(1) * 100)
