"""The whole stack in a scratch home, with runs launched by hand so that the clock covers exactly one."""

import json
import math
import statistics
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import psutil
import sqlalchemy as sa

from mes_pipeline.ingest.backfills import ask, selector_of, start_run
from mes_pipeline.model.plant import load_plant
from mes_pipeline.simulator.written import SimulatedFile
from mes_pipeline.stack.servers import data_servers
from mes_pipeline.storage.migrate import prepare
from mes_pipeline.storage.store import open_store
from mes_pipeline_tests.factory import Factory
from mes_pipeline_tests.live import LiveStack, started

SOURCES = {
    "spi-block-zh": "spi",
    "viscom-repair": "aoi",
    "keysight-i3070": "ict",
    "fct-table": "fct",
    "spea-ict": "ict",
}
LINES = 5
_RUN = "query($id: ID!) { runOrError(runId: $id) { ... on Run { status startTime endTime } } }"
_STOP = """mutation($id: String) { stopSensor(id: $id) {
  ... on StopSensorMutationResult { instigationState { status } } ... on PythonError { message } } }"""
_SENSORS = "{ repositoriesOrError { ... on RepositoryConnection { nodes { sensors { name sensorState { id } } } } } }"


def spread(samples: Sequence[float], unit: str = "", digits: int = 1) -> str:
    median = f"{statistics.median(samples):,.{digits}f}{unit}"
    return f"{median} ({min(samples):,.{digits}f} to {max(samples):,.{digits}f})" if len(samples) > 1 else median


def _memory(process: psutil.Process, family: set[psutil.Process]) -> int:
    """The run's own peak so far, or what a worker does not share with it."""
    if process.parent() in family:
        return process.memory_full_info().uss
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


@dataclass
class Written:
    files: int = 0
    rows: int = 0
    total: float = 0


@dataclass
class Rig:
    stack: LiveStack
    peak_bytes: int = 0
    """Of the last run, with the workers that it forked."""
    last_run_seconds: float = 0

    def stop_sensor(self) -> None:
        (repository,) = ask(self.stack.settings, _SENSORS)["repositoriesOrError"]["nodes"]
        (state,) = [sensor["sensorState"] for sensor in repository["sensors"] if sensor["name"] == "waiting_files"]
        for _ in range(2):  # A tick that is under way can write its old state back.
            answer = ask(self.stack.settings, _STOP, id=state["id"])["stopSensor"]
            assert answer == {"instigationState": {"status": "STOPPED"}}, answer
            time.sleep(2.5)

    @contextmanager
    def local_infile(self) -> Iterator[None]:
        """For the one peer that needs it."""
        password = json.loads((self.stack.home / "secrets.json").read_text())["mysql_root"]
        root = sa.create_engine(self.stack.store.engine.url.set(username="root", password=password))
        with root.connect() as connection:
            connection.exec_driver_sql("SET GLOBAL local_infile = 1")
            yield
            connection.exec_driver_sql("SET GLOBAL local_infile = 0")
        root.dispose()

    def deliver(self, file: SimulatedFile, line: int = 1) -> None:
        self.stack.store.buckets.deliver(f"line{line}-{file.format}", file.path, file.data)

    def land(self, files: Iterable[SimulatedFile], column: str = "volume_pct") -> Written:
        """Returns what the good ones hold."""
        written, files = Written(), iter(files)
        with ThreadPoolExecutor(3) as pool:
            while some := list(islice(files, 200)):
                list(pool.map(self.deliver, some))
                for file in (file for file in some if not file.fault):
                    written = Written(written.files + 1, written.rows + file.rows, written.total + file.total(column))
        return written

    def run(self, day: date, stations: Sequence[str] = ("spi",), *, again: bool = False) -> float:
        """Seconds from the launch, through Dagster's queue, to the run's end."""
        settings, code = self.stack.settings, psutil.Process(self.stack.info["pids"]["code"])
        selector, resident = selector_of(settings, stations, archive=True), set(code.children(recursive=True))
        assert not self.stack.sql("SELECT 1 FROM run_leases"), "another run is at work"
        self.peak_bytes, start = 0, time.time()
        run_id = start_run(settings, selector, day, {} if again else {"mes/scope": "new"})
        processes: set[psutil.Process] = set()
        # Looking takes the processor from the run, and asking Dagster most of all.
        while processes or not (run := ask(settings, _RUN, id=run_id)["runOrError"])["endTime"]:
            time.sleep(2)
            with suppress(OSError, IndexError, psutil.Error):
                processes = set(code.children(recursive=True)) - resident
                self.peak_bytes = max(self.peak_bytes, sum(_memory(each, processes) for each in processes))
        assert run["status"] == "SUCCESS", run
        self.last_run_seconds = run["endTime"] - run["startTime"]
        return run["endTime"] - start

    def verify(self, written: Written, day: date, view: str = "pads", column: str = "volume_pct") -> None:
        joined = f"files f JOIN inspections i ON i.file_id = f.id JOIN {view} d ON d.inspection_id = i.id"
        query = f"SELECT COUNT(DISTINCT f.id), COUNT(*), SUM(d.{column}) FROM {joined} WHERE f.day = :day"
        ((files, rows, total),) = self.stack.sql(query, day=day)
        assert (files, rows) == (written.files, written.rows), (files, rows, written)
        assert math.isclose(total, written.total, rel_tol=1e-9), (total, written)
        assert not self.stack.sql("SELECT id FROM inspection_changes LIMIT 1"), "the summaries are behind"


@contextmanager
def rig(*, sensor: bool = False) -> Iterator[Rig]:
    with tempfile.TemporaryDirectory(prefix="mes-bench-") as folder:
        sources = (
            f'line{line}-{name} = {{ line = "Line{line}", station = "{station}", format = "{name}" }}\n'
            for line in range(1, LINES + 1)
            for name, station in SOURCES.items()
        )
        Path(folder, "plant.toml").write_text('timezone = "Asia/Taipei"\n[sources]\n' + "".join(sources))
        with started(Path(folder)) as stack:
            running = Rig(stack)
            if not sensor:
                running.stop_sensor()
            yield running


@contextmanager
def bare_plant(formats: Iterable[str]) -> Iterator[Factory]:
    """MySQL and MinIO with no Dagster, and a source named after each format."""
    with tempfile.TemporaryDirectory(prefix="mes-bench-") as folder, data_servers(Path(folder)) as servers:
        sources = (f'{name} = {{ line = "Line1", station = "{name}", format = "{name}" }}\n' for name in formats)
        Path(folder, "plant.toml").write_text('timezone = "Asia/Taipei"\n[sources]\n' + "".join(sources))
        with patch.dict("os.environ", servers.env | {"MES_HOME": folder, "MES_PLANT": f"{folder}/plant.toml"}):
            factory = Factory(open_store(), load_plant())
            prepare(factory.store.settings)
            yield factory
            factory.store.engine.dispose()
