"""Correcting, retrying and cancelling, at every point of a file's way."""

from dataclasses import replace

import pytest

from mes_pipeline.ingest import read
from mes_pipeline.ingest.archive import archive
from mes_pipeline.ingest.stage import stage
from mes_pipeline.ingest.swap import swap
from mes_pipeline.simulator import spi
from mes_pipeline.storage.outages import Outage
from mes_pipeline.storage.tables.base import metadata
from mes_pipeline.upkeep.rebuild import rebuild as restore
from mes_pipeline_tests.web.client import AT, Api, refusal, report

VOLUMES = "SELECT volume_pct FROM pads ORDER BY file_line"


def spoilt(api, number=0):
    body = api.upload(spi.spoil(report(number))).json()
    return body["id"], body["errors"][0]["key"]


def rebuild(factory):
    for table in reversed(metadata.sorted_tables):
        if table.name != "api_tokens":
            factory.rows(f"DELETE FROM {table.name}")
    return restore(factory.store, factory.plant).decisions


@pytest.mark.parametrize("archived", [False, True])
def test_a_correction_is_a_linked_attempt_that_outlives_reprocessing_and_a_rebuild(factory, archived):
    api = Api(factory)
    file_id, key = spoilt(api)
    if archived:
        factory.publish()
    answer = api.correct(file_id, {key: "104.8"}, "typo")
    assert (answer.status_code, answer.json()["remaining_errors"]) == (202, 0)
    factory.publish()
    factory.reprocess()
    status = api.status(file_id)
    assert [(each["status"], each["cause"], each["actor"], each["reason"]) for each in status["history"]] == [
        ("rejected", "arrival", None, None),
        ("completed", "correction", "ada", "typo"),
    ]
    assert factory.column(VOLUMES) == [104.8, 100, 98]
    assert (api.errors(file_id), api.errors(file_id, attempt=1)[0]["key"]) == ([], key)
    assert api.get(f"/files/{file_id}/raw").content == spi.spoil(report()).data

    assert rebuild(factory) == 1
    assert factory.column(VOLUMES) == [104.8, 100, 98]
    assert api.status(file_id)["decisions"] == status["decisions"]


def test_repeating_a_correction_changes_nothing_and_another_value_for_its_key_is_refused(factory):
    api = Api(factory)
    file_id, key = spoilt(api)
    assert [api.correct(file_id, {key: "104.8"}).status_code for _ in range(2)] == [202, 200]
    factory.publish()
    before = api.status(file_id)
    assert api.correct(file_id, {key: "104.8"}).json()["changed"] is False
    assert refusal(api.correct(file_id, {key: "99"})) == (409, "ALREADY_APPLIED")
    assert (api.status(file_id), len(before["decisions"])) == (before, 1)


def test_a_correction_that_is_wrong_in_any_part_changes_nothing(factory, monkeypatch):
    def away(*_):
        raise Outage("away")

    api = Api(factory)
    file_id, key = spoilt(api)
    before = api.status(file_id)
    assert refusal(api.correct(file_id, {key: "abc"})) == (400, "BAD_CORRECTION")
    assert refusal(api.correct(file_id, {key: "1", key.replace("@12", "@13"): "1"})) == (400, "UNKNOWN_KEY")
    assert refusal(api.correct(file_id, {key: "1"}, reason=" ")) == (400, "BAD_REQUEST")
    monkeypatch.setattr(factory.store.buckets, "put", away)
    assert api.correct(file_id, {key: "1"}).status_code == 503
    assert api.status(file_id) == before


def test_a_header_field_and_a_cell_are_corrected_in_turn_and_everything_is_checked_again(factory):
    api, file = Api(factory), spi.spoil(report())
    counted = "检查焊盘数,".encode("gb18030")
    body = api.upload(replace(file, data=file.data.replace(counted + b"3", counted + b"three"))).json()
    header, cell = (error["key"] for error in body["errors"])
    assert api.correct(body["id"], {cell: "-5"}).json()["remaining_errors"] == 2
    api.correct(body["id"], {header: "3"})
    factory.publish()
    (error,) = api.errors(body["id"])
    assert (api.status(body["id"])["status"], error["code"]) == ("rejected", "OUT_OF_RANGE")
    api.correct(body["id"], {error["key"]: "5"})
    factory.publish()
    assert factory.column(VOLUMES) == [5, 100, 98]


def test_a_file_that_keeps_failing_fails_alone_and_is_retried_singly_or_in_bulk(factory, monkeypatch):
    api, rows_of = Api(factory), read.rows_of
    good, *failing = [api.id_of(report(number)) for number in range(4)]
    rejected, _ = spoilt(api, 4)
    with monkeypatch.context() as patch:
        patch.setattr(read, "rows_of", lambda file, *rest: 1 / 0 if file.id in failing else rows_of(file, *rest))
        factory.publish()
    assert {file["id"] for file in api.get("/files?status=failed").json()["files"]} == set(failing)
    assert refusal(api.post(f"/files/{good}/retry")) == (409, "PUBLISHED")
    assert [api.post(f"/files/{failing[0]}/retry").status_code for _ in range(2)] == [202, 200]
    assert api.post("/files/retry", json={"status": ["completed"]}).status_code == 400
    assert api.post("/files/retry", json={"status": ["failed"], "reason": "mended"}).json() == {"retried": 2}
    factory.publish()
    assert factory.column("SELECT id FROM files WHERE status != 'completed'") == [rejected]
    assert api.status(failing[1])["history"][-1]["reason"] == "mended"


@pytest.mark.parametrize("steps_before", range(4))
def test_cancel_works_until_the_swap_and_says_so(factory, steps_before):
    api = Api(factory)
    file_id, other = api.id_of(report()), api.id_of(report(1))
    with factory.running() as run:
        steps = [
            lambda: archive(run, AT.date()),
            lambda: stage(run, AT.date(), ["line1-spi"], again=False),
            lambda: swap(run, ["line1-spi"]),
        ]
        steps.insert(steps_before, lambda: api.post(f"/files/{file_id}/cancel").json())
        answer = [step() for step in steps][steps_before]
    in_time = steps_before < 3
    assert answer == {"id": file_id, "status": "cancelled" if in_time else "completed", "in_time": in_time}
    assert set(factory.column("SELECT file_id FROM inspections")) == ({other} if in_time else {other, file_id})
    assert (api.status(file_id)["status"], factory.leftovers()) == (answer["status"], {})


def test_a_cancellation_holds_through_a_resend_reprocessing_and_a_rebuild_until_it_is_lifted(factory):
    api = Api(factory)
    file_id = api.id_of(report())
    assert [api.post(f"/files/{file_id}/cancel").json()["in_time"] for _ in range(2)] == [True, True]
    assert api.upload(report()).json()["status"] == "cancelled"
    assert api.post("/files/retry", json={}).json() == {"retried": 0}
    factory.publish()
    factory.reprocess()
    assert rebuild(factory) == 1
    assert (api.status(file_id)["status"], factory.column(VOLUMES)) == ("cancelled", [])
    assert "B00000" in factory.column("SELECT barcode FROM file_mentions")

    api.post(f"/files/{file_id}/retry")
    assert rebuild(factory) == 2
    assert factory.column(VOLUMES) == [101, 100, 98]
