"""The pipeline's assets: `raw_files`, then `staged/<station>` and `published/<station>` for each station.

The steps are imported where they run, so that loading the definitions stays quick.
"""

import hashlib
from datetime import date
from typing import TYPE_CHECKING

import dagster as dg

from mes_pipeline.defs import metadata
from mes_pipeline.defs.partitions import days
from mes_pipeline.defs.resources import Pipeline
from mes_pipeline.ingest.inbox import format_of
from mes_pipeline.model.plant import Plant
from mes_pipeline.storage import ledger

if TYPE_CHECKING:
    from mes_pipeline.ingest.stage import Staged

RAW_FILES = dg.AssetKey("raw_files")
NEW_FILES_ONLY = {"mes/scope": "new"}
"""The tag of a sensor run. Any other run reads its whole day again."""

_CHECK = "every_file_is_published"


def staged_key(station: str) -> dg.AssetKey:
    return dg.AssetKey(["staged", station])


def published_key(station: str) -> dg.AssetKey:
    return dg.AssetKey(["published", station])


def raw_files_asset(plant: Plant) -> dg.AssetsDefinition:
    @dg.asset(
        key=RAW_FILES,
        partitions_def=days(plant),
        group_name="archive",
        kinds={"minio"},
        code_version="1",
        metadata=metadata.FILE_SCHEMA,
    )
    def raw_files(context: dg.AssetExecutionContext, pipeline: Pipeline) -> dg.MaterializeResult:
        """Every file as it arrived: copied to the raw bucket, registered, and only then removed from landing."""
        from mes_pipeline.ingest.archive import archive

        done = archive(pipeline, date.fromisoformat(context.partition_key))
        counts = {"files": done.counts["files"], "bytes": done.counts["bytes"], "files_resent": done.counts["resent"]}
        return dg.MaterializeResult(metadata=counts | ({"unknown_sources": done.strays[:100]} if done.strays else {}))

    return raw_files


def code_version(plant: Plant, station: str) -> str:
    """Changes with anything that can change what the station's files are read as."""
    formats = {name: format_of(plant, name) for name in plant.sources_at(station)}
    parts = sorted((name, plant.sources[name].line, found.version if found else "") for name, found in formats.items())
    return hashlib.sha256(repr((plant.timezone.key, parts)).encode()).hexdigest()[:12]


def station_assets(plant: Plant, station: str) -> list[dg.AssetsDefinition]:
    sources = plant.sources_at(station)
    formats = ", ".join(sorted({f"`{plant.sources[source].format}`" for source in sources}))
    version = code_version(plant, station)
    staged_by_run: dict[str, Staged] = {}

    def stage_day(context: dg.AssetExecutionContext, pipeline: Pipeline) -> "Staged":
        from mes_pipeline.ingest.stage import stage

        again = not NEW_FILES_ONLY.items() <= context.run.tags.items()
        done = stage(pipeline, date.fromisoformat(context.partition_key), sources, again=again)
        for (source, code, column), _ in list(done.warnings.items())[:100]:
            context.log.warning(f"{source}: {code}{f' in {column}' if column else ''}")
        return done

    @dg.asset(
        key=staged_key(station),
        deps=[RAW_FILES],
        description=f"The day's {station} files, parsed as {formats}, validated with Pandera and loaded into staging.",
        partitions_def=days(plant),
        group_name="stage",
        kinds={"pandera", "mysql"},
        code_version=version,
        metadata=metadata.INSPECTION_SCHEMA,
    )
    def staged(context: dg.AssetExecutionContext, pipeline: Pipeline) -> dg.MaterializeResult:
        staged_by_run[pipeline.id] = stage_day(context, pipeline)
        return dg.MaterializeResult(metadata=metadata.of_staged(staged_by_run[pipeline.id]))

    @dg.asset(
        key=published_key(station),
        deps=[staged_key(station)],
        description=f"The {station} rows that the SQL views show. Each file is swapped in whole, with its outcome.",
        partitions_def=days(plant),
        group_name="publish",
        kinds={"mysql"},
        code_version=version,
        metadata=metadata.INSPECTION_SCHEMA,
        check_specs=[
            dg.AssetCheckSpec(_CHECK, asset=published_key(station), description="No file is rejected or failed.")
        ],
    )
    def published(context: dg.AssetExecutionContext, pipeline: Pipeline) -> dg.MaterializeResult:
        from mes_pipeline.ingest.swap import swap

        # Staging lasts only as long as the process that loaded it.
        loaded = staged_by_run.pop(pipeline.id, None) or stage_day(context, pipeline)
        done = swap(pipeline, sources)
        for each in done.refusals:
            outcome = "can't be read now, so its old rows stay" if each.outcome == "kept" else f"is {each.outcome}"
            context.log.warning(f"{each.source}/{each.path} {outcome}: {each.error.code}")
        unpublished = pipeline.store.transact(lambda connection: ledger.count_unpublished(connection, sources))
        check = dg.AssetCheckResult(
            check_name=_CHECK,
            passed=not (unpublished or done.files["kept"]),
            severity=dg.AssetCheckSeverity.WARN,
            metadata={"rejected_or_failed_on_any_day": unpublished, "old_rows_kept": done.files["kept"]},
        )
        return dg.MaterializeResult(metadata=metadata.of_published(loaded, done), check_results=[check])

    return [staged, published]
