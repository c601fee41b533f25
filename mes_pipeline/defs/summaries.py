"""The quality summaries: one step at the end of every run, whatever stations it read."""

import dagster as dg

from mes_pipeline.defs.assets import published_key
from mes_pipeline.defs.partitions import days
from mes_pipeline.defs.resources import Pipeline
from mes_pipeline.model.plant import Plant
from mes_pipeline.quality import summaries

SUMMARIES = dg.AssetKey("quality_summaries")


def summaries_asset(plant: Plant) -> dg.AssetsDefinition:
    @dg.asset(
        key=SUMMARIES,
        deps=[published_key(station) for station in plant.stations],
        partitions_def=days(plant),
        group_name="summarise",
        kinds={"numpy", "mysql"},
        code_version="1",
    )
    def quality_summaries(pipeline: Pipeline) -> dg.MaterializeResult:
        """Yield, defects, and each pad's and step's statistics. It takes in only what has changed, on any day."""
        return dg.MaterializeResult(metadata={"changes": summaries.refresh(pipeline.store, pipeline.plant)})

    return quality_summaries


@dg.op
def summarise_again(pipeline: Pipeline) -> dg.Output[None]:
    return dg.Output(None, metadata={"inspections": summaries.rebuild(pipeline.store, pipeline.plant)})


@dg.job(description="Make the quality summaries again from the published rows. Frozen baselines stay.")
def rebuild_summaries() -> None:
    summarise_again()
