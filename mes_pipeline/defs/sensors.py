"""The sensor. It keeps no cursor and uses no run key: whatever still waits is found again at the next tick."""

import time
from collections.abc import Collection
from datetime import timedelta
from functools import cache
from itertools import takewhile

import dagster as dg

from mes_pipeline.defs.assets import NEW_FILES_ONLY, RAW_FILES, staged_key
from mes_pipeline.defs.dead_runs import reap
from mes_pipeline.defs.items import ITEM_MASTER
from mes_pipeline.defs.jobs import ingest
from mes_pipeline.defs.partitions import days
from mes_pipeline.defs.summaries import SUMMARIES
from mes_pipeline.ingest import inbox
from mes_pipeline.model.files import ITEMS
from mes_pipeline.model.plant import Plant
from mes_pipeline.quality import summaries
from mes_pipeline.storage.outages import Outage
from mes_pipeline.storage.sources import active_sources
from mes_pipeline.storage.store import Store, open_store

_RUNS_PER_TICK = 10
_START_SECONDS = 30
"""A run that takes longer to start is not waited for. Two runs of one day do no harm."""
_MAX_BACK_OFF_SECONDS = 15
"""With the lease of the last run that failed, well within a minute of an outage's end."""
_ACTIVE = timedelta(minutes=2)
_TAGS = NEW_FILES_ONLY | {"dagster/max_retries": "0"}
"""The next tick finds what a dead run left. Dagster's own retries would only take slots from that run."""

_CROWD, _REST_SECONDS = 200, 30
"""Listing a backlog at every tick would take a processor from the runs that are clearing it."""
_crowded_at: dict[str, float] = {}

_State = dg.DagsterRunStatus


@cache
def _store() -> Store:
    """Under plain `dagster dev`, nothing else has made the tables and the buckets."""
    from mes_pipeline.storage.migrate import is_current, prepare

    store = open_store()
    with store.engine.connect() as connection:
        current = is_current(connection)
    if not current:
        prepare(store.settings)
    store.buckets.prepare()
    return store


def waiting_files_sensor(plant: Plant) -> dg.SensorDefinition:
    @dg.sensor(job=ingest, minimum_interval_seconds=1, default_status=dg.DefaultSensorStatus.RUNNING)
    def waiting_files(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Starts one run for each day that has files waiting."""
        try:
            return tick(context, _store(), plant)
        except Outage as outage:
            return dg.SensorResult(skip_reason=f"{outage} Files wait until it is back.")

    return waiting_files


def tick(context: dg.SensorEvaluationContext, store: Store, plant: Plant) -> dg.SensorResult:
    origin = context.code_location_origin
    reap(context.instance, store, origin.location_name if origin else None)
    now = time.monotonic()
    resting = [source for source, at in _crowded_at.items() if now - at < _REST_SECONDS]
    resting = resting if resting and _busy_days(context.instance) else []
    waiting = inbox.waiting(store, plant, resting)
    _crowded_at.update({source: now for source, keys in waiting.keys.items() if keys >= _CROWD})
    requests = []
    if waiting.sources_by_day:
        busy = _busy_days(context.instance)
        with store.engine.connect() as connection:
            # Their next files will have landed by the time the run starts.
            active = active_sources(connection, plant, _ACTIVE)
        free = [
            day for day in waiting.sources_by_day if str(day) not in busy and days(plant).has_partition_key(str(day))
        ]
        for day in sorted(free, reverse=True)[: max(1, _RUNS_PER_TICK - len(busy))]:
            assets = _assets(context, plant, waiting.sources_by_day[day] | active)
            requests.append(dg.RunRequest(partition_key=str(day), asset_selection=assets, tags=_TAGS))
    elif summaries.are_left_behind(store):
        today = days(plant).get_last_partition_key()
        if today not in _busy_days(context.instance):
            requests.append(dg.RunRequest(partition_key=today, asset_selection=[SUMMARIES], tags=_TAGS))
    note = "Runs are at work on what waits." if waiting.sources_by_day or resting else "No file is waiting."
    if waiting.strays:
        strays = f"Left in the landing bucket, as plant.toml has no such source: {', '.join(waiting.strays[:20])}"
        note += f" {strays}"
    return dg.SensorResult(requests, skip_reason=None if requests else note)


def _assets(context: dg.SensorEvaluationContext, plant: Plant, sources: Collection[str]) -> list[dg.AssetKey]:
    assert context.repository_def
    keys = {ITEM_MASTER if source == ITEMS else staged_key(plant.sources[source].station) for source in sources}
    first = dg.AssetSelection.assets(*keys)
    return [RAW_FILES, *sorted(first.downstream().resolve(context.repository_def.asset_graph))]


def _busy_days(instance: dg.DagsterInstance) -> set[str]:
    """Days with a sensor run under way, or whose last runs failed a moment ago."""
    now = time.time()
    unfinished = [_State.QUEUED, _State.NOT_STARTED, _State.STARTING, _State.STARTED]
    busy = {
        _day(record)
        for record in instance.get_run_records(dg.RunsFilter(job_name=ingest.name, statuses=unfinished))
        if NEW_FILES_ONLY.items() <= record.dagster_run.tags.items()
        and (
            record.dagster_run.status in (_State.QUEUED, _State.STARTED)
            or now - record.update_timestamp.timestamp() < _START_SECONDS
        )
    }
    recent = instance.get_run_records(dg.RunsFilter(job_name=ingest.name), limit=_RUNS_PER_TICK * 2)
    for day in {_day(record) for record in recent}:
        its_runs = (record for record in recent if _day(record) == day)
        failures = list(takewhile(lambda record: record.dagster_run.is_failure, its_runs))
        back_off = min(5 * (2 ** (len(failures) - 1) - 1), _MAX_BACK_OFF_SECONDS)
        if failures and now - (failures[0].end_time or 0) < back_off:
            busy.add(day)
    return busy


def _day(record: dg.RunRecord) -> str:
    return record.dagster_run.tags.get("dagster/partition", "")
