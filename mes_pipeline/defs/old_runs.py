"""Delete old successful sensor runs from Dagster. What became of each file stays in the ledger."""

from collections.abc import Iterator
from datetime import date, datetime
from functools import cache, partial

import dagster as dg
from dagster._core.storage.event_log import SqlEventLogStorage
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable

from mes_pipeline.defs.assets import NEW_FILES_ONLY
from mes_pipeline.defs.jobs import ingest
from mes_pipeline.storage import ledger
from mes_pipeline.storage.store import Store

_PAGE = 500


def prune(instance: dg.DagsterInstance, store: Store, before: datetime) -> int:
    """Returns how many. Each partition's last materialisation stays, or it would show as missing."""

    @cache
    def last_run(asset: dg.AssetKey, day: str) -> str | None:
        found = instance.fetch_materializations(dg.AssetRecordsFilter(asset, asset_partitions=[day]), limit=1).records
        return found[0].run_id if found else None

    def is_needed(run: dg.DagsterRun) -> bool:
        assets = run.asset_selection or instance.all_asset_keys()
        return any(last_run(asset, run.tags["dagster/partition"]) == run.run_id for asset in assets)

    count = 0
    for page in _pages(instance, before):
        if runs := [run for run in page if not is_needed(run)]:
            ids, days = (
                [run.run_id for run in runs],
                {date.fromisoformat(run.tags["dagster/partition"]) for run in runs},
            )
            store.transact(partial(ledger.mark_pruned, run_ids=ids, days=days))
            _delete(instance, ids)
            count += len(ids)
    return count


def _pages(instance: dg.DagsterInstance, before: datetime) -> Iterator[list[dg.DagsterRun]]:
    old = dg.RunsFilter(
        job_name=ingest.name, statuses=[dg.DagsterRunStatus.SUCCESS], tags=NEW_FILES_ONLY, updated_before=before
    )
    page = instance.get_runs(old, limit=_PAGE)
    while page:
        # Fetched first, since the cursor is a run that may be about to go.
        following = instance.get_runs(old, cursor=page[-1].run_id, limit=_PAGE)
        yield list(page)
        page = following


def _delete(instance: dg.DagsterInstance, run_ids: list[str]) -> None:
    # Dagster's own deletion leaves a run's asset checks behind, with their links to it.
    if isinstance(events := instance.event_log_storage, SqlEventLogStorage):
        with events.index_connection() as connection:
            connection.execute(
                AssetCheckExecutionsTable.delete().where(AssetCheckExecutionsTable.c.run_id.in_(run_ids))
            )
    for run_id in run_ids:
        events.delete_events(run_id)  # The run goes last, so that a crash leaves nothing that is never found again.
        instance.run_storage.delete_run(run_id)
