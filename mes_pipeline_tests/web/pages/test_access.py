"""Who sees what, and pages that are empty or asked for wrongly."""

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from mes_pipeline.model.access import Action
from mes_pipeline.storage import tokens
from mes_pipeline.web.pages import words
from mes_pipeline.web.pages.render import link as url
from mes_pipeline_tests.web.client import bearer
from mes_pipeline_tests.web.pages.story import BOARD, link, press, reports

SECTIONS = ("/", "/containment", "/containment/list", "/yield", "/control", "/operations", "/items")


def test_a_shared_url_opens_after_signing_in_and_every_section_fits_a_tablet(factory, stranger):
    factory.publish(*reports())
    stranger.set_viewport_size({"width": 768, "height": 1024})
    stranger.goto(shared := url("/trace", barcode=BOARD))
    stranger.get_by_label("Token").fill("wrong")
    press(stranger, "Sign in")
    expect(stranger.get_by_role("alert")).to_contain_text("unknown or was revoked")
    stranger.get_by_label("Token").fill(tokens.create(factory.store, "reader", [Action.READ]))
    press(stranger, "Sign in")
    expect(stranger.locator("h1")).to_have_text(BOARD)
    for path in (shared, *SECTIONS):
        assert stranger.goto(path).ok
        assert stranger.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        expect(stranger.locator(".drop")).to_have_count(0)
    press(stranger, "Sign out")
    link(stranger, "mes-pipeline").click()
    expect(stranger.locator("h1")).to_have_text("Sign in")


def test_an_empty_plant_has_every_page_and_wrong_addresses_get_a_reason(factory, app):
    client = TestClient(app, headers=bearer(factory, "ada", "admin"))
    for path in SECTIONS:
        answer = client.get(path)
        assert answer.status_code == 200, path
        assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
    for path, status, reason in (
        ("/nowhere", 404, "no page at this address"),
        ("/files/0/lines", 404, "no file with the id"),
        ("/files/0/inspections/1", 404, "no such inspection"),
        ("/trace?barcode=" + "9" * 200, 400, "1 to 128 characters"),
        ("/containment?since=01/02/2026", 400, "is not a date"),
        ("/yield?product=nothing", 400, "nothing"),
        ("/control?rules=9", 400, "rules"),
        ("/operations?status=lost", 400, "status"),
    ):
        answer = client.get(path)
        assert (answer.status_code, reason in answer.text) == (status, True), path


def test_signing_in_leads_only_to_the_apps_own_pages(factory, app):
    client = TestClient(app, headers={"Origin": "http://testserver"}, follow_redirects=False)
    form = {"token": tokens.create(factory.store, "ada", [Action.READ])}
    for asked, reached in (
        ("/yield?line=1", "/yield?line=1"),
        ("//testserver", "/"),
        ("/\\testserver", "/"),
        ("x:y", "/"),
    ):
        assert client.post("/signin", params={"next": asked}, data=form).headers["Location"] == reached


def test_a_token_sees_only_its_sources_and_a_reader_changes_nothing(factory, app):
    factory.publish(*reports())
    file = "/files/" + factory.value("SELECT id FROM files WHERE source = 'line1-spi'")
    of_file = (file, f"{file}/lines", f"{file}/inspections/1", f"{file}/inspections/1/map")
    client = TestClient(app, follow_redirects=False)
    reader, outsider = bearer(factory, "reader", "read"), bearer(factory, "other", "read", sources=["line2-spi"])
    for path in (*SECTIONS, *of_file):
        assert client.get(path).headers["Location"].startswith("/signin"), path
        assert client.get(path, headers=reader).status_code == 200, path
    assert {client.get(path, headers=outsider).status_code for path in of_file} == {404}
    for path in (*SECTIONS, "/trace?barcode=img", "/containment?station=spi"):
        text = client.get(path, headers=outsider).text
        assert not any(secret in text for secret in ("主板", "SIM100", "line1-spi")), path
    for path in (file, f"{file}/retry", f"{file}/cancel", "/operations/retry", "/control/freeze", "/items/preview"):
        assert client.post(path, headers=reader).status_code == 403, path


@pytest.mark.parametrize(
    ("share", "text"), [(1, "100.0%"), (0.9999, "99.99%"), (0.00002, "0.002%"), (0, "0.0%"), (None, "–")]
)
def test_a_share_is_never_rounded_to_all_or_none(share, text):
    assert words.percent(share) == text
