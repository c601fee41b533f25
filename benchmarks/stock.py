"""The same assets under Dagster's defaults: a 30 s sensor and a process per step."""

import os
from collections.abc import Iterator

import dagster as dg

from mes_pipeline.defs.definitions import build
from mes_pipeline.defs.jobs import ingest
from mes_pipeline.defs.sensors import tick
from mes_pipeline.ingest.run import Run, running
from mes_pipeline.model.plant import load_plant
from mes_pipeline.storage.store import open_store

_plant = load_plant()


@dg.sensor(job=ingest, default_status=dg.DefaultSensorStatus.RUNNING)
def waiting_files(context: dg.SensorEvaluationContext) -> dg.SensorResult:
    return tick(context, open_store(), _plant)


@dg.resource
def pipeline(context: dg.InitResourceContext) -> Iterator[Run]:
    """Steps run side by side here, so each needs a lease of its own."""
    with running(open_store(), _plant, f"{context.run.run_id}-{os.getpid()}") as run:
        yield run


defs = dg.Definitions(build(_plant).assets, jobs=[ingest], sensors=[waiting_files], resources={"pipeline": pipeline})
