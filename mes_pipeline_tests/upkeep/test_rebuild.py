"""A rebuild gives the data that there was."""

import json

import pytest

from mes_pipeline.cli import upkeep as commands
from mes_pipeline.ingest import correct
from mes_pipeline.ingest.accept import accept
from mes_pipeline.ingest.archive import archive
from mes_pipeline.items.run import import_waiting
from mes_pipeline.model.problems import MesError
from mes_pipeline.quality import summaries
from mes_pipeline.simulator.spi import spoil
from mes_pipeline.upkeep import rebuild as module
from mes_pipeline.upkeep.rebuild import rebuild
from mes_pipeline.upkeep.verify import verify
from mes_pipeline_tests.factory import PLANT
from mes_pipeline_tests.upkeep.history import ADA, AT, FIRST, SECOND, everything, forget, live_through


def test_a_rebuild_into_a_new_database_equals_the_original(factory, monkeypatch, capsys):
    live_through(factory)
    original = everything(factory)
    assert all(original.values())
    factory.rows("CREATE DATABASE mes_rebuilt")
    try:
        monkeypatch.setenv("MES_DATABASE_URL", f"{factory.store.settings.database_url}_rebuilt")
        commands.rebuild(json=True)
        rebuilt = type(factory)(commands.open_store(), factory.plant)
        assert everything(rebuilt) == original
        assert (verify(rebuilt.store, rebuilt.plant).mismatches, rebuilt.leftovers()) == ([], {})
    finally:
        factory.rows("DROP DATABASE mes_rebuilt")
    done = json.loads(capsys.readouterr().out)
    assert (done["registered"], done["decisions"]) == (10, 2)
    assert done["files"] == {"cancelled": 1, "completed": 7, "duplicate": 1, "rejected": 1}


def test_a_database_in_use_is_refused_and_a_rebuild_that_was_cut_short_goes_on(factory, monkeypatch):
    live_through(factory)
    original = everything(factory)
    with pytest.raises(MesError, match="already holds files"):
        rebuild(factory.store, factory.plant)
    forget(factory)
    with monkeypatch.context() as dying, pytest.raises(ZeroDivisionError):
        dying.setattr(module, "swap", lambda *_: 1 / 0)
        dying.setattr(module.leases, "release", lambda *_, **__: None)
        rebuild(factory.store, factory.plant)
    assert factory.leftovers()
    rebuild(factory.store, factory.plant)
    assert (everything(factory), factory.leftovers()) == (original, {})
    with pytest.raises(MesError, match="already holds files"):
        rebuild(factory.store, factory.plant)


def test_an_old_revision_that_is_resent_before_the_rebuild_takes_its_old_place(factory):
    live_through(factory)
    original = everything(factory)
    forget(factory)
    factory.publish(FIRST)
    summaries.refresh(factory.store, factory.plant)
    assert rebuild(factory.store, factory.plant, missing=True).registered == 9
    assert everything(factory) == original
    assert verify(factory.store, factory.plant).mismatches == []


def test_a_file_that_a_restored_backup_shows_as_held_by_a_run_is_read(factory):
    factory.land(FIRST)
    with factory.running() as run:
        archive(run, AT.date())
    factory.rows("UPDATE file_ledger SET status = 'processing', run_id = 'long gone'")
    factory.rows("INSERT INTO run_heartbeats VALUES ('long gone', '2025-03-03')")
    assert rebuild(factory.store, factory.plant, missing=True).files == {"completed": 1}


def test_a_file_that_was_cancelled_before_it_was_archived_stays_cancelled_and_in_landing(factory):
    factory.publish(FIRST)
    receipt = accept(factory.store, factory.plant, ADA, "line1-spi", SECOND.path, SECOND.data)
    correct.cancel(factory.store, ADA, receipt.id)
    forget(factory)
    assert rebuild(factory.store, factory.plant).problems == []
    assert factory.store.buckets.landing_entries() == ["line1-spi/"]
    factory.publish()
    assert factory.column("SELECT status FROM files ORDER BY arrived_at") == ["completed", "cancelled"]


def test_a_cancel_whose_commit_was_lost_is_applied_late_or_voided_so_that_a_rebuild_agrees(factory):
    for file in (FIRST, spoil(SECOND)):
        correct.cancel(
            factory.store, ADA, accept(factory.store, factory.plant, ADA, "line1-spi", file.path, file.data).id
        )
    factory.rows("DELETE FROM file_decisions")
    factory.rows("UPDATE file_ledger SET status = 'received'")
    factory.publish()
    assert [each.kind for each in verify(factory.store, factory.plant).mismatches] == ["decision_unapplied"] * 2
    assert [correct.settle_uncommitted(factory.store) for _ in range(2)] == [2, 0]
    assert verify(factory.store, factory.plant).mismatches == []
    statuses = "SELECT status FROM files ORDER BY arrived_at"
    assert factory.column(statuses) == ["completed", "cancelled"]
    forget(factory)
    rebuild(factory.store, factory.plant)
    assert factory.column(statuses) == ["completed", "cancelled"]


def test_a_workbook_is_applied_only_when_someone_retries_it(factory):
    factory.store.buckets.deliver("items", "code/items.csv", b"not an item list")
    with factory.running() as run:
        import_waiting(run)
    assert verify(factory.store, factory.plant).mismatches == []
    forget(factory)
    done = rebuild(factory.store, factory.plant)
    assert (done.workbooks, done.files) == (1, {"cancelled": 1})
    correct.retry(factory.store, ADA, factory.value("SELECT id FROM files"))
    with factory.running() as run:
        assert len(import_waiting(run)) == 1


def test_what_cannot_be_restored_is_named_and_holds_up_nothing(factory):
    with pytest.raises(MesError, match="holds no archived file"):
        rebuild(factory.store, factory.plant)
    factory.publish(FIRST)
    factory.publish(FIRST, source="line3-spi")
    factory.store.buckets.put(factory.store.buckets.raw, "v1/files/notes.txt", b"?")
    forget(factory)
    factory.configure(PLANT.replace("line3-spi", "line4-spi"))
    done = rebuild(factory.store, factory.plant)
    assert done.files == {"completed": 1, "received": 1}
    assert ("notes.txt" in done.problems[0], "no source line3-spi" in done.problems[1]) == (True, True)
