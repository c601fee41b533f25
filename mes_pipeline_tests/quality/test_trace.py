"""A barcode's history, and the gaps that it states."""

import json
from dataclasses import replace

import pytest

from mes_pipeline.ingest.archive import archive
from mes_pipeline.quality import trace as tracing
from mes_pipeline.quality.containment import contain
from mes_pipeline.quality.filters import BadQuestion, ContainmentFilter
from mes_pipeline.quality.search import choices, search
from mes_pipeline.simulator.aoi import Call, aoi_file
from mes_pipeline.simulator.spi import spi_file, spoil
from mes_pipeline.simulator.testers import fct_file, ict_file
from mes_pipeline.storage.store import open_store
from mes_pipeline_tests.quality.line import AT, BAD, GOOD, at, mes, panel_paste
from mes_pipeline_tests.web.client import Api, bearer


def trace(factory, barcode, allowed=None):
    return tracing.trace(factory.store, factory.plant, barcode, allowed)


def timeline(found):
    return [(each.station, each.attempt, each.via, each.board_result) for each in found.inspections]


def gaps(found, *but):
    return [(gap.kind, gap.source, gap.path) for gap in found.gaps if gap.kind not in ("silent", *but)]


def test_a_board_has_its_own_result_and_rows_though_each_machine_numbers_it_differently(factory):
    factory.publish(
        spi_file(at(0), ["A", "B"], {"R1": 100, "U7": [45, 101]}),
        aoi_file(at(5), ["B", "A"], [Call("U7", position=2)]),
        ict_file(at(9), {"A": BAD, "B": GOOD}, panel="P"),
        ict_file(at(20), {"A": GOOD}, panel="P"),
    )
    a, b = trace(factory, "A"), trace(factory, " B\r\n")
    assert [row[3] for row in timeline(a)] == ["fail", "fail", "fail", "pass"]
    assert timeline(b) == [("spi", 1, "board", "pass"), ("aoi", 1, "board", "pass"), ("ict", 1, "board", "pass")]
    assert (a.inspections[-1].attempt, a.panels, a.siblings) == (2, ["P"], ["B"])
    printed, seen = a.inspections[:2]
    assert printed.inspected_at.isoformat() == "2025-03-01T08:00:00+08:00"
    assert [(pad["component"], pad["volume_pct"]) for pad in printed.rows("pads")] == [("U7", 45), ("R1", 100)]
    assert b.inspections[1].rows("components") == []
    earlier, pads = a.paste_under(seen, seen.components[0])
    assert (earlier.id, [(pad["volume_pct"], pad["volume_pct_low"]) for pad in pads]) == (printed.id, [(45, 50)])


def test_a_board_is_followed_through_its_panel_and_its_unit_and_they_through_it(factory):
    factory.publish(
        panel_paste(at(0), "P"),
        ict_file(at(9), {"A": GOOD, "B": BAD}, panel="P"),
        fct_file(at(20), "A", GOOD, parent="UNIT"),
        fct_file(at(30), "UNIT", BAD),
    )
    a = trace(factory, "A")
    assert timeline(a) == [
        ("spi", 1, "panel", "pass"),
        ("ict", 1, "board", "pass"),
        ("fct", 1, "board", "pass"),
        ("fct", 1, "parent", "fail"),
    ]
    assert {pad["own"] for pad in a.inspections[0].pads} == {None}
    assert [each.station for each in trace(factory, "P").inspections] == ["spi", "ict", "ict", "fct"]
    unit = trace(factory, "UNIT")
    assert (unit.members, [each.station for each in unit.inspections]) == (["A"], ["spi", "ict", "fct", "fct"])


def test_a_board_whose_barcode_also_names_the_panel_shares_only_what_was_done_to_the_whole_panel(factory):
    factory.publish(
        panel_paste(at(0), "A"),
        ict_file(at(9), {"A": BAD, "B": GOOD}, panel="A"),
        fct_file(at(20), "A", GOOD),
    )
    a, b = trace(factory, "A"), trace(factory, "B")
    assert timeline(a) == [("spi", 1, "board", "pass"), ("ict", 1, "board", "fail"), ("fct", 1, "board", "pass")]
    assert timeline(b) == [("spi", 1, "panel", "pass"), ("ict", 1, "board", "pass")]
    assert (a.siblings, a.members, b.siblings, b.panels) == (["B"], [], ["A"], ["A"])

    def contained(**asked):
        found = contain(factory.store, factory.plant, ContainmentFilter(**asked)).boards
        return [(each.barcode, each.via, sorted(each.last)) for each in found]

    assert contained(result="fail") == [("A", "board", ["fct", "ict", "spi top"])]
    assert contained(source="line2-spi")[1:] == [("B", "panel", ["ict", "spi top"])]


def test_false_calls_come_after_the_defects():
    calls = [{"result": "fail", "verdict": verdict} for verdict in ("pass", None, "fail")]
    assert [call["verdict"] for call in tracing.failing_first(calls)] == [None, "fail", "pass"]


def test_a_board_that_one_machine_could_not_read_is_found_there_by_its_sibling(factory):
    factory.publish(spi_file(at(0), ["A", None], {"U7": [100, 45]}), aoi_file(at(5), ["A", "B"]))
    found = trace(factory, "B")
    assert timeline(found) == [("spi", 1, "panel", "fail"), ("aoi", 1, "board", "pass")]
    assert [pad["own"] for pad in found.inspections[0].pads] == [False, None]
    assert [pad["own"] for pad in trace(factory, "A").inspections[0].pads] == [True, False]


def test_a_replaced_revision_is_listed_under_the_one_that_replaced_it(factory):
    first = spi_file(at(0), ["A"], {"U7": 101})
    factory.publish(first)
    factory.publish(replace(spi_file(at(0), ["A"], {"U7": 102}), path=first.path))
    (only,) = trace(factory, "A").inspections
    (old,) = only.replaced
    assert only.pads[0]["volume_pct"] == 102
    assert (old.path, old.result) == (first.path, "pass")
    assert old.file_id != only.file_id


def test_files_that_name_a_barcode_or_its_panel_and_are_not_published_are_gaps(factory):
    rejected = spoil(spi_file(at(0), ["OTHER", "LOST01"]))
    factory.publish(rejected, ict_file(at(9), {"A1": GOOD}, panel="PANEL1"))
    assert gaps(trace(factory, "LOST01")) == [("rejected", "line1-spi", rejected.path)]
    assert gaps(trace(factory, "A1")) == []
    late = panel_paste(at(1), "PANEL1")
    factory.land(late)
    waiting = [("waiting", "line2-spi", late.path), ("unread_files", "line2-spi", None)]
    assert gaps(trace(factory, "A1")) == waiting
    with factory.running() as run:
        archive(run, AT.date())
    assert gaps(trace(factory, "A1")) == waiting
    assert gaps(trace(factory, "NEVER")) == waiting[1:]
    factory.publish()
    assert gaps(trace(factory, "A1")) == []


def test_a_file_that_is_published_while_the_answer_is_made_is_still_a_gap(factory, monkeypatch):
    file, real = spi_file(at(0), ["A1"]), tracing.Histories
    factory.land(file)
    monkeypatch.setattr(tracing, "Histories", lambda *given: (real(*given), factory.publish())[0])
    found = trace(factory, "A1")
    assert (found.inspections, gaps(found)[0]) == ([], ("waiting", "line1-spi", file.path))


def test_rows_that_retention_dropped_are_a_gap_and_a_report_that_had_none_is_not(factory):
    factory.publish(spi_file(at(0), ["A"]), aoi_file(at(5), ["A"]), ict_file(at(9), {"A": [], "B": GOOD}))
    assert gaps(trace(factory, "A")) == []
    factory.rows("DELETE FROM pads_values")
    low_paste = contain(factory.store, factory.plant, ContainmentFilter(metric="volume_pct", below=70))
    for answer in (trace(factory, "A"), low_paste):
        assert [gap.count for gap in answer.gaps if gap.kind == "details_dropped"] == [1]


def test_silent_sources_and_an_unreachable_bucket_are_gaps(factory):
    factory.publish(spi_file(at(0), ["A"]), ict_file(at(9), {"A": GOOD}))
    factory.rows("UPDATE file_ledger SET arrived_at = '2025-03-01 01:00' WHERE source = 'line1-ict'")
    silent = {gap.source: gap.message for gap in trace(factory, "A").gaps}
    assert silent.keys() == factory.plant.sources.keys() - {"line1-spi"}
    assert silent["line1-ict"] == "line1-ict has been silent since 2025-03-01 09:00."
    no_bucket = open_store(factory.store.settings.model_copy(update={"landing_bucket": "not-made"}))
    found = tracing.trace(no_bucket, factory.plant, "A")
    assert (len(found.inspections), gaps(found)) == (2, [("unread_files", None, None)])


def test_a_limited_caller_learns_nothing_of_other_sources_and_is_told_so(factory):
    factory.publish(spi_file(at(0), ["A1", "B1"]), spoil(spi_file(at(1), ["A1"])), fct_file(at(9), "A1", GOOD))
    found = trace(factory, "A1", ["line1-fct"])
    assert (timeline(found), found.siblings) == ([("fct", 1, "board", "pass")], [])
    assert [gap.kind for gap in found.gaps] == ["limited"]
    assert search(factory.store, "1", ["line1-fct"]).barcodes == ["A1"]
    assert choices(factory.store, factory.plant, ["line1-fct"]).machines == ["SIM-FCT-1"]


def test_a_long_history_keeps_the_latest_and_says_so(factory, monkeypatch):
    monkeypatch.setattr(tracing, "MAX_INSPECTIONS", 3)
    monkeypatch.setattr(tracing, "MAX_ROWS", 2)
    factory.publish(*(ict_file(at(n), {"GOLD": GOOD}) for n in range(4)))
    found = trace(factory, "GOLD")
    assert [(each.attempt, len(each.measurements)) for each in found.inspections] == [(2, 0), (3, 1), (4, 1)]
    assert [gap.count for gap in found.gaps if gap.kind == "truncated"] == [1, 1]


def test_search_offers_parts_and_other_letter_cases_and_takes_wildcards_as_text(factory):
    factory.publish(spi_file(at(0), ["xAb12", "AB12", "ab%2", "AB123"]))
    assert search(factory.store, "ab1").barcodes == ["AB12", "AB123", "xAb12"]
    assert search(factory.store, "b%").barcodes == ["ab%2"]
    assert not search(factory.store, "ab", limit=2).complete
    assert trace(factory, "ab12").inspections == []
    with pytest.raises(BadQuestion):
        trace(factory, " ")


def test_the_command_and_the_api_print_what_parse_read(factory, capsys, tmp_path):
    barcode = "板/1 <b>%"
    file = replace(spi_file(at(0), [barcode, "B"], {"U7": [45.5, 100]}), path="X_20250301080000_NG.csv")
    factory.publish(file)
    (tmp_path / file.path).write_bytes(file.data)
    (parsed,) = json.loads(mes(capsys, "parse", tmp_path / file.path, "--format", file.format, "--json"))["inspections"]
    printed = json.loads(mes(capsys, "trace", barcode, "--json"))
    api = Api(factory)
    assert api.get("/boards/板/1 <b>%25").json() == printed
    assert [pad.pop("own") for pad in printed["inspections"][0]["pads"]] == [True, False]
    assert {key: printed["inspections"][0][key] for key in parsed} == parsed
    limited = bearer(factory, "tess", "read", sources=["line1-ict"])
    assert api.get("/boards/B", headers=limited).json()["inspections"] == []
    assert "volume_pct 45.5 (limits 50 to 190)  [line 12]" in mes(capsys, "trace", barcode)
    assert f"Barcodes like it: {barcode}" in mes(capsys, "trace", "板")


def test_the_command_prints_a_ticket_in_one_short_line(factory, capsys):
    file = ict_file(at(0), {"A": BAD})
    ticket = b"".join(b"{@RPT|%s}\n" % line for line in (b"-" * 40, b"Open #1", *[b"N_TP1 205129"] * 50))
    factory.publish(replace(file, data=file.data.replace(b"{@BLOCK", b"{@TS|1|0|1|0|1%%shorts\n%s}\n{@BLOCK" % ticket)))
    (line,) = [line for line in mes(capsys, "trace", "A").splitlines() if "shorts" in line]
    assert line.startswith("    fail  shorts  Open #1 N_TP1")
    assert len(line) < 300
