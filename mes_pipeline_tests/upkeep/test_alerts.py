"""Alerts, as a listener on loopback hears them."""

import io
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import dagster as dg
import pytest

from mes_pipeline.defs.alerts import look
from mes_pipeline.defs.definitions import build
from mes_pipeline.simulator.spi import spi_file, spoil
from mes_pipeline.storage.store import open_store
from mes_pipeline.upkeep.verify import verify
from mes_pipeline_tests.upkeep.history import AT, FIRST


class Listener(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path not in self.server.broken:
            self.server.heard.append((self.path, body["message"]))
        self.send_response(500 if self.path in self.server.broken else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


class Watch(HTTPServer):
    """Each tick starts afresh from the cursor, as after a restart."""

    def __init__(self, factory):
        super().__init__(("127.0.0.1", 0), Listener)
        self.factory, self.instance, self.cursor = factory, dg.DagsterInstance.ephemeral(), None
        self.heard, self.broken, self.url = [], set(), f"json://127.0.0.1:{self.server_port}"

    def tick(self, later=0):
        self.heard = []
        context, store = dg.build_sensor_context(instance=self.instance, cursor=self.cursor), open_store()
        self.note, self.cursor = look(context, store, self.factory.plant, time.time() + later), context.cursor
        store.engine.dispose()
        return [message for _, message in self.heard]


@pytest.fixture
def watch(factory, monkeypatch):
    with Watch(factory) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("MES_ALERT_URLS", f"{server.url}/secret")
        yield server
        server.shutdown()


def test_many_bad_files_are_one_episode_with_a_beginning_and_an_end(factory, watch):
    assert watch.tick() == []
    factory.publish(*(spoil(spi_file(AT, [f"B{n}"])) for n in range(3)))
    assert watch.tick() == ["Alert: line1-spi has 3 new rejected files."]
    factory.publish(spoil(spi_file(AT, ["B4"])))
    assert watch.tick() == []
    (cleared,) = watch.tick(later=3700)
    assert cleared.startswith("Cleared: line1-spi has no rejected file")
    assert watch.tick(later=3800) == []


def test_nothing_is_sent_unless_configured(factory, watch, monkeypatch):
    monkeypatch.delenv("MES_ALERT_URLS")
    factory.publish(spoil(FIRST))
    assert (watch.tick(), "MES_ALERT_URLS is not set" in watch.note) == ([], True)


def test_a_failed_send_is_tried_again_for_that_url_alone_and_no_url_is_shown(factory, watch, monkeypatch):
    monkeypatch.setenv("MES_ALERT_URLS", f"{watch.url}/secret-a {watch.url}/secret-b nonsense://secret")
    watch.broken = {"/secret-b"}
    factory.store.buckets.deliver("line9", "a.csv", b"?")
    (alert,) = watch.tick()
    assert "'line9/'" in alert
    assert "URL 2 of MES_ALERT_URLS did not take" in watch.note and "URL 3 of MES_ALERT_URLS is not" in watch.note
    assert "secret" not in watch.note + watch.cursor + repr(open_store().settings)
    watch.broken = set()
    watch.tick()
    assert (watch.heard, watch.tick()) == ([("/secret-b", alert)], [])


def test_strays_that_are_deleted_as_any_s3_client_does_it_are_cleared(factory, watch):
    buckets, keys = factory.store.buckets, ["line9/a.csv", "loose.csv"]
    for key in keys:
        buckets.put(buckets.landing, key, b"?")
    assert watch.tick()[0].count("Alert:") == 2
    buckets.remove(buckets.landing, [(key, None) for key in keys])
    assert watch.tick()[0].count("Cleared:") == 2
    assert verify(factory.store, factory.plant).mismatches == []


def test_silence_backlogs_and_failures_are_told_once_they_have_lasted(factory, watch):
    factory.publish(FIRST, spi_file(AT, ["B2"]))
    factory.rows("UPDATE file_ledger SET arrived_at = '2025-03-03', status = IF(path LIKE 'B1%', 'received', 'failed')")
    factory.rows("INSERT INTO uploader_heartbeats VALUES ('line1-ict', UTC_TIMESTAMP(), 40, 1200, 'pc', '1')")
    watch.instance.add_run(dg.DagsterRun("ingest", status=dg.DagsterRunStatus.FAILURE))
    (at_once,), (lasting,) = watch.tick(), watch.tick(later=130)
    assert at_once.splitlines() == [
        "Alert: The job ingest has 1 failed run in Dagster.",
        "Alert: line1-spi has 1 new failed file.",
    ]
    assert [line.partition(", ")[0] for line in lasting.splitlines()] == [
        "Alert: line1-spi has been silent since 2025-03-03 08:00.",
        "Alert: line1-ict has 40 files waiting on its line PC",
        "Alert: line1-spi has files waiting to be read",
    ]


def test_an_outage_is_told_and_clears_nothing_else(factory, watch, monkeypatch):
    factory.publish(spoil(FIRST))
    watch.tick()
    with monkeypatch.context() as away:
        away.setenv("MES_DATABASE_URL", f"{factory.store.settings.database_url}_absent")
        assert watch.tick() == []
        assert [message[:29] for message in watch.tick(later=130)] == ["Alert: MySQL or the S3 server"]
    assert watch.tick(later=140) == ["Cleared: MySQL and the S3 server are available again."]


def test_a_failed_nightly_check_is_one_alert_until_a_check_passes(factory, watch):
    factory.publish(FIRST)
    definitions = build(factory.plant)
    assert definitions.resolve_schedule_def("nightly_verify").default_status == dg.DefaultScheduleStatus.RUNNING
    buckets, key = factory.store.buckets, factory.value("SELECT raw_key FROM files")
    recorded = buckets.describe(key)
    buckets.remove(buckets.raw, [(key, None)])
    job = definitions.resolve_job_def("verify")
    assert not job.execute_in_process(instance=watch.instance, raise_on_error=False).success
    assert watch.tick() == ["Alert: The check found mismatches in: 2025-03-03. `mes verify` names them."]
    buckets.archive(recorded, io.BytesIO(FIRST.data))
    verify(factory.store, factory.plant)
    assert watch.tick() == ["Cleared: The check finds no mismatch any more."]
