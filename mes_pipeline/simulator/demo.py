"""The demo: the last few days of a plant in which one stencil aperture clogs. Every barcode starts with SIM.

A day's files depend on its date alone, so a demo started again tomorrow only adds to what it wrote today.
"""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import numpy as np

from mes_pipeline.model.files import ITEMS
from mes_pipeline.model.plant import Plant, load_plant
from mes_pipeline.model.problems import Code
from mes_pipeline.simulator import line, paste, spi
from mes_pipeline.simulator.written import SimulatedFile

DEMO_PLANT = Path(__file__).with_name("plant.toml")
DAYS = 3
"""Whole days before today."""
_PANELS = 48
_CLOG = range(14, 32)
"""Each day's panels from when the aperture starts to clog until the stencil is cleaned."""
_SHOWN = _CLOG[-2]
_FAULTS = {(0, 5): Code.NOT_A_NUMBER, (1, 40): Code.COUNT_MISMATCH}
"""By the day's place in a cycle of `DAYS`, and the panel. Any `DAYS` days hold each once."""
_WRITING = timedelta(minutes=2)
"""A report is complete this long after its inspection starts."""


def demo_files(plant: Plant, now: datetime, days: int = DAYS) -> Iterator[tuple[str, str, bytes]]:
    """Source, path and bytes of what was written up to `now`. Sources that `plant` lacks are left out."""
    sources = {
        source.format: name
        for name, source in load_plant(DEMO_PLANT).sources.items()
        if name in plant.sources and plant.sources[name].format == source.format
    }
    local = now.astimezone(plant.timezone).replace(tzinfo=None)
    for back in range(days, -1, -1):
        day = local.date() - timedelta(days=back)
        for file in demo_day(day):
            if file.format in sources and file.inspected_at + _WRITING <= local:
                yield sources[file.format], f"simulated/{day}/{file.path}", file.data


def demo_items() -> tuple[str, str, bytes]:
    """The item workbook: the products that the demo's programs build, and some of their materials."""
    rows = (
        "code,name,category,unit,attributes,programs,route",
        "SIM-0300,Power supply 300 W,Boards,pcs,layers=4,SIM-PSU300; SIM-PSU300-T; SIM-PSU300_TOP,spi; aoi; ict; fct",
        "SIM-0020,Controller 20,Boards,pcs,layers=6,"
        "SIM-CTRL20; SIM-CTRL20-T; SIM-CTRL20-B; SIM-CTRL20_TOP; SIM-CTRL20_BOT,spi; aoi; ict; fct",
        "SIM-0060,LED strip 60,Boards,pcs,layers=2,SIM-LED60-TOP,spi",
        "SIM-9001,Solder paste,Materials,kg,alloy=SAC305; type=4,,",
        "SIM-9002,Resistor 10k,Materials,pcs,package=0402; tolerance=1%,,",
    )
    return ITEMS, "simulated/items.csv", "".join(f"{row}\n" for row in rows).encode()


def demo_barcode(now: datetime) -> str:
    """A board with too little paste at U7, which AOI and ICT then failed. Its day is over in every time zone."""
    return _barcodes(now.astimezone(UTC).date() - timedelta(days=2), _SHOWN, 1)[0]


def demo_day(day: date) -> Iterator[SimulatedFile]:
    """The reports on the panels that were started on one day."""
    for n in range(_PANELS):
        rng = np.random.default_rng([day.toordinal(), n])
        panel = _panel(day, n, rng)
        files = line.build(panel, rng)
        if fault := _FAULTS.get((day.toordinal() % DAYS, n)):
            yield spi.spoil(next(files), fault)
        yield from files
        if n % 3 == 0:
            program = paste.lay_out("SIM-LED60-TOP", 120, 1)
            values = paste.print_paste(program, rng, 0.15)
            yield spi.koh_young_report(panel.at, f"SIM{day:%y%m%d}L{n:02}", program, values, f"SIM-{day:%y%m%d}-L")


def _panel(day: date, n: int, rng: np.random.Generator) -> line.Panel:
    at = datetime.combine(day, time()) + timedelta(seconds=86_400 * n // _PANELS + int(rng.integers(300)))
    lot = f"SIM-{day:%y%m%d}-{'ABCD'[n // 12]}"
    unread = 1 if n % 17 == 9 else None
    if n >= 36:
        return line.Panel(at, _barcodes(day, n, 2), "SIM-CTRL20", lot, two_sided=True, unread=unread)
    # Down to 52%: the last panels get a warning, not a failure, and so go on to be soldered.
    clogged = np.interp(n, (_CLOG[0], _CLOG[-4], _CLOG[-1]), (100, 55, 52)) + rng.uniform(-1.5, 1.5)
    return line.Panel(
        at, _barcodes(day, n, 4), "SIM-PSU300", lot, clogged_pct=float(clogged) if n in _CLOG else None, unread=unread
    )


def _barcodes(day: date, panel: int, boards: int) -> tuple[str, ...]:
    return tuple(f"SIM{day:%y%m%d}P{panel:02}{board + 1}" for board in range(boards))
