"""The job that the sensor starts, and the preview of a backfill."""

import textwrap
from datetime import date

import dagster as dg
from pydantic import Field

from mes_pipeline.defs.assets import RAW_FILES
from mes_pipeline.defs.resources import Pipeline

ingest = dg.define_asset_job(
    "ingest",
    dg.AssetSelection.assets(RAW_FILES).downstream(),
    description="Archive, stage and publish one day's files.",
)


class PreviewConfig(dg.Config):
    first_day: str = Field(description="As 2026-12-01.")
    last_day: str = Field(description="This day is included.")
    stations: list[str] = Field(default=[], description="Empty for all.")


@dg.op
def compare(context: dg.OpExecutionContext, config: PreviewConfig, pipeline: Pipeline) -> dg.Output[None]:
    from mes_pipeline.ingest.preview import preview

    first, last = date.fromisoformat(config.first_day), date.fromisoformat(config.last_day)
    found = preview(pipeline.store, pipeline.plant, first, last, pipeline.plant.sources_at(*config.stations))
    context.log.info(", ".join(f"{count} {effect.replace('_', ' ')}" for effect, count in found.files.items()))
    # Indented, so that nothing in a file's name or cells is taken for markup.
    report = dg.MetadataValue.md(textwrap.indent(found.text(), "    "))
    return dg.Output(None, metadata={**found.files, "report": report})


@dg.job(description="Tell what a backfill of these days would change. Publishes nothing.")
def preview_backfill() -> None:
    compare()
