import io
import zipfile
from datetime import date
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mes_pipeline.formats.spellings import BadCell
from mes_pipeline.items import cells
from mes_pipeline.items.read import Rejected, read_workbook
from mes_pipeline.model import bounds
from mes_pipeline.model.plant import Plant
from mes_pipeline.model.spreadsheets import guarded, spreadsheet, unguarded
from mes_pipeline_tests.items.office import csv, xlsx

PLANT = Plant(timezone=ZoneInfo("UTC"))
HEADER = ["code", "name", "price"]
CLEAN = [{"code": "007", "name": "继电器", "price": Decimal("1234.5")}]


def read(data):
    """Each row's values, or the codes of its errors."""
    return [[error.code for error in row.errors] or row.values for row in read_workbook(PLANT, "items", data).rows]


def padded(sheet):
    sheet["A2"].number_format = "000"


def among_others(sheet):
    sheet.parent.create_sheet("Notes", 0).append(["name"])


@pytest.mark.parametrize(
    "data",
    [
        csv("code,name,price", "007,继电器,1234.5"),
        csv("Item list", "Name:,Ada", "", " CODE , Name ,PRICE,", ",,,", '007,继电器,"1,234.50",', ",,"),
        csv("sep=;", "price;code;name", "1.234,5;007;继电器"),
        "code\tname\tprice\r\n007\t继电器\t1234.5\r\n".encode("utf-16"),
        csv("code,name,price", "۰۰۷,继电器,۱٬۲۳۴٫۵"),
        csv("ｃｏｄｅ,name,price", "００７,继电器,１２３４．５"),
        xlsx(HEADER, ["007", "继电器", 1234.5]),
        xlsx(["Item list"], [], [None, *HEADER], [], [None, " 007", "继电器 ", "1 234,5"], title="Sheet1"),
        xlsx(HEADER, [7, "继电器", "1234.5"], edit=padded),
        xlsx(HEADER, ["007", "继电器", 1234.5], title="Items", edit=among_others),
    ],
    ids=range(10),
)
def test_a_workbook_reads_the_same_however_it_was_typed_or_saved(data):
    assert read(data) == CLEAN


@pytest.mark.parametrize(
    ("separator", "typed", "expected"),
    [
        (",", ["1.250"], Decimal("1.25")),
        (",", ['"1,250"'], None),
        (",", ['"1,250"', "0.5"], 1250),
        (";", ["1.250"], None),
        (";", ["1.250", "0,5"], 1250),
        (";", ["1,250", "0,5"], Decimal("1.25")),
        (";", ["1,250", "0,5", "0.5"], None),
    ],
)
def test_a_number_that_reads_two_ways_follows_the_others_or_is_refused(separator, typed, expected):
    first = read(csv(f"name{separator}price", *(f"x{separator}{cell}" for cell in typed)))[0]
    assert first == (["AMBIGUOUS"] if expected is None else {"name": "x", "price": expected})


def test_what_a_spreadsheet_has_damaged_is_an_error_and_not_a_value():
    rows = [[12345678901234567890, "a"], [date(2026, 1, 2), "b"], ["C", "#REF!"], ["D", "d", "=1+1"], ["E", "e", 1 / 3]]
    codes = ["DAMAGED_BARCODE", "DAMAGED_BARCODE", "MALFORMED", "MALFORMED", "OUT_OF_RANGE"]
    assert read(xlsx(HEADER, *rows)) == [[code] for code in codes]


def test_a_merged_cell_holds_for_each_of_its_rows():
    data = xlsx(["category", "name"], ["Parts", "a"], [None, "b"], edit=lambda sheet: sheet.merge_cells("A2:A3"))
    assert [row["category"] for row in read(data)] == ["Parts", "Parts"]


def test_a_line_with_shifted_or_missing_cells_is_an_error():
    assert read(b"name,price,unit\nBolt, 5,2,pcs\nNut,1") == [["MALFORMED"], ["CUT_OFF"]]


def test_a_row_of_totals_becomes_no_item():
    assert read(csv("code,name,price", ",Total:,99", "T,Total,1"))[0] == ["AMBIGUOUS"]


def test_lists_in_cells_do_not_pass_for_the_separator():
    assert read(csv("name,programs", "x,a;b;c;d;e;f")) == [{"name": "x", "programs": list("abcdef")}]


def unpacks_to(size, part="xl/sharedStrings.xml"):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr(part, b"")
        archive.infolist()[0].file_size = size
    return out.getvalue()


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda: b"", "EMPTY_FILE"),
        (lambda: csv("code,price", "A,1"), "MISSING_COLUMN"),
        (lambda: csv("name,price,Price"), "AMBIGUOUS"),
        (lambda: "name\n继电器\n".encode("gbk"), "WRONG_ENCODING"),
        (lambda: b"\xd0\xcf\x11\xe0 an xls file", "WRONG_EXTENSION"),
        (lambda: xlsx(HEADER)[:-30], "MALFORMED"),
        (lambda: xlsx(HEADER, title="One", edit=among_others), "AMBIGUOUS"),
        (lambda: bytes(bounds.MAX_FILE_BYTES + 1), "FILE_TOO_LARGE"),
        (lambda: unpacks_to(bounds.MAX_UNPACKED_BYTES + 1), "FILE_TOO_LARGE"),
        (lambda: b"name" + b"\nx" * bounds.MAX_ITEM_ROWS, "FILE_TOO_LARGE"),
        (lambda: xlsx(HEADER, edit=lambda sheet: sheet.cell(bounds.MAX_ITEM_ROWS, 1, "x")), "FILE_TOO_LARGE"),
        (lambda: unpacks_to(bounds.MAX_UNPACKED_BYTES // 2, "xl/styles.xml"), "FILE_TOO_LARGE"),
        (lambda: b"name" + b",x" * 1999 + b"\nx" * (bounds.MAX_ITEM_CELLS // 2000), "FILE_TOO_LARGE"),
        (lambda: xlsx(HEADER, edit=lambda sheet: sheet.cell(40_001, 100, "x")), "FILE_TOO_LARGE"),
        (lambda: csv("name,programs", *["x," + "p;" * 1001] * (bounds.MAX_ITEM_LISTED // 1000)), "FILE_TOO_LARGE"),
        (lambda: xlsx(HEADER, edit=lambda sheet: sheet.cell(9, 16_000, "x")), "FILE_TOO_LARGE"),
    ],
)
def test_a_workbook_that_can_not_be_read_or_is_past_a_limit_is_rejected_with_the_cause(make, code):
    with pytest.raises(Rejected) as caught:
        read(make())
    assert caught.value.problem.code == code


def test_a_spreadsheet_would_neither_run_nor_change_text_in_a_csv_file():
    row = ["=1+1", "@x", "007", "1E5", "26300000000000000001", "B1", -1.5]
    line = spreadsheet("csv", "abcdefg", [row]).decode("utf-8-sig").splitlines()[1]
    assert line == "'=1+1,'@x,'007,'1E5,'26300000000000000001,B1,-1.5"


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("'=-0 1.Ea", max_size=5))
def test_guarded_text_reads_back(text):
    assert unguarded(guarded(text)) == text


@settings(derandomize=True, database=None, deadline=None)
@given(st.sampled_from(["attributes", "programs"]), st.text("ab=:,; ", min_size=1, max_size=9))
def test_a_list_reads_back_from_the_cell_that_the_export_writes(field, text):
    parse = cells.parsers(PLANT, {})[field]
    if (value := cells.value_of(field, parse, text)) and not isinstance(value, BadCell):
        assert parse(cells.written(field, value)) == value
