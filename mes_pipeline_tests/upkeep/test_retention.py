"""Old details go only when asked, every answer says so, and reading the day again brings them back."""

from datetime import UTC, datetime, timedelta

import dagster as dg

from mes_pipeline.defs.assets import NEW_FILES_ONLY, RAW_FILES, published_key, staged_key
from mes_pipeline.defs.definitions import build
from mes_pipeline.defs.old_runs import prune
from mes_pipeline.ingest.preview import preview
from mes_pipeline.ingest.status import file_status
from mes_pipeline.quality import charts, summaries
from mes_pipeline.quality.capability import ranking
from mes_pipeline.quality.containment import contain
from mes_pipeline.quality.filters import ChartFilter, ContainmentFilter, RankingFilter
from mes_pipeline.quality.inspection import open_inspection
from mes_pipeline.quality.trace import trace
from mes_pipeline.simulator.spi import spi_file, spoil
from mes_pipeline.storage.store import open_store
from mes_pipeline.upkeep.rebuild import rebuild
from mes_pipeline.upkeep.retention import drop_old_details
from mes_pipeline.upkeep.verify import verify
from mes_pipeline_tests.factory import PLANT
from mes_pipeline_tests.upkeep.history import ADA, AT, FIRST, everything, forget, id_of, live_through, summarised

RETENTION = PLANT + "[retention]\ndetail_days = 30\n"
DETAILS = ("pads", "components", "measurements")


class Later(datetime):
    @classmethod
    def now(cls, zone):
        return datetime.now(zone) + timedelta(days=40)


def says_dropped(answer):
    return "details_dropped" in [gap.kind for gap in answer.gaps]


def test_old_details_go_while_all_else_stays_and_reprocessing_brings_them_back(factory, monkeypatch):
    live_through(factory)
    original = everything(factory)
    store = factory.store
    assert drop_old_details(store, factory.plant) == 0
    factory.configure(RETENTION)
    assert drop_old_details(store, factory.plant) == 0, "what was read lately is spared"
    monkeypatch.setattr("mes_pipeline.upkeep.retention.datetime", Later)
    plant = factory.plant
    assert (drop_old_details(store, plant), drop_old_details(store, plant)) == (8, 0)
    left = everything(factory)
    assert left | {"files": None} == original | {"files": None} | {kind: [] for kind in DETAILS}

    assert says_dropped(traced := trace(store, plant, "B1")) and len(traced.inspections) == 4
    assert says_dropped(contain(store, plant, ContainmentFilter(metric="volume_pct", below=50)))
    pad = ranking(store, plant, RankingFilter()).rows[0]
    assert says_dropped(charts.chart(store, plant, ChartFilter(characteristic=pad.id), None))
    assert says_dropped(open_inspection(store, traced.inspections[0].file_id, 1, None))
    assert verify(store, plant).mismatches == []
    effects = preview(store, plant, AT.date(), Later.now(UTC).date(), plant.sources).files
    assert (effects["changed"], effects["unchanged"]) == (0, 8)

    factory.reprocess()
    summaries.refresh(store, plant)
    assert (everything(factory), factory.leftovers()) == (original, {})
    assert not says_dropped(trace(store, plant, "B1"))


def test_recent_details_stay_and_a_rebuild_drops_the_old_ones_once_they_are_summarised(factory):
    factory.publish(FIRST, spi_file(datetime.now() - timedelta(days=28), ["NEW"]))
    summaries.refresh(factory.store, factory.plant)
    original = summarised(factory)
    forget(factory)
    factory.configure(RETENTION)
    rebuild(factory.store, factory.plant)
    assert factory.column("SELECT DISTINCT barcode FROM boards JOIN pads USING (inspection_id)") == ["NEW"]
    assert summarised(factory) == original


def test_pruning_keeps_each_partitions_last_run_and_every_outcome_and_leaves_no_dead_link(factory, monkeypatch):
    monkeypatch.setenv("MES_DAGSTER_URL", "http://127.0.0.1:3000")
    definitions, bad = build(factory.plant), spoil(FIRST)
    spi, instance = [RAW_FILES, staged_key("spi"), published_key("spi")], dg.DagsterInstance.ephemeral()

    def run(assets, tags=NEW_FILES_ONLY):
        job = definitions.resolve_job_def("ingest")
        return job.execute_in_process(
            instance=instance, partition_key="2025-03-03", asset_selection=assets, tags=tags
        ).run_id

    factory.land(bad)
    first, by_hand, last_of_spi, _, last = run(spi), run(spi[:1], {}), run(spi), run(spi[:1]), run(spi[:1])
    assert definitions.resolve_job_def("apply_retention").execute_in_process(instance=instance).success
    assert instance.has_run(first)
    monkeypatch.setattr("mes_pipeline.defs.old_runs._PAGE", 1)
    assert prune(instance, factory.store, datetime.now(UTC) + timedelta(minutes=1)) == 2
    assert {each.run_id for each in instance.get_runs(dg.RunsFilter(job_name="ingest"))} == {by_hand, last_of_spi, last}
    assert all(instance.get_materialized_partitions(key) == {"2025-03-03"} for key in spi)
    check = dg.AssetCheckKey(spi[2], "every_file_is_published")
    checked = instance.event_log_storage.get_asset_check_execution_history(check, 9)
    assert {each.run_id for each in checked} == {last_of_spi}
    status = file_status(open_store(), factory.plant, ADA, id_of(factory, bad))
    assert (status.status, status.run_id, status.run_url) == ("rejected", f"pruned:{first}", None)
    assert [(each.error_total, each.run_url) for each in status.history] == [(1, None)]
