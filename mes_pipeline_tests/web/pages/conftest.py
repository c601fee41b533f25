"""A real browser, and the app in a thread. A test fails if its page logs an error or calls another server."""

import shutil
import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from mes_pipeline.model.access import Action
from mes_pipeline.storage import tokens
from mes_pipeline.web.app import create_app

PATIENCE_MS = 120_000


# Not for the session: while Playwright is open, its event loop is in the way of other tests'.
@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert chromium, "The pages' tests need chromium on PATH."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@contextmanager
def visiting(browser, url):
    context = browser.new_context(base_url=url, viewport={"width": 1366, "height": 900})
    context.set_default_timeout(PATIENCE_MS)
    page, faults = context.new_page(), []

    def logged(message):
        # Chromium logs each refusal, and tests provoke some.
        if message.type == "error" and not any(
            f"status of {status} " in message.text for status in (400, 403, 409, 415, 422)
        ):
            faults.append(message.text)

    page.on("console", logged)
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(f"{url}/") or faults.append(request.url))
    yield page
    context.close()
    assert faults == []


@pytest.fixture
def app(factory):
    return create_app(factory.store, factory.plant)


@pytest.fixture
def stranger(browser, app):
    """A page that is not signed in."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        thread = threading.Thread(target=server.run, args=([listening],), daemon=True)
        thread.start()
        try:
            with visiting(browser, f"http://127.0.0.1:{listening.getsockname()[1]}") as page:
                yield page
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def page(stranger, factory):
    """Signed in as the administrator "ada"."""
    form = {"token": tokens.create(factory.store, "ada", [Action.ADMIN])}
    assert (
        stranger.request.post("/signin", form=form, headers={"Sec-Fetch-Site": "same-origin"}, max_redirects=0).status
        == 303
    )
    return stranger
