"""A zip of listed boards' results and raw files, and its life from the request to its expiry."""

import re
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import sqlalchemy as sa

from mes_pipeline.model.access import Action, Caller
from mes_pipeline.model.plant import Plant
from mes_pipeline.model.problems import MesError, NotFound, shorten
from mes_pipeline.model.spreadsheets import spreadsheet, unguarded
from mes_pipeline.quality import gaps
from mes_pipeline.quality.containment import in_plant_order, last_results, shown
from mes_pipeline.quality.filters import BadQuestion, typed_barcode
from mes_pipeline.quality.gaps import Gap, Landing, counted, snapshot
from mes_pipeline.quality.history import Allowed, Histories, attempts, chunks
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables.base import NOW
from mes_pipeline.storage.tables.files import ledger
from mes_pipeline.storage.tables.quality import exports

MAX_BARCODES = 50_000
LIFETIME = timedelta(hours=24)
PREFIX = "exports/"
"""In the raw bucket, apart from the archive."""

_AT_ONCE = 16
_EXPIRY = sa.func.timestampadd(sa.text("SECOND"), int(LIFETIME.total_seconds()), NOW)
_INSPECTION = ("station", "side", "line", "machine", "program", "lot", "panel_barcode")


def parse_barcodes(pasted: str | Sequence[str]) -> list[str]:
    """Text has one on each line, or between tabs. All on one line, they may also stand between commas or semicolons."""
    if isinstance(pasted, str):
        lines = pasted.strip().splitlines()
        cells = (cell for line in lines for cell in re.split(r"\t" if len(lines) > 1 else r"[\t,;]", line))
        pasted = [unguarded(cell.strip()) for cell in cells]
    barcodes = list(dict.fromkeys(typed_barcode(cell) for cell in pasted if cell.strip()))
    if not 0 < len(barcodes) <= MAX_BARCODES:
        raise BadQuestion(f"Give 1 to {MAX_BARCODES:,} barcodes. These are {len(barcodes):,}.")
    return barcodes


def write_zip(
    store: Store,
    plant: Plant,
    barcodes: Sequence[str],
    allowed: Allowed,
    target: IO[bytes],
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Gap]:
    """Returns the gaps, which the zip holds too."""
    with ZipFile(target, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        with snapshot(store, plant, allowed) as (connection, landing):
            files, found = _write_results(connection, landing, plant, barcodes, allowed, archive)
        done = 0
        with ThreadPoolExecutor(4) as pool:
            for some in chunks(files.items(), _AT_ONCE):
                if done % (_AT_ONCE * 16) == 0:
                    progress(done, len(files))
                for (name, _), data in zip(some, pool.map(lambda file: _raw(store, file[1]), some), strict=True):
                    if data is None:
                        found.append(Gap("details_dropped", f"{name} is no longer in the raw bucket."))
                    else:
                        archive.writestr(name, data)
                done += len(some)
        progress(done, len(files))
        rows = ((gap.kind, gap.message, gap.file_id) for gap in found)
        archive.writestr("gaps.csv", spreadsheet("csv", ("kind", "message", "file_id"), rows))
    return found


def _raw(store: Store, raw_key: str) -> bytes | None:
    from mes_pipeline.storage.buckets import Missing

    with suppress(Missing):
        return store.patiently(lambda: store.buckets.get(store.buckets.raw, raw_key))
    return None


def _write_results(
    connection: sa.Connection,
    landing: Landing,
    plant: Plant,
    barcodes: Sequence[str],
    allowed: Allowed,
    archive: ZipFile,
) -> tuple[dict[str, str], list[Gap]]:
    """Returns each raw file's name in the zip with its key, and the gaps."""
    files, names, last, inspections = {}, set(), {}, []
    for some in chunks(barcodes):
        known = Histories(connection, some, allowed)
        sightings = {barcode: known.of(barcode) for barcode in some}
        ids = {each.seen.header.file_id for its in sightings.values() for each in its}
        entries = {}
        for file in connection.execute(
            sa.select(*ledger.c["id", "source", "path", "raw_key"]).where(ledger.c.id.in_(ids))
        ):
            # A folder for each, as machines reuse names; and nothing in a name that could lead out of it.
            name = re.sub(r'[\x00-\x1f\\:*?"<>|]|^\.+$|^$', "_", file.path.rpartition("/")[2][-120:])
            entries[file.id] = f"files/{file.source}/{file.id}/{name}"
            files[entries[file.id]] = file.raw_key
        for barcode, its in sightings.items():
            names |= known.names(barcode)
            last[barcode] = len(its), last_results(plant, its)
            for each, attempt in zip(its, attempts(its), strict=True):
                at = each.seen.header
                outcome = (at.inspected_at.astimezone(plant.timezone), attempt, each.via, each.result)
                inspections.append((barcode, *outcome, *(getattr(at, n) for n in _INSPECTION), entries[at.file_id]))
    steps = in_plant_order(plant, (step for _, its in last.values() for step in its))
    boards = [(code, count, *(shown(its.get(step)) for step in steps)) for code, (count, its) in last.items()]
    for kind in ("csv", "xlsx"):
        header = ("barcode", "inspections", *(f"last {step}" for step in steps))
        archive.writestr(f"boards.{kind}", spreadsheet(kind, header, boards, "Boards"))
    header = ("barcode", "inspected_at", "attempt", "via", "result", *_INSPECTION, "file")
    archive.writestr("inspections.csv", spreadsheet("csv", header, inspections))
    found = gaps.for_barcodes(connection, landing, plant, names, allowed, listed=MAX_BARCODES) + gaps.limited(allowed)
    if unknown := [code for code, (count, _) in last.items() if not count]:
        message = f"No published inspection names {counted(len(unknown), 'barcode')}, such as {unknown[0]}."
        found.insert(0, Gap("unknown_barcodes", message, count=len(unknown)))
    return files, found


def request(store: Store, barcodes: Sequence[str], caller: Caller, launch: Callable[[str], str]) -> str:
    """`launch` starts the run that calls `build`, and returns its id."""
    id_, sources = uuid.uuid4().hex, None if caller.sources is None else sorted(caller.sources)
    row = {"id": id_, "owner": caller.name, "sources": sources, "barcodes": barcodes, "barcode_count": len(barcodes)}
    with store.engine.begin() as connection:
        connection.execute(exports.insert().values(**row, done=0, created_at=NOW, expires_at=_EXPIRY))
    _note(store, id_, run_id=launch(id_))
    return id_


def build(store: Store, plant: Plant, id_: str, run_id: str) -> int:
    """Safe to repeat. Returns the zip's size."""
    _note(store, id_, run_id=run_id, error=None)
    row = store.transact(lambda connection: connection.execute(exports.select().where(exports.c.id == id_)).first())
    if row is None:
        raise MesError(f"There is no export {shorten(id_)}. Ask for one through the API or the Containment page.")
    try:
        with tempfile.TemporaryFile() as file:
            write_zip(store, plant, row.barcodes, row.sources, file, lambda n, of: _note(store, id_, done=n, total=of))
            size = file.tell()

            def upload() -> None:
                file.seek(0)
                store.buckets.put(store.buckets.raw, _key(id_), file, size)

            store.patiently(upload)
    except OSError as error:
        _note(store, id_, error=f"The zip could not be written: {error.strerror}.")
        raise
    _note(store, id_, size=size, expires_at=_EXPIRY)
    return size


def find(store: Store, id_: str, caller: Caller) -> sa.Row[Any]:
    """Only for its owner or an admin, and only while they may see all that it may hold."""
    columns = (column for column in exports.c if column.name != "barcodes")
    query = sa.select(*columns, (exports.c.expires_at <= NOW).label("expired")).where(exports.c.id == id_)
    with store.engine.connect() as connection:
        row: Any = connection.execute(query).first()
    sees_all = caller.sources is None or (row and row.sources is not None and caller.sources.issuperset(row.sources))
    if row and sees_all and (row.owner == caller.name or caller.may(Action.ADMIN)):
        return row
    raise NotFound("NOT_FOUND", "You have no such export, or it has expired.")


def content(store: Store, id_: str) -> Iterator[bytes]:
    return store.buckets.chunks(store.buckets.raw, _key(id_))


def expired(store: Store) -> list[str]:
    with store.engine.connect() as connection:
        return list(connection.scalars(sa.select(exports.c.id).where(exports.c.expires_at <= NOW)))


def remove_expired(store: Store) -> int:
    ids = expired(store)
    store.buckets.remove(store.buckets.raw, ((_key(id_), None) for id_ in ids))
    store.transact(lambda connection: connection.execute(exports.delete().where(exports.c.id.in_(ids))))
    return len(ids)


def _key(id_: str) -> str:
    return f"{PREFIX}{id_}.zip"


def _note(store: Store, id_: str, **values: Any) -> None:
    store.transact(lambda connection: connection.execute(exports.update().where(exports.c.id == id_).values(values)))
