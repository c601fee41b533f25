"""Uploading: what is accepted, what is kept though malformed, and what is refused."""

import hashlib
from dataclasses import replace

import pytest

from mes_pipeline.ingest import accept
from mes_pipeline.model.bounds import MAX_FILE_BYTES
from mes_pipeline.simulator import spi
from mes_pipeline.storage import ledger
from mes_pipeline.storage.outages import Outage
from mes_pipeline_tests.web.client import Api, refusal, report


def landing(factory):
    buckets = factory.store.buckets
    return list(buckets.keys(buckets.landing, ""))


def pair(file, **other):
    return {"path": file.path, "sha256": hashlib.sha256(file.data).hexdigest()} | other


def test_a_good_file_is_received_then_published_and_a_resend_gets_the_same_id(factory):
    api, file = Api(factory), report()
    first = api.upload(file)
    body = first.json()
    assert (first.status_code, body["status"], body["sha256"]) == (202, "received", pair(file)["sha256"])
    assert body["status_url"] == f"/api/v1/files/{body['id']}"
    assert api.upload(file).json() == body
    assert factory.column("SELECT barcode FROM file_mentions") == ["B00000"]
    assert api.get(f"/files/{body['id']}/raw").content == file.data

    factory.publish()
    assert api.upload(file).json() == body | {"status": "completed"}
    assert api.get(f"/files/{body['id']}/raw").content == file.data
    assert factory.value("SELECT COUNT(*) FROM pads") == 3
    assert (landing(factory), factory.rows("SELECT * FROM file_mentions")) == ([], [])


def test_a_malformed_file_gets_its_errors_at_once_and_is_kept(factory):
    api, file = Api(factory), spi.spoil(report())
    answer = api.upload(file)
    body = answer.json()
    assert (answer.status_code, body["status"], body["error_total"]) == (422, "rejected", 1)
    assert (body["errors"][0]["code"], body["errors"][0]["file_line"]) == ("NOT_A_NUMBER", 12)
    assert api.errors(body["id"]) == body["errors"]
    assert "B00000" in factory.column("SELECT barcode FROM file_mentions")

    assert [refused.file_id for refused in factory.publish().refusals] == [body["id"]]
    status = api.status(body["id"])
    assert (status["status"], status["attempts"], bool(status["run_id"])) == ("rejected", 1, True)
    assert api.get(f"/files/{body['id']}/raw").content == file.data
    again = api.upload(file)
    assert (again.status_code, again.json()) == (422, body)


def test_a_parser_fix_recovers_a_file_that_was_rejected_at_its_upload(factory):
    right = factory.store.settings.plant.read_text()
    factory.configure(right.replace('"spi-block-zh"', '"spi-block-en"'))
    assert Api(factory).upload(report()).status_code == 422
    factory.configure(right)
    factory.reprocess()
    assert factory.rows("SELECT status, attempts FROM files") == [("completed", 2)]


def test_wrong_sources_names_and_paths_are_refused_and_nothing_is_stored(factory):
    api, file = Api(factory), report()
    assert refusal(api.upload(file, source="line9-spi")) == (404, "UNKNOWN_SOURCE")
    assert refusal(api.upload(file, path="report.exe")) == (415, "WRONG_EXTENSION")
    assert refusal(api.upload(replace(file, data=bytes(MAX_FILE_BYTES + 1)))) == (413, "FILE_TOO_LARGE")
    assert refusal(api.post("/sources/line1-spi/files", data={"file": "text"})) == (400, "BAD_REQUEST")
    folders = [
        "../line3-spi/",
        "/",
        "a//",
        "./",
        "a/ .. /",
        "a\\",
        "a\r/",
        "\0",
        "料" * 86 + "/",
        "a/" * 510,
        "xl.meta/",
    ]
    for folder in folders:
        assert refusal(api.upload(file, path=folder + file.path)) == (400, "BAD_PATH"), folder
    assert (landing(factory), factory.rows("SELECT * FROM files")) == ([], [])


def test_an_unusual_path_is_stored_exactly_as_it_was_sent(factory):
    api, name = Api(factory), report().path.rpartition("/")[2]
    folders = [" a b+c%20&?#", "状态", "e\u0301\u00e9", "<x>\"'", "a..b/.c/d.", "料" * 85, "x\x85\u2028y", "*:|~=;"]
    ids = {api.id_of(report(), path=f"{folder}/{name}"): f"{folder}/{name}" for folder in folders}
    factory.publish()
    assert dict(factory.rows("SELECT id, path FROM files WHERE raw_key IS NOT NULL")) == ids
    assert landing(factory) == []


def test_without_a_path_the_files_own_name_is_used(factory):
    name = report().path.rpartition("/")[2]
    assert Api(factory).post("/sources/line1-spi/files", files={"file": (name, report().data)}).status_code == 202
    assert landing(factory) == [f"line1-spi/{name}"]


@pytest.mark.parametrize("step", [(accept, "read_now"), (ledger, "announce")])
def test_a_crash_after_the_bytes_are_stored_loses_nothing(factory, monkeypatch, caplog, step):
    def crash(*_):
        raise RuntimeError("B00000 " + "at 10.0.0.7")

    api = Api(factory)
    with monkeypatch.context() as patch:
        patch.setattr(*step, crash)
        answer = api.upload(report())
    assert refusal(answer) == (500, "INTERNAL_ERROR")
    assert "RuntimeError" in caplog.text
    assert "B00000 at" not in answer.text + caplog.text
    factory.publish()
    assert api.upload(report()).json()["status"] == "completed"


def test_an_outage_is_a_503_that_names_no_server_and_claims_no_file(factory, monkeypatch):
    def away(*_):
        raise Outage("The S3 server is not available: 10.0.0.7:9000")

    monkeypatch.setattr(factory.store.buckets, "deliver", away)
    answer = Api(factory).upload(report())
    assert (refusal(answer), answer.headers["Retry-After"]) == ((503, "UNAVAILABLE"), "5")
    assert "10.0.0.7" not in answer.text
    assert factory.rows("SELECT * FROM files") == []


def test_known_names_only_files_whose_bytes_are_in_a_bucket(factory):
    api, (archived, landed, wiped, never) = Api(factory), map(report, range(4))
    api.upload(archived)
    factory.publish()
    api.upload(landed)
    api.upload(wiped)
    buckets = factory.store.buckets
    ((version,),) = buckets.landed(f"line1-spi/{wiped.path}")
    buckets.remove(buckets.landing, [(version.key, version.version)])

    def known(*files, source="line1-spi"):
        return api.post(f"/sources/{source}/files/known", json={"files": files}).json()["known"]

    asked = [pair(archived), pair(landed), pair(wiped), pair(never), pair(archived, sha256="0" * 64)]
    assert known(*asked) == asked[:2]
    assert known(*asked, source="line3-spi") == []
    api.upload(wiped)
    assert known(*asked) == asked[:3]


def test_a_heartbeat_shows_the_backlog_and_keeps_a_source_from_counting_as_silent(factory):
    api = Api(factory)

    def sources():
        return {source["name"]: source for source in api.get("/sources").json()["sources"]}

    for backlog in (9, 4):
        beat = {"backlog": backlog, "oldest_waiting_seconds": 12.5, "host": "spi-pc", "version": "1"}
        assert api.post("/sources/line1-spi/heartbeat", json=beat).status_code == 204
    api.upload(report(), source="line3-spi")
    assert beat.items() <= sources()["line1-spi"].items()
    assert [name for name, source in sources().items() if not source["silent"]] == ["line1-spi", "line3-spi"]
    factory.rows("UPDATE uploader_heartbeats SET at = at - INTERVAL 5 HOUR")
    assert sources()["line1-spi"]["silent"]
