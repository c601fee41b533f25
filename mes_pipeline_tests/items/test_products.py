from datetime import datetime, timedelta

import pytest

from mes_pipeline.quality.containment import contain
from mes_pipeline.quality.filters import BadQuestion, ContainmentFilter, YieldFilter
from mes_pipeline.quality.trace import trace
from mes_pipeline.quality.yields import yields
from mes_pipeline.simulator import spi, testers
from mes_pipeline_tests.items.office import csv

AT = datetime(2026, 12, 1, 8)
GOOD, BAD = [testers.Step("r1", 100, 90, 110)], [testers.Step("r1", 500, 90, 110)]


@pytest.fixture
def plant(office):
    """GOOD passes, at ICT's second attempt. SKIPS has no ICT, FAILS fails it last, and OTHER is no known product."""
    office.factory.publish(
        spi.spi_file(AT, ["GOOD", "SKIPS", "FAILS"], {"U7": 100}, program="PSU-T"),
        spi.spi_file(AT + timedelta(minutes=1), ["OTHER"], {"U7": 100}, program="LED-T"),
        testers.ict_file(AT + timedelta(minutes=10), {"GOOD": BAD, "FAILS": GOOD}, program="PSU", panel="PANEL"),
        testers.ict_file(AT + timedelta(minutes=20), {"GOOD": GOOD, "FAILS": BAD}, program="PSU", panel="PANEL"),
        *(testers.fct_file(AT + timedelta(hours=1), code, GOOD, program="PSU") for code in ("GOOD", "SKIPS")),
    )
    office.load(csv("code,name,programs,route", "0300,Power supply,psu-t; PSU,spi; ict; fct"))
    return office.factory.store, office.factory.plant


def test_a_trace_names_the_product_and_says_whether_its_route_was_passed(plant, office):
    def judged(barcode, allowed=None):
        return [
            (each.code, each.verdict, each.failed, each.skipped) for each in trace(*plant, barcode, allowed).products
        ]

    assert judged("GOOD") == [("0300", "passed", [], [])]
    assert judged("SKIPS") == [("0300", "skipped", [], ["ict"])]
    assert judged("FAILS") == judged("PANEL") == [("0300", "failed", ["ict"], [])]
    assert trace(*plant, "FAILS").products[0].unfinished == ["fct"]
    assert judged("OTHER") == []
    assert judged("GOOD", ["line1-ict"]) == [("0300", "unknown", [], [])]
    office.load(b"not a workbook")
    office.submit(b"still waiting")
    assert "items" not in {gap.source for gap in contain(*plant, ContainmentFilter(product="0300")).gaps}


def test_a_board_on_its_way_has_skipped_nothing_but_is_counted_and_can_be_listed(plant, office):
    def listed(route):
        found = contain(*plant, ContainmentFilter(route=route, lot="NEW"))
        left_out = sum(gap.count for gap in found.gaps if gap.kind == "unfinished")
        return {each.barcode: each.route for each in found.boards}, left_out

    office.factory.publish(spi.spi_file(AT + timedelta(hours=2), ["LATE"], program="PSU-T", lot="NEW"))
    assert trace(*plant, "LATE").products[0].verdict == "unfinished"
    assert listed("skipped") == listed("either") == ({}, 1)
    assert listed("unfinished") == ({"LATE": "yet to reach ict, fct"}, 0)
    office.factory.publish(testers.fct_file(AT + timedelta(hours=3), "LATE", GOOD, program="PSU"))
    assert (listed("skipped"), listed("unfinished")) == (({"LATE": "skipped ict"}, 0), ({}, 0))


def test_containment_and_yield_show_and_filter_by_product_and_route(plant):
    def listed(**asked):
        return {each.barcode: (each.product, each.route) for each in contain(*plant, ContainmentFilter(**asked)).boards}

    skips, fails = {"SKIPS": ("0300", "skipped ict")}, {"FAILS": ("0300", "failed ict; yet to reach fct")}
    assert listed(product="0300") == {"GOOD": ("0300", "passed")} | skips | fails
    assert listed(route="failed") == fails
    assert listed(route="skipped") == skips
    assert listed(route="either") == skips | fails
    assert [gap.count for gap in contain(*plant, ContainmentFilter(route="failed")).gaps if gap.kind == "no_route"] == [
        1
    ]
    with pytest.raises(BadQuestion, match="No item"):
        listed(product="300")

    def boards(**asked):
        return [(row.product, row.station, row.boards) for row in yields(*plant, YieldFilter(**asked)).rows]

    own = [("0300", "spi", 3), ("0300", "ict", 2), ("0300", "fct", 2)]
    assert boards(by="product") == [(None, "spi", 1), *own]
    assert boards(by="program", product="0300") == [*own[1:], own[0]]
