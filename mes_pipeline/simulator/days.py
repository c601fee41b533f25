"""A day of one kind of report, of any size, for tests and the benchmark. The same arguments give the same bytes."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, time, timedelta

import numpy as np

from mes_pipeline.simulator import paste, spi, testers
from mes_pipeline.simulator.written import SimulatedFile

TEST_FORMATS = ("keysight-i3070", "fct-table", "spea-ict")


def spi_day(
    day: date,
    files: int,
    pads: int = 1376,
    seed: int = 0,
    programs: int = 2,
    *,
    boards: int = 4,
    limits_change: bool = False,
    bad_share: float = 0,
) -> Iterator[SimulatedFile]:
    """`spi-block-zh` files, evenly spread over the day, each program in one run. Days and seeds share no barcode.

    `limits_change` tightens the volume limits half-way through each run. `bad_share` of the files, evenly spread,
    have a `fault`.
    """
    rng = np.random.default_rng([seed, day.toordinal()])
    boards = min(boards, pads)
    faults = 0
    for run, numbers in enumerate(np.array_split(range(files), programs)):
        program = paste.lay_out(f"SIM{100 + run}-{'TB'[run % 2]}", pads, boards)
        for n in numbers.tolist():
            if limits_change and n == numbers[len(numbers) // 2]:
                program = replace(program, limits=((180, 55, 160, 70), *program.limits[1:]))
            barcodes = [f"SIM{seed}D{day:%y%m%d}{n:05}{board}" for board in range(boards)]
            lot = f"SIM-{day:%y%m%d}-{n // 250 + 1}"
            file = spi.block_report(_spread(day, n, files), barcodes, program, paste.print_paste(program, rng), lot)
            if int((n + 1) * bad_share) > faults:
                file = spi.spoil(file, spi.FAULTS[faults % len(spi.FAULTS)])
                faults += 1
            yield file


def steps_day(day: date, files: int, seed: int = 0, formats: tuple[str, ...] = TEST_FORMATS) -> Iterator[SimulatedFile]:
    """One-board test reports of 20 to 300 steps, from 15 programs. The formats take turns: see each file's `format`."""
    rng = np.random.default_rng([seed, day.toordinal()])
    plans = [testers.circuit_plan(steps) for steps in range(20, 301, 20)]
    for n in range(files):
        plan = plans[rng.integers(len(plans))]
        at, barcode, program = _spread(day, n, files), f"SIM{seed}T{day:%y%m%d}{n:06}", f"SIM{len(plan):03}"
        steps = testers.measure(plan, rng)
        format = formats[n % len(formats)]
        if format == "keysight-i3070":
            yield testers.ict_file(at, {barcode: steps}, program=program)
        else:
            write = {"fct-table": testers.fct_file, "spea-ict": testers.spea_file}[format]
            yield write(at, barcode, steps, program=program)


def _spread(day: date, n: int, files: int) -> datetime:
    return datetime.combine(day, time()) + timedelta(seconds=86_400 * n // files)
