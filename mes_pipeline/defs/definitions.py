"""What Dagster loads: the definitions for the plant that `MES_PLANT` names."""

import dagster as dg

from mes_pipeline.defs.alerts import alerts_sensor
from mes_pipeline.defs.assets import raw_files_asset, station_assets
from mes_pipeline.defs.exports import expired_exports, export_boards, remove_expired_exports
from mes_pipeline.defs.items import items_asset
from mes_pipeline.defs.jobs import ingest, preview_backfill
from mes_pipeline.defs.resources import pipeline_resource
from mes_pipeline.defs.sensors import waiting_files_sensor
from mes_pipeline.defs.served_plant import served_plant
from mes_pipeline.defs.summaries import rebuild_summaries, summaries_asset
from mes_pipeline.defs.upkeep import apply_retention, nightly, verify
from mes_pipeline.model.plant import Plant


def build(plant: Plant) -> dg.Definitions:
    stations = [asset for station in plant.stations for asset in station_assets(plant, station)]
    return dg.Definitions(
        assets=[raw_files_asset(plant), items_asset(plant), *stations, summaries_asset(plant)],
        jobs=[
            ingest,
            preview_backfill,
            rebuild_summaries,
            export_boards,
            remove_expired_exports,
            verify,
            apply_retention,
        ],
        schedules=[expired_exports, *nightly(plant)],
        sensors=[waiting_files_sensor(plant), alerts_sensor(plant)],
        resources={"pipeline": pipeline_resource(plant)},
        # A process per step would import everything again for each, and could not share the run's staging.
        executor=dg.in_process_executor,
    )


@dg.definitions
def defs() -> dg.Definitions:
    return build(served_plant())
