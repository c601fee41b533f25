"""The asset that imports item workbooks."""

from collections import Counter

import dagster as dg

from mes_pipeline.defs.assets import RAW_FILES
from mes_pipeline.defs.partitions import days
from mes_pipeline.defs.resources import Pipeline
from mes_pipeline.model.files import Status
from mes_pipeline.model.plant import Plant

ITEM_MASTER = dg.AssetKey("items")


def items_asset(plant: Plant) -> dg.AssetsDefinition:
    @dg.asset(
        key=ITEM_MASTER,
        deps=[RAW_FILES],
        partitions_def=days(plant),
        group_name="publish",
        kinds={"excel", "mysql"},
        code_version="1",
    )
    def items(context: dg.AssetExecutionContext, pipeline: Pipeline) -> dg.MaterializeResult:
        """The item master. Takes the workbooks that wait, in order of arrival, and never one that has an outcome."""
        from mes_pipeline.items.run import import_waiting

        counts = Counter[str]()
        for report in import_waiting(pipeline):
            counts[f"files_{report.status}"] += 1
            counts.update({f"rows_{name}": count for name, count in report.summary})
            counts.update(dict(report.performance))
            if report.status != Status.COMPLETED:
                context.log.warning(f"Workbook {report.id} is {report.status}: {report.errors[0].code}")
        return dg.MaterializeResult(metadata={"files_completed": 0} | dict(counts))

    return items
