"""Drop old detail rows. Headers, boards, summaries and raw files stay, and reading a file again restores its rows."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from functools import partial

import sqlalchemy as sa

from mes_pipeline.model.files import DROPPED, WAITING
from mes_pipeline.model.plant import Plant
from mes_pipeline.quality import summaries
from mes_pipeline.storage import counters
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables.files import ledger
from mes_pipeline.storage.tables.inspections import VALUES, changes, headers

STALE_DIGEST = sa.func.concat(DROPPED, sa.func.substring(ledger.c.digest, 2))
_BATCH = 200


def drop_old_details(store: Store, plant: Plant, rebuilt_day: date | None = None) -> int:
    """Returns the number of files. A file that was read lately is spared, unless a rebuild has just read its day."""
    if (days := plant.retention.detail_days) is None:
        return 0
    now = datetime.now(plant.timezone)
    first_kept = now.date() - timedelta(days=days)
    its = headers.alias()
    # A log that is named for its first day may hold later inspections.
    recent = its.c.inspected_at >= datetime.combine(first_kept, time(), plant.timezone)
    due = sa.and_(
        ledger.c.day < first_kept,
        ledger.c.day == rebuilt_day
        if rebuilt_day
        else ledger.c.finished_at < now - timedelta(days=plant.retention.restored_days),
        ledger.c.status.not_in(WAITING),
        ~sa.exists().where(its.c.file_id == ledger.c.id, recent),
    )
    summaries.refresh(store, plant)
    total = 0
    for values in VALUES.values():
        # From the details, which retention bounds, and not from the ledger, which grows for ever.
        query = sa.select(values.c.inspection_id, ledger.c.id).select_from(values)
        query = query.join(headers, headers.c.id == values.c.inspection_id).join(
            ledger, ledger.c.id == headers.c.file_id
        )
        query = query.where(due).order_by(values.c.inspection_id).limit(_BATCH)
        query, last = query if rebuilt_day else query.prefix_with("STRAIGHT_JOIN"), 0
        while True:
            with store.engine.connect() as connection:
                found = connection.execute(query.where(values.c.inspection_id > last)).all()
            if not found:
                break
            total += store.transact(partial(_drop, due, [row.id for row in found]))
            last = found[-1].inspection_id
    return total


def _drop(due: sa.ColumnElement[bool], candidates: Sequence[str], connection: sa.Connection) -> int:
    # The first lock keeps the summaries from reading half a block; the second holds off a swap of these files.
    counters.lock(connection, "summaries")
    file_ids = set(connection.scalars(sa.select(ledger.c.id).where(ledger.c.id.in_(candidates), due).with_for_update()))
    unsummarised = sa.select(headers.c.file_id).where(headers.c.id == changes.c.inspection_id)
    file_ids -= set(connection.scalars(unsummarised.where(headers.c.file_id.in_(file_ids))))
    for values in VALUES.values():
        connection.execute(
            values.delete().where(values.c.inspection_id == headers.c.id, headers.c.file_id.in_(file_ids))
        )
    connection.execute(ledger.update().where(ledger.c.id.in_(file_ids)).values(digest=STALE_DIGEST))
    return len(file_ids)
