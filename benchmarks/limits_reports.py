"""Reports at and past each limit, through the pipeline into MySQL."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from benchmarks.limits_cap import apart
from benchmarks.readers import FILES
from mes_pipeline.model.bounds import MAX_FILE_BYTES, MAX_INSPECTIONS, MAX_ROWS
from mes_pipeline.quality import summaries
from mes_pipeline.simulator.testers import Step, fct_file, ict_file
from mes_pipeline_tests.factory import Factory

_AT = datetime(2026, 3, 1, 8)
_SPI = "A_20260301080000_OK.csv"


def _full(format_: str) -> tuple[str, bytes]:
    """A good file, nearly as large as the limits on bytes and rows allow."""
    growth = len(FILES[format_](2)[1]) - len(FILES[format_](1)[1])
    return FILES[format_](min(MAX_FILE_BYTES * 9 // 10 // growth, 300))


def _all_bad() -> tuple[str, bytes]:
    name, data = _full("spi-block-zh")
    return name, data[:2000] + re.sub(rb"\.\d", b".O", data[2000:])


def _steps(count: int) -> tuple[str, bytes]:
    file = fct_file(_AT, "B1", [Step(f"step {n}", 91 + n % 997 / 100) for n in range(count)])
    return file.path, file.data


def _runs(count: int) -> tuple[str, bytes]:
    return "log", b"".join(ict_file(_AT + timedelta(seconds=n), {f"B{n}": [Step("r1", 99)]}).data for n in range(count))


def _filled(name: str, start: bytes, part: bytes, end: bytes = b"") -> tuple[str, bytes]:
    return name, start + part * ((MAX_FILE_BYTES - len(start + end)) // len(part)) + end


CASES: dict[str, tuple[str, Callable[[], tuple[str, bytes]]]] = {
    "a paste report of the largest size": ("spi-block-zh", lambda: _full("spi-block-zh")),
    "the same with every number spoilt": ("spi-block-zh", _all_bad),
    "ten times the largest size": ("spi-block-zh", lambda: (_SPI, b"1,2\n" * (MAX_FILE_BYTES * 10 // 4))),
    "nothing but commas": ("spi-block-zh", lambda: _filled(_SPI, b"a", b",")),
    "nothing but short rows": ("spi-block-zh", lambda: _filled(_SPI, b"", b"a,1\n")),
    "nothing but empty rows": ("spi-block-zh", lambda: _filled(_SPI, b"a", b"\n", b"b")),
    "the most rows": ("fct-table", lambda: _steps(MAX_ROWS)),
    "one row more": ("fct-table", lambda: _steps(MAX_ROWS + 1)),
    "the most inspections": ("keysight-i3070", lambda: _runs(MAX_INSPECTIONS)),
    "one inspection more": ("keysight-i3070", lambda: _runs(MAX_INSPECTIONS + 1)),
    "records nested without end": ("keysight-i3070", lambda: _filled("log", b"", b"{@BLOCK|a")),
    "a large XML report": ("atml", lambda: _full("atml")),
    "XML nested without end": ("atml", lambda: _filled("a.xml", b"", b"<a>")),
    "XML of empty tags": ("atml", lambda: _filled("a.xml", b"<a>", b"<b/>", b"</a>")),
    "a large JSON report": ("wats-wsjf", lambda: _full("wats-wsjf")),
    "JSON nested without end": ("wats-wsjf", lambda: _filled("a.json", b"", b"[")),
    "JSON of empty objects": ("wats-wsjf", lambda: _filled("a.json", b"[", b"{},", b"{}]")),
}


FORMATS = {format_ for format_, _ in CASES.values()}


def publish(factory: Factory) -> str:
    done = factory.publish()
    summaries.refresh(factory.store, factory.plant)
    return done.refusals[0].error.code if done.refusals else ", ".join(done.files)


def reports(factory: Factory) -> Iterator[str]:
    for name, (format_, write) in CASES.items():
        factory.store.buckets.deliver(format_, *write())
        yield apart(name, publish)
