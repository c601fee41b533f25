"""The job that zips listed boards' results and raw files, and the schedule that removes expired zips."""

import dagster as dg

from mes_pipeline.defs.resources import Pipeline
from mes_pipeline.storage.store import open_store


class ExportConfig(dg.Config):
    export_id: str


@dg.op
def zip_boards(config: ExportConfig, pipeline: Pipeline) -> dg.Output[None]:
    from mes_pipeline.quality import exports

    return dg.Output(
        None, metadata={"bytes": exports.build(pipeline.store, pipeline.plant, config.export_id, pipeline.id)}
    )


@dg.job(description="Zip listed boards' results and raw files. The API starts it.", tags={"mes/export": "zip"})
def export_boards() -> None:
    zip_boards()


@dg.op
def remove_zips(pipeline: Pipeline) -> dg.Output[None]:
    from mes_pipeline.quality import exports

    return dg.Output(None, metadata={"removed": exports.remove_expired(pipeline.store)})


@dg.job(description="Remove the zips that have expired.")
def remove_expired_exports() -> None:
    remove_zips()


@dg.schedule(cron_schedule="17 * * * *", job=remove_expired_exports, default_status=dg.DefaultScheduleStatus.RUNNING)
def expired_exports() -> dg.RunRequest | dg.SkipReason:
    from mes_pipeline.quality import exports

    store = open_store()
    try:
        return dg.RunRequest() if exports.expired(store) else dg.SkipReason("No export has expired.")
    finally:
        store.engine.dispose()
