"""`mes status`, `mes retry` and `mes cancel`."""

import getpass
import sys
from dataclasses import asdict
from datetime import datetime
from typing import Annotated

from cyclopts import Parameter, validators

from mes_pipeline.cli.terminal import Json, aligned, cell, print_json, print_table, say
from mes_pipeline.ingest import correct
from mes_pipeline.ingest.status import FilePage, Filter, count_files, file_errors, file_status, list_files
from mes_pipeline.model.access import Caller
from mes_pipeline.model.files import Status
from mes_pipeline.model.plant import Plant, load_plant
from mes_pipeline.model.problems import MesError, Refused
from mes_pipeline.storage.outages import StorageError
from mes_pipeline.storage.sources import source_states
from mes_pipeline.storage.store import Store, open_store

_Statuses = Annotated[tuple[Status, ...], Parameter(negative="", help="Only this status. May be repeated.")]
_Sources = Annotated[tuple[str, ...], Parameter(negative="", help="Only this source. May be repeated.")]
_Stations = Annotated[tuple[str, ...], Parameter(negative="", help="Only this station. May be repeated.")]
_Name = Annotated[str | None, Parameter(help="Only files with this in their path.")]
_Since = Annotated[datetime | None, Parameter(help="Only files that arrived then or later, in plant time.")]
_Until = Annotated[datetime | None, Parameter(help="Only files that arrived before then.")]
_Reason = Annotated[str | None, Parameter(help="Why. It is kept with the file.")]
_SHOWN_ERRORS = 20


def at_the_terminal() -> Caller:
    """Whoever has the servers' passwords may do everything."""
    try:
        return Caller(getpass.getuser())
    except (KeyError, OSError):  # A container may run under a user id with no name.
        return Caller("command line")


def status(
    file_id: str | None = None,
    /,
    *,
    status: _Statuses = (),
    source: _Sources = (),
    station: _Stations = (),
    name: _Name = None,
    since: _Since = None,
    until: _Until = None,
    limit: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 20,
    json: Json = False,
) -> None:
    """Show what became of files: the newest, with totals and what still waits, or one file with its errors.

    Parameters
    ----------
    file_id
        One file's id.
    limit
        How many files to list.
    """
    store, plant = open_store(), load_plant()
    if file_id:
        _one(store, plant, file_id, json)
    else:
        _overview(store, plant, Filter(status, source, station, name, None, since, until), limit, json)


def _local(plant: Plant, time: datetime | None) -> datetime | None:
    return time and time.astimezone(plant.timezone)


def _overview(store: Store, plant: Plant, only: Filter, limit: int, json: bool) -> None:
    from mes_pipeline.ingest.inbox import backlogs

    counts = count_files(store, plant, at_the_terminal(), only)
    page = list_files(store, plant, at_the_terminal(), only, limit=limit)
    with store.engine.connect() as connection:
        sources = source_states(connection, plant)
    try:
        landing, strays = backlogs(store.buckets, plant)
    except StorageError as error:
        print(f"What waits in the landing bucket is unknown. {error}", file=sys.stderr)
        landing, strays = None, None
    if json:
        print_json({"counts": counts, "files": page.files, "landing": landing, "strays": strays, "sources": sources})
        return
    _print_files(plant, page, counts)
    for name, backlog in (landing or {}).items():
        say(f"In the landing bucket: {backlog.files:,} of {name}, since {cell(_local(plant, backlog.oldest))}")
    if strays:
        say(f"Left in the landing bucket, as plant.toml has no such source: {', '.join(strays[:20])}")
    for each in sources:
        if each.backlog:
            say(f"On the line PC: {each.backlog:,} of {each.name}, as of {cell(_local(plant, each.heartbeat_at))}")
    if silent := [each.name for each in sources if each.silent]:
        say(f"Silent sources: {', '.join(silent)}")


def _print_files(plant: Plant, page: FilePage, counts: dict[Status, int]) -> None:
    if not page.files:
        say("No files.")
        return
    rows = [(f.id, _local(plant, f.created_at), f.status, f.total_rows, f.source, f.path) for f in page.files]
    print_table(("id", "arrived", "status", "rows", "source", "path"), rows)
    total, shown = sum(counts.values()), f" (the newest {len(rows):,} are shown)" if page.next_cursor else ""
    say()
    say(f"{total:,} file{'s' * (total != 1)}{shown}: {', '.join(f'{n:,} {each}' for each, n in counts.items())}")


def _one(store: Store, plant: Plant, file_id: str, json: bool) -> None:
    file = file_status(store, plant, at_the_terminal(), file_id)
    found = file_errors(store, at_the_terminal(), file_id)
    if json:
        print_json(asdict(file) | {"errors": [asdict(error) for error in found.errors]})
        return
    counted = f"{file.processed_rows:,} processed, {file.published_rows:,} published, {file.error_rows:,} with errors"
    facts = [
        ("file", f"{file.source}/{file.path}"),
        ("status", file.status if file.stage == "finished" else f"{file.status} ({file.stage})"),
        ("format", file.format and f"{file.format} {file.format_version or ''}"),
        ("arrived", _local(plant, file.created_at)),
        ("day", file.day),
        ("started", _local(plant, file.started_at)),
        ("finished", _local(plant, file.finished_at)),
        ("rows", None if file.total_rows is None else f"{file.total_rows:,}: {counted}"),
        ("barcodes", file.barcode_count),
        ("run", file.run_url or file.run_id),
    ]
    events = [(each.finished_at, f"attempt {each.number}", f"{each.status} ({each.cause})") for each in file.history]
    events += [(each.at, each.kind, f"by {each.actor}: {each.reason or 'no reason given'}") for each in file.decisions]
    facts += [(label, f"{cell(_local(plant, at))}  {text}") for at, label, text in sorted(events)]
    for line in aligned(facts):
        say(line)
    for label, problems in (("warning", file.warnings), ("error", found.errors)):
        for problem in problems[:_SHOWN_ERRORS]:
            key = f"  [key {problem.key}]" if problem.key else ""
            say(f"{label} {problem.code}: {problem.describe(file.path.rpartition('/')[2])}{key}")
    if found.error_total > _SHOWN_ERRORS:
        say(f"… and {found.error_total - _SHOWN_ERRORS:,} more errors")


def retry(
    *file_ids: str,
    all_: Annotated[bool, Parameter(name="--all", negative="")] = False,
    status: _Statuses = (),
    source: _Sources = (),
    station: _Stations = (),
    name: _Name = None,
    since: _Since = None,
    until: _Until = None,
    reason: _Reason = None,
    json: Json = False,
) -> None:
    """Read failed or rejected files again: by id, by a filter, or all of them.

    Parameters
    ----------
    file_ids
        These files. A cancelled file is retried only by its id.
    all_
        Every failed or rejected file.
    """
    only = Filter(status, source, station, name, None, since, until)
    if bool(file_ids) == (all_ or any(vars(only).values())):
        raise MesError("Give either ids, or --all, or a filter such as --status failed.")
    store, caller = open_store(), at_the_terminal()
    count, refusals = 0, []
    for file_id in file_ids:
        try:
            count += correct.retry(store, caller, file_id, reason).changed
        except Refused as refusal:
            refusals.append(f"{file_id}: {refusal}")
    if not file_ids:
        count = correct.retry_all(store, load_plant(), caller, only, reason)
    if json:
        print_json({"retried": count})
    else:
        print(f"{count:,} file{'s' * (count != 1)} will be read again.")
    if refusals:
        raise MesError("\n".join(refusals))


def cancel(file_id: str, /, *, reason: _Reason = None, json: Json = False) -> None:
    """Keep a file from being published. Exits with 1 if it was published first.

    Parameters
    ----------
    file_id
        As `mes status` lists it.
    """
    done = correct.cancel(open_store(), at_the_terminal(), file_id, reason)
    if json:
        print_json(asdict(done))
    else:
        print("Cancelled: none of it is published." if done.in_time else "Too late: it is published, and stays so.")
    if not done.in_time:
        sys.exit(1)
