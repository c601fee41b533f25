"""Find runs whose worker has died, hand their files back, and end them in Dagster so that they free their slot."""

import time

import dagster as dg

from mes_pipeline.storage import leases
from mes_pipeline.storage.store import Store

_AT_WORK = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]


def reap(instance: dg.DagsterInstance, store: Store, location: str | None) -> None:
    """`location` is ours: other code on the same Dagster instance holds no lease."""
    # Listed first: a run that is in this list and has no lease below has really been without one.
    runs = instance.get_runs(dg.RunsFilter(statuses=_AT_WORK))
    with store.engine.begin() as connection:
        if (found := leases.living(connection)) is None:
            return
    alive, expired = found
    for run_id in expired:
        with store.engine.begin() as connection:
            leases.release(connection, run_id, crashed=True)
    if expired or not alive:  # A run that fails may leave its sweep undone, too.
        leases.sweep(store)
    for run in runs:
        ours = run.remote_job_origin and run.remote_job_origin.location_name == location
        if run.run_id in expired or (ours and run.run_id not in alive and _is_silent(instance, run)):
            if run.status == dg.DagsterRunStatus.CANCELING:
                instance.report_run_canceled(run)
            else:
                instance.report_run_failed(run, "The run's worker has died. Its files go to the next run.")


def _is_silent(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    """For a worker that died before it took its lease, or after it gave it back."""
    last = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
    return bool(last) and time.time() - last[0].timestamp > leases.LEASE_SECONDS
