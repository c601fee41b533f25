"""From a file's landing to its barcode showing in the views, with 20 sources that each send every 20 s."""

import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from benchmarks.rig import LINES, Rig, rig
from mes_pipeline.ingest.backfills import follow, launch
from mes_pipeline.simulator import paste, testers
from mes_pipeline.simulator.aoi import aoi_file
from mes_pipeline.simulator.days import spi_day
from mes_pipeline.simulator.spi import block_report
from mes_pipeline.simulator.written import SimulatedFile

_STATIONS = 4


def _file(n: int, barcode: str, rng: np.random.Generator) -> SimulatedFile:
    at = datetime.now(ZoneInfo("Asia/Taipei")).replace(tzinfo=None, microsecond=0)
    steps = testers.measure(testers.circuit_plan(150), rng)
    match n % _STATIONS:
        case 0:
            program = paste.lay_out("SIM100-T", 1376, boards=1)
            return block_report(at, [barcode], program, paste.print_paste(program, rng))
        case 1:
            return aoi_file(at, [barcode], [])
        case 2:
            return testers.ict_file(at, {barcode: steps})
    return testers.fct_file(at, barcode, steps)


def _measure(running: Rig, name: str, seconds: int) -> tuple[float, float]:
    """The median and the 95th percentile."""
    rng, landed, waits = np.random.default_rng(0), {}, {}

    def send() -> None:
        start = time.monotonic()
        for n in range(seconds):
            file = _file(n, f"{name}{n:05}", rng)
            time.sleep(max(0, start + n - time.monotonic()))
            running.deliver(file, line=n // _STATIONS % LINES + 1)
            landed[file.barcodes[0]] = time.monotonic()

    threading.Thread(target=send, daemon=True).start()
    deadline = time.monotonic() + seconds + 300
    while len(waits) < seconds:
        assert time.monotonic() < deadline, f"only {len(waits)} of {seconds} files were published"
        for (barcode,) in running.stack.sql("SELECT barcode FROM boards WHERE barcode LIKE :ours", ours=f"{name}%"):
            waits.setdefault(barcode, time.monotonic() - landed[barcode])
        time.sleep(0.2)
    return statistics.median(waits.values()), statistics.quantiles(waits.values(), n=20)[-1]


@contextmanager
def _backfilling(running: Rig, days: list[date]) -> Iterator[None]:
    done = threading.Event()

    def again_and_again() -> None:
        while not done.is_set():
            list(follow(running.stack.settings, launch(running.stack.settings, days, ["spi"])))

    thread = threading.Thread(target=again_and_again)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def _stock_dagster(running: Rig) -> Iterator[None]:
    running.stop_sensor()
    home = running.stack.folder / "stock"
    home.mkdir()
    (home / "dagster.yaml").write_text("telemetry: {enabled: false}\n")
    command = [sys.executable, "-m", "dagster._daemon", "run", "-m", "benchmarks.stock", "-a", "defs"]
    env = running.stack.env | {"DAGSTER_HOME": str(home)}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=env, cwd=Path(__file__).parents[1], stdout=quiet, stderr=quiet) as daemon:
        try:
            time.sleep(15)
            yield
        finally:
            daemon.terminate()


def latency(*, seconds: int = 80, backfill: bool = True, stock: bool = True) -> Iterator[str]:
    """Landed to traceable: alone, during a backfill, and under Dagster's defaults."""
    days = [date(2026, 11, 1) + timedelta(days=n) for n in range(4)]
    with rig(sensor=True) as running:
        median, p95 = _measure(running, "ALONE", seconds)
        yield f"alone: median {median:.1f} s, p95 {p95:.1f} s"
        if backfill:
            for day in days:
                running.land(spi_day(day, 1000))
            while running.stack.store.buckets.landing_entries() or running.stack.sql("SELECT 1 FROM run_leases"):
                time.sleep(1)
            with _backfilling(running, days):
                busy, p95 = _measure(running, "BUSY", seconds)
            yield f"during a backfill: median {busy:.1f} s, p95 {p95:.1f} s, {busy / median:.1f}x"
        if stock:
            with _stock_dagster(running):
                theirs, p95 = _measure(running, "STOCK", seconds)
            yield f"Dagster's defaults: median {theirs:.1f} s, p95 {p95:.1f} s; ours is 1/{theirs / median:.1f}"
