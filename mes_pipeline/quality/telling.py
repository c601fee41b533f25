"""The few pads that tell a board's story, read without the thousands that passed."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from mes_pipeline.model.columns import PADS, RESULTS
from mes_pipeline.quality.filters import loosely
from mes_pipeline.storage.cells import rows_with, some_rows
from mes_pipeline.storage.tables.inspections import LAYOUT_ROWS, VALUES


def telling_pads(
    connection: sa.Connection, inspection_ids: Collection[int], called: Collection[str]
) -> dict[int, list[dict[str, Any]]]:
    """Those that did not pass, those of the called components, and the first, which shows that there are pads."""
    values, layout = VALUES[PADS.name], LAYOUT_ROWS[PADS.name]
    found = connection.execute(values.select().where(values.c.inspection_id.in_(inspection_ids))).mappings().all()
    numbers = {packed["layout_id"]: {0} for packed in found}
    if called:
        query = sa.select(layout.c.layout_id, layout.c.n).where(layout.c.layout_id.in_(list(numbers)))
        for layout_id, n in connection.execute(query.where(loosely(layout.c.component).in_(called))):
            numbers[layout_id].add(n)
    pads = {}
    for packed in found:
        flagged = {n for result in RESULTS if result != "pass" for n in rows_with(packed, "result", result)}
        pads[packed["inspection_id"]] = some_rows(
            connection, PADS, packed, sorted(flagged | numbers[packed["layout_id"]])
        )
    return pads
