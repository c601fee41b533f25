"""One panel's way down a line: paste, optical, in-circuit and functional test, with defects that carry through."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache

import numpy as np

from mes_pipeline.simulator import aoi, paste, spi, testers
from mes_pipeline.simulator.testers import Step
from mes_pipeline.simulator.written import SimulatedFile

DRIFTING = "U7"
_STARVED_PCT = 57
"""Less paste than this makes an open joint. SPI only warns down to 50, which is how such boards get through."""
_DEFECTS = ("Tombstone", "Shifted", "Shifted", "Missing part", "Solder bridge", "Shifted", "Solder bridge", "Polarity")
_FUNCTIONS = (
    Step("Supply current", 0, 0.11, 0.16, "A"),
    Step("3V3 rail", 0, 3.2, 3.4, "V"),
    Step("5V rail", 0, 4.85, 5.15, "V"),
    Step("Ripple", 0, 2, 40, "mV"),
    Step("Clock", 0, 15.998, 16.002, "MHz"),
    Step("Start-up time", 0, 80, 240, "ms"),
)


@dataclass(frozen=True)
class Panel:
    at: datetime
    """When it reaches SPI."""
    barcodes: tuple[str, ...]
    product: str
    lot: str
    two_sided: bool = False
    clogged_pct: float | None = None
    """The volume that the first board's clogging aperture at `DRIFTING` still prints."""
    unread: int | None = None
    """The board whose barcode SPI fails to read."""


@cache
def _program(product: str, side: str, boards: int) -> paste.Program:
    pads, first_number = (110, 1) if side == "T" else (44, 101)
    return paste.lay_out(f"{product}-{side}", pads * boards, boards, first_number)


def build(panel: Panel, rng: np.random.Generator) -> Iterator[SimulatedFile]:
    """Every report on the panel and its boards, all within two hours."""
    at = panel.at
    starved: set[tuple[int, str]] = set()
    for side in "BT" if panel.two_sided else "T":
        program = _program(panel.product, side, len(panel.barcodes))
        values = yield from _print(panel, program, at, rng)
        open_pads = [program.pads[row] for row in np.flatnonzero(values[:, paste.VOLUME] < _STARVED_PCT)]
        starved |= {(pad.block, pad.component) for pad in open_pads}
        yield _look(panel, program, open_pads, at + timedelta(minutes=11), rng)
        at += timedelta(minutes=20)
    yield from _test(panel, starved, at, rng)


def _print(
    panel: Panel, program: paste.Program, at: datetime, rng: np.random.Generator
) -> Generator[SimulatedFile, None, np.ndarray]:
    """A failed print is washed and printed again. Returns the paste that goes on to the oven."""
    barcodes = [None if board == panel.unread else code for board, code in enumerate(panel.barcodes)]
    for defects in (0.12, 0):
        values = paste.print_paste(program, rng, defects)
        if panel.clogged_pct is not None and (rows := program.rows_of(DRIFTING)):
            values[rows[2], paste.VOLUME] = panel.clogged_pct
            values[rows[2], paste.AREA] *= (panel.clogged_pct / 104) ** 0.6
            values[rows[2], paste.HEIGHT] *= (panel.clogged_pct / 104) ** 0.4
        file = spi.block_report(at, barcodes, program, values, panel.lot)
        yield file
        if file.result != "fail":
            break
        at += timedelta(minutes=6)
    return values


def _look(
    panel: Panel, program: paste.Program, open_pads: list[paste.Pad], at: datetime, rng: np.random.Generator
) -> SimulatedFile:
    def call(pad: paste.Pad, defect: str, false_call: bool = False) -> aoi.Call:
        return aoi.Call(pad.component, pad.block + 1, defect, false_call, pad.x_mm, pad.y_mm)

    calls = [call(pad, "Insufficient solder") for pad in open_pads]
    for false_call, mean in ((False, 0.07), (True, 0.8)):
        for row in rng.integers(len(program.pads), size=rng.poisson(mean)):
            calls.append(call(program.pads[row], _DEFECTS[rng.integers(len(_DEFECTS))], false_call))
    name = f"{panel.product}_{'TOP' if program.name.endswith('T') else 'BOT'}"
    return aoi.aoi_file(at, panel.barcodes, calls, program=name)


def _test(
    panel: Panel, starved: set[tuple[int, str]], at: datetime, rng: np.random.Generator
) -> Iterator[SimulatedFile]:
    """A board that fails is repaired and tested again. Only one that has passed ICT goes on to FCT."""
    plan = testers.circuit_plan(27)
    boards = {
        barcode: [
            replace(step, value=step.high * 4) if (board, step.name.upper()) in starved else step
            for step in testers.measure(plan, rng, 0.015)
        ]
        for board, barcode in enumerate(panel.barcodes)
    }
    yield testers.ict_file(at, boards, program=panel.product, lot=panel.lot)
    for board, (barcode, steps) in enumerate(boards.items()):
        ready = at + timedelta(minutes=8 + board)
        if not all(step.passed for step in steps):
            again = {barcode: testers.measure(plan, rng, 0.15)}
            ready += timedelta(minutes=25)
            yield testers.ict_file(ready, again, program=panel.product, lot=panel.lot, first_position=board + 1)
            if not all(step.passed for step in again[barcode]):
                continue
        for wait, defects in ((4, 0.02), (16, 0.2)):
            readings = testers.measure(_FUNCTIONS, rng, defects)
            yield (file := testers.fct_file(ready + timedelta(minutes=wait), barcode, readings, program=panel.product))
            if file.result == "pass":
                break
