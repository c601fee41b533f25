"""Thousands of files and the largest one through the uploader, then their check and the largest export."""

import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.limits_cap import apart, capped
from benchmarks.limits_reports import publish
from mes_pipeline.model.access import Action
from mes_pipeline.model.bounds import MAX_FILE_BYTES
from mes_pipeline.quality.exports import MAX_BARCODES, write_zip
from mes_pipeline.simulator.spi import spi_file
from mes_pipeline.simulator.written import SimulatedFile
from mes_pipeline.storage import tokens
from mes_pipeline.upkeep.verify import verify
from mes_pipeline_tests.factory import Factory
from mes_pipeline_tests.uploader.processes import Line, line_in

SOURCE = "spi-block-zh"
_FILES = 2500
_BOARDS = MAX_BARCODES // _FILES


@contextmanager
def served(factory: Factory, name: str) -> Iterator[tuple[Line, str]]:
    """The API, and a token of this name that may do everything."""
    with tempfile.TemporaryDirectory(prefix="mes-bench-") as folder, line_in(Path(folder), dict(os.environ)) as line:
        line.start_api()
        yield line, tokens.create(factory.store, name, [Action.ADMIN], None)


def _panel(n: int) -> SimulatedFile:
    boards = [f"M{n * _BOARDS + m}" for m in range(_BOARDS)]
    return spi_file(datetime(2026, 3, 2) + timedelta(seconds=30 * n), boards, {"U7": 101})


def _upload(name: str, line: Line) -> str:
    def outcome() -> str:
        code, said = process.wait(), line.said[before:]
        rejected, too_large = said.count(": rejected: "), said.count("max_file_mb")
        return f"{said.count(': sent '):,} sent, {rejected} rejected, {too_large} too large, exit {code}"

    before = len(line.said) if line.uploader.log.exists() else 0
    process = line.uploader.start("--once")
    return capped(name, process.pid, outcome)


def _verify(factory: Factory) -> str:
    return verify(factory.store, factory.plant).summary()


def _zip(factory: Factory) -> str:
    with tempfile.TemporaryFile() as file:
        gaps = write_zip(factory.store, factory.plant, [f"M{n}" for n in range(MAX_BARCODES)], None, file)
        assert "unknown_barcodes" not in {gap.kind for gap in gaps}
        return f"{file.tell() / 1e6:.0f} MB of zip"


def many_files(factory: Factory) -> Iterator[str]:
    reports = [_panel(n) for n in range(_FILES)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(factory.land, reports))
    yield apart(f"{_FILES:,} reports of {_BOARDS} boards", publish)
    yield apart("verify", _verify)
    yield apart(f"an export of {MAX_BARCODES:,} boards", _zip)
    with served(factory, "line PC") as (line, token):
        line.configure(token, SOURCE, "max_files_per_second = 1000\nmax_kb_per_second = 1e6")
        line.write(*reports, *map(_panel, range(_FILES, _FILES + 100)))
        yield _upload("the uploader, those reports and 100 new ones", line)
        for extra in (0, 1):
            (line.folder / f"large-{extra}.csv").write_bytes(os.urandom(MAX_FILE_BYTES + extra))
        yield _upload("the uploader, the largest file and one a byte larger", line)
