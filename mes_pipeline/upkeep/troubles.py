"""What is wrong at this moment, each thing under a key that stays the same while it lasts."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice

import sqlalchemy as sa

from mes_pipeline.ingest import inbox
from mes_pipeline.model.files import UNPUBLISHED, WAITING
from mes_pipeline.model.plant import Plant
from mes_pipeline.model.problems import shorten
from mes_pipeline.quality.gaps import counted
from mes_pipeline.storage.sources import source_states
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables.files import ledger
from mes_pipeline.storage.tables.upkeep import verified
from mes_pipeline.upkeep.alerts import Trouble

QUIET = timedelta(hours=1)
"""An episode of bad files or failed runs ends after this long with no new one."""
PATIENCE_SECONDS = 120
"""For what a restart or a bulk retry looks like for a moment."""

_LATE = timedelta(minutes=15)
_GLANCE = 1000
_STRAYS = 20

_Found = Iterator[tuple[str, Trouble]]


def troubles(store: Store, plant: Plant, since: datetime) -> dict[str, Trouble]:
    """Bad files count if they were read after `since`."""
    with store.engine.connect() as connection:
        return dict(
            [
                *_bad_files(connection, since),
                *_uploaders(connection, plant),
                *_waiting(connection, store, plant),
                *_mismatches(connection),
            ]
        )


def _bad_files(connection: sa.Connection, since: datetime) -> _Found:
    # One that is never mended must not keep its episode open, or the next ones would go untold.
    query = sa.select(ledger.c.source, ledger.c.status, sa.func.count()).group_by(ledger.c.source, ledger.c.status)
    recent = query.where(ledger.c.status.in_(UNPUBLISHED), ledger.c.finished_at > since)
    for source, status, count in connection.execute(recent):
        cleared = f"{source} has no {status} file from the last hour. `mes status` lists older ones."
        yield f"{status} {source}", Trouble(f"{source} has {counted(count, f'new {status} file')}.", cleared)


def _uploaders(connection: sa.Connection, plant: Plant) -> _Found:
    for source in source_states(connection, plant):
        name = source.name
        # One that has never been heard from is still being set up.
        if source.silent and source.last_heard_at:
            message = f"{name} has been silent since {source.last_heard_at.astimezone(plant.timezone):%Y-%m-%d %H:%M}."
            yield f"silent {name}", Trouble(message, f"{name} is no longer silent.", PATIENCE_SECONDS)
        if source.backlog and (waited := timedelta(seconds=source.oldest_waiting_seconds or 0)) > _LATE:
            message = f"{name} has {counted(source.backlog, 'file')} waiting on its line PC, {_for(waited)}."
            yield f"line backlog {name}", Trouble(message, f"{name}'s line PC has caught up.", PATIENCE_SECONDS)


def _waiting(connection: sa.Connection, store: Store, plant: Plant) -> _Found:
    sources, strays = inbox.survey(store.buckets, plant)
    for stray in (shorten(each) for each in inbox.undeleted(store.buckets, strays)[:_STRAYS]):
        message = f"The landing bucket holds {stray!r}, which belongs to no source of plant.toml."
        yield f"unknown {stray}", Trouble(message, f"{stray!r} is no longer unknown or no longer in landing.")
    query = sa.select(ledger.c.source, sa.func.min(ledger.c.arrived_at)).where(ledger.c.status.in_(WAITING))
    oldest = dict(connection.execute(query.group_by(ledger.c.source)).all())
    now = datetime.now(UTC)
    for source in sources:
        landed = (history[0].arrived_at for history in islice(store.buckets.landed(f"{source}/"), _GLANCE))
        oldest[source] = min([oldest.get(source, now), *landed])
    for source, arrived_at in oldest.items():
        if now - arrived_at > _LATE:
            message = f"{source} has files waiting to be read, {_for(now - arrived_at)}."
            yield f"backlog {source}", Trouble(message, f"{source}'s files are read in time again.", PATIENCE_SECONDS)


def _for(waited: timedelta) -> str:
    return f"the oldest for {counted(waited // timedelta(minutes=1), 'minute')}"


def _mismatches(connection: sa.Connection) -> _Found:
    if parts := connection.scalars(sa.select(verified.c.part).where(verified.c.mismatches > 0)).all():
        message = f"The check found mismatches in: {', '.join(parts[:10])}. `mes verify` names them."
        yield "verify", Trouble(message, "The check finds no mismatch any more.")
