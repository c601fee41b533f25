"""When each source was last heard from, by a file or by its uploader's heartbeat."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.mysql import insert

from mes_pipeline.model.plant import Plant
from mes_pipeline.storage.tables.access import heartbeats
from mes_pipeline.storage.tables.base import NOW
from mes_pipeline.storage.tables.files import ledger


@dataclass(frozen=True)
class SourceState:
    name: str
    line: str
    station: str
    format: str
    last_file_at: datetime | None
    last_heard_at: datetime | None
    """The later of the last file and the last heartbeat. None if there was never either."""
    silent: bool
    """Not heard from within its `silent_after_minutes`, or ever."""
    heartbeat_at: datetime | None = None
    backlog: int | None = None
    """Files that waited on the line PC at the last heartbeat."""
    oldest_waiting_seconds: float | None = None
    host: str | None = None
    version: str | None = None


def record_heartbeat(connection: sa.Connection, source: str, **said: Any) -> None:
    values = said | {"at": NOW}
    connection.execute(insert(heartbeats).values(source=source, **values).on_duplicate_key_update(values))


def _last_files(connection: sa.Connection, plant: Plant) -> tuple[datetime, dict[str, datetime | None]]:
    """The database's time, and the arrival of each source's last file."""
    # One look into the index for each source. With GROUP BY, MySQL may read the whole index.
    latest = sa.select(sa.func.max(ledger.c.arrived_at))
    each = (latest.where(ledger.c.source == name).scalar_subquery() for name in plant.sources)
    now, *times = connection.execute(sa.select(NOW, *each)).one()
    return now, dict(zip(plant.sources, times, strict=True))


def active_sources(connection: sa.Connection, plant: Plant, within: timedelta) -> set[str]:
    now, last_files = _last_files(connection, plant)
    return {name for name, at in last_files.items() if at and now - at < within}


def source_states(connection: sa.Connection, plant: Plant) -> list[SourceState]:
    """In the order of `plant.toml`."""
    now, last_files = _last_files(connection, plant)
    beats = {row.source: row._asdict() for row in connection.execute(heartbeats.select())}
    states = []
    for name, source in plant.sources.items():
        beat = beats.get(name, {})
        beat.pop("source", None)
        last_file, beat_at = last_files.get(name), beat.pop("at", None)
        heard = max(filter(None, (last_file, beat_at)), default=None)
        silent = heard is None or now - heard > timedelta(minutes=source.silent_after_minutes)
        states.append(
            SourceState(name, source.line, source.station, source.format, last_file, heard, silent, beat_at, **beat)
        )
    return states
