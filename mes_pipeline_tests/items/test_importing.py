import io
from concurrent.futures import ThreadPoolExecutor

import dagster as dg
import openpyxl
import pytest

from mes_pipeline.defs.definitions import build
from mes_pipeline.ingest import correct, inbox
from mes_pipeline.ingest.archive import archive
from mes_pipeline.items import apply, export
from mes_pipeline.items import run as importing
from mes_pipeline.items.read import Rejected
from mes_pipeline.model.access import Caller
from mes_pipeline.storage.outages import Outage
from mes_pipeline_tests.factory import PLANT
from mes_pipeline_tests.items.office import REFERENCES, counts, csv, faults, saved

ADA = Caller("ada")
STOCKED = "code,name,category,programs,warehouse,opening_quantity"


def priced(price):
    return csv("code,name,price", f"A,Relay,{price}")


def materialize(office, day):
    job = build(office.factory.plant).resolve_job_def("ingest")
    assert job.execute_in_process(
        partition_key=str(day), asset_selection=[dg.AssetKey("raw_files"), dg.AssetKey("items")]
    ).success


def test_a_workbook_from_any_s3_client_is_archived_and_imported_and_a_backfill_never_replays_it(office):
    factory = office.factory
    factory.store.buckets.deliver("items", "by-name/old.csv", priced(1))
    ((day, sources),) = inbox.waiting(factory.store, factory.plant).sources_by_day.items()
    assert sources == {"items"}
    materialize(office, day)
    ((file_id, status, raw_key),) = factory.rows("SELECT id, status, raw_key FROM files")
    assert (status, office.report(file_id).match) == ("completed", "name")
    assert factory.store.buckets.get(factory.store.buckets.raw, raw_key) == priced(1)
    office.load(priced(2))
    materialize(office, day)
    assert office.items("price") == [(2,)]
    assert factory.column("SELECT attempts FROM files") == [1, 1]
    assert not factory.leftovers()


def test_importing_an_earlier_workbook_again_applies_it_again(office):
    assert [counts(office.load(priced(price))) for price in (1, 2, 1)] == [(1, 0, 0, 0), (0, 1, 0, 0), (0, 1, 0, 0)]
    assert office.items("price") == [(1,)]


def test_concurrent_runs_apply_workbooks_of_several_days_in_order_of_arrival(office):
    factory = office.factory
    ids = [office.submit(priced(price)) for price in range(6)]
    with factory.running() as run:
        for day in inbox.waiting(factory.store, factory.plant).sources_by_day:
            archive(run, day)
    factory.rows("UPDATE file_ledger SET day = day - INTERVAL 1 DAY WHERE id = :id", id=ids[0])
    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(lambda _: len(office.run()), range(3))) == 6
    changes = [office.report(id_).preview[0]["changes"]["price"] for id_ in ids]
    assert [change["before"] for change in changes] == [None, "0", "1", "2", "3", "4"]


def test_a_plan_is_refused_once_the_items_or_the_file_have_changed(office):
    plan = office.preview(priced(1)).plan
    with pytest.raises(Rejected, match="since the preview"):
        office.submit(priced(2), plan=plan)
    office.load(csv("code,name", "B,Fuse"))
    with pytest.raises(Rejected, match="since the preview"):
        office.submit(priced(1), plan=plan)


def test_of_two_previews_that_are_applied_at_once_the_second_conflicts(office):
    office.load(priced(1))
    plans = {price: office.preview(priced(price)).plan for price in (2, 3)}
    first, second = [office.submit(priced(price), plan=plan) for price, plan in plans.items()]
    office.run()
    assert (office.report(first).status, office.report(second).in_conflict) == ("completed", True)
    assert office.items("price") == [(2,)]


def failing(monkeypatch, module, name, *errors):
    """Has the step do its work, and then fail."""
    step, left = getattr(module, name), list(errors)

    def broken(*arguments):
        step(*arguments)
        if left:
            raise left.pop()

    monkeypatch.setattr(module, name, broken)


@pytest.mark.parametrize(
    ("module", "step"), [(apply, "_write_opening"), (apply, "_move_stock"), (importing, "_record")]
)
def test_a_failure_mid_apply_leaves_no_trace_and_a_retry_applies_once(office, monkeypatch, module, step):
    office.load(csv(STOCKED, "A,Relay,Parts,P1,MAIN,5"))
    before = office.everything()
    failing(monkeypatch, module, step, *[RuntimeError("secret")] * 3)
    report = office.load(csv(STOCKED, "A,Relay 2,New,P2,MAIN,8", "B,Fuse,,,LINE,1"))
    assert (report.status, office.everything()) == ("failed", before)
    assert "secret" not in report.errors[0].message
    correct.retry(office.factory.store, ADA, report.id)
    office.run()
    assert office.factory.rows("SELECT code, on_hand FROM stock ORDER BY code") == [("A", 8), ("B", 1)]


def test_an_outage_or_a_death_mid_apply_is_made_good_without_doubling(office, monkeypatch):
    failing(monkeypatch, importing, "_record", Outage("gone away"), SystemExit())
    file_id = office.submit(csv(STOCKED, "A,Relay,,,MAIN,5", "B,,,,,"))
    with pytest.raises(SystemExit):
        office.run()
    assert (office.report(file_id).status, office.items()) == ("received", [])
    office.run()
    assert (counts(office.report(file_id)), office.report(file_id).error_total) == ((1, 0, 0, 1), 1)
    assert office.factory.column("SELECT quantity FROM stock_movements") == [5]


def test_a_workbook_that_keeps_killing_its_run_fails_and_lets_the_next_one_through(office):
    killer, _ = office.submit(priced(1)), office.submit(priced(2))
    office.factory.rows("UPDATE file_ledger SET crashes = 3 WHERE id = :id", id=killer)
    assert [report.status for report in office.run()] == ["failed", "completed"]
    correct.retry(office.factory.store, ADA, killer)
    office.run()
    assert office.report(killer).in_conflict
    assert office.items("price") == [(2,)]


def test_a_cancel_during_the_reading_stops_the_import(office, monkeypatch):
    file_id, read = office.submit(priced(1)), importing.read_workbook

    def cancelled(*arguments):
        assert correct.cancel(office.factory.store, ADA, file_id).in_time
        return read(*arguments)

    monkeypatch.setattr(importing, "read_workbook", cancelled)
    office.run()
    assert (office.report(file_id).status, office.items()) == ("cancelled", [])


def test_the_failed_rows_download_annotated_and_import_alone(office):
    report = office.load(csv("code;name;price;note", "A;Relay;1,5;", "007;Fuse;x;=keep", "C;;1.250;"))
    assert (report.status, counts(report)) == ("completed_with_errors", (1, 0, 0, 2))
    book = openpyxl.load_workbook(io.BytesIO(export.failed_rows(office.factory.store, office.factory.plant, report.id)))
    assert list(book["items"].values) == [
        ("errors", "code", "name", "price", "note"),
        ('line 3: price: "x" is not a number', "007", "Fuse", "x", "=keep"),
        ("line 4: name: the cell is empty, and is required", "C", None, 1250, None),
    ]
    book["items"]["D2"], book["items"]["C3"] = 2, "Lid"
    assert counts(office.load(saved(book))) == (2, 0, 0, 0)
    assert office.items("code, price") == [("007", 2), ("A", 1.5), ("C", 1250)]


def test_a_correction_applies_only_its_row_and_never_over_a_newer_workbook(office):
    store, plant = office.factory.store, office.factory.plant
    old = office.load(csv("code,name,price", "A,Relay,1", "B,Fuse,x", "C,Lid,y"))
    office.load(csv("code,name,price", "A,Relay,10", "C,Lid,30"))
    correct.correct(store, plant, ADA, old.id, {error.key: "2" for error in old.errors}, "from the price list")
    assert not correct.cancel(store, ADA, old.id).in_time
    office.run()
    assert faults(office.report(old.id)) == [(4, "name", "IMPORT_WRITE_CONFLICT")]
    assert office.items("code, price") == [("A", 10), ("B", 2), ("C", 30)]
    attempts = "SELECT cause, actor, error_rows FROM file_attempts WHERE file_id = :id ORDER BY number"
    assert office.factory.rows(attempts, id=old.id) == [("arrival", None, 2), ("correction", "ada", 1)]


def test_a_correction_can_not_turn_a_row_into_one_that_was_applied(office):
    report = office.load(csv("code,name", "A,Relay", "1.2E+19,Fuse"))
    correct.correct(office.factory.store, office.factory.plant, ADA, report.id, {report.errors[0].key: "A"}, "typo")
    office.run()
    assert (faults(office.report(report.id)), office.items()) == ([(3, "code", "REPEATED_KEY")], [("A", "Relay")])


def test_a_retry_takes_up_the_rows_whose_warehouse_has_since_been_declared(office):
    report = office.load(csv(STOCKED, "A,Relay,,,MAIN,5", "B,Fuse,,,FAR,1"))
    office.factory.configure(PLANT + REFERENCES.replace('"LINE"', '"FAR"'))
    correct.retry(office.factory.store, ADA, report.id)
    office.run()
    assert (office.report(report.id).status, counts(office.report(report.id))) == ("completed", (1, 0, 0, 0))
    assert office.factory.column("SELECT quantity FROM stock_movements ORDER BY item_id") == [5, 1]
