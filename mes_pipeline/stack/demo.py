"""Choose a home's plant, and fill a demo home with sample files, never a real one."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

import sqlalchemy as sa

from mes_pipeline.ingest.inbox import survey
from mes_pipeline.model.files import WAITING, file_id
from mes_pipeline.model.plant import Plant, load_plant
from mes_pipeline.model.problems import ConfigError
from mes_pipeline.simulator.demo import DEMO_PLANT, demo_barcode, demo_files, demo_items
from mes_pipeline.stack.home import write_private
from mes_pipeline.stack.settings_file import chosen_settings, last_settings
from mes_pipeline.storage import ledger, views
from mes_pipeline.storage.store import Store


def is_demo(plant: Plant) -> bool:
    """It has every source of the demo plant, whatever was added to it."""
    return load_plant(DEMO_PLANT).sources.items() <= plant.sources.items()


def _demo_record(home: Path) -> dict[str, str]:
    file = home / "demo.json"
    return json.loads(file.read_text()) if file.exists() else {}


def choose_plant(home: Path, *, demo: bool) -> Path:
    """MES_PLANT, else the plant of this home's last start, else this folder's, else the demo's own."""
    last, here = Path(last_settings(home).get("MES_PLANT") or DEMO_PLANT), Path("plant.toml").absolute()
    if chosen := chosen_settings(home).get("MES_PLANT"):
        path = Path(chosen)
    elif last != DEMO_PLANT and last.exists():
        path = last
    elif here.exists():
        path = DEMO_PLANT if demo and not is_demo(load_plant(here)) else here
    else:
        path = DEMO_PLANT if demo or _demo_record(home) else here
    record = _demo_record(home)
    if record and record["plant"] != str(path) and not is_demo(load_plant(path)):
        raise ConfigError(
            f"{home} holds the demo's simulated boards, which would mix with those of {path}.\n"
            "Set MES_HOME to another folder, or delete that one."
        )
    return path


def _is_empty(store: Store) -> bool:
    with store.engine.connect() as connection:
        return not (connection.scalar(sa.select(views.files.c.id).limit(1)) or store.buckets.landing_entries())


def _folder_files(folder: Path, plant: Plant) -> Iterator[tuple[str, str, bytes]]:
    for source in plant.sources:
        for path in sorted((folder / source).rglob("[!.]*")):
            if path.is_file():
                yield source, path.relative_to(folder / source).as_posix(), path.read_bytes()


def pour(store: Store, home: Path, plant_file: Path, landing: Path | None) -> str | None:
    """Deliver the sample files that the home lacks, and return a barcode to trace. None where real data may be."""
    plant = load_plant(plant_file)
    if not _demo_record(home):
        if not (is_demo(plant) and _is_empty(store)):
            return None
        write_private(home / "demo.json", json.dumps({"plant": str(plant_file), "at": datetime.now(UTC).isoformat()}))
    # The same moment at every start, and so the same files.
    now = datetime.fromisoformat(_demo_record(home)["at"])
    files = [demo_items(), *demo_files(plant, now), *(_folder_files(landing, plant) if landing else ())]
    by_id = {file_id(source, path, sha256(data).hexdigest()): (source, path, data) for source, path, data in files}
    with store.engine.connect() as connection:
        known = ledger.archived(connection, list(by_id))
    for id_, file in by_id.items():
        if id_ not in known:
            store.buckets.deliver(*file)
    return demo_barcode(now)


def progress(store: Store, plant: Plant) -> tuple[dict[str, int], int]:
    """Finished files by status, and the number still on their way."""
    # Landing first: a file leaves it only once the ledger has it.
    landed = sum(1 for source in survey(store.buckets, plant)[0] for _ in store.buckets.landed(f"{source}/"))
    with store.engine.connect() as connection:
        query = sa.select(views.files.c.status, sa.func.count()).group_by(views.files.c.status)
        finished = dict(connection.execute(query).tuples().all())
    return finished, landed + sum(finished.pop(status, 0) for status in WAITING)
