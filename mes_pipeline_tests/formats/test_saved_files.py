"""A report that went through a spreadsheet or an editor reads as the clean one does, or is refused with the cause."""

import re

import pytest

from mes_pipeline.model.problems import Code
from mes_pipeline_tests.formats.samples import DECLARED, SEPARATORS, sample


def rows_of(good):
    return [line.split(SEPARATORS.get(good.format, ",")) for line in good.text.splitlines()]


def joined(good, rows, separator=None, end="\r\n"):
    return good.saved("".join((separator or SEPARATORS.get(good.format, ",")).join(row) + end for row in rows))


def each_cell(good, change, separator=None):
    return joined(good, [[change(cell) for cell in row] for row in rows_of(good)], separator)


def decimal_comma(cell):
    return cell.replace(".", ",") if re.fullmatch(r" *-?\d+\.\d+", cell) else cell


WAYS = {
    "byte-order mark": lambda good: good.saved(good.text, "utf-8-sig"),
    "UTF-16": lambda good: good.saved(good.text, "utf-16"),
    "LF": lambda good: joined(good, rows_of(good), end="\n"),
    "CR": lambda good: joined(good, rows_of(good), end="\r"),
    "no last line end": lambda good: good.saved(good.text.rstrip()),
    "padded rows": lambda good: joined(good, [row + [""] * (70 - len(row)) for row in rows_of(good)]),
    "a separator after each row": lambda good: joined(good, [[*row, ""] for row in rows_of(good)]),
    "quotes": lambda good: each_cell(good, '"{}"'.format),
    "spaces": lambda good: each_cell(good, " {} ".format),
    "tabs": lambda good: joined(good, rows_of(good), "\t"),
    "semicolons and decimal commas": lambda good: each_cell(good, decimal_comma, ";"),
    "quoted decimal commas": lambda good: each_cell(good, lambda cell: f'"{decimal_comma(cell)}"', ","),
    "a sep line": lambda good: joined(good, [["sep=;"], *rows_of(good)], ";"),
    "empty rows": lambda good: joined(good, [each for row in rows_of(good) for each in (row, [], [""] * len(row))]),
    "a title": lambda good: joined(good, [["Shift report"], ["Printed by", "me"], [], *rows_of(good)]),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("format", DECLARED)
def test_a_saved_file_reads_as_the_clean_one(format, way):
    good = sample(format)
    # Cells in `extra` are text, and stay as they were saved.
    without = ("file_line", "extra") if "comma" in way else ("file_line",)
    assert WAYS[way](good).inspections(without=without) == good.inspections(without=without)


def test_lines_are_those_of_the_saved_file():
    (panel,) = WAYS["empty rows"](sample("spi-block-zh")).inspections()
    assert [pad["file_line"] for pad in panel["pads"]] == [34, 37, 40, 43]


def test_case_spaces_and_full_width_forms_of_headings_do_not_count():
    good = sample("spi-block-en")
    saved = (
        good.edited("Volume(%)", " VOLUME （%）").edited("Pad Count", "pad_count:").edited("NG Upper", "ng upper", 9)
    )
    assert saved.inspections() == good.inspections()


@pytest.mark.parametrize(
    "spelling",
    ["2026-03-15T13:07:00", "2026/3/15 13:07", "15.03.2026 13:07", "3/15/2026 1:07 PM", "15-Mar-2026 13:07:00"],
)
def test_another_spelling_of_the_time_is_the_same_time(spelling):
    good = sample("fct-table")
    assert good.edited("2026.03.15. 13:07", spelling).inspections() == good.inspections()


@pytest.mark.parametrize(
    ("old", "new", "code", "cause"),
    [
        ("2026.03.15. 13:07", "03/04/2026 13:07", Code.AMBIGUOUS, "day first or month first"),
        ("2026.03.15. 13:07", "46096.546", Code.NOT_A_TIME, "day number"),
        ("2026.03.15. 13:07", "2026-03-15", Code.NOT_A_TIME, "not a date and time"),
        ("31.125", "31,125", Code.AMBIGUOUS, "thousands separator"),
        ("HX20931", "2.63E+19", Code.DAMAGED_BARCODE, "spreadsheet"),
        ("HX20931", "2,63E+19", Code.DAMAGED_BARCODE, "spreadsheet"),
        ("HX20931", "HX;20931", Code.AMBIGUOUS, "put quotes around"),
        ("Supply on", '"Supply on', Code.MALFORMED, "can't be split"),
    ],
)
def test_what_is_ambiguous_or_destroyed_is_refused_with_the_cause(old, new, code, cause):
    (error,) = sample("fct-table").edited(old, new).read().errors
    assert (error.code, cause in error.message) == (code, True)


def test_measurements_can_move_with_their_limits_but_not_without():
    good = sample("spi-block-zh")
    head, table = rows_of(good)[:10], rows_of(good)[10:]
    assert joined(good, head + [row[12:] + row[:12] for row in table]).inspections() == good.inspections()
    for moved in ([row[::-1] for row in table], [row[:7] + row[8:] + row[7:8] for row in table]):
        assert {error[0] for error in joined(good, head + moved).errors()} == {Code.AMBIGUOUS}


def test_a_remark_beside_a_barcode_never_becomes_part_of_it():
    good = sample("fct-table")
    assert good.edited("HX20931", "HX20931;;;retest").inspections() == good.inspections()
    assert sample("hipot-block").edited("PS88014", "PS88014\tretest").errors()[0][:3] == (Code.AMBIGUOUS, 3, "S/N")


def test_a_point_among_decimal_commas_is_not_taken_for_either_mark():
    saved = WAYS["semicolons and decimal commas"](sample("fct-table")).edited("31,125", "31.125")
    assert saved.errors() == [(Code.AMBIGUOUS, 14, "Value", "31.125")]


@pytest.mark.parametrize("format", ["spi-block-zh", "fct-table"])
def test_utf8_with_no_mark_is_refused_and_not_read_as_other_characters(format):
    good = sample(format)
    assert [error[0] for error in good.saved(good.text, "utf-8").errors()] == [Code.WRONG_ENCODING]
