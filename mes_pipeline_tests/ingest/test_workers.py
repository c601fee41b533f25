"""A day of many batches is spread over forked workers, and comes out as if one process had read it."""

import multiprocessing
import os
import signal
import time
from datetime import date

import psutil
import pytest

from mes_pipeline.ingest import run, stage
from mes_pipeline.ingest.archive import archive
from mes_pipeline.ingest.preview import preview
from mes_pipeline.ingest.swap import swap
from mes_pipeline.ingest.workers import WORKERS, in_parallel
from mes_pipeline.simulator.days import spi_day
from mes_pipeline.stack.children import wait_gone
from mes_pipeline.storage import leases
from mes_pipeline.storage.buckets import Buckets
from mes_pipeline_tests.live import wait_for

DAY = date(2026, 3, 1)
FILES = list(spi_day(DAY, 24, pads=40, bad_share=0.25))
GOOD = [file for file in FILES if not file.fault]


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(run, "BATCH_FILES", 3)


def assert_all_is_published(factory):
    ((rows, total),) = factory.rows("SELECT COUNT(*), SUM(volume_pct) FROM pads")
    assert rows == sum(file.rows for file in GOOD)
    assert total == pytest.approx(sum(file.total("volume_pct") for file in GOOD))
    assert factory.column("SELECT COUNT(*) FROM files GROUP BY status ORDER BY status") == [18, 6]
    assert not factory.leftovers()


def test_results_come_from_other_processes_in_order(factory):
    results = list(in_parallel(factory.store, lambda n: (n, os.getpid()), range(20)))
    assert [n for n, _ in results] == list(range(20))
    assert os.getpid() not in {pid for _, pid in results}


def test_workers_publish_preview_and_reprocess_a_day(factory):
    assert factory.publish(*FILES).files == {"completed": 18, "rejected": 6}
    assert_all_is_published(factory)
    foreseen = preview(factory.store, factory.plant, DAY, DAY, factory.plant.sources).files
    assert (foreseen["unchanged"], foreseen["still_rejected"]) == (18, 6)
    assert factory.reprocess().files == {"unchanged": 18, "rejected": 6}


def test_the_run_finishes_what_a_killed_worker_left(factory, monkeypatch, tmp_path):
    function, parent = stage.insert_values, os.getpid()

    def fatal(*arguments):
        function(*arguments)
        if os.getpid() != parent:
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr(stage, "insert_values", fatal)
    factory.publish(*FILES)
    assert (tmp_path / "killed").exists()
    assert_all_is_published(factory)


def test_workers_end_with_a_killed_run(factory):
    def wait_in_workers():
        list(in_parallel(factory.store, time.sleep, [300] * 6))

    process = multiprocessing.get_context("fork").Process(target=wait_in_workers)
    process.start()
    wait_for(lambda: len(psutil.Process(process.pid).children()) == WORKERS, 60, 0.05)
    workers = psutil.Process(process.pid).children()
    process.kill()
    assert wait_gone(workers, 60)
    process.join()


def test_a_lost_lease_stops_the_workers_and_the_run(factory):
    with factory.running() as it, pytest.raises(leases.LeaseLost):
        factory.rows("DELETE FROM run_leases")
        list(in_parallel(factory.store, lambda _: it.transact(lambda _: None), range(8)))


def test_workers_do_not_download_what_their_run_has_just_archived(factory, monkeypatch):
    factory.land(*FILES)
    with factory.running() as it:
        archive(it, DAY)
        monkeypatch.setattr(Buckets, "get", lambda *_: b"")
        stage.stage(it, DAY, factory.plant.sources, again=False)
        swap(it, factory.plant.sources)
    assert_all_is_published(factory)
