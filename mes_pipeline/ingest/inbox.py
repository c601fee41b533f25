"""What waits in the landing bucket and in the ledger, and the day that each file belongs to."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from itertools import chain, islice

from mes_pipeline.formats.catalog import load_format
from mes_pipeline.formats.format import Format
from mes_pipeline.model.files import ITEMS
from mes_pipeline.model.plant import Plant
from mes_pipeline.model.problems import ConfigError
from mes_pipeline.storage import ledger
from mes_pipeline.storage.buckets import Buckets, Landed
from mes_pipeline.storage.store import Store

_GLANCE = 5000
"""Keys of one source that the sensor looks at. The days of further keys turn up as these are archived."""


@dataclass(frozen=True)
class Waiting:
    sources_by_day: dict[date, set[str]]
    strays: list[str]
    """Folders and keys of the landing bucket that belong to no source. They stay where they are."""
    keys: Counter[str]
    """How many of each source's were looked at."""


def format_of(plant: Plant, source: str) -> Format | None:
    """None if its declaration is broken, which must not stop the source's files from being archived."""
    with suppress(ConfigError):
        if source != ITEMS:
            return load_format(plant.sources[source].format, plant.folder)
    return None


def day_of(plant: Plant, format_: Format | None, path: str, arrived_at: datetime) -> date:
    arrival = max(arrived_at.astimezone(plant.timezone).date(), plant.first_day)
    stamp = format_ and format_.stamp(path.rpartition("/")[2])
    return stamp.date() if stamp and plant.first_day <= stamp.date() <= arrival else arrival


def survey(buckets: Buckets, plant: Plant) -> tuple[list[str], list[str]]:
    """The sources with something in the landing bucket, and the strays."""
    entries = buckets.landing_entries()
    names = {entry: entry.removesuffix("/") for entry in entries}
    sources = sorted({name for name in names.values() if plant.receives(name)})
    return sources, [entry for entry, name in names.items() if not plant.receives(name)]


def undeleted(buckets: Buckets, strays: list[str]) -> list[str]:
    """Those to tell people of. Deleting one, or moving it, leaves its versions listed."""
    current = set(buckets.folders(buckets.landing, "")) if strays else ()
    return [s for s in strays if (any(buckets.keys(buckets.landing, s)) if s.endswith("/") else s in current)]


def landed(buckets: Buckets, plant: Plant, source: str) -> Iterator[tuple[date, list[Landed]]]:
    """Each key's versions, under the day of the oldest: one run takes them all, in their order."""
    format_ = format_of(plant, source)
    # A copy to `landing/<source>`, without the slash, makes a key that hides the whole folder on MinIO until it goes.
    bare = (history for history in islice(buckets.landed(source), 1) if history[0].key == source)
    for history in chain(buckets.landed(f"{source}/"), bare):
        yield day_of(plant, format_, history[0].path, history[0].arrived_at), history


def waiting(store: Store, plant: Plant, unlisted: Collection[str] = ()) -> Waiting:
    """Of the `unlisted` sources, only what is in the ledger."""
    keys: Counter[str] = Counter()
    found: dict[date, set[str]] = defaultdict(set)
    sources, strays = survey(store.buckets, plant)
    for source in set(sources) - set(unlisted):
        for day, _ in islice(landed(store.buckets, plant, source), _GLANCE):
            keys[source] += 1
            found[day].add(source)
    with store.engine.connect() as connection:
        for day, source in ledger.waiting(connection):
            if plant.receives(source):
                found[day].add(source)
    return Waiting(dict(found), strays, keys)


@dataclass(frozen=True)
class Backlog:
    files: int
    oldest: datetime


def backlogs(buckets: Buckets, plant: Plant) -> tuple[dict[str, Backlog], list[str]]:
    """What each source has in the landing bucket, and the strays."""
    sources, strays = survey(buckets, plant)
    found = {}
    for source in sources:
        versions = (version for _, history in landed(buckets, plant, source) for version in history)
        if arrivals := [version.arrived_at for version in versions if version.is_file]:
            found[source] = Backlog(len(arrivals), min(arrivals))
    return found, undeleted(buckets, strays)
