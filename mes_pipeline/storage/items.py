"""Read and write the item tables in chunks, so that queries grow with chunks and not with rows."""

import json
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from mes_pipeline.storage import counters
from mes_pipeline.storage.database import chunks
from mes_pipeline.storage.tables import files
from mes_pipeline.storage.tables.items import master, opening

CHUNK = 2000
"""Of the widest rows that a workbook can hold, this many still fit a stock server's packet."""

_LOCK = "items"


def lock(connection: sa.Connection, *, changing: bool = False) -> None:
    """One writer at a time. `changing` raises the revision."""
    counters.lock(connection, _LOCK, int(changing))


def revision(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(files.counters.c.value).where(files.counters.c.name == _LOCK)) or 0


def where_in(connection: sa.Connection, query: sa.Select[Any], column: Any, keys: Iterable[Any]) -> Iterator[Any]:
    for chunk in chunks(keys, CHUNK):
        yield from connection.execute(query.where(column.in_(chunk))).all()


def delete(connection: sa.Connection, column: sa.Column[Any], keys: Iterable[Any]) -> None:
    for chunk in chunks(keys, CHUNK):
        connection.execute(column.table.delete().where(column.in_(chunk)))


def insert(connection: sa.Connection, table: sa.Table, rows: Iterable[Sequence[Any]]) -> None:
    """Rows in the table's order of columns. A chunk travels as JSON, which is far quicker than escaping each value."""
    for chunk in chunks(rows, CHUNK):
        text = json.dumps(chunk, ensure_ascii=False, separators=(",", ":"), default=Decimal.__str__)
        connection.exec_driver_sql(_insertion(table), (text,))


@cache
def _insertion(table: sa.Table) -> str:
    read, values = [], []
    for n, column in enumerate(table.c):
        type_ = column.type.compile(mysql.dialect())
        text = " CHARACTER SET utf8mb4" if isinstance(column.type, sa.String) else ""
        read.append(f"c{n} {type_}{text} PATH '$[{n}]' ERROR ON ERROR")
        values.append(f"IF(JSON_TYPE(c{n}) = 'NULL', NULL, c{n})" if isinstance(column.type, sa.JSON) else f"c{n}")
    names = ", ".join(f"`{column.name}`" for column in table.c)
    rows = f"JSON_TABLE(%s, '$[*]' COLUMNS ({', '.join(read)})) j"
    return f"INSERT INTO {table.name} ({names}) SELECT {', '.join(values)} FROM {rows}"


def highest(connection: sa.Connection, prefix: str) -> tuple[int, int]:
    """The highest id, and the highest number among the codes that are `prefix` and digits."""
    number = sa.func.max(sa.cast(sa.func.substring(master.c.code, len(prefix) + 1), sa.BigInteger))
    numbered = (master.c.code.like(f"{prefix}%"), master.c.code.regexp_match(f"^{prefix}[0-9]{{1,15}}$"))
    last_id = connection.scalar(sa.select(sa.func.max(master.c.id)))
    return last_id or 0, connection.scalar(sa.select(number).where(*numbered)) or 0


def opening_document(connection: sa.Connection, *, locked: bool = False) -> sa.Row[Any] | None:
    query = opening.select()
    return connection.execute(query.with_for_update() if locked else query).first()
