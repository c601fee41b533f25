"""Numbers and times in their many spellings."""

from datetime import datetime

import pytest

from mes_pipeline.formats import spellings
from mes_pipeline.formats.reading import Reading
from mes_pipeline_tests.formats.samples import ZONE


@pytest.mark.parametrize(
    ("cell", "mark", "value"),
    [
        ("1.234", ".", 1.234),
        ("1,234", ",", 1.234),
        ("0,125", ".", 0.125),
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("55 998 940", ".", 55998940),
        ("−1,5E-3", ",", -0.0015),
        ("１２.５", ".", 12.5),
    ],
)
def test_a_number_with_one_meaning_is_read(cell, mark, value):
    assert spellings.number(cell, mark) == value


@pytest.mark.parametrize("cell", ["1_000", "nan", "-inf", "1e999", "0x10", "1,234", "1.2.3", "12 34", "٣"])
def test_anything_else_is_an_error_and_no_value(cell):
    reading = Reading("a", b"", ZONE)
    assert (reading.number(cell, 1, "x"), reading.error_total) == (None, 1)


@pytest.mark.parametrize("cell", ["2026年3月4日 下午12:05:00", "March 4, 2026 12:05 pm", "04.03.2026 12:05"])
def test_a_time_with_one_meaning_is_read(cell):
    assert spellings.time(cell) == datetime(2026, 3, 4, 12, 5)


@pytest.mark.parametrize("cell", ["2026121083000", "2026-02-30 08:00", "10/11/12 08:00", "08:00", ""])
def test_a_time_that_is_partial_impossible_or_ambiguous_is_refused(cell):
    with pytest.raises(spellings.BadCell):
        spellings.time(cell, ["%Y%m%d%H%M%S"])


def test_the_same_fault_twice_in_one_line_has_two_keys():
    def read(corrections):
        reading = Reading("a", b"", ZONE, corrections)
        return [reading.number("x", 1, "value") for _ in range(2)], reading.errors

    assert read({read({})[1][1].key: "2"})[0] == [None, 2]
