"""The same assets under Dagster's defaults: a 30 s sensor and a process per step."""

import dagster as dg

from mes_pipeline.defs.definitions import build
from mes_pipeline.defs.jobs import ingest
from mes_pipeline.defs.sensors import tick
from mes_pipeline.model.plant import load_plant
from mes_pipeline.storage.store import open_store

_plant = load_plant()
_ours = build(_plant)


@dg.sensor(job=ingest, default_status=dg.DefaultSensorStatus.RUNNING)
def waiting_files(context: dg.SensorEvaluationContext) -> dg.SensorResult:
    return tick(context, open_store(), _plant)


defs = dg.Definitions(assets=_ours.assets, jobs=[ingest], sensors=[waiting_files], resources=_ours.resources)
