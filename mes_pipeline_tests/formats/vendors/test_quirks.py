"""What other firmware, sites and settings do to the record formats."""

import json

import pytest

from mes_pipeline.model.reports import Board
from mes_pipeline_tests.formats.vendors.reports import (
    I3070,
    OPENHTF,
    RECEIVED_AT,
    REXROTH,
    content,
    edited,
    errors,
    read,
    rows,
    step,
)

CFX = "ipc-cfx/tested.json"


def test_a_bad_i3070_value_is_located_and_can_be_corrected():
    data = content(I3070).replace(b"+4.712345E+03", b"+4.7I2345E+03")
    (error,) = read(I3070, data).errors
    assert (error.code, error.file_line, error.value) == ("NOT_A_NUMBER", 6, "+4.7I2345E+03")
    assert step(read(I3070, data, {error.key: "4712.345"}), "r14")["value"] == 4712.345


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        (b"|+4.465000E+03}", b"}", ("MALFORMED", 6)),
        (b"{@A-RES|0|", b"{@A-RES||", ("MISSING_VALUE", 6)),
        (b"|04|261201083000|", b"|04|26120108300|", ("NOT_A_TIME", 2)),
        (b"{@BTEST|PC2648000117", b"{@BTESX|PC2648000117", ("MALFORMED", 2)),
    ],
)
def test_an_i3070_record_that_lost_a_field_is_an_error(old, new, error):
    assert errors(edited(I3070, (old, new))) == [error]


def test_an_i3070_board_without_a_number_takes_it_from_its_tests():
    report = edited(I3070, (b"||001|PP26480031", b""))
    assert report.inspections[0].boards == (Board(1, "PC2648000117", "fail"),)


def test_a_very_long_repair_ticket_does_not_cost_the_board_its_record():
    report = edited(I3070, (b"{@RPT|Short", b"{@RPT|From: node} " * 3000 + b"{@RPT|Short"))
    assert step(report, "shorts")["text"].endswith("(continues in the raw file)")


@pytest.mark.parametrize(
    ("validator", "low", "high"),
    [
        ("-5 <= x <= -1e-06", -5, -1e-06),
        ("x == 3", 3, 3),
        ("x >= 2.5", 2.5, None),
        ("-inf <= x <= 4", None, 4),
        ("'x' is within 10% of -3.3. Marginal: None% of -3.3", -3.63, -2.97),
        ("<function is_cool>", None, None),
    ],
)
def test_openhtf_limits_come_from_the_text_of_a_validator(validator, low, high):
    row = step(edited(OPENHTF, (b"x <= 60", validator.encode())), "temperature")
    assert (row.get("low"), row.get("high")) == (low, high)


def test_an_openhtf_unit_that_nobody_scanned_has_no_barcode():
    assert edited(OPENHTF, (b"PC2648000117", b"UNKNOWN_DUT")).inspections[0].boards[0].barcode is None


def test_each_channel_of_a_rexroth_application_is_an_inspection():
    channel = json.loads(content(REXROTH))
    application = {"id code": channel.pop("id code"), "channels": [channel, channel | {"result": "OK"}]}
    report = read(REXROTH, json.dumps(application).encode())
    assert [inspection.boards for inspection in report.inspections] == [
        (Board(None, "00264800011700000004", result),) for result in ("fail", "pass")
    ]


def test_a_rexroth_step_that_failed_within_its_limits_still_fails():
    report = read(REXROTH, content(REXROTH).replace(b"181.25", b"170"))
    assert [row["name"] for row in rows(report.inspections[0]) if row.get("result") == "fail"] == ["Step 3A"]


@pytest.mark.parametrize(("unit", "low"), [("mOhm", 4_465_000), ("MOhm", 0.004465), ("Ω", 4465)])
def test_cfx_limits_are_scaled_exactly_to_the_unit_of_the_value(unit, low):
    assert step(edited(CFX, (b'"Ohm"', f'"{unit}"'.encode())), "R14 resistance")["low"] == low


def test_cfx_limits_of_another_quantity_are_an_error():
    assert {error.code for error in edited(CFX, (b'"Ohm"', b'"V"')).errors} == {"UNKNOWN_UNIT"}


def test_a_cfx_message_with_no_time_takes_its_arrival_and_says_so():
    report = read(CFX, json.dumps(json.loads(content(CFX))["MessageBody"]).encode())
    assert report.inspections[0].inspected_at == RECEIVED_AT
    assert [warning.code for warning in report.warnings] == ["MISSING_VALUE"]


def test_a_cfx_unit_that_comes_twice_is_two_attempts():
    report = edited(CFX, (b'"UnitPositionNumber": 2', b'"UnitPositionNumber": 1'))
    assert [inspection.boards for inspection in report.inspections] == [
        (Board(1, "PP26480031", result),) for result in ("pass", "fail")
    ]


def test_an_aborted_viscom_inspection_is_an_error():
    report = edited("viscom-aoi/panel.xml", (b'InspectionAborted="False"', b'InspectionAborted="True"'))
    assert report.inspections[0].result == "error"


def test_viscom_calls_that_nobody_has_reviewed_have_no_verdict():
    report = edited(
        "viscom-repair/reviewed.xml",
        (b"<Repair><OperatorName>mkim</OperatorName><Result>FAIL</Result></Repair>", b""),
        (b"<Type>2</Type>", b""),
    )
    (inspection,) = report.inspections
    assert (inspection.result, inspection.verdict) == ("fail", None)
    assert "verdict" not in rows(inspection, "components")[0]


def test_i3070_tests_may_follow_their_board_record():
    log = b"{@BATCH|PUMP}\n{@BTEST|B1|00|261201083000}\n{@BLOCK|r1|00{@A-RES|0|+4.7E+03}}\n{@BTEST|B2|00|261201083100}"
    assert [len(rows(board)) for board in read(I3070, log).inspections] == [1, 0]


def test_an_openhtf_time_in_seconds_is_an_error():
    assert errors(edited(OPENHTF, (b"1796115600250", b"1796115600"))) == [("NOT_A_TIME", 1)]


def test_openhtf_text_is_a_number_only_where_it_has_numeric_limits():
    report = edited(OPENHTF, (b"31.5", b'"31.5"'))
    assert (step(report, "temperature")["value"], step(report, "firmware").get("value")) == (31.5, None)


def test_cfx_prefixes_are_si_before_any_unit():
    report = edited(CFX, (b'"Ohm"', b'"kHz"'), (b'"kOhm"', b'"MHz"'))
    assert step(report, "R14 resistance")["high"] == 4935
