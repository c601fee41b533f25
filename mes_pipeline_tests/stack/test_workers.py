"""A backfill over two Celery workers, one of which is killed. Opt in with MES_TEST_WORKERS=1; needs redis-server."""

import os
import subprocess
from contextlib import ExitStack, suppress
from datetime import date, timedelta

import httpx
import psutil
import pytest

from mes_pipeline.simulator.days import spi_day
from mes_pipeline.stack.home import open_home
from mes_pipeline.stack.settings_file import last_settings
from mes_pipeline_tests.live import MES, started, wait_for

pytestmark = [
    pytest.mark.skipif(not os.environ.get("MES_TEST_WORKERS"), reason="Takes minutes: set MES_TEST_WORKERS=1."),
    pytest.mark.timeout(900),
]

DAYS = [date(2026, 3, 1) + timedelta(days=n) for n in range(6)]
PLANT = 'timezone = "UTC"\n[sources.spi]\nline = "{}"\nstation = "spi"\nformat = "spi-block-zh"\n'
CONTENT = """
    SELECT i.file_id, i.inspected_at, COUNT(*), BIT_XOR(CRC32(CONCAT_WS('|', p.file_line, p.component, p.volume_pct)))
    FROM inspections i JOIN pads p ON p.inspection_id = i.id GROUP BY i.id ORDER BY i.file_id"""
LAUNCH = """mutation ($days: [String!]!) { launchPartitionBackfill(backfillParams: {partitionNames: $days,
    assetSelection: [{path: ["staged", "spi"]}, {path: ["published", "spi"]}]}) { __typename } }"""
UNFINISHED = "{ runsOrError(filter: {statuses: [QUEUED, STARTING, STARTED]}) { ... on Runs { results { id } } } }"
BACKFILL = "{ partitionBackfillsOrError { ... on PartitionBackfills { results { status runs { status } } } } }"


def kill_tree(worker):
    with suppress(psutil.NoSuchProcess):
        for process in (parent := psutil.Process(worker.pid), *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                process.kill()
    worker.wait()


def test_a_backfill_survives_the_loss_of_a_worker_and_gives_the_same_data(tmp_path):
    plant = tmp_path / "plant.toml"
    plant.write_text(PLANT.format("Before"))
    with ExitStack() as exits:
        port = exits.enter_context(open_home(tmp_path / "redis")).port("redis", 6379)
        redis = subprocess.Popen(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""])
        exits.callback(kill_tree, redis)
        stack = exits.enter_context(started(tmp_path, MES_CELERY_URL=f"redis://127.0.0.1:{port}/0"))
        # Each has a home of its own, so they share nothing but the servers and plant.toml.
        env = stack.env | last_settings(stack.home)
        homes = [{"MES_HOME": str(tmp_path / name)} for name in ("one", "two")]
        workers = [subprocess.Popen([*MES, "worker", "--runs", "1"], env=env | home) for home in homes]
        for worker in workers:
            exits.callback(kill_tree, worker)

        def ask(query, **variables):
            body = {"query": query, "variables": variables}
            return httpx.post(f"{stack.info['dagster_url']}/graphql", json=body, timeout=60).json()["data"]

        files = [file for day in DAYS for file in spi_day(day, 40)]
        for file in files:
            stack.store.buckets.deliver("spi", file.path, file.data)
        wait_for(lambda: len(stack.sql("SELECT 1 FROM files WHERE status = 'completed'")) == len(files), 400)
        wait_for(lambda: not ask(UNFINISHED)["runsOrError"]["results"], 400, every=1)
        undisturbed = stack.sql(CONTENT)

        # Another line name, so that the backfill has every file to rewrite.
        plant.write_text(PLANT.format("After"))
        wait_for(lambda: "Loading the edited" in (stack.home / "logs" / "supervisor.log").read_text())
        wait_for(
            lambda: (
                ask(LAUNCH, days=[str(day) for day in DAYS])
                == {"launchPartitionBackfill": {"__typename": "LaunchBackfillSuccess"}}
            ),
            every=2,
        )
        wait_for(lambda: len(stack.sql("SELECT DISTINCT run_id FROM run_leases")) == 2, every=0.05)
        kill_tree(workers[0])

        def ended():
            (backfill,) = ask(BACKFILL)["partitionBackfillsOrError"]["results"]
            return backfill["status"] != "REQUESTED" and backfill

        backfill = wait_for(ended, 400, every=2)
        assert sorted(run["status"] for run in backfill["runs"]) == ["FAILURE", *["SUCCESS"] * len(DAYS)]
        assert backfill["status"] == "COMPLETED_SUCCESS"
        assert stack.sql("SELECT DISTINCT line FROM inspections") == [("After",)]
        assert stack.sql(CONTENT) == undisturbed
        assert not stack.sql("SELECT 1 FROM staged_files")
