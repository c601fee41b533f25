"""Connections to MySQL, with the session settings that the promises rest on."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import pymysql
import sqlalchemy as sa
from sqlalchemy.engine import ExceptionContext

from mes_pipeline.storage.outages import Outage, StorageError

T = TypeVar("T")

# Too many connections, shutting down, out of disk, lock time-out, deadlock, killed, can't connect, gone away.
_TRANSIENT = {1040, 1053, 3, 1021, 1030, 1114, 1180, 1205, 1213, 1317, 1927, 2002, 2003, 2006, 2013, 4031}
# Access denied (four kinds), unknown database, missing table.
_MISCONFIGURED = {1044, 1045, 1142, 1143, 1049, 1146}

_SESSION = (
    "SET NAMES utf8mb4 COLLATE utf8mb4_0900_bin, time_zone = '+00:00', lock_wait_timeout = 30,"
    " sql_mode = 'STRICT_ALL_TABLES,ONLY_FULL_GROUP_BY,NO_ZERO_DATE,NO_ZERO_IN_DATE,NO_ENGINE_SUBSTITUTION'"
)


def _translate(context: ExceptionContext) -> None:
    error = context.original_exception
    if context.is_pre_ping or not isinstance(error, pymysql.MySQLError):
        return
    code = error.args[0] if error.args else None
    if context.is_disconnect or code in _TRANSIENT:
        raise Outage(f"MySQL is not available: {error}")
    # DESCRIBE is how SQLAlchemy asks whether a table exists.
    if code in _MISCONFIGURED and not (context.statement or "").startswith("DESCRIBE"):
        raise StorageError(f"MySQL refused: {error}. `mes doctor` checks the set-up.")


def chunks(items: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """For statements whose size must not grow with the job."""
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])


def connect(url: str) -> sa.Engine:
    engine = sa.create_engine(
        sa.make_url(url).set(drivername="mysql+pymysql"),
        # Under REPEATABLE READ, gap locks make the loads of two days deadlock.
        isolation_level="READ COMMITTED",
        pool_pre_ping=True,
        max_overflow=40,
        hide_parameters=True,
        json_serializer=partial(json.dumps, separators=(",", ":")),
        connect_args={"connect_timeout": 5, "read_timeout": 600, "write_timeout": 120, "init_command": _SESSION},
    )
    sa.event.listen(engine, "handle_error", _translate)
    return engine


def insert_rows(connection: sa.Connection, table: sa.Table, names: Sequence[str], rows: list[tuple[Any, ...]]) -> None:
    """Straight to the driver, for values that need no conversion."""
    if rows:
        columns, places = ", ".join(f"`{name}`" for name in names), ", ".join(["%s"] * len(names))
        connection.exec_driver_sql(f"INSERT INTO {table.name} ({columns}) VALUES ({places})", rows)
