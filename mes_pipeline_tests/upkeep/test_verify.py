"""`mes verify` names each kind of damage, and nothing else."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pytest

from mes_pipeline.cli import upkeep as commands
from mes_pipeline.ingest.accept import accept
from mes_pipeline.ingest.archive import archive
from mes_pipeline.ingest.stage import stage
from mes_pipeline.simulator.spi import spi_file
from mes_pipeline.storage import ledger
from mes_pipeline.upkeep.verify import verify, verify_in_turn
from mes_pipeline_tests.formats.samples import DECLARED, sample
from mes_pipeline_tests.formats.vendors.reports import LOOK_ALIKES, content
from mes_pipeline_tests.upkeep.history import ADA, AT, FIRST, id_of, live_through


def named(factory, *days):
    return sorted((each.kind, each.file_id) for each in verify(factory.store, factory.plant, *days).mismatches)


def test_the_rows_of_every_format_read_back_with_their_digest(factory):
    files = [(each.format, each.name, each.data) for each in map(sample, DECLARED)]
    files += [(*case.split("/"), content(case)) for case in LOOK_ALIKES]
    sources = {f'{name} = {{ line = "L", station = "s", format = "{name}" }}' for name, _, _ in files}
    factory.configure("\n".join(['timezone = "Asia/Taipei"', "[sources]", *sources]))
    for file in files:
        factory.store.buckets.deliver(*file)
    assert factory.publish().files["completed"] == len(files)
    assert named(factory) == []


def test_each_damaged_file_is_named_with_what_is_wrong(factory):
    its = "(SELECT id FROM inspection_headers WHERE file_id = :id)"
    edits = [
        ("rows_changed", f"UPDATE pads_values SET cells = REPLACE(cells, '9', '8') WHERE inspection_id = {its}"),
        ("rows_changed", f"DELETE FROM pads_values WHERE inspection_id = {its}"),
        ("rows_changed", f"UPDATE inspection_boards SET barcode = 'X' WHERE inspection_id = {its}"),
        ("rows_changed", "UPDATE inspection_headers SET result = 'fail' WHERE file_id = :id"),
        ("rows_missing", "DELETE FROM inspection_headers WHERE file_id = :id"),
        ("rows_unexpected", "UPDATE file_ledger SET status = 'rejected' WHERE id = :id"),
        ("wrong_state", "UPDATE inspection_headers SET state = 'replaced' WHERE file_id = :id"),
        ("raw_metadata", "UPDATE file_ledger SET path = 'other.csv' WHERE id = :id"),
        ("file_lost", "UPDATE file_ledger SET raw_key = NULL WHERE id = :id"),
        ("not_in_ledger", "DELETE FROM file_ledger WHERE id = :id"),
    ]
    factory.publish(*(spi_file(AT, [f"B{n}"]) for n in range(len(edits) + 3)))
    gone, changed, bare, *others = factory.rows("SELECT id, raw_key FROM files")
    for (_, sql), file in zip(edits, others, strict=True):
        factory.rows(sql, id=file.id)
    buckets = factory.store.buckets
    buckets.remove(buckets.raw, [(gone.raw_key, None)])
    buckets.put(buckets.raw, changed.raw_key, b"rot")
    buckets.put(buckets.raw, bare.raw_key, buckets.get(buckets.raw, bare.raw_key))
    expected = [(kind, file.id) for (kind, _), file in zip(edits, others, strict=True)]
    expected += [("raw_missing", gone.id), ("raw_changed", changed.id), ("raw_metadata", bare.id)]
    assert named(factory, AT.date(), AT.date()) == sorted([*expected, ("not_in_ledger", others[-2].id)])
    assert [kind for kind, _ in named(factory)].count("ownerless_rows") == 3
    assert named(factory, AT.date() + timedelta(days=1)) == []


def test_a_changed_limit_a_lost_decision_and_foreign_objects_are_named(factory):
    live_through(factory)
    assert named(factory) == []
    buckets = factory.store.buckets
    buckets.remove(buckets.raw, [(next(buckets.keys(buckets.raw, "v1/corrections/")), None)])
    buckets.put(buckets.raw, "v1/files/2024-01-01/notes.txt", b"?")
    buckets.put(buckets.raw, "exports/a.zip", b"?")
    buckets.deliver("nobody", "a.csv", b"?")
    factory.rows("UPDATE measurements_layouts SET high = 999 WHERE name = 'r1'")
    assert [kind for kind, _ in named(factory)] == ["decision_lost", "raw_foreign", "rows_changed", "unknown_source"]


def test_a_file_on_its_way_is_no_mismatch_at_any_step(factory, monkeypatch):
    seen, register = [], ledger.register
    accept(factory.store, factory.plant, ADA, "line1-spi", FIRST.path, FIRST.data)
    factory.land(spi_file(AT, ["B2"]))
    seen.append(named(factory))
    monkeypatch.setattr(ledger, "register", lambda *given: (seen.append(named(factory)), register(*given)))
    with factory.running() as run:
        archive(run, AT.date())
        stage(run, AT.date(), factory.plant.sources, again=False)
        seen.append(named(factory))
    assert [*seen, named(factory)] == [[]] * 4


def test_there_is_no_false_alarm_beside_live_ingestion(factory):
    with ThreadPoolExecutor(1) as pool:
        living = pool.submit(live_through, factory)
        while not living.done():
            assert named(factory) == []
        living.result()


def test_the_nightly_check_takes_the_newest_days_always_and_older_ones_while_it_has_time(factory):
    factory.publish(*(spi_file(AT + timedelta(days=n), [f"B{n}"]) for n in range(4)))
    assert verify_in_turn(factory.store, factory.plant, 0).days == 2
    assert factory.column("SELECT part FROM verified_parts") == ["2025-03-05", "2025-03-06"]
    assert verify_in_turn(factory.store, factory.plant, 600).days == 4
    order = factory.column("SELECT part FROM verified_parts ORDER BY at")
    factory.rows("UPDATE verified_parts SET mismatches = 1 WHERE part = '2025-03-03'")
    verify_in_turn(factory.store, factory.plant, 600)
    assert factory.column("SELECT part FROM verified_parts ORDER BY at") == [order[n] for n in (0, 1, 3, 2, 4)]


def test_the_command_exits_with_1_on_a_mismatch(factory, capsys):
    factory.publish(FIRST)
    commands.verify()
    assert capsys.readouterr().out == "Days: 1. Files: 1 (0.0 MB, 0 waiting). Mismatches: 0.\n"
    factory.rows("DELETE FROM pads_values")
    with pytest.raises(SystemExit, match="1"):
        commands.verify(first=date(2025, 1, 1), json=True)
    (mismatch,) = json.loads(capsys.readouterr().out)["mismatches"]
    assert (mismatch["file_id"], mismatch["day"]) == (id_of(factory, FIRST), "2025-03-03")
