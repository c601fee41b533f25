"""Status, lists, errors and raw bytes."""

import io
from dataclasses import replace

import limits
import openpyxl
import pytest

from mes_pipeline.ingest.archive import archive
from mes_pipeline.ingest.contents import raw_lines
from mes_pipeline.ingest.stage import stage
from mes_pipeline.ingest.swap import swap
from mes_pipeline.model.access import Caller
from mes_pipeline.model.problems import MAX_PROBLEMS
from mes_pipeline.simulator import spi, testers
from mes_pipeline.storage import ledger
from mes_pipeline.storage.store import open_store
from mes_pipeline_tests.web.client import AT, Api, bearer, refusal, report


def pages(api, url, key, **query):
    while True:
        body = api.get(url, params=query).json()
        yield body[key]
        if not body["next_cursor"]:
            return
        query["cursor"] = body["next_cursor"]


def test_behind_a_proxy_links_to_dagster_use_its_public_address(factory, monkeypatch):
    monkeypatch.setenv("MES_DAGSTER_URL", "http://127.0.0.1:3000")
    monkeypatch.setenv("MES_DAGSTER_PUBLIC_URL", "https://mes.plant.example:3443/")
    api = Api(replace(factory, store=open_store()))
    file_id = api.id_of(report())
    factory.publish()
    run_id = factory.value("SELECT run_id FROM files")
    assert api.status(file_id)["run_url"] == f"https://mes.plant.example:3443/runs/{run_id}"
    page = api.get("http://testserver/operations").text
    assert "https://mes.plant.example:3443/runs" in page and "127.0.0.1:3000" not in page


def test_the_stage_and_the_counters_follow_committed_work(factory):
    api = Api(factory)
    file_id = api.id_of(report())

    def seen():
        status = api.status(file_id)
        return tuple(status[key] for key in ("status", "stage", "total_rows", "processed_rows", "published_rows"))

    assert seen() == ("received", "landed", None, 0, 0)
    assert (api.get(f"/files/{file_id}").headers["Retry-After"], api.errors(file_id)) == ("2", [])
    with factory.running() as run:
        archive(run, AT.date())
        assert seen() == ("received", "queued", None, 0, 0)
        run.transact(lambda connection: ledger.claim(connection, run.id, AT.date(), ["line1-spi"]))
        assert seen() == ("processing", "reading", None, 0, 0)
        stage(run, AT.date(), ["line1-spi"], again=False)
        assert seen() == ("processing", "staged", 3, 3, 0)
        swap(run, ["line1-spi"])
    assert seen() == ("completed", "finished", 3, 3, 3)
    status = api.status(file_id)
    assert (status["run_id"], status["attempts"], status["barcode_count"], status["error_rows"]) == (run.id, 1, 1, 0)
    assert all(status[key].endswith("Z") for key in ("created_at", "started_at", "finished_at"))

    copy = api.id_of(report(), path=f"again/{report().path}")
    factory.publish()
    assert (api.status(copy)["status"], api.status(copy)["published_rows"]) == ("duplicate", 0)


def test_a_dead_runs_file_is_not_processing_even_with_no_sensor_to_hand_it_back(factory):
    api = Api(factory)
    file_id = api.id_of(report())
    factory.rows("UPDATE file_ledger SET status = 'processing', run_id = 'dead', raw_key = 'k'")
    factory.rows("INSERT INTO run_heartbeats VALUES ('dead', UTC_TIMESTAMP() - INTERVAL 1 MINUTE)")
    assert api.status(file_id)["status"] == "received"
    assert [len(api.get("/files", params={"status": s}).json()["files"]) for s in ("received", "processing")] == [1, 0]


def test_lists_filter_and_page_without_a_gap_or_a_repeat(factory):
    api = Api(factory)
    good = [api.id_of(report(number)) for number in range(4)]
    bad = api.id_of(spi.spoil(report(4)), source="line3-spi")
    tested = api.id_of(testers.fct_file(AT, "B1", [testers.Step("v", 5, low=4, high=6)]), source="line1-fct")
    factory.rows("UPDATE file_ledger SET arrived_at = '2026-12-01 01:00' WHERE source = 'line1-spi'")

    def ids(**query):
        return [file["id"] for page in pages(api, "/files", "files", limit=3, **query) for file in page]

    good.sort(reverse=True)
    assert ids() == [tested, bad, *good]
    assert ids(status=["rejected", "failed"]) == ids(source="line3-spi") == ids(name="b00004") == [bad]
    assert (ids(station="fct"), ids(name="%")) == ([tested], [])
    assert ids(since="2026-12-01T09:00", until="2026-12-01T01:00:01Z") == good
    assert ids(until="2026-12-01T09:00") == []
    for wrong in (
        {"status": "done"},
        {"state": "failed"},
        {"station": "oven"},
        {"cursor": "x"},
        {"since": "0001-01-01"},
    ):
        assert api.get("/files", params=wrong).status_code == 400


def test_errors_page_and_download_as_a_spreadsheet_in_which_text_stays_text(factory):
    api = Api(factory)
    file = spi.spi_file(AT, ["B1"], {f"R{n}": 123 for n in range(MAX_PROBLEMS + 5)})
    file_id = api.id_of(replace(file, data=file.data.replace(b",  123.0,", b",=1+123,")))
    found = list(pages(api, f"/files/{file_id}/errors", "errors", limit=90))
    assert [len(page) for page in found] == [90, 90, 20]
    assert len({error["key"] for page in found for error in page}) == MAX_PROBLEMS

    sheet = openpyxl.load_workbook(io.BytesIO(api.get(f"/files/{file_id}/errors.xlsx").content)).active
    assert (sheet["D2"].value, sheet["D2"].data_type) == ("=1+123", "s")
    assert sheet.cell(MAX_PROBLEMS + 2, 1).value.startswith("5 more errors")


def test_raw_is_this_files_own_bytes_though_its_path_was_overwritten(factory):
    api, first = Api(factory), report()
    second = replace(first, data=first.data.replace(b"B00000", b"B00001"))
    ids = [api.id_of(file, path="状态 1_20261201083000_OK.csv") for file in (first, second)]
    answers = [api.get(f"/files/{file_id}/raw") for file_id in ids]
    assert [answer.content for answer in answers] == [first.data, second.data]
    assert answers[0].headers["Content-Disposition"].startswith("attachment; filename*=UTF-8''%E7%8A%B6%E6%80%81%201_")

    factory.publish()
    buckets = factory.store.buckets
    buckets.put(buckets.raw, factory.value("SELECT raw_key FROM files WHERE id = :id", id=ids[0]), second.data)
    assert refusal(api.get(f"/files/{ids[0]}/raw")) == (409, "RAW_DAMAGED")


def test_raw_lines_are_decoded_as_the_format_does_and_numbered_as_its_errors_are(factory):
    body = Api(factory).upload(spi.spoil(report())).json()
    (error,) = body["errors"]
    lines = raw_lines(factory.store, factory.plant, Caller("ada"), body["id"], error["file_line"] - 1, 2)
    assert [line.number for line in lines] == [11, 12]
    assert error["column"] in lines[0].text
    assert error["value"] in lines[1].text


def test_polling_too_fast_gets_a_429_that_spares_other_tokens(factory, monkeypatch):
    monkeypatch.setattr("mes_pipeline.web.api.files.PER_URL", limits.parse("3 per hour"))
    api = Api(factory)
    answers = [api.get("/files") for _ in range(4)]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
    assert refusal(answers[-1]) == (429, "TOO_MANY_REQUESTS")
    assert 1 <= int(answers[-1].headers["Retry-After"]) <= 3600
    assert api.get("/files", headers=bearer(factory, "bo", "read")).status_code == 200


@pytest.mark.parametrize("recent", [1, 4, 100])
def test_a_search_by_name_pages_alike_through_recent_and_old_files(factory, monkeypatch, recent):
    monkeypatch.setattr("mes_pipeline.ingest.status._RECENT", recent)
    api = Api(factory)
    ids = [api.id_of(report(n), path=f"{'Wanted' if n % 3 else 'other'}-{n}.csv") for n in range(8)]
    found, cursor = [], ""
    while cursor is not None:
        page = api.get("/files", params={"name": "wanted", "limit": 1, "cursor": cursor}).json()
        found, cursor = found + [file["id"] for file in page["files"]], page["next_cursor"]
    assert found == [id_ for n, id_ in enumerate(ids) if n % 3][::-1]
