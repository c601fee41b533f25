"""Time every reader on a small and a ten times larger file, with no server: `python -m benchmarks.readers`."""

import copy
import json
import re
import time
from datetime import date, datetime
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
from lxml import etree

from mes_pipeline.formats.catalog import list_formats, load_format
from mes_pipeline.formats.read import read_report
from mes_pipeline.model.checks import check_reports
from mes_pipeline.simulator import days, paste, spi, testers

_TESTS = Path(__file__).parent.parent / "mes_pipeline_tests" / "formats"
_AT = datetime(2026, 3, 1, 8)
_ZONE = ZoneInfo("UTC")


def _simulated(file):
    return file.path, file.data


def _paste(times):
    return _simulated(next(iter(days.spi_day(date(2026, 3, 1), 1, pads=1376 * times))))


def _koh_young(times):
    program = paste.lay_out("SIM100-T", 1376 * times)
    return _simulated(spi.koh_young_report(_AT, "SIM1", program, paste.print_paste(program, np.random.default_rng(0))))


def _steps(write, boards, times):
    steps = testers.measure(testers.circuit_plan(300 * times), np.random.default_rng(0))
    return _simulated(write(_AT, boards(steps)) if boards else write(_AT, "SIM1", steps))


def _lines(format, header_lines, times):
    """A look-alike with the lines below its header repeated, and its declared count to match."""
    (path,) = (path for path in (_TESTS / "cases" / format).iterdir() if path.suffix != ".json")
    lines = path.read_bytes().splitlines(keepends=True)
    rows = lines[header_lines:] * 100 * times
    head = re.sub(rb"(Pad Count|Steps),\d+", rb"\1,%d" % len(rows), b"".join(lines[:header_lines]))
    return path.name, head + b"".join(rows)


def _elements(case, tag, times):
    path = _TESTS / "vendors" / "cases" / case
    root = etree.fromstring(path.read_bytes())
    element = root.xpath(f"//*[local-name()='{tag}'][not(@Class) or @Class='Comp']")[0]
    for _ in range(300 * times):
        element.addnext(copy.deepcopy(element))
    return path.name, etree.tostring(root)


def _items(case, keys, times):
    path = _TESTS / "vendors" / "cases" / case
    items = document = json.loads(path.read_bytes())
    for key in keys:
        items = items[key]
    items *= 50 * times
    return path.name, json.dumps(document, indent=1).encode()


FILES = {
    "spi-block-zh": _paste,
    "koh-young-spi": _koh_young,
    "keysight-i3070": partial(_steps, testers.ict_file, lambda steps: {"SIM1": steps}),
    "spea-ict": partial(_steps, testers.spea_file, None),
    "fct-table": partial(_steps, testers.fct_file, None),
    "spi-block-en": partial(_lines, "spi-block-en", 10),
    "spi-text": partial(_lines, "spi-text", 1),
    "aoi-wide": partial(_lines, "aoi-wide", 1),
    "hipot-block": partial(_lines, "hipot-block", 5),
    "efficiency-table": partial(_lines, "efficiency-table", 9),
    "open-short-table": partial(_lines, "open-short-table", 9),
    "dispense-table": partial(_lines, "dispense-table", 1),
    "atml": partial(_elements, "atml/batch.xml", "Test"),
    "saki-aoi": partial(_elements, "saki-aoi/panel.xml", "Reference"),
    "viscom-aoi": partial(_elements, "viscom-aoi/panel.xml", "Object"),
    "viscom-repair": partial(_elements, "viscom-repair/reviewed.xml", "Window"),
    "openhtf": partial(_items, "openhtf/PC2648000117.pump_test.json", ["phases"]),
    "wats-wsjf": partial(_items, "wats-wsjf/test.json", ["root", "steps"]),
    "rexroth-screw": partial(_items, "rexroth-screw/Ch_000000000412.json", ["tightening steps"]),
    "ipc-cfx": partial(_items, "ipc-cfx/tested.json", ["MessageBody", "TestedUnits", 0, "Tests"]),
}


def _milliseconds(format, name, data, batch):
    """CPU time a file, to read and to check: the best of three batches."""
    reading, checking = [], []
    for _ in range(3):
        start = time.process_time()
        reports = [read_report(format, name, data, _ZONE) for _ in range(batch)]
        read = time.process_time()
        reports = check_reports(reports)
        reading.append(read - start)
        checking.append(time.process_time() - read)
    if reports[0].errors:
        raise SystemExit(reports[0].errors[0].describe(name))
    return reports[0].total_rows, min(reading) * 1000 / batch, min(checking) * 1000 / batch


def readers():
    """Each reader on a small and a ten times larger file. A growth of 1 is linear in the rows."""
    yield f"{'format':<17}{'rows':>7}{'read ms':>9}{'check ms':>9}{'rows':>8}{'read ms':>9}{'check ms':>9}{'growth':>8}"
    for name in (each.name for each in list_formats()):
        small = _milliseconds(load_format(name), *FILES[name](1), batch=20)
        large = _milliseconds(load_format(name), *FILES[name](10), batch=2)
        growth = sum(large[1:]) / sum(small[1:]) / (large[0] / small[0])
        yield "{:<17}{:>7,}{:>9.2f}{:>9.2f}{:>8,}{:>9.2f}{:>9.2f}{:>8.2f}".format(name, *small, *large, growth)


if __name__ == "__main__":
    for line in readers():
        print(line, flush=True)
