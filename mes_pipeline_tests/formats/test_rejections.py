"""What is wrong with a report is told with its line, column and value, and what a correction can mend is mended."""

from dataclasses import replace

import pytest

from mes_pipeline.formats.read import too_large
from mes_pipeline.model.bounds import MAX_FILE_BYTES
from mes_pipeline.model.problems import MAX_PROBLEMS, Code
from mes_pipeline_tests.formats.samples import sample

SPI = sample("spi-block-zh")
BARCODES = "条形码,26031214150700004471,KW4472,,"


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("102.4", "1O2.4", (Code.NOT_A_NUMBER, 12, "体积(%)", "1O2.4")),
        ("102.4", "inf", (Code.NOT_A_NUMBER, 12, "体积(%)", "inf")),
        ("102.4", "-102.4", (Code.OUT_OF_RANGE, 12, "体积(%)", "-102.4")),
        ("210,70", "21O,70", (Code.NOT_A_NUMBER, 12, "高度(um) NG上限", "21O")),
        ("OK,1,1,1", "OK,1,1.5,1", (Code.NOT_A_NUMBER, 12, "MOUNT块编号", "1.5")),
        ("WN,1,1", "??,1,1", (Code.UNKNOWN_WORD, 13, "判定结果", "??")),
        ("C12", "C" * 129, (Code.TOO_LONG, 12, "部品名", "C" * 129)),
        ("0031", "L" * 129, (Code.TOO_LONG, 5, "批号", "L" * 129)),
        ("KW4472", "2.6E+19", (Code.DAMAGED_BARCODE, 7, "条形码", "2.6E+19")),
        ("检查焊盘数,4", "检查焊盘数,four", (Code.NOT_A_NUMBER, 8, "检查焊盘数", "four")),
        ("批号,0031", "", (Code.MISSING_VALUE, None, "批号", "")),
    ],
)
def test_a_wrong_cell_is_located_and_can_be_corrected(old, new, error):
    bad = SPI.edited(old, new)
    assert bad.errors() == [error]
    right = {"210,70": "210", "OK,1,1,1": "1", "WN,1,1": "WN"}.get(old, old.rpartition(",")[2])
    assert bad.inspections({bad.read().errors[0].key: right}) == SPI.inspections()


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("检查焊盘数,4", "检查焊盘数,5", (Code.COUNT_MISMATCH, 8, "检查焊盘数", "5")),
        ("高度(um)", "厚度", (Code.MISSING_COLUMN, 11, "高度(um)", None)),
        (BARCODES, "条形码,A1,A2,", (Code.BAD_BARCODE_BLOCK, 7, "条形码", None)),
        (BARCODES, "条形码,A1,A2,A3,A4,", (Code.BAD_BARCODE_BLOCK, 7, "条形码", None)),
        (BARCODES, "", (Code.BAD_BARCODE_BLOCK, None, "条形码", None)),
        ("编号,1,2,3,", "编号,1,2,2,", (Code.BAD_BARCODE_BLOCK, 6, "MOUNT块编号", "1 2 2")),
        ("OK,1,3,4", "OK,1,9,4", (Code.BAD_BARCODE_BLOCK, 15, "MOUNT块编号", "9")),
        ("OK,1,1,1,", "OK,1,1,1,x,", (Code.MALFORMED, 12, None, None)),
        ("机器名称", "批号,0032\r\n机器名称", (Code.AMBIGUOUS, 6, "批号", "0031")),
    ],
)
def test_a_wrong_structure_is_located(old, new, error):
    assert SPI.edited(old, new).errors() == [error]


def test_bytes_that_are_not_gbk_are_located():
    assert replace(SPI, data=SPI.data.replace(b"00123", b"\xff\xff")).errors() == [
        (Code.WRONG_ENCODING, 15, None, None)
    ]


def test_a_last_number_that_was_cut_short_is_not_believed():
    good = sample("spi-text")
    assert replace(good, data=good.data[:-3]).errors() == [(Code.CUT_OFF, 5, None, "8")]


def test_a_file_past_the_limit_is_refused_by_its_size():
    assert too_large(MAX_FILE_BYTES) is None
    assert replace(SPI, data=bytes(MAX_FILE_BYTES + 1)).errors()[0][0] == Code.FILE_TOO_LARGE


def test_unreadable_cells_do_not_hide_those_out_of_range():
    report = SPI.edited("102.4", "x").edited("61.5", "-61.5").edited("96.3", "y").read()
    assert [(error.file_line, error.value) for error in report.errors] == [(12, "x"), (13, "y"), (13, "-61.5")]
    assert (report.error_total, report.error_rows, report.total_rows, report.drafts) == (3, 2, 4, ())


def test_errors_are_capped_and_counted():
    good = sample("fct-table")
    report = good.saved(good.text + "Step;1;x;2;V;Passed\r\n" * 500).read()
    assert (len(report.errors), report.error_total, report.error_rows) == (MAX_PROBLEMS, 500, 500)


def test_a_correction_mends_only_its_own_cell():
    bad = SPI.edited("102.4", "x").edited("61.5", "x")
    first, second = bad.read().errors
    assert bad.read({first.key: "102.4"}).errors == (second,)


def test_a_correction_is_validated_and_can_be_corrected_again():
    bad = SPI.edited("102.4", "x")
    (unreadable,) = bad.read().errors
    assert bad.read({unreadable.key: "y"}).errors[0].key == unreadable.key
    (negative,) = bad.read({unreadable.key: "-1"}).errors
    assert negative.code == Code.OUT_OF_RANGE
    assert bad.inspections({unreadable.key: "-1", negative.key: "102.4"}) == SPI.inspections()


@pytest.mark.parametrize("name", ["Copy of it.csv", "KW_20261312141507_NG.csv"])
def test_a_file_name_can_be_corrected(name):
    bad = replace(SPI, name=name)
    (error,) = bad.read().errors
    assert error.code == Code.BAD_FILE_NAME
    assert bad.inspections({error.key: SPI.name}) == SPI.inspections()


def test_an_unknown_column_is_reported_and_keeps_its_limits_to_itself():
    lines = SPI.text.splitlines()
    wider = SPI.saved(
        "\n".join([*lines[:10], lines[10] + ",共面(um),NG上限", *(f"{row},3,9" for row in lines[11:]), ""])
    )
    assert wider.inspections() == SPI.inspections()
    assert [(each.code, each.column) for each in wider.read().warnings] == [(Code.UNKNOWN_COLUMN, "共面(um)")]


def test_a_limit_in_a_unit_that_cannot_be_converted_is_refused():
    assert sample("hipot-block").edited("5.000\tmA", "5.000\tMA").errors() == [
        (Code.UNKNOWN_UNIT, 12, "High", "5.000 MA")
    ]
