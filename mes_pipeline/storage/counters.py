"""Ids in blocks, and locks that last until a transaction ends."""

import sqlalchemy as sa
from sqlalchemy.dialects.mysql import insert

from mes_pipeline.storage.tables.files import counters


def lock(connection: sa.Connection, name: str, add: int = 0) -> None:
    connection.execute(
        insert(counters).values(name=name, value=add).on_duplicate_key_update(value=counters.c.value + add)
    )


def take_ids(connection: sa.Connection, name: str, count: int) -> range:
    """Commit before using them: an id that was rolled back is given out again."""
    lock(connection, name, count)
    last = connection.execute(sa.select(counters.c.value).where(counters.c.name == name)).scalar_one()
    return range(last - count + 1, last + 1)
