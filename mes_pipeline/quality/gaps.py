"""Why an answer may be incomplete. An answer with no gaps rests on every file that has arrived."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, Literal

import sqlalchemy as sa

from mes_pipeline.model.files import ITEMS, UNPUBLISHED, WAITING, Status
from mes_pipeline.model.plant import Plant
from mes_pipeline.quality.filters import Scope
from mes_pipeline.quality.history import Allowed, chunks, within
from mes_pipeline.storage.outages import StorageError
from mes_pipeline.storage.sources import source_states
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables.files import ledger, mentions
from mes_pipeline.storage.tables.inspections import VALUES, headers

GapKind = Literal[
    "rejected", "failed", "cancelled", "waiting", "unread_files", "silent", "unread_barcodes", "unknown_barcodes",
    "details_dropped", "stale", "no_route", "unfinished", "truncated", "limited", "unknown_name",
]  # fmt: skip

_LISTED = 200
"""Files that get a gap each. The rest are counted."""
_GLANCE = 1000
"""Names that are looked at, of the files that nobody has read, for each source in the landing bucket."""
_UNSTORED = ledger.c.digest.is_(None) & (ledger.c.source != ITEMS)
_NO_ROWS = ledger.c.status.in_([*WAITING, *UNPUBLISHED, Status.CANCELLED]) & _UNSTORED
_NOT_SCANNED = ledger.c.status.in_([*WAITING, Status.FAILED, Status.CANCELLED]) & _UNSTORED


@dataclass(frozen=True)
class Gap:
    kind: GapKind
    message: str
    source: str | None = None
    path: str | None = None
    file_id: str | None = None
    count: int | None = None


@dataclass(frozen=True)
class Landing:
    paths: dict[str, list[str]]
    """By folder, whether or not plant.toml knows it as a source."""
    gaps: list[Gap]


@contextmanager
def snapshot(store: Store, plant: Plant, allowed: Allowed) -> Iterator[tuple[sa.Connection, Landing]]:
    """The bucket comes first. The other way round, a file that was archived in between would be in neither."""
    landing = _landed(store, plant, allowed)
    with store.snapshot() as connection:
        yield connection, landing


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def for_barcodes(
    connection: sa.Connection,
    landing: Landing,
    plant: Plant,
    barcodes: Collection[str],
    allowed: Allowed,
    listed: int = _LISTED,
) -> list[Gap]:
    """The unpublished files that name these barcodes, then whatever may hide more."""
    landed, unseen = landing.paths, landing.gaps
    named = [*_naming(connection, barcodes, allowed)]
    entered = {(gap.source, gap.path) for gap in named if gap.kind == "waiting"}
    for source, paths in landed.items():
        for path in paths:
            if (source, path) not in entered and (code := _in_path(path, barcodes)):
                named.append(Gap("waiting", f"{source}/{path} names {code} and waits to be read.", source, path))
    if (more := len(named) - listed) > 0:
        named[listed:] = [Gap("truncated", f"Not listed: {counted(more, 'more such file')}.", count=more)]
    # A failed or cancelled file may never have been searched for barcodes.
    unsearched = _NOT_SCANNED & ~ledger.c.status.in_(WAITING) & ~sa.exists().where(mentions.c.file_id == ledger.c.id)
    unpublished = _unpublished(connection, unsearched & within(ledger.c.source, allowed))
    return [*named, *unpublished, *_waiting(connection, landed, allowed), *unseen, *_silent(connection, plant, allowed)]


def for_period(
    connection: sa.Connection, landing: Landing, plant: Plant, since: datetime | None, sources: Allowed
) -> list[Gap]:
    """For an answer about all boards since a time. A file arrives after its inspection, but any time after."""
    landed = {source: paths for source, paths in landing.paths.items() if sources is None or source in sources}
    which = _NO_ROWS & ~ledger.c.status.in_(WAITING) & within(ledger.c.source, sources)
    if since:  # A day's grace for a machine whose clock runs ahead.
        which &= ledger.c.arrived_at >= since - timedelta(days=1)
    found = [*_unpublished(connection, which), *_waiting(connection, landed, sources), *landing.gaps]
    return [*found, *_silent(connection, plant, sources)]


def misnamed(plant: Plant, asked: Scope) -> list[Gap]:
    """A misspelt filter matches nothing, which must not read as an all-clear. An old name may still match."""
    sources = plant.sources.values()
    known = {"line": [each.line for each in sources], "station": plant.stations, "source": list(plant.sources)}
    return [
        Gap("unknown_name", f'plant.toml has no {name} "{value}".')
        for name, names in known.items()
        if (value := getattr(asked, name)) and value.casefold() not in map(str.casefold, names)
    ]


def dropped(connection: sa.Connection, *which: sa.ColumnElement[bool]) -> list[Gap]:
    """Of these inspections, those whose file had rows and has none now."""
    own = headers.alias()
    kept = (
        sa.exists().where(own.c.file_id == ledger.c.id, values.c.inspection_id == own.c.id)
        for values in VALUES.values()
    )
    bare = (~sa.exists().where(values.c.inspection_id == headers.c.id) for values in VALUES.values())
    query = sa.select(sa.func.count()).select_from(headers.join(ledger, ledger.c.id == headers.c.file_id))
    if count := connection.scalar(query.where(*which, *bare, ledger.c.total_rows > 0, ~sa.or_(*kept))):
        message = f"Retention has dropped the rows of {counted(count, 'inspection')}. Reprocessing restores them."
        return [Gap("details_dropped", message, count=count)]
    return []


def limited(allowed: Allowed) -> list[Gap]:
    if allowed is None:
        return []
    return [Gap("limited", f"Your access is limited to these sources: {', '.join(sorted(allowed)) or 'none'}.")]


def _in_path(path: str, barcodes: Collection[str]) -> str | None:
    if len(barcodes) < len(path) ** 2:
        return next((code for code in barcodes if code in path), None)
    pieces = (path[start:end] for start in range(len(path)) for end in range(start + 1, len(path) + 1))
    return next((piece for piece in pieces if piece in barcodes), None)


def _naming(connection: sa.Connection, barcodes: Collection[str], allowed: Allowed) -> Iterator[Gap]:
    files = sa.select(*ledger.c["id", "source", "path", "status", "arrived_at"]).where(within(ledger.c.source, allowed))
    found: dict[tuple[Any, ...], str] = {}
    for some in chunks(barcodes):
        query = files.add_columns(mentions.c.barcode).join(mentions, mentions.c.file_id == ledger.c.id)
        for *file, code in connection.execute(query.where(_NO_ROWS, mentions.c.barcode.in_(some))):
            found.setdefault(tuple(file), code)
    by_name = files.where(_NOT_SCANNED)
    if len(barcodes) <= _LISTED:
        by_name = by_name.where(sa.or_(False, *(sa.func.locate(code, ledger.c.path) > 0 for code in barcodes)))
    for row in connection.execute(by_name.limit(_GLANCE)):
        if code := _in_path(row.path, barcodes):
            found.setdefault(tuple(row), code)
    for (file_id, source, path, status, _), code in sorted(found.items(), key=lambda item: item[0][4]):
        kind: Any = "waiting" if status in WAITING else status
        state = "waits to be read" if status in WAITING else f"is {status}"
        yield Gap(kind, f"{source}/{path} names {code} and {state}.", source, path, file_id)


def _unpublished(connection: sa.Connection, which: sa.ColumnElement[bool]) -> Iterator[Gap]:
    keys = (ledger.c.source, ledger.c.status)
    for source, status, count in connection.execute(sa.select(*keys, sa.func.count()).where(which).group_by(*keys)):
        yield Gap(status, f"{source} has {counted(count, f'{status} file')}, left out here.", source, count=count)


def _landed(store: Store, plant: Plant, allowed: Allowed) -> Landing:
    landed = {}
    try:
        for entry in store.buckets.landing_entries()[: len(plant.sources) + 20]:
            if entry.endswith("/") and entry[:-1] != ITEMS and (allowed is None or entry[:-1] in allowed):
                keys = islice(store.buckets.landed(entry), _GLANCE)
                landed[entry[:-1]] = [versions[0].path for versions in keys if any(v.is_file for v in versions)]
    except StorageError:
        return Landing(
            landed, [Gap("unread_files", "The landing bucket can't be reached: files may be waiting in it.")]
        )
    return Landing(landed, [])


def _waiting(connection: sa.Connection, landed: dict[str, list[str]], allowed: Allowed) -> Iterator[Gap]:
    # A file with no raw key is still in the landing bucket, and is counted there.
    archived = ledger.c.raw_key.is_not(None)
    query = sa.select(ledger.c.source, sa.func.count(), sa.func.count(sa.case((archived, 1))))
    query = query.where(_NO_ROWS, ledger.c.status.in_(WAITING), within(ledger.c.source, allowed))
    counts = Counter({source: len(paths) for source, paths in landed.items()})
    for source, entered, in_raw in connection.execute(query.group_by(ledger.c.source)):
        counts[source] = max(entered, counts[source] + in_raw)
    for source, count in sorted((+counts).items()):
        many = f"{'at least ' * (len(landed.get(source, ())) >= _GLANCE)}{counted(count, 'file')}"
        yield Gap("unread_files", f"{source} has {many} waiting to be read.", source, count=count)


def _silent(connection: sa.Connection, plant: Plant, allowed: Allowed) -> Iterator[Gap]:
    for source in source_states(connection, plant):
        name, heard = source.name, source.last_heard_at
        if allowed is not None and name not in allowed:
            continue
        if source.silent:
            since = (
                f"been silent since {heard.astimezone(plant.timezone):%Y-%m-%d %H:%M}" if heard else "never sent a file"
            )
            yield Gap("silent", f"{name} has {since}.", name)
        if source.backlog:
            message = f"{name} last reported {counted(source.backlog, 'file')} still waiting on its line PC."
            yield Gap("unread_files", message, name, count=source.backlog)
