"""The sensor that sends alerts. Its memory is its cursor, in Dagster's database, so it can tell that MySQL is away."""

import time
from collections import Counter
from datetime import UTC, datetime

import dagster as dg

from mes_pipeline.model.plant import Plant
from mes_pipeline.quality.gaps import counted
from mes_pipeline.storage.outages import StorageError
from mes_pipeline.storage.store import Store, open_store
from mes_pipeline.upkeep.alerts import Memory, Trouble, news, tell
from mes_pipeline.upkeep.troubles import PATIENCE_SECONDS, QUIET, troubles

OWN_ALERT = "mes/alert"
"""The tag of a failed run whose cause has an alert of its own."""

_RUNS = 200


def alerts_sensor(plant: Plant) -> dg.SensorDefinition:
    @dg.sensor(minimum_interval_seconds=30, default_status=dg.DefaultSensorStatus.RUNNING)
    def alerts(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Tells the URLs of MES_ALERT_URLS when a trouble begins and when it ends."""
        store = open_store()
        try:
            return dg.SkipReason(look(context, store, plant, time.time()))
        finally:
            store.engine.dispose()

    return alerts


def look(context: dg.SensorEvaluationContext, store: Store, plant: Plant, now: float) -> str:
    if not (urls := store.settings.alert_urls.split()):
        return "Nothing is sent, as MES_ALERT_URLS is not set."
    memory = Memory.model_validate_json(context.cursor or "{}")
    # Further back if nobody was looking.
    since = datetime.fromtimestamp(min(now - QUIET.total_seconds(), memory.looked_at or now), UTC)
    found = _failed_runs(context.instance, since)
    try:
        found |= troubles(store, plant, since)
        memory.looked_at = now
    except StorageError:
        message = "MySQL or the S3 server is not available, so files wait. `mes doctor` says which."
        found["outage"] = Trouble(message, "MySQL and the S3 server are available again.", PATIENCE_SECONDS)
    lines = news(memory, found, now, complete="outage" not in found)
    faults = tell(memory, urls, lines, store.settings.app_url and f"{store.settings.app_url.rstrip('/')}/operations")
    context.update_cursor(memory.model_dump_json())
    for fault in faults:
        context.log.warning(fault)
    return " ".join([*faults, *(trouble.message for trouble in found.values())]) or "Nothing is wrong."


def _failed_runs(instance: dg.DagsterInstance, since: datetime) -> dict[str, Trouble]:
    runs = instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE], updated_after=since), limit=_RUNS)
    return {
        f"runs {job}": Trouble(
            f"The job {job} has {counted(count, 'failed run')} in Dagster.", f"No run of {job} has failed for an hour."
        )
        for job, count in Counter(run.job_name for run in runs if OWN_ALERT not in run.tags).items()
    }
