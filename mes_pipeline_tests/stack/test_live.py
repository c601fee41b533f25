"""The running stack, from outside: an S3 client, SQL, a browser and the commands."""

import io
import json
import shutil
from datetime import date, datetime, timedelta
from urllib.parse import urlsplit

import httpx
import pymysql
import pytest
import sqlalchemy as sa
from minio import Minio, S3Error
from playwright.sync_api import expect, sync_playwright

from mes_pipeline.simulator.spi import spi_file
from mes_pipeline.stack.children import started_for
from mes_pipeline.stack.settings_file import last_settings
from mes_pipeline.storage.migrate import VIEWS
from mes_pipeline_tests.live import wait_for

# Before the demo's days, and within the 90 that the UI offers.
DAYS = [str(date.today() - timedelta(days=back)) for back in (21, 20)]


def s3_client(info):
    return Minio(urlsplit(info["s3_url"]).netloc, info["s3_access_key"], info["s3_secret_key"], secure=False)


def launch_backfill(url):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        page.goto(f"{url}/locations/mes_pipeline/jobs/ingest")
        page.get_by_role("button", name="Materialize all").click()
        dialog = page.get_by_role("dialog")
        selection = dialog.get_by_role("textbox").first
        selection.fill(f"[{DAYS[0]}...{DAYS[1]}]")
        selection.press("Enter")
        dialog.get_by_role("button", name="Launch backfill").click()
        expect(dialog).to_be_hidden(timeout=120_000)


def finished_backfill(url):
    query = "{ partitionBackfillsOrError(limit: 1) { ... on PartitionBackfills { results { runs { status } } } } }"
    answer = httpx.post(f"{url}/graphql", json={"query": query}, timeout=60, trust_env=False).json()
    statuses = [
        run["status"] for found in answer["data"]["partitionBackfillsOrError"]["results"] for run in found["runs"]
    ]
    return len(statuses) == len(DAYS) and set(statuses) <= {"SUCCESS", "FAILURE"} and statuses


def test_files_from_a_plain_s3_client_are_published_and_a_backfill_from_the_ui_changes_nothing(live_stack):
    client = s3_client(live_stack.info)
    files = [spi_file(datetime.fromisoformat(f"{day} 09:00"), [f"E2E{day}"], {"U7": 45, "R1": 101}) for day in DAYS]
    for file in files:
        client.put_object("landing", f"line1-spi/e2e/{file.path}", io.BytesIO(file.data), len(file.data))
    assert [live_stack.outcome("line1-spi", f"e2e/{file.path}") for file in files] == ["completed", "completed"]

    def rows():
        return live_stack.sql(
            "SELECT f.id, f.status, f.attempts, i.id, b.barcode, p.component, p.volume_pct FROM files f"
            " JOIN inspections i ON i.file_id = f.id JOIN boards b ON b.inspection_id = i.id"
            " JOIN pads p ON p.inspection_id = i.id WHERE f.path LIKE 'e2e/%' ORDER BY b.barcode, p.component"
        )

    before = rows()
    assert [row[-3:] for row in before] == [(f"E2E{day}", *pad) for day in DAYS for pad in (("R1", 101), ("U7", 45))]

    launch_backfill(live_stack.info["dagster_url"])
    assert wait_for(lambda: finished_backfill(live_stack.info["dagster_url"]), every=1) == ["SUCCESS", "SUCCESS"]
    assert rows() == before


def test_the_demo_is_published_when_up_returns_and_a_second_up_adds_nothing(live_stack):
    barcode = live_stack.greeting.partition(" trace ")[2].split()[0]
    assert len(live_stack.sql("SELECT 1 FROM boards WHERE barcode = :barcode", barcode=barcode)) >= 3
    demo = "SELECT id, status, attempts FROM files WHERE path LIKE 'simulated/%' ORDER BY id"
    before = live_stack.sql(demo)

    again = live_stack.mes("up", "--demo", "--detach")

    assert "Already running" in again.stderr
    assert barcode in again.stdout
    assert live_stack.sql(demo) == before


def test_everything_listens_on_loopback_and_passwords_are_private(live_stack):
    sockets = [each for process in started_for(live_stack.home) for each in process.net_connections()]
    listening = [each.laddr.ip.removeprefix("::ffff:") for each in sockets if each.status == "LISTEN"]
    assert len(listening) >= 6
    assert set(listening) <= {"127.0.0.1", "::1"}
    for name in (".", "settings.env", "secrets.json"):
        assert (live_stack.home / name).stat().st_mode & 0o077 == 0


def test_the_reader_can_select_from_every_view_and_do_nothing_else(live_stack):
    with sa.create_engine(live_stack.info["reader_database_url"], poolclass=sa.NullPool).connect() as connection:
        assert set(connection.exec_driver_sql("SHOW TABLES").scalars()) == set(VIEWS)
        for view in VIEWS:
            connection.exec_driver_sql(f"SELECT * FROM `{view}` LIMIT 1")
        for statement in ("SELECT * FROM file_ledger", "DELETE FROM files WHERE FALSE", "CREATE TABLE mine (n INT)"):
            with pytest.raises(sa.exc.OperationalError, match="denied"):
                connection.exec_driver_sql(statement)


def test_the_pipeline_holds_no_root_credentials(live_stack):
    secrets = json.loads((live_stack.home / "secrets.json").read_text())
    python = [each for each in started_for(live_stack.home) if each.name().startswith("python")]
    seen = (live_stack.home / "settings.env").read_text() + str([each.environ() for each in python])
    assert secrets["mysql_root"] not in seen
    assert secrets["minio_root"] not in seen
    with pytest.raises(S3Error, match="AccessDenied"):
        s3_client(live_stack.info).make_bucket("another")
    url = sa.make_url(live_stack.info["database_url"])
    with pytest.raises(pymysql.OperationalError, match="denied"):
        pymysql.connect(host=url.host, port=url.port, user=url.username, password=url.password, database="mysql")


def test_the_doctor_finds_no_fault_and_names_the_setting_behind_a_wrong_password(live_stack):
    def results(**env):
        done = live_stack.mes("doctor", "--json", check=False, **env)
        return done.returncode, {check["check"]: check for check in json.loads(done.stdout)["checks"]}

    code, checks = results()
    assert (code, checks["dagster"]["result"]) == (0, "ok"), checks

    wrong = sa.make_url(live_stack.info["database_url"]).set(password="mistyped").render_as_string(hide_password=False)
    history = sa.make_url(last_settings(live_stack.home)["MES_DAGSTER_DATABASE_URL"]).set(password="mistyped")
    history = history.render_as_string(hide_password=False)
    code, checks = results(MES_DATABASE_URL=wrong, MES_S3_SECRET_KEY="mistyped", MES_DAGSTER_DATABASE_URL=history)
    assert "password authentication failed" in checks["postgres"]["message"]
    assert code == 1
    assert "MES_DATABASE_URL" in checks["mysql"]["message"]
    assert "MES_S3_URL, its keys" in checks["s3"]["message"]
    assert "mistyped" not in str(checks)
