"""Days in the plant's time zone."""

import dagster as dg

from mes_pipeline.model.plant import Plant


def days(plant: Plant) -> dg.DailyPartitionsDefinition:
    # Without end_offset, today would have no partition until it is over.
    return dg.DailyPartitionsDefinition(start_date=str(plant.first_day), timezone=plant.timezone.key, end_offset=1)
