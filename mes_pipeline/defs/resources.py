"""The one resource: the servers, the plant, and this run's lease. Every op takes it, or its run would look dead."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import dagster as dg

from mes_pipeline.ingest.run import Run, running
from mes_pipeline.model.plant import Plant
from mes_pipeline.storage.store import open_store

if TYPE_CHECKING:
    Pipeline = Run
else:
    Pipeline = dg.ResourceParam[Run]


def pipeline_resource(plant: Plant) -> dg.ResourceDefinition:
    @dg.resource(description="MySQL and the buckets, from the MES_* settings. Holds the run's lease.")
    def pipeline(context: dg.InitResourceContext) -> Iterator[Run]:
        assert context.run
        store = open_store()
        try:
            with running(store, plant, context.run.run_id) as run:
                yield run
        finally:
            store.engine.dispose()

    return pipeline
