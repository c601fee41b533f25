"""What accepting a report through the API costs, beside the two things that it can't do without."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from zoneinfo import ZoneInfo

from benchmarks.rig import rig
from mes_pipeline.formats.catalog import load_format
from mes_pipeline.formats.read import read_report
from mes_pipeline.model.access import Action
from mes_pipeline.model.checks import check_reports
from mes_pipeline.model.schemas import broken_rules
from mes_pipeline.simulator.days import spi_day
from mes_pipeline.storage import tokens
from mes_pipeline.uploader.client import Client

_SOURCE = "line1-spi-block-zh"
_WARM_UP = 5


def upload(files: int = 200, pads: int = 1320) -> Iterator[str]:
    """Accepting a 300 KB report, against a bare PUT to MinIO and one parse."""
    milliseconds: dict[str, list[float]] = defaultdict(list)

    def timed(name: str, work: Callable[[], object]) -> None:
        start = time.perf_counter()
        work()
        milliseconds[name].append((time.perf_counter() - start) * 1000)

    def parse(path: str, data: bytes) -> None:
        report = read_report(load_format("spi-block-zh"), path, data, ZoneInfo("Asia/Taipei"))
        assert not check_reports([report], find=broken_rules)[0].errors

    with rig() as running:
        store = running.stack.store
        token = tokens.create(store, "line PC", [Action.UPLOAD], [_SOURCE])
        with Client(running.stack.info["app_url"], token) as client:
            # In turn, so that a busy moment costs all three alike.
            for file in spi_day(date(2026, 6, 1), files + _WARM_UP, pads=pads):
                timed("put", partial(store.buckets.deliver, "bare", file.path, file.data))
                timed("parse", partial(parse, file.path, file.data))
                timed("accept", partial(client.upload, _SOURCE, file.path, file.data))
        assert running.stack.sql("SELECT status, COUNT(*) FROM files GROUP BY status") == [
            ("received", files + _WARM_UP)
        ]
    put, read, accept = (statistics.median(samples[_WARM_UP:]) for samples in milliseconds.values())
    yield f"{len(file.data) / 1000:.0f} KB, medians: PUT {put:.1f} ms, parse {read:.1f} ms, accept {accept:.1f} ms"
    yield f"accept / (PUT + parse): {accept / (put + read):.2f} (target: at most 3)"
    yield f"(accept - parse) / PUT: {(accept - read) / put:.2f}"
