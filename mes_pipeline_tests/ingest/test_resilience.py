"""Outages, dead runs and files that can't be read: nothing is lost, and nothing else is held up."""

import threading
from datetime import datetime

import pytest
import sqlalchemy as sa
from minio.versioningconfig import VersioningConfig

from mes_pipeline.ingest import archive as archiving
from mes_pipeline.ingest.archive import archive
from mes_pipeline.ingest.run import Run
from mes_pipeline.ingest.stage import stage
from mes_pipeline.ingest.swap import swap
from mes_pipeline.simulator.spi import spi_file
from mes_pipeline.storage import leases
from mes_pipeline.storage.buckets import Buckets
from mes_pipeline.storage.outages import Outage

AT = datetime(2026, 12, 1, 8, 30)
DAY = AT.date()


@pytest.mark.parametrize("server", ["mysql", "minio"])
def test_a_run_waits_out_an_outage(factory, servers, server):
    factory.land(spi_file(AT, ["B1"]))
    with factory.running() as run:
        servers.stop(server)
        restart = threading.Timer(1, servers.start, [server])
        restart.start()
        try:
            archive(run, DAY)
        finally:
            restart.join()
        stage(run, DAY, ["line1-spi"], again=False)
        assert swap(run, ["line1-spi"]).files == {"completed": 1}


@pytest.mark.parametrize("lost", range(1, 10))
def test_a_commit_whose_answer_is_lost_is_not_done_twice(factory, lost, monkeypatch):
    factory.land(spi_file(AT, ["B1"]), spi_file(AT, ["B2"]))
    dialect, commits = factory.store.engine.dialect, []
    commit = dialect.do_commit

    def commit_and_go_silent(connection):
        commit(connection)
        commits.append(1)
        if len(commits) == lost:
            raise Outage("connection lost")

    with monkeypatch.context() as patch:
        patch.setattr(dialect, "do_commit", commit_and_go_silent)
        factory.run_day(DAY)
    assert len(commits) > lost
    assert factory.rows("SELECT status, attempts FROM files") == [("completed", 1)] * 2
    assert (factory.value("SELECT COUNT(*) FROM pads"), factory.leftovers()) == (6, {})


@pytest.mark.parametrize("versioning", ["Enabled", "Suspended"])
def test_a_file_overwritten_while_it_is_archived_survives(factory, monkeypatch, versioning):
    first, second = spi_file(AT, ["B1"], {"U7": 70}), spi_file(AT, ["B1"], {"U7": 80})
    buckets = factory.store.buckets
    buckets._client.set_bucket_versioning(buckets.landing, VersioningConfig(versioning))
    factory.land(first)
    fetch = archiving.fetch

    def fetch_then_overwrite(*arguments):
        monkeypatch.setattr(archiving, "fetch", fetch)
        file = fetch(*arguments)
        factory.land(second)
        return file

    monkeypatch.setattr(archiving, "fetch", fetch_then_overwrite)
    assert factory.publish().files == {"completed": 2}
    assert factory.column("SELECT volume_pct FROM pads") == [80]


@pytest.mark.parametrize("step", ["archive", "remove"])
def test_a_run_that_dies_while_archiving_loses_nothing(factory, monkeypatch, step):
    factory.land(spi_file(AT, ["B1"]))
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Buckets, step, lambda *_: exit())
        factory.run_day(DAY)
    factory.publish()
    assert factory.column("SELECT barcode FROM boards") == ["B1"]
    assert len(list(factory.store.buckets.keys(factory.store.buckets.raw, ""))) == 1


def test_a_run_that_was_taken_for_dead_can_write_no_more(factory):
    factory.land(spi_file(AT, ["B1"]))
    with factory.running() as run:
        archive(run, DAY)
        stage(run, DAY, ["line1-spi"], again=False)
        factory.store.transact(lambda connection: leases.release(connection, run.id, crashed=True))
        assert factory.value("SELECT status FROM files") == "received"
        with pytest.raises(leases.LeaseLost):
            swap(run, ["line1-spi"])
    assert factory.publish().files == {"completed": 1}
    assert factory.leftovers() == {}


def test_a_file_whose_raw_copy_is_damaged_fails_alone(factory):
    factory.land(*(spi_file(AT, [f"BOARD{n}"]) for n in range(5)))
    with factory.running() as run:
        archive(run, DAY)
    key = factory.value("SELECT raw_key FROM files WHERE path LIKE '%BOARD3%'")
    factory.store.buckets.put(factory.store.buckets.raw, key, b"something else")
    done = factory.publish()
    assert done.files == {"completed": 4, "failed": 1}
    assert "SHA-256" in done.refusals[0].error.message
    assert "BOARD3" in factory.column("SELECT barcode FROM file_mentions")


def test_a_file_that_keeps_killing_its_run_ends_as_failed(factory, monkeypatch):
    factory.land(spi_file(AT, ["POISON"]), spi_file(AT, ["GOOD"]))
    get = Buckets.get
    with factory.running() as run:
        archive(run, DAY)
    with monkeypatch.context() as patch:
        patch.setattr(Buckets, "get", lambda self, bucket, key: exit() if "POISON" in key else get(self, bucket, key))
        for n in range(5):
            run = Run(factory.store, factory.plant, f"doomed-{n}")
            factory.rows("INSERT INTO run_leases VALUES (:id)", id=run.id)
            with pytest.raises(SystemExit):
                stage(run, DAY, ["line1-spi"], again=False)
            factory.store.transact(lambda connection, run=run: leases.release(connection, run.id, crashed=True))
    assert factory.publish().files == {"completed": 1, "failed": 1}
    assert factory.column("SELECT barcode FROM boards") == ["GOOD"]


def test_a_reader_sees_the_old_rows_or_the_new_ones_throughout_reprocessing(factory):
    factory.publish(*(spi_file(AT, [f"B{n}"]) for n in range(20)))
    query = sa.text("SELECT i.line, COUNT(*) FROM pads p JOIN inspections i ON i.id = p.inspection_id GROUP BY i.line")
    seen, done = set(), threading.Event()

    def watch():
        while not done.is_set():
            with factory.store.engine.connect() as connection:
                seen.add(tuple(count for _, count in connection.execute(query)))

    reader = threading.Thread(target=watch)
    reader.start()
    try:
        for old, new in (("Line01", "Line07"), ("Line07", "Line08"), ("Line08", "Line09")):
            factory.configure(factory.store.settings.plant.read_text().replace(old, new))
            assert factory.reprocess().files == {"completed": 20}
    finally:
        done.set()
        reader.join()
    assert seen == {(60,)}
