"""`mes up`, `mes down`, `mes info` and `mes worker`."""

import json as jsonlib
import shutil
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from mes_pipeline.model.problems import MesError
from mes_pipeline.model.settings import home, load_settings
from mes_pipeline.stack import control

Flag = Annotated[bool, Parameter(negative=())]
_STALLED_SECONDS = 300


def up(
    *,
    demo: Flag = False,
    detach: Flag = False,
    landing: Annotated[Path | None, Parameter(validator=validators.Path(file_okay=False))] = None,
) -> None:
    """Start MySQL, MinIO, PostgreSQL, Dagster and the web app under MES_HOME. Ctrl-C stops them.

    Parameters
    ----------
    demo
        Fill an empty home with a few days of a simulated plant.
    detach
        Return once everything is ready, and leave it running until `mes down`.
    landing
        With --demo: more sample files, in a folder for each source.
    """
    from mes_pipeline.stack.demo import choose_plant
    from mes_pipeline.stack.settings_file import last_settings

    plant = choose_plant(home(), demo=demo)
    if control.pids(home()):
        if str(plant) != last_settings(home()).get("MES_PLANT", str(plant)):
            raise MesError(f"{home()} is running another plant. Stop it with `mes down` first.")
        print("Already running.", file=sys.stderr)
        control.wait_ready(home())
        _greet(plant, demo, landing)
        return
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, signal.default_int_handler)
    with control.start(home(), plant) as started:
        _greet(plant, demo, landing)
        if detach:
            started.detach()
            print("`mes down` stops it.")
        else:
            print("Ctrl-C stops everything.", flush=True)
            with suppress(KeyboardInterrupt):
                started.wait_until(lambda: False)


def _greet(plant: Path, demo: bool, landing: Path | None) -> None:
    from mes_pipeline.web.signin import signin_link

    barcode = _fill(plant, landing) if demo else None
    settings = load_settings()
    print(f"\n  Web app   {signin_link(settings)}\n  Dagster   {settings.dagster_link}")
    print(f"  S3        {settings.s3_url}")
    print(f"  Plant     {plant}\n  Logs      {home() / 'logs'}\n  Passwords mes info\n")
    if barcode:
        # `make run` has no `mes` on the PATH.
        print(f"Trace a board: {'mes' if shutil.which('mes') else sys.argv[0]} trace {barcode}")


def _fill(plant_file: Path, landing: Path | None) -> str | None:
    from mes_pipeline.model.plant import load_plant
    from mes_pipeline.stack.demo import pour, progress
    from mes_pipeline.storage.store import open_store

    store, plant = open_store(), load_plant(plant_file)
    if not (barcode := store.patiently(lambda: pour(store, home(), plant_file, landing))):
        print("No demo data was added: this home has a plant or files of its own.", file=sys.stderr)
        return None
    shown, changed_at = "", time.monotonic()
    while time.monotonic() - changed_at < _STALLED_SECONDS:
        finished, waiting = store.patiently(lambda: progress(store, plant))
        counts = [f"{count} {status}" for status, count in sorted(finished.items())]
        if (line := "Files: " + ", ".join(counts + [f"{waiting} on their way"] * bool(waiting))) != shown:
            print(line, flush=True)
            shown, changed_at = line, time.monotonic()
        if not waiting:
            return barcode
        time.sleep(1)
    print("The files are not moving. `mes doctor` may say why.", file=sys.stderr)
    return None


def worker(*, runs: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 2) -> None:
    """Take runs from the Celery broker at MES_CELERY_URL, until Ctrl-C.

    Parameters
    ----------
    runs
        How many at once. Allow a core and 1 GB for each.
    """
    from mes_pipeline.stack.services import become_worker

    load_settings()
    become_worker(home(), runs)


def down() -> None:
    """Stop everything that `mes up` started under MES_HOME. The data stays."""
    print("Stopped." if control.down(home()) else f"Nothing is running in {home()}.")


def info(*, json: Flag = False) -> None:
    """Show the URLs, credentials and process ids.

    Parameters
    ----------
    json
        Print one JSON object.
    """
    settings = load_settings()
    names = ["dagster_url", "app_url", "database_url", "reader_database_url", "s3_url", "s3_access_key"]
    names += ["s3_secret_key", "landing_bucket", "raw_bucket", "admin_token"]
    values, pids = {name: getattr(settings, name) for name in names}, control.pids(home())
    if json:
        print(jsonlib.dumps(values | {"pids": pids}, indent=2))
        return
    if settings.app_url and settings.admin_token:
        from mes_pipeline.web.signin import signin_link

        values["sign in"] = signin_link(settings)
    values["pids"] = ", ".join(f"{name} {pid}" for name, pid in pids.items()) or "not running"
    for name, value in values.items():
        print(f"{name:20} {value or '-'}")
