"""Yield, the Pareto and false calls, against cases worked out here."""

import json
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest

from mes_pipeline.quality.filters import BadQuestion, Period, YieldFilter, asked
from mes_pipeline.quality.yields import pareto, yields
from mes_pipeline.simulator.aoi import Call, aoi_file
from mes_pipeline.simulator.spi import spi_file, spoil
from mes_pipeline.simulator.testers import Step, ict_file
from mes_pipeline_tests.factory import PLANT
from mes_pipeline_tests.quality.line import BAD, GOOD, at, mes
from mes_pipeline_tests.web.client import Api

DAY = 24 * 60


def table(factory, allowed=None, **filters):
    rows = yields(factory.store, factory.plant, YieldFilter(**filters), allowed).rows
    return [
        (r.day and r.day.day, r.station, r.side, r.boards, r.first_pass.numerator, r.last_pass.numerator, r.retests)
        for r in rows
    ]


def test_a_small_line_has_the_yields_that_one_counts_on_paper(factory, capsys):
    factory.configure(f'golden_boards = ["GOLD"]\n{PLANT}')
    factory.publish(
        # Top: A fails alone and B only warns, so 3 of 4. Printed again the next day, all pass.
        spi_file(at(0), ["A", "B", "C", "D"], {"U7": [45, 60, 100, 100]}),
        spi_file(at(DAY), ["A", "B", "C", "D"]),
        spi_file(at(1), ["A", None], program="SIM100-B"),
        # A passes at its third attempt, B never, C at once: 1 of 3, then 2 of 3. D comes a day later.
        ict_file(at(10), {"A": BAD, "B": BAD, "C": GOOD, "GOLD": BAD}),
        ict_file(at(20), {"A": BAD}),
        ict_file(at(DAY + 20), {"A": GOOD, "D": GOOD}),
        spoil(spi_file(at(2), ["E"])),
    )
    assert table(factory, by="day") == [
        (1, "spi", "bottom", 1, 1, 1, 0),
        (1, "spi", "top", 4, 3, 4, 4),
        (1, "ict", None, 3, 1, 2, 2),
        (2, "ict", None, 1, 1, 1, 0),
    ]
    found = yields(factory.store, factory.plant, YieldFilter())
    assert [(each.line, each.value) for each in found.rolled] == [("Line01", 1 * 3 / 4 * 2 / 4)]
    assert [(gap.kind, gap.count) for gap in found.gaps[:2]] == [("unread_barcodes", 1), ("rejected", 1)]
    assert table(factory, station="ICT", first_day="2025/3/2") == [(None, "ict", None, 1, 1, 1, 0)]
    assert table(factory, ["line1-ict"]) == [(None, "ict", None, 4, 2, 3, 2)]
    assert "50.00% (2/4)" in mes(capsys, "yield", "--station", "ict")
    printed = json.loads(mes(capsys, "yield", "--by", "day,program", "--json"))
    assert printed["rows"] == Api(factory).get("/yield?by=day&by=program&line=").json()["rows"]


def test_a_late_file_moves_a_board_to_the_day_of_its_true_first_attempt(factory):
    factory.publish(ict_file(at(DAY), {"A": GOOD}))
    assert table(factory, by="day") == [(2, "ict", None, 1, 1, 1, 0)]
    factory.publish(ict_file(at(0), {"A": BAD}))
    assert table(factory, by="day") == [(1, "ict", None, 1, 0, 1, 1)]


def test_an_unread_board_is_followed_by_its_place_on_its_panel_and_counts_once_when_it_is_read(factory):
    factory.publish(ict_file(at(0), {"A": GOOD, "NOREAD": BAD}, panel="P"))
    assert table(factory) == [(None, "ict", None, 2, 1, 1, 0)]
    factory.publish(ict_file(at(5), {"B": BAD}, panel="P", first_position=2))
    assert table(factory) == [(None, "ict", None, 2, 1, 1, 1)]
    factory.publish(ict_file(at(9), {"B": GOOD}))
    assert table(factory) == [(None, "ict", None, 2, 1, 2, 2)]


def test_the_pareto_leaves_out_what_operators_passed_and_counts_it_as_false_calls(factory):
    calls = [Call("U7"), Call("U7", 2), Call("R1", defect="Missing"), Call("C1", false_call=True)]
    factory.publish(aoi_file(at(0), ["A", "B"], calls), spi_file(at(1), ["A"], {"U7": 45}, stated="Judge"))
    found = pareto(factory.store, factory.plant, Period())
    assert [(each.name, each.defect, each.count, each.cumulative) for each in found.defects] == [
        ("U7", "Insufficient solder", 2, 2 / 3),
        ("R1", "Missing", 1, 1),
    ]
    rates = [(each.station, each.rate.numerator, each.rate.denominator) for each in found.false_calls]
    assert rates == [("aoi", 1, 4), ("spi", 1, 1)]
    factory.configure(f'golden_boards = ["B"]\n{PLANT}')
    assert pareto(factory.store, factory.plant, Period()).total == 2


def test_a_step_that_passes_when_it_is_tried_again_is_no_defect_unless_nothing_else_explains_a_failure(factory):
    def run(minute, status, *steps):
        file = ict_file(at(minute), {f"B{minute}": steps})
        return replace(file, data=file.data.replace(b"|06|", b"|%s|" % status))

    factory.publish(
        run(0, b"00", Step("retried", 120), Step("retried", 115), Step("retried", 100)),
        run(1, b"06", Step("retried", 120), Step("retried", 100), Step("broken", 120)),
        run(2, b"06", Step("looped", 120), Step("looped", 100)),
        run(3, b"06", Step("worsened", 100), Step("worsened", 120), Step("rail", 6, 4, 5), Step("rail", 3, 2, 4)),
    )
    found = pareto(factory.store, factory.plant, Period()).defects
    assert {each.name: each.count for each in found} == {"broken": 1, "looped": 1, "worsened": 1, "rail": 1}


def test_the_reading_behind_an_optical_call_is_no_second_defect(factory):
    factory.configure(f'{PLANT}\n[sources.vision]\nline = "Line01"\nstation = "aoi"\nformat = "viscom-aoi"\n')
    report = Path(__file__).parents[1] / "formats/vendors/cases/viscom-aoi/panel.xml"
    factory.store.buckets.deliver("vision", report.name, report.read_bytes())
    factory.publish()
    found = pareto(factory.store, factory.plant, Period())
    assert [(each.name, each.defect, each.count) for each in found.defects] == [("U9", "Pin.Bridge", 1)]


@pytest.mark.parametrize("day", ["2025-03-01", "2025/3/1", "2025.03.01", "20250301", " 2025-3-1 ", date(2025, 3, 1)])
def test_a_day_may_be_spelled_as_people_type_it(day):
    assert asked(Period, first_day=day).first_day == date(2025, 3, 1)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"first_day": "01/03/2025"}, 'first_day: "01/03/2025" is not a date'),
        ({"first_day": "2025-03-02", "last_day": "2025-03-01"}, "the first day is after the last"),
        ({"last_day": "0001-01-01"}, "out of range"),
        ({"by": "shift"}, "by: Input should be 'day'"),
    ],
)
def test_a_filter_that_means_nothing_is_refused_with_its_cause(given, cause):
    with pytest.raises(BadQuestion, match=cause):
        asked(YieldFilter, **given)
