"""`mes verify` and `mes rebuild`."""

import sys
from datetime import date
from typing import Annotated

from cyclopts import Parameter

from mes_pipeline.cli.terminal import Json, print_json, say
from mes_pipeline.model.plant import load_plant
from mes_pipeline.model.problems import MesError
from mes_pipeline.storage.store import open_store


def verify(
    *,
    first: Annotated[date | None, Parameter(name="--from")] = None,
    last: Annotated[date | None, Parameter(name="--to")] = None,
    json: Json = False,
) -> None:
    """Reconcile landing, the raw bucket, the ledger and the published rows, hashes included. Exit 1 on a mismatch.

    Parameters
    ----------
    first
        The first day, as 2026-12-01. By default, the earliest.
    last
        The last day. By default, the latest.
    """
    from mes_pipeline.upkeep.verify import verify as check

    if first and last and last < first:
        raise MesError(f"--to {last} is before --from {first}.")
    store = open_store()
    store.engine.connect().close()  # A run waits out an outage; a person is told at once.
    found = check(store, load_plant(), first, last)
    if json:
        print_json(found)
    else:
        for each in found.mismatches:
            say(f"{each.kind}: {each.message}{f' (day {each.day}, id {each.file_id})' if each.file_id else ''}")
        if more := found.mismatch_total - len(found.mismatches):
            say(f"... and {more:,} more. Ask for fewer days to see them.")
        say(found.summary())
    if found.mismatch_total:
        sys.exit(1)


def rebuild(*, missing: Annotated[bool, Parameter(negative="")] = False, json: Json = False) -> None:
    """Restore the inspection data from the raw bucket into an empty database. If it is cut short, run it again.

    Parameters
    ----------
    missing
        Let the database hold files already, as after restoring a backup, and add only what it lacks.
    """
    from rich.console import Console

    from mes_pipeline.upkeep.rebuild import rebuild as restore

    with Console(stderr=True).status("Preparing") as status:
        done = restore(open_store(), load_plant(), missing=missing, progress=status.update)
    if json:
        print_json(done)
    else:
        say(f"Files registered: {done.registered:,}. Corrections and cancellations replayed: {done.decisions:,}.")
        for outcome, count in done.files.items():
            say(f"{count:>12,} {outcome}")
        if done.workbooks:
            say(f"Item workbooks were not applied, and show as cancelled: {done.workbooks:,}. `mes retry` applies one.")
        for problem in done.problems:
            say(problem)
    if done.problems:
        sys.exit(1)
