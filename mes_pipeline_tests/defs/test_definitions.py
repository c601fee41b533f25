"""The assets and the sensor, as Dagster runs them."""

import time
from datetime import datetime

import dagster as dg
import pytest

from mes_pipeline.defs import sensors
from mes_pipeline.defs.assets import NEW_FILES_ONLY, RAW_FILES, published_key, staged_key
from mes_pipeline.defs.dead_runs import reap
from mes_pipeline.defs.definitions import build
from mes_pipeline.ingest.archive import archive
from mes_pipeline.ingest.run import Run
from mes_pipeline.ingest.stage import stage
from mes_pipeline.quality import summaries
from mes_pipeline.simulator.spi import spi_file, spoil
from mes_pipeline.simulator.testers import Step, ict_file
from mes_pipeline.storage import leases

AT = datetime(2026, 12, 1, 8, 30)
SPI = [RAW_FILES, staged_key("spi"), published_key("spi")]


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as ephemeral:
        yield ephemeral


def tick(factory, instance):
    context = dg.build_sensor_context(instance=instance, definitions=build(factory.plant))
    return sensors.tick(context, factory.store, factory.plant)


def materialise(factory, instance, assets=SPI, tags=None):
    job = build(factory.plant).resolve_job_def("ingest")
    return job.execute_in_process(instance=instance, partition_key="2026-12-01", asset_selection=assets, tags=tags)


def shown(result, key):
    events = [event.materialization for event in result.get_asset_materialization_events()]
    (found,) = [event for event in events if event.asset_key == key]
    return {name: entry.value for name, entry in found.metadata.items()}


def test_the_definitions_load_and_describe_every_asset(factory):
    definitions = build(factory.plant)
    dg.Definitions.validate_loadable(definitions)
    specs = {spec.key: spec for spec in definitions.resolve_all_asset_specs()}
    assert all(spec.description and spec.code_version for spec in specs.values())
    assert all("dagster/column_schema" in specs[key].metadata for key in SPI)


def test_a_materialisation_shows_outcomes_times_and_reasons(factory, instance):
    factory.land(spi_file(AT, ["B1"]), spoil(spi_file(AT, ["B2"])))
    result = materialise(factory, instance, tags=NEW_FILES_ONLY)
    metadata = shown(result, published_key("spi"))
    assert (metadata["files_completed"], metadata["files_rejected"], metadata["rows"]) == (1, 1, 3)
    assert {"parse_ms", "validate_ms", "load_ms", "swap_ms"} <= metadata.keys()
    assert "is not a number" in metadata["rejected_files"].records[0].data["first error"]
    assert [check.passed for check in result.get_asset_check_evaluations()] == [False]
    assert factory.column("SELECT DISTINCT run_id FROM files") == [result.run_id]


def test_a_sensor_run_reads_new_files_and_any_other_run_the_whole_day(factory, instance):
    factory.publish(spi_file(AT, ["B1"]))
    assert shown(materialise(factory, instance, tags=NEW_FILES_ONLY), published_key("spi"))["files_unchanged"] == 0
    alone = materialise(factory, instance, [published_key("spi")])
    assert shown(alone, published_key("spi"))["files_unchanged"] == 1


def test_staging_alone_leaves_the_files_waiting(factory, instance):
    factory.land(spi_file(AT, ["B1"]))
    materialise(factory, instance, SPI[:2])
    leases.sweep(factory.store)
    assert (factory.value("SELECT status FROM files"), factory.leftovers()) == ("received", {})


def test_the_sensor_asks_for_one_run_a_day_and_only_for_stations_with_files(factory, instance):
    factory.land(spi_file(AT, ["B1"]), spi_file(AT, ["B2"]), ict_file(AT, {"B1": [Step("r1", 100)]}))
    factory.land(spi_file(AT, ["B3"]), source="nobody")
    today, earlier = tick(factory, instance).run_requests
    assert today.partition_key == str(datetime.now(factory.plant.timezone).date())
    assert (earlier.partition_key, earlier.tags["dagster/max_retries"]) == ("2026-12-01", "0")
    assert set(SPI) <= set(earlier.asset_selection)
    assert staged_key("ict") not in earlier.asset_selection
    factory.publish()
    summaries.refresh(factory.store, factory.plant)
    assert "nobody/" in tick(factory, instance).skip_reason.skip_message


def test_the_sensor_waits_for_a_run_under_way_and_backs_off_after_failures(factory, instance):
    factory.land(spi_file(AT, ["B1"]))
    tags = NEW_FILES_ONLY | {"dagster/partition": "2026-12-01"}
    asked = []
    for _ in range(3):
        run = instance.add_run(dg.DagsterRun("ingest", tags=tags, status=dg.DagsterRunStatus.STARTED))
        assert not tick(factory, instance).run_requests
        instance.report_run_failed(run)
        asked.append(len(tick(factory, instance).run_requests))
    assert (asked[0], asked[2]) == (1, 0)


def test_a_backlog_is_listed_again_only_after_a_rest_or_when_no_run_is_at_work(factory, instance, monkeypatch):
    def days_asked():
        return [request.partition_key for request in tick(factory, instance).run_requests]

    monkeypatch.setattr(sensors, "_CROWD", 2)
    monkeypatch.setattr(sensors, "_crowded_at", {})
    factory.land(spi_file(AT, ["B1"]), spi_file(AT, ["B2"]))
    assert days_asked() == days_asked() == ["2026-12-01"]
    tags = NEW_FILES_ONLY | {"dagster/partition": "2026-12-01"}
    instance.add_run(dg.DagsterRun("ingest", tags=tags, status=dg.DagsterRunStatus.STARTED))
    factory.land(spi_file(AT.replace(day=2), ["B3"]))
    factory.land(spi_file(AT.replace(day=3), ["B4"]), source="line3-spi")
    assert days_asked() == ["2026-12-03"]
    monkeypatch.setattr(sensors, "_REST_SECONDS", 0)
    assert days_asked() == ["2026-12-03", "2026-12-02"]


def test_a_dead_run_is_failed_and_its_files_are_handed_back(factory, instance):
    factory.land(spi_file(AT, ["B1"]))
    dead = instance.add_run(dg.DagsterRun("ingest", status=dg.DagsterRunStatus.STARTED))
    factory.rows("INSERT INTO run_leases VALUES (:id)", id=dead.run_id)
    factory.rows("INSERT INTO run_heartbeats VALUES (:id, '2026-01-01')", id=dead.run_id)
    run = Run(factory.store, factory.plant, dead.run_id)
    archive(run, AT.date())
    stage(run, AT.date(), ["line1-spi"], again=False)
    while factory.store.transact(leases.living) is None:
        time.sleep(1)
    reap(instance, factory.store, None)
    assert instance.get_run_by_id(dead.run_id).is_failure
    assert (factory.value("SELECT status FROM files"), factory.leftovers()) == ("received", {})


def test_what_a_run_left_undone_after_its_swap_is_done_though_no_file_comes(factory, instance):
    factory.publish(spi_file(AT, ["B1"]))
    factory.rows("INSERT INTO discarded_inspections VALUES (999)")
    while factory.store.transact(leases.living) is None:
        time.sleep(1)
    with factory.running():
        assert not tick(factory, instance).run_requests
    (request,) = tick(factory, instance).run_requests
    materialise(factory, instance, request.asset_selection, request.tags)
    assert (factory.value("SELECT boards FROM summary_yields"), factory.leftovers()) == (1, {})
    assert not tick(factory, instance).run_requests
