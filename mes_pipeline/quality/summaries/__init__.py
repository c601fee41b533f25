"""Keep the summaries current, from the changes that each swap notes.

    boards    each board's attempts, and their sums by day
    defects   failed rows by day, component and defect
    blocks    each pad's and step's moments over runs of consecutive inspections

A change only says where to look: the summaries are brought in line with what is published now. One transaction
takes changes in and deletes them, under a lock, so a crash, a repeat or a second run changes nothing.
"""

from collections.abc import Collection
from contextlib import suppress

import sqlalchemy as sa

from mes_pipeline.model.plant import Plant
from mes_pipeline.quality.filters import Period
from mes_pipeline.quality.gaps import Gap, Landing, counted, for_period, limited, misnamed
from mes_pipeline.quality.history import Allowed, chunks, load, naming, within
from mes_pipeline.quality.summaries import boards, defects
from mes_pipeline.storage import counters
from mes_pipeline.storage.outages import StorageError
from mes_pipeline.storage.publishing import note
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables.files import leases
from mes_pipeline.storage.tables.inspections import PUBLISHED, changes, headers
from mes_pipeline.storage.tables.quality import basis

BATCH = 1000
_AT_ONCE = 500
"""A backlog up to this is taken in by whoever asks a question, rather than shown as a gap."""


def refresh(store: Store, plant: Plant) -> int:
    """Take in all changes. Returns how many there were."""
    total = 0
    while taken := store.transact(lambda connection: take_in(connection, plant)):
        total += taken
        if taken < BATCH:
            break
    return total


def rebuild(store: Store, plant: Plant) -> int:
    """Make the summaries again. What was made from rows that retention has since dropped is kept."""
    store.transact(_start_again)
    return refresh(store, plant)


def are_left_behind(store: Store) -> bool:
    """Whether there are changes and no run to take them in, as when the last one ended after its swap."""
    with store.engine.connect() as connection:
        return bool(connection.scalar(sa.select(changes.c.id).where(~leases.select().exists()).limit(1)))


def catch_up(store: Store, plant: Plant) -> None:
    with store.engine.connect() as connection:
        backlog = connection.scalar(sa.select(changes.c.id).order_by(changes.c.id).limit(1))
        too_long = backlog and connection.scalar(sa.select(changes.c.id).offset(_AT_ONCE).limit(1))
        if too_long or not (backlog or _outdated(connection, plant)):
            return
    # An account that may only read still gets its answer, with the gap.
    with suppress(StorageError), store.engine.begin() as connection:
        take_in(connection, plant)


def gaps_of(
    connection: sa.Connection,
    landing: Landing,
    plant: Plant,
    asked: Period,
    allowed: Allowed,
    stations: Collection[str] | None = None,
) -> list[Gap]:
    """Of an answer from the summaries. `stations` narrows them to the sources that could have added to it."""
    sources = asked.sources(plant, allowed)
    if stations:
        at_them = {name for name, source in plant.sources.items() if source.station in stations}
        sources = at_them if sources is None else at_them & set(sources)
    missing = for_period(connection, landing, plant, asked.start(plant), sources)
    return [*misnamed(plant, asked), *_staleness(connection, plant, sources), *missing, *limited(allowed)]


def _staleness(connection: sa.Connection, plant: Plant, sources: Allowed) -> list[Gap]:
    waiting = sa.select(sa.func.count()).select_from(changes).where(within(changes.c.source, sources))
    if count := connection.scalar(waiting):
        return [
            Gap("stale", f"The summaries lag by {counted(count, 'change')}; the next run takes them in.", count=count)
        ]
    if _outdated(connection, plant):
        return [Gap("stale", "The summaries were made with another time zone or other golden boards.")]
    return []


def take_in(connection: sa.Connection, plant: Plant) -> int:
    from mes_pipeline.quality.summaries import blocks  # numpy and Arrow: not for a command that only reads.

    counters.lock(connection, "summaries")
    _follow_plant(connection, plant)
    query = sa.select(*changes.c["id", "inspection_id", "panel_barcode", "barcodes"])
    if not (taken := connection.execute(query.order_by(changes.c.id).limit(BATCH)).all()):
        return 0
    ids = {change.inspection_id for change in taken}
    published = load(connection, ids)
    boards.update(connection, plant, taken, published)
    defects.update(connection, plant, ids, published)
    blocks.update(connection, plant, ids, published)
    connection.execute(changes.delete().where(changes.c.id.in_([change.id for change in taken])))
    return len(taken)


def _outdated(connection: sa.Connection, plant: Plant) -> bool:
    was = connection.execute(basis.select()).first()
    return was is not None and (was.timezone, set(was.golden_boards)) != (plant.timezone.key, plant.golden_boards)


def _follow_plant(connection: sa.Connection, plant: Plant) -> None:
    if was := connection.execute(basis.select()).first():
        if was.timezone != plant.timezone.key:
            _start_again(connection)
        elif moved := set(was.golden_boards) ^ plant.golden_boards:
            for some in chunks(naming(connection, moved, parents=False)):
                note(connection, headers.c.id.in_(some) & (headers.c.state == PUBLISHED), entered=True)
        else:
            return
        connection.execute(basis.delete())
    connection.execute(basis.insert().values(id=1, timezone=plant.timezone.key, golden_boards=[*plant.golden_boards]))


def _start_again(connection: sa.Connection) -> None:
    from mes_pipeline.quality.summaries import blocks

    counters.lock(connection, "summaries")
    for part in (boards, defects, blocks):
        part.clear(connection)
    note(connection, headers.c.state == PUBLISHED, entered=True)
