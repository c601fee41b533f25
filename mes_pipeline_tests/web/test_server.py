"""The app as a whole: its limits on a real socket, its probes, its docs, its traces, and generated requests."""

import functools
import http.client
import os
import re
import socket
import subprocess
import sys

import httpx
import hypothesis
import pytest
import schemathesis
from fastapi import FastAPI, Request
from fastapi.testclient import TestClient
from hypothesis import strategies as st
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from mes_pipeline.ingest import tracing
from mes_pipeline.model.bounds import MAX_FILE_BYTES
from mes_pipeline.simulator import spi
from mes_pipeline.storage.store import open_store
from mes_pipeline.web.app import create_app
from mes_pipeline.web.gate import MAX_JSON_VALUES
from mes_pipeline_tests.web.client import Api, refusal, report
from mes_pipeline_tests.web.serving import serving

UPLOAD = "/api/v1/sources/line1-spi/files"
FORM = {"Content-Type": "multipart/form-data; boundary=b"}


def test_json_of_too_many_values_is_refused_and_commas_in_text_do_not_count(factory):
    api = Api(factory)
    assert api.post("/files/retry", json={"source": ["a"] * (MAX_JSON_VALUES + 1)}).status_code == 413
    assert api.post("/files/retry", json={"reason": '",' * MAX_JSON_VALUES}).status_code == 400


def test_a_body_that_is_too_large_or_has_no_token_is_refused_before_it_is_read(factory):
    api = Api(factory)
    signed = FORM | {"Authorization": api.headers["Authorization"]}

    def endless():
        yield b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
        yield from [bytes(2**20)] * (MAX_FILE_BYTES // 2**20 + 1)

    with serving(api.app) as url:
        for headers, length, status in ((signed, 10**10, 413), (FORM, 1000, 401)):
            connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)
            connection.request("POST", UPLOAD, headers=headers | {"Content-Length": str(length)})
            assert connection.getresponse().status == status
            connection.close()
        assert refusal(httpx.post(url + UPLOAD, headers=signed, content=endless(), timeout=60)) == (
            413,
            "FILE_TOO_LARGE",
        )
    assert factory.store.buckets.landing_entries() == []


def test_a_form_that_is_cut_off_is_not_taken_for_a_whole_file(factory):
    part = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n' + report().data
    assert Api(factory).post("/sources/line1-spi/files", headers=FORM, content=part).status_code == 400
    assert factory.store.buckets.landing_entries() == []


@pytest.mark.parametrize("server", ["database_url", "s3_url"])
def test_the_app_is_live_but_not_ready_while_a_server_is_away(factory, server):
    assert Api(factory).get("http://testserver/health/ready").status_code == 200
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = str(closed.getsockname()[1])
        away = re.sub(r"(?<=127\.0\.0\.1:)\d+", port, getattr(factory.store.settings, server))
        client = TestClient(
            create_app(open_store(factory.store.settings.model_copy(update={server: away})), factory.plant)
        )
        answer = client.get("/health/ready")
    assert (client.get("/health/live").status_code, refusal(answer)) == (200, (503, "UNAVAILABLE"))
    assert not re.search(rf"127\.0|{port}", answer.text)


def test_the_docs_need_nothing_from_another_host(factory):
    client = TestClient(create_app(factory.store, factory.plant))
    page = client.get("/docs").text
    assets = re.findall(r'(?:src|href)="(.*?)"', page)
    assert ("://" in page, len(assets)) == (False, 3)
    assert all(client.get(url).status_code == 200 for url in [*assets, "/openapi.json"])


def test_an_uploads_trace_continues_into_the_run(factory, monkeypatch):
    collector, spans = FastAPI(telemetry={"tracing": False}), []

    @collector.post("/v1/traces")
    async def collect(request: Request):
        for resource in ExportTraceServiceRequest.FromString(await request.body()).resource_spans:
            spans.extend(span for scope in resource.scope_spans for span in scope.spans)

    trace, caller = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
    with serving(collector) as url:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", url)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "60")
        monkeypatch.setattr(tracing, "provider", functools.cache(tracing.provider.__wrapped__))
        Api(factory).upload(report(), headers={"traceparent": f"00-{trace}-{caller}-01"})
        factory.publish(report(1))
        tracing.provider().shutdown()
    upload, *steps = spans
    assert (upload.name, upload.parent_span_id.hex()) == ("upload", caller)
    assert [span.name for span in steps] == ["fetch", "parse", "validate", "load", "swap"]
    assert {(span.trace_id.hex(), span.parent_span_id) for span in steps} == {(trace, upload.span_id)}


def test_with_no_endpoint_a_step_imports_nothing_of_opentelemetry():
    code = (
        "import sys, types; from mes_pipeline.ingest import tracing\n"
        "with tracing.upload('s', None), tracing.step('parse', [types.SimpleNamespace(traceparent='t')]): pass\n"
        "sys.exit('opentelemetry' in sys.modules)"
    )
    env = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")}
    assert subprocess.run([sys.executable, "-c", code], env=env, check=False).returncode == 0


def test_generated_requests_meet_no_server_error_and_get_the_documented_answers(factory):
    """FUZZ_EXAMPLES=200 searches harder."""
    api = Api(factory)
    real = {
        "source": ["line1-spi"],
        "id": [api.id_of(report()), api.id_of(spi.spoil(report(1)))],
        "barcode": ["B00000"],
    }
    factory.publish()
    checks = [not_a_server_error, status_code_conformance, response_schema_conformance]
    examples = int(os.environ.get("FUZZ_EXAMPLES", 8))
    with serving(api.app) as url:
        for found in schemathesis.openapi.from_url(f"{url}/openapi.json").get_all_operations():
            modes = [found.ok().as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

            @hypothesis.settings(
                max_examples=examples,
                deadline=None,
                derandomize=True,
                database=None,
                suppress_health_check=list(hypothesis.HealthCheck),
                phases=["generate"],
            )
            @hypothesis.given(st.one_of(modes), st.integers(0, 3))
            def send(case, pick):
                # A made-up id or source would end most requests at a 404.
                for name in real.keys() & (case.path_parameters or {}) if pick else ():
                    case.path_parameters[name] = real[name][pick % len(real[name])]
                case.call_and_validate(
                    headers={"Authorization": api.headers["Authorization"]}, checks=checks, timeout=120
                )

            send()


def test_json_that_no_client_should_send_is_refused_or_harmless(factory):
    api = Api(factory)
    file_id, half = api.id_of(spi.spoil(report())), r'"\ud800"'
    sent = {
        "/files/retry": [f'{{"source": [{half}]}}', f'{{"station": [{half}]}}', f"{{{half}: 1}}", "[" * 100_000],
        f"/files/{file_id}/cancel": [f'{{"reason": {half}}}'],
        f"/files/{file_id}/retry-errors": [f'{{"reason": "r", "corrections": [{{"key": {half}, "value": {half}}}]}}'],
        "/sources/line1-spi/files/known": [f'{{"files": [{{"path": {half}, "sha256": "{"0" * 64}"}}]}}'],
        "/sources/line1-spi/heartbeat": [f'{{"backlog": 1, "host": {half}}}', f'{{"backlog": {"9" * 5000}}}'],
    }
    for url, bodies in sent.items():
        for body in bodies:
            assert api.post(url, content=body, headers={"Content-Type": "application/json"}).status_code < 500, body
    assert api.status(file_id)["status"] == "rejected"
