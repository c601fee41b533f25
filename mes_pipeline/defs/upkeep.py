"""The nightly jobs: the check, and retention."""

from datetime import UTC, datetime, timedelta

import dagster as dg

from mes_pipeline.defs.alerts import OWN_ALERT
from mes_pipeline.defs.resources import Pipeline
from mes_pipeline.model.plant import Plant

_LOGGED = 100


@dg.op
def reconcile(context: dg.OpExecutionContext, pipeline: Pipeline) -> dg.Output[None]:
    from mes_pipeline.ingest.correct import settle_uncommitted
    from mes_pipeline.upkeep.verify import verify_in_turn

    if settled := settle_uncommitted(pipeline.store):
        context.log.warning(f"Decisions whose commit was lost, now applied or voided: {settled}")
    found = verify_in_turn(pipeline.store, pipeline.plant, pipeline.store.settings.verify_minutes * 60)
    for each in found.mismatches[:_LOGGED]:
        context.log.error(f"{each.kind}: {each.message}")
    if found.mismatch_total:
        context.instance.add_run_tags(context.run.run_id, {OWN_ALERT: "verify"})
        raise dg.Failure(found.summary(), allow_retries=False)
    return dg.Output(None, metadata={"days": found.days, "files": found.files, "bytes": found.bytes})


@dg.job(description="Reconcile the buckets, the ledger and the rows of the newest days, and of older ones in turn.")
def verify() -> None:
    reconcile()


@dg.op
def drop_details(pipeline: Pipeline) -> dg.Output[None]:
    from mes_pipeline.upkeep.retention import drop_old_details

    return dg.Output(None, metadata={"files": drop_old_details(pipeline.store, pipeline.plant)})


@dg.op
def prune_runs(context: dg.OpExecutionContext, pipeline: Pipeline) -> dg.Output[None]:
    from mes_pipeline.defs.old_runs import prune

    before = datetime.now(UTC) - timedelta(days=pipeline.plant.retention.run_days)
    return dg.Output(None, metadata={"runs": prune(context.instance, pipeline.store, before)})


@dg.job(description="Delete old successful sensor runs, and drop old detail rows if plant.toml says so.")
def apply_retention() -> None:
    drop_details()
    prune_runs()


def nightly(plant: Plant) -> list[dg.ScheduleDefinition]:
    return [
        dg.ScheduleDefinition(
            name=f"nightly_{job.name}",
            job=job,
            cron_schedule=f"10 {hour} * * *",
            execution_timezone=plant.timezone.key,
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )
        for hour, job in ((3, verify), (4, apply_retention))
    ]
