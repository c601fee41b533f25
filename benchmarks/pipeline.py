"""From the landing bucket to published rows through real runs, beside the peers on the same MySQL."""

import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from itertools import islice

import dagster as dg
import sqlalchemy as sa

from benchmarks import peers
from benchmarks.rig import Rig, rig, spread
from mes_pipeline.defs.definitions import build
from mes_pipeline.defs.sensors import tick
from mes_pipeline.model.plant import load_plant
from mes_pipeline.simulator.days import spi_day, steps_day
from mes_pipeline.storage import ledger
from mes_pipeline.storage.buckets import RawFile

DAY = date(2026, 11, 1)


def _day(n: int) -> date:
    return DAY + timedelta(days=n)


def _stored_bytes(running: Rig) -> int:
    """Of every table: ledger, headers, details and summaries."""
    tables = "FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE'"
    with running.stack.store.engine.connect() as connection:
        connection.exec_driver_sql("SET information_schema_stats_expiry = 0")
        for name in connection.scalars(sa.text(f"SELECT table_name {tables}")).all():
            connection.exec_driver_sql(f"ANALYZE TABLE `{name}`")
        return int(connection.scalar(sa.text(f"SELECT SUM(data_length + index_length) {tables}")))


def day(*, files: int = 2000, peer_files: int = 100, repeats: int = 3) -> Iterator[str]:
    """A day of 1,376-pad panels: first load, reprocessing, memory and disk. The peers load a part of the same day."""
    loaders = {"dlt": peers.dlt_frames, "pandas": peers.pandas_to_sql, "a model per row": peers.row_models}
    rates: dict[str, list[float]] = defaultdict(list)
    peaks, rows = [], 0
    with rig() as running:
        url = running.stack.settings.database_url
        for n in range(repeats):
            written = running.land(spi_day(_day(n), files, seed=n))
            rows += written.rows
            rates["mes-pipeline"].append(written.rows / running.run(_day(n)))
            peaks.append(running.peak_bytes / 1e6)
            rates["reprocessing"].append(written.rows / running.run(_day(n), again=True))
            running.verify(written, _day(n))
            part = list(islice(spi_day(_day(n), files, seed=n), peer_files))
            for name, load in loaders.items():
                some = part[: len(part) // 10] if load is peers.row_models else part
                rates[name].append(sum(file.rows for file in some) / load(some, url))
            with running.local_infile():
                for connections in (1, 2):
                    seconds = peers.bare_load_data(part, url, connections)
                    rates[f"bare LOAD DATA, {connections} at once"].append(sum(file.rows for file in part) / seconds)
        size, wide = _stored_bytes(running) / rows, peers.wide_bytes_per_row(part, url)
    ours = rates["mes-pipeline"]
    yield from (f"{name}: {spread(samples, ' rows/s', 0)}" for name, samples in rates.items())
    ratios = [rate / max(rates["dlt"][n], rates["pandas"][n]) for n, rate in enumerate(ours)]
    yield f"against the faster of dlt and pandas: {spread(ratios, 'x')}"
    again = [second / first for first, second in zip(ours, rates["reprocessing"], strict=True)]
    yield f"reprocessing against the first load: {spread(again, 'x', 2)}"
    yield f"peak memory: {spread(peaks, ' MB', 0)}"
    yield f"disk: {size:.0f} bytes a pad against {wide:.0f} in the wide table, 1/{wide / size:.1f}"


def small(*, files: int = 20_000, peer_files: int = 600) -> Iterator[str]:
    """Test reports of 20 to 300 steps in three formats, against pandas with a transaction per file."""
    part = list(islice(steps_day(DAY, files), peer_files))
    with rig() as running:
        written = running.land(steps_day(DAY, files), "value")
        ((today,),) = running.stack.sql("SELECT DATE(UTC_TIMESTAMP() + INTERVAL 8 HOUR)")
        ours = files / running.run(today, ("ict", "fct"))
        running.verify(written, today, "measurements", "value")
        theirs = [len(part) / peers.pandas_per_file(part, running.stack.settings.database_url) for _ in range(3)]
    yield f"{ours:,.0f} files/s against {spread(theirs, digits=0)}: {ours / statistics.median(theirs):.1f}x"
    yield f"peak memory: {running.peak_bytes / 1e6:.0f} MB"


def odd() -> Iterator[str]:
    """Days unlike the usual one."""
    days = {
        "1,000 files of 2 programs": spi_day(_day(0), 1000, seed=10),
        "1,000 files of 100 programs": spi_day(_day(1), 1000, seed=11, programs=100),
        "1,000 files, limits change mid-day": spi_day(_day(2), 1000, seed=12, limits_change=True),
        "1,000 files, half of them bad": spi_day(_day(3), 1000, seed=13, bad_share=0.5),
        "one panel of 50,000 pads": spi_day(_day(4), 1, pads=50_000, seed=14),
    }
    with rig() as running:
        for n, (name, files) in enumerate(days.items()):
            written = running.land(files)
            seconds = running.run(_day(n))
            running.verify(written, _day(n))
            yield f"{name}: {seconds:.1f} s, peak {running.peak_bytes / 1e6:.0f} MB"


def _one_more(running: Rig, on: date, repeats: int = 7) -> float:
    """The run's own time: its wait in the queue is a matter of luck."""
    seconds = []
    for file in spi_day(on, repeats, seed=99):
        running.deliver(file)
        running.run(on)
        seconds.append(running.last_run_seconds)
    return statistics.median(seconds)


def _idle_tick(running: Rig) -> float:
    plant = load_plant(running.stack.folder / "plant.toml")
    with dg.DagsterInstance.ephemeral() as instance:
        context = dg.build_sensor_context(instance=instance, definitions=build(plant))
        seconds = []
        for _ in range(200):
            start = time.perf_counter()
            assert not tick(context, running.stack.store, plant).run_requests
            seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def growth(*, files: int = 20_000) -> Iterator[str]:
    """What history costs: one more file, an idle sensor tick, and the memory of a very large day."""
    with rig() as running:
        one, idle = _one_more(running, _day(0)), _idle_tick(running)
        running.land(spi_day(_day(1), 4000))
        running.run(_day(1))
        later = _one_more(running, _day(1))
        yield f"one file: {one:.2f} s on an empty day, {later:.2f} s on a day of 4,000: {later / one:.2f}x"
        written = running.land(spi_day(_day(2), files))
        seconds = running.run(_day(2))
        running.verify(written, _day(2))
        yield f"{files:,} files: {written.rows / seconds:,.0f} rows/s, peak {running.peak_bytes / 1e6:.0f} MB"
        # A tick never opens the raw bucket, so ledger rows stand in for the rest of the 100,000.
        now, source = datetime.now(UTC), "line1-spi-block-zh"
        rest = [RawFile(f"{n:032}", source, str(n), "0" * 64, 1, _day(3), now) for n in range(96_000 - files)]
        with running.stack.store.engine.begin() as connection:
            ledger.register(connection, rest)
            connection.execute(sa.text("UPDATE file_ledger SET status = 'completed' WHERE day = :d"), {"d": _day(3)})
        time.sleep(15)  # MySQL is still purging what that one statement left.
        later = _idle_tick(running)
        yield f"idle tick: {idle * 1e3:.1f} ms, and {later * 1e3:.1f} ms with 100,000 files: {later / idle:.2f}x"
