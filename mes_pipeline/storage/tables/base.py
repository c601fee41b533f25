"""What all tables share: the metadata, the collation and the column types."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from mes_pipeline.model.columns import Column

COLLATION = "utf8mb4_0900_bin"
"""The only one under which `ab`, `AB` and `AB ` are three barcodes."""

metadata = sa.MetaData(naming_convention={"ix": "%(table_name)s_by_%(column_0_N_name)s"})


class UtcTime(sa.TypeDecorator[datetime]):
    """Aware in Python, UTC in MySQL. With microseconds, or 23:59:59.7 would round into the next day."""

    impl = mysql.DATETIME(fsp=6)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


Digest = sa.CHAR(32)
RunId = sa.String(64)
Json = sa.JSON(none_as_null=True)
NOW = sa.func.utc_timestamp(6, type_=UtcTime)
"""The database's clock, the one that all machines share."""


def table(name: str, comment: str, *parts: Any) -> sa.Table:
    return sa.Table(name, metadata, *parts, comment=comment, mysql_charset="utf8mb4", mysql_collate=COLLATION)


def sql_type(column: Column) -> sa.types.TypeEngine[Any]:
    if column.type == "text":
        return sa.String(column.length)
    types: dict[str, Any] = {"integer": sa.Integer(), "number": sa.Double(), "time": UtcTime()}
    return types[column.type]


def sql_columns(columns: tuple[Column, ...]) -> list[sa.Column[Any]]:
    return [sa.Column(column.name, sql_type(column), nullable=not column.required) for column in columns]
