"""`mes reprocess`: a Dagster run for each day that has files, or a preview of what they would change."""

import json as json_module
import sys
from dataclasses import asdict
from datetime import date
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from mes_pipeline.model.plant import load_plant
from mes_pipeline.model.problems import MesError
from mes_pipeline.storage import ledger
from mes_pipeline.storage.store import Store, open_store

if TYPE_CHECKING:
    from mes_pipeline.ingest.backfills import Backfill


def reprocess(
    *,
    first: Annotated[date, Parameter(name="--from")],
    last: Annotated[date | None, Parameter(name="--to")] = None,
    station: Annotated[tuple[str, ...], Parameter(negative="")] = (),
    preview: Annotated[bool, Parameter(negative="")] = False,
    wait: bool = True,
    json: Annotated[bool, Parameter(negative="")] = False,
) -> None:
    """Read archived days again with the present formats.

    Parameters
    ----------
    first
        The first day, as 2026-12-01.
    last
        The last day. By default, the same as the first.
    station
        Only this station. May be repeated.
    preview
        Tell what would change, and publish nothing.
    wait
        Return once the runs have ended.
    json
        Print the answer as JSON.
    """
    last = last or first
    if last < first:
        raise MesError(f"--to {last} is before --from {first}.")
    plant, store = load_plant(), open_store()
    sources = plant.sources_at(*station)
    if preview:
        from mes_pipeline.ingest.preview import preview as compare

        found = compare(store, plant, first, last, sources)
        print(json_module.dumps(asdict(found), default=str, ensure_ascii=False) if json else found.text())
        return
    with store.engine.connect() as connection:
        days = ledger.days_with_files(connection, max(first, plant.first_day), last, sources)
    if not days:
        nothing = {"status": "completed", "days": [], "files": {}}
        print(json_module.dumps(nothing) if json else f"No file belongs to the days from {first} to {last}.")
        return
    from mes_pipeline.ingest.backfills import launch

    backfill = launch(store.settings, days, station or plant.stations)
    if wait:
        backfill = _wait(store, backfill)
    if json:
        print(json_module.dumps(asdict(backfill)))
    else:
        print(f"Reprocessing of {len(days)} day{'s' * (len(days) > 1)} {backfill.status}: {backfill.url}")
        for outcome, count in (backfill.files or {}).items():
            print(f"{count:>8,} {'could not be read, and kept their old rows' if outcome == 'kept' else outcome}")
    if backfill.status == "failed":
        sys.exit(1)


def _wait(store: Store, backfill: "Backfill") -> "Backfill":
    from rich.console import Console
    from rich.progress import Progress

    from mes_pipeline.ingest.backfills import follow

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Reprocessing", total=len(backfill.days))
        for state in follow(store.settings, backfill):
            progress.update(task, completed=state.days_done)
    return state
