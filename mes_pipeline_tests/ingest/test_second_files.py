"""What a second file means, whatever the order of processing."""

import random
from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from mes_pipeline.ingest.archive import archive
from mes_pipeline.ingest.stage import stage
from mes_pipeline.ingest.swap import swap
from mes_pipeline.simulator.spi import spi_file
from mes_pipeline.simulator.testers import Step, ict_file

AT = datetime(2026, 12, 1, 8, 30)
SHOWN = "SELECT m.value FROM measurements m JOIN inspections i ON i.id = m.inspection_id ORDER BY m.value"
STATUSES = "SELECT status FROM files ORDER BY arrived_at"


def log(path, *runs, lot="L1"):
    """A tester's log of these runs, each a barcode, a minute and a value."""
    parts = [ict_file(AT + timedelta(minutes=n), {code: [Step("r1", value)]}, lot=lot) for code, n, value in runs]
    return replace(parts[0], path=path, data=b"".join(part.data for part in parts))


STORIES = {
    "the same path and bytes change nothing": ([log("a", ("B", 0, 91))] * 2, ["completed"], [91]),
    "another path with the same bytes is a duplicate": (
        [log("a", ("B", 0, 91)), log("b", ("B", 0, 91))],
        ["completed", "duplicate"],
        [91],
    ),
    "the same path, time and barcode replaces": (
        [log("a", ("B", 0, 91)), log("a", ("B", 0, 92))],
        ["completed"] * 2,
        [92],
    ),
    "another time or barcode at the same path stays": (
        [log("a", ("B", 0, 91)), log("a", ("B", 1, 92)), log("a", ("C", 0, 93))],
        ["completed"] * 3,
        [91, 92, 93],
    ),
    "runs with one time and barcode are attempts": ([log("a", ("B", 0, 91), ("B", 0, 92))], ["completed"], [91, 92]),
    "a growing log shows each run once": (
        [
            log("a", ("B", 0, 91)),
            log("a", ("B", 0, 91), ("B", 0, 92)),
            log("a", ("B", 0, 91), ("B", 0, 92), ("C", 1, 93)),
        ],
        ["completed"] * 3,
        [91, 92, 93],
    ),
    "a copy of a replaced file does not bring it back": (
        [log("a", ("B", 0, 91)), log("a", ("B", 0, 92)), log("b", ("B", 0, 91))],
        ["completed", "completed", "duplicate"],
        [92],
    ),
    "a new revision at a copy's path replaces the original": (
        [log("a", ("B", 0, 91)), log("b", ("B", 0, 91)), log("b", ("B", 0, 92))],
        ["completed", "duplicate", "completed"],
        [92],
    ),
}


@pytest.mark.parametrize("story", STORIES)
@pytest.mark.parametrize("order", ["one run", "a run each", "last first"])
def test_the_outcome_follows_the_order_of_arrival(factory, story, order):
    files, statuses, values = STORIES[story]
    for file in files:
        factory.land(file)
        if order == "a run each":
            factory.publish()
    if order == "last first":
        today = datetime.now(factory.plant.timezone).date()
        with factory.running() as run:
            archive(run, today)
        ids = factory.column("SELECT id FROM files ORDER BY arrived_at DESC")
        factory.rows("UPDATE file_ledger SET status = 'cancelled'")
        for file_id in ids:
            factory.rows("UPDATE file_ledger SET status = 'received' WHERE id = :id", id=file_id)
            factory.publish()
    factory.publish()
    assert (factory.column(STATUSES), factory.column(SHOWN)) == (statuses, values)
    assert len(list(factory.store.buckets.keys(factory.store.buckets.raw, ""))) == len(statuses)
    factory.reprocess()
    assert (factory.column(STATUSES), factory.column(SHOWN), factory.leftovers()) == (statuses, values, {})


def test_a_replacement_takes_the_header_with_it(factory):
    factory.publish(log("a", ("B", 0, 91), lot="OLD"))
    factory.publish(log("a", ("B", 0, 191), lot="NEW"))
    assert factory.rows("SELECT lot, result FROM inspections") == [("NEW", "fail")]


def test_equal_bytes_are_no_duplicate_where_the_name_states_another_time(factory):
    first, second = spi_file(AT, ["B1"]), spi_file(AT + timedelta(minutes=5), ["B1"])
    assert first.data == second.data
    assert factory.publish(first, second).files == {"completed": 2}


def test_many_quick_overwrites_keep_their_order(factory):
    values = random.Random(1).sample(range(90, 110), 20)
    factory.publish(*(log("a", ("B", 0, value)) for value in values))
    assert factory.column(SHOWN) == values[-1:]
    assert factory.value("SELECT COUNT(*) FROM files") == 20


def test_two_runs_that_staged_the_same_file_publish_it_once(factory):
    factory.publish(spi_file(AT, ["B1"]))
    factory.configure(factory.store.settings.plant.read_text().replace("Line01", "Line09"))
    with factory.running() as one, factory.running() as other:
        for run in (one, other):
            stage(run, AT.date(), ["line1-spi"], again=True)
        for run in (other, one):
            swap(run, ["line1-spi"])
    assert factory.column("SELECT line FROM inspections") == ["Line09"]
    assert (factory.value("SELECT COUNT(*) FROM pads"), factory.leftovers()) == (3, {})
