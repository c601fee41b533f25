"""A file's way from the landing bucket to the views."""

import hashlib
import json
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from mes_pipeline.ingest import inbox
from mes_pipeline.ingest.archive import archive
from mes_pipeline.ingest.stage import stage
from mes_pipeline.ingest.swap import swap
from mes_pipeline.model.bounds import MAX_FILE_BYTES
from mes_pipeline.model.problems import Code
from mes_pipeline.simulator.days import spi_day
from mes_pipeline.simulator.spi import spi_file, spoil
from mes_pipeline.simulator.testers import Step, ict_file

AT = datetime(2026, 12, 1, 8, 30)
DAY = AT.date()


def test_every_value_reads_back_through_sql_as_it_was_printed(factory):
    files = list(spi_day(DAY, 6, pads=60, limits_change=True))
    assert factory.publish(*files).files == {"completed": 6}
    for file in files:
        columns = ", ".join(f"p.{name}" for name in file.values)
        joined = "pads p JOIN inspections i ON i.id = p.inspection_id JOIN files f ON f.id = i.file_id"
        stored = factory.rows(f"SELECT {columns} FROM {joined} WHERE f.path = :path ORDER BY p.n", path=file.path)
        np.testing.assert_array_equal(np.array(stored, dtype=float), np.column_stack(list(file.values.values())))
    assert factory.leftovers() == {}


def test_test_steps_keep_their_limits_and_the_time_is_utc(factory):
    factory.publish(ict_file(AT, {"00123": [Step("r1", 1234567.0, low=1e-12, high=2e6)]}, panel="1E5"))
    assert factory.rows("SELECT value, low, high, result FROM measurements") == [(1234567.0, 1e-12, 2e6, "pass")]
    assert factory.rows("SELECT panel_barcode, inspected_at FROM inspections") == [("1E5", AT - timedelta(hours=8))]
    assert factory.column("SELECT barcode FROM boards") == ["00123"]


@pytest.mark.parametrize("folder", ["a b+c%20d/", "测试/", 'it\'s \\ "odd" #?&/', "x" * 200 + "/" + "y" * 200 + "/"])
def test_the_raw_bucket_records_the_file_and_landing_is_left_empty(factory, folder):
    file = spi_file(AT, ["B1"])
    factory.publish(replace(file, path=folder + file.path))
    buckets = factory.store.buckets
    (key,) = buckets.keys(buckets.raw, "")
    described = buckets.describe(key)
    assert (described.path, described.day) == (folder + file.path, DAY)
    assert described.sha256 == hashlib.sha256(buckets.get(buckets.raw, key)).hexdigest()
    assert factory.rows("SELECT id, path, status FROM files") == [(described.id, described.path, "completed")]
    assert buckets.landing_entries() == []


def test_a_bad_file_is_rejected_with_its_errors_and_the_rest_is_published(factory):
    good = spi_file(AT, ["GOOD"])
    faults = [Code.NOT_A_NUMBER, Code.COUNT_MISMATCH, Code.BAD_BARCODE_BLOCK, Code.EMPTY_FILE]
    bad = {code: spoil(spi_file(AT, [f"BAD{n}"]), code) for n, code in enumerate(faults)}
    bad[Code.BAD_FILE_NAME] = replace(good, path="report.csv")
    bad[Code.WRONG_EXTENSION] = replace(good, path=good.path + ".bak")
    bad[Code.WRONG_ENCODING] = replace(good, path="E" + good.path, data=good.data + b"\xff\xff")
    bad[Code.FILE_TOO_LARGE] = replace(good, path="L" + good.path, data=b"1" * (MAX_FILE_BYTES + 1))
    done = factory.publish(good, *bad.values())
    assert done.files == {"completed": 1, "rejected": 8}
    assert {each.path: each.error.code for each in done.refusals} == {file.path: code for code, file in bad.items()}
    assert factory.column("SELECT barcode FROM boards") == ["GOOD"]
    assert len(list(factory.store.buckets.keys(factory.store.buckets.raw, ""))) == 9
    errors = "SELECT errors FROM file_attempts JOIN file_mentions USING (file_id) WHERE barcode = 'BAD0'"
    (error,) = json.loads(factory.value(errors))
    assert (error["file_line"], error["column"], "O" in error["value"]) == (12, "体积(%)", True)


@pytest.mark.parametrize("at", [datetime(1970, 1, 2), datetime(2099, 1, 1)])
def test_a_name_stamped_out_of_range_belongs_to_the_day_it_arrived(factory, at):
    factory.publish(spi_file(at, ["B1"]))
    day, arrived_at, status = factory.rows("SELECT day, arrived_at, status FROM files")[0]
    assert (day, status) == (arrived_at.replace(tzinfo=UTC).astimezone(factory.plant.timezone).date(), "completed")


def test_an_object_of_an_unknown_source_stays_and_is_reported(factory):
    factory.publish(spi_file(AT, ["B1"]), source="nobody")
    factory.store.buckets.put(factory.store.buckets.landing, "line1-spi/folder/", b"")
    factory.publish()
    assert inbox.waiting(factory.store, factory.plant) == inbox.Waiting({}, ["nobody/"], {})
    assert factory.rows("SELECT id FROM files") == []


def test_an_object_named_like_a_folder_hides_no_file(factory):
    file, buckets = spi_file(AT, ["B1"]), factory.store.buckets
    factory.land(replace(file, path=f"folder/{file.path}"))
    for key in ("line1-spi/folder", "line1-spi"):
        buckets.put(buckets.landing, key, b"stray")
    assert factory.publish().files == {"completed": 1, "rejected": 2}
    assert buckets.landing_entries() == []


def test_a_file_that_was_deleted_from_landing_is_still_archived(factory):
    file, buckets = spi_file(AT, ["B1"]), factory.store.buckets
    factory.land(file)
    buckets.remove(buckets.landing, [(f"line1-spi/{file.path}", None)])
    assert factory.publish().files == {"completed": 1}
    assert buckets.landing_entries() == []


def test_no_view_shows_a_staged_file_before_the_swap(factory):
    factory.land(spi_file(AT, ["B1"]))
    with factory.running() as run:
        archive(run, DAY)
        stage(run, DAY, ["line1-spi"], again=False)
        assert factory.value("SELECT status FROM files") == "processing"
        assert [factory.value(f"SELECT COUNT(*) FROM {view}") for view in ("inspections", "boards", "pads")] == [0] * 3
        swap(run, ["line1-spi"])
    assert factory.value("SELECT COUNT(*) FROM pads") == 3


def test_reading_a_day_again_changes_nothing(factory):
    factory.publish(spi_file(AT, ["B1"]), spoil(spi_file(AT, ["B2"])))
    tables = ("file_ledger", "file_attempts", "inspection_headers", "pads_values", "inspection_changes")
    before = [factory.rows(f"SELECT * FROM {table}") for table in tables]
    assert factory.reprocess().files == {"unchanged": 1, "rejected": 1}
    assert [factory.rows(f"SELECT * FROM {table}") for table in tables] == before


def test_a_run_takes_only_its_own_day(factory):
    factory.land(spi_file(AT, ["B1"]), spi_file(AT + timedelta(days=1), ["B2"]))
    factory.run_day(DAY)
    assert factory.column("SELECT barcode FROM boards") == ["B1"]
    assert inbox.waiting(factory.store, factory.plant).sources_by_day == {date(2026, 12, 2): {"line1-spi"}}
