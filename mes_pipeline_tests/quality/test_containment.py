"""Which boards match, as a list and as a spreadsheet."""

import csv
import io
import json

import openpyxl
import pytest

from mes_pipeline.model.problems import MesError
from mes_pipeline.quality import containment
from mes_pipeline.quality.filters import BadQuestion, ContainmentFilter, asked
from mes_pipeline.simulator.aoi import aoi_file
from mes_pipeline.simulator.spi import spi_file
from mes_pipeline.simulator.testers import ict_file
from mes_pipeline_tests.quality.line import BAD, GOOD, at, mes, panel_paste
from mes_pipeline_tests.web.client import Api


def contain(factory, allowed=None, **filters):
    return containment.contain(factory.store, factory.plant, asked(ContainmentFilter, **filters), allowed)


def barcodes(factory, **filters):
    return [board.barcode for board in contain(factory, **filters).boards]


def test_each_filter_finds_the_boards_themselves_and_not_their_siblings(factory, monkeypatch):
    factory.publish(
        spi_file(at(0), ["A", "B"], {"U7": [45, 70], "R1": [100, 60]}, lot="L1"),
        spi_file(at(60), ["C", None], {"U7": [150, 69.9]}, lot="L2", machine="SPI-9", program="OTHER-T"),
        ict_file(at(1000), {"A": BAD, "B": GOOD}, lot="L3"),
        ict_file(at(1010), {"A": GOOD}, lot="L3"),
    )
    volume = {"component": "u7", "metric": "volume_pct"}
    assert barcodes(factory, lot="l1") == barcodes(factory, station="ict") == ["A", "B"]
    assert barcodes(factory, program="other-t") == barcodes(factory, machine="SPI-9") == ["C", None]
    assert barcodes(factory, since="2025-03-01 9:00", until="2025-03-01") == ["C", None]
    assert barcodes(factory, until="2025-03-01T00:00:00Z") == ["A", "B"]
    assert barcodes(factory, result="FAIL") == ["A"]
    assert barcodes(factory, line="Line03") == barcodes(factory, lot="L9") == []
    assert barcodes(factory, **volume, above=60, below=100) == ["B", None]
    assert barcodes(factory, **volume, above=100, below=60) == ["A", "C"]
    assert barcodes(factory, metric="volume_pct", below=65) == ["A", "B"]
    assert barcodes(factory, component="R1", metric="value", above=110) == ["A"]

    found = contain(factory, **volume, below=70)
    assert [(board.barcode, board.value) for board in found.boards] == [("A", 45), (None, 69.9)]
    assert (found.total, found.unread, found.stations) == (2, 1, ["spi top", "ict"])
    assert {step: (last.result, last.attempts) for step, last in found.boards[0].last.items()} == {
        "spi top": ("fail", 1),
        "ict": ("pass", 2),
    }
    assert found.gaps[0].message == "1 matching board had no readable barcode."
    assert contain(factory, line="Line1").gaps[0].message == 'plant.toml has no line "Line1".'
    limited = contain(factory, ["line1-ict"], line="Line01")
    assert (limited.total, limited.stations, limited.gaps[-1].kind) == (2, ["ict"], "limited")

    monkeypatch.setattr(containment, "MAX_INSPECTIONS", 3)
    refused = {
        "Say which boards": {"metric": "volume_pct"},
        "need a metric": {"below": 70},
        'named "U77"': volume | {"component": "U77", "below": 70},
        "ends before it starts": {"since": "2025-03-02", "until": "2025-03-01"},
        "More than 3 inspections": {"line": "Line01"},
    }
    for cause, filters in refused.items():
        with pytest.raises(BadQuestion, match=cause):
            contain(factory, **filters)


def test_a_panel_that_matched_brings_the_boards_that_other_stations_read(factory):
    factory.publish(
        panel_paste(at(0), "P"),
        ict_file(at(9), {"A": GOOD, "B": BAD}, panel="P"),
        spi_file(at(20), ["C", None], {"U7": [100, 45]}),
        aoi_file(at(25), ["C", "D"]),
    )
    found = contain(factory, line="Line02")
    assert [(board.barcode, board.via) for board in found.boards] == [("P", "board"), ("A", "panel"), ("B", "panel")]
    assert [containment.shown(board.last["ict"]) for board in found.boards] == ["fail", "pass", "fail"]
    assert containment.shown(found.boards[1].last["spi top"]) == "pass (panel)"
    assert barcodes(factory, station="spi", result="fail") == [None, "D"]


def test_barcodes_stay_text_in_spreadsheets_which_carry_the_gaps(factory, capsys, tmp_path):
    codes = ["00123", "=1+1", "12345678901234567890", "板<b>"]
    factory.publish(spi_file(at(0), [*codes, None], lot="L1"))
    api = Api(factory)
    rows = list(openpyxl.load_workbook(io.BytesIO(api.get("/containment.xlsx?lot=L1").content)).active.rows)
    assert [(row[0].value, row[0].data_type) for row in rows[1:5]] == [(code, "s") for code in codes]
    assert rows[1][-1].value.startswith("1 matching board had no readable barcode.")
    mes(capsys, "contain", "--lot", "L1", "--output", tmp_path / "l1.CSV")
    assert (tmp_path / "l1.CSV").read_bytes() == api.get("/containment.csv?lot=L1").content
    written = csv.DictReader(io.StringIO((tmp_path / "l1.CSV").read_text("utf-8-sig")))
    assert [row["barcode"] for row in written] == ["'00123", "'=1+1", "'12345678901234567890", "板<b>", ""]
    page = api.get("/containment?lot=L1&limit=2&offset=1").json()
    assert (page["total"], page["boards"]) == (
        5,
        json.loads(mes(capsys, "contain", "--lot=L1", "--json"))["boards"][1:3],
    )
    assert api.get("/containment?lots=L1").status_code == 400
    assert "(unread)" in mes(capsys, "contain", "--lot", "L1")
    with pytest.raises(MesError, match="No such file"):
        mes(capsys, "contain", "--lot", "L1", "--output", tmp_path / "none" / "l1.csv")
