"""What a paste inspection measures: a program's pads and limits, and one panel's values and calls."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count, cycle, islice

import numpy as np

from mes_pipeline.model.columns import RESULTS, Result

Limits = tuple[float | None, float | None, float | None, float | None]
"""Fail above, fail below, warn above, warn below."""


@dataclass(frozen=True)
class Measure:
    column: str
    heading: str
    decimals: int
    mean: float
    spread: float
    limits: Limits


MEASURES = (
    Measure("volume_pct", "体积(%)", 1, 104, 6.5, (190, 50, 165, 65)),
    Measure("height_um", "高度(um)", 1, 128, 6, (215, 70, 190, 85)),
    Measure("area_pct", "面积(%)", 1, 99, 4, (175, 45, 150, 55)),
    Measure("offset_x_mm", "X偏移(mm)", 3, 0, 0.016, (0.16, -0.16, 0.12, -0.12)),
    Measure("offset_y_mm", "Y偏移(mm)", 3, 0, 0.016, (0.16, -0.16, 0.12, -0.12)),
    Measure("coverage_pct", "无锡(%)", 1, 93, 1.1, (None, 25, None, 35)),
    Measure("bridge_um", "桥连(um)", 1, 14, 2, (85, None, 65, None)),
    Measure("peak_um", "拉尖(um)", 1, 27, 4, (125, None, 95, None)),
    Measure("shape_pct", "形状(%)", 1, 17, 2.4, (65, None, 45, None)),
)
VOLUME, HEIGHT, AREA, OFFSET_X, OFFSET_Y, COVERAGE, BRIDGE, PEAK, SHAPE = range(len(MEASURES))
SCALE = np.array([10.0**measure.decimals for measure in MEASURES])
_MEAN = np.array([measure.mean for measure in MEASURES])
_SPREAD = np.array([measure.spread for measure in MEASURES])
_DEFECTS = ((VOLUME, 41), (VOLUME, 59), (VOLUME, 172), (HEIGHT, 228), (OFFSET_X, 0.19), (BRIDGE, 102), (PEAK, 109))
_PARTS = (("U", 8), ("R", 2), ("C", 2), ("U", 6), ("R", 2), ("C", 2))
"""Repeats across a board. The seventh U comes within the first 80 pads."""


@dataclass(frozen=True)
class Pad:
    block: int
    component: str
    x_mm: float
    y_mm: float


@dataclass(frozen=True, eq=False)
class Program:
    name: str
    pads: tuple[Pad, ...]
    limits: tuple[Limits, ...] = tuple(measure.limits for measure in MEASURES)

    @cached_property
    def bias(self) -> np.ndarray:
        """Each aperture prints a little differently, the same way on every panel."""
        return np.random.default_rng(list(self.name.encode())).normal(0, 0.5, (len(self.pads), len(MEASURES)))

    def rows_of(self, component: str) -> list[int]:
        return [row for row, pad in enumerate(self.pads) if pad.component == component]


def lay_out(name: str, pads: int, boards: int = 4, first_number: int = 1) -> Program:
    """A panel of like boards, two abreast, whose parts stand in a grid. The last board may be short of pads."""
    each = -(-pads // boards)
    abreast = max(2, round((each / 3) ** 0.5))
    numbers = {letter: count(first_number) for letter, _ in _PARTS}
    parts = ((f"{letter}{next(numbers[letter])}", pins) for letter, pins in cycle(_PARTS))
    spots = (
        (part, 7 * (n % abreast) + 1.3 * (pin // 2), 6 * (n // abreast) + (3.2 if pins > 2 else 1.6) * (pin % 2))
        for n, (part, pins) in enumerate(parts)
        for pin in range(pins)
    )
    board = list(islice(spots, each))
    width, height = 7 * abreast + 8, board[-1][2] + 12
    placed = (
        Pad(block, part, round(5 + x + width * (block % 2), 3), round(5 + y + height * (block // 2), 3))
        for block in range(boards)
        for part, x, y in board
    )
    return Program(name, tuple(islice(placed, pads)))


def nominal(pads: int) -> np.ndarray:
    """A row per pad and a column per measure, all on target."""
    return np.tile(_MEAN, (pads, 1))


def print_paste(program: Program, rng: np.random.Generator, defects: float = 0.05) -> np.ndarray:
    """One panel's values. `defects` is the mean number of bad deposits on it."""
    noise = rng.standard_normal(program.bias.shape).clip(-4, 4) + program.bias.clip(-1.2, 1.2)
    values = _MEAN + noise * _SPREAD
    values[:, VOLUME] += rng.normal(0, 1.2)
    values[rng.random(len(values)) < 0.02, BRIDGE] = np.nan
    for _ in range(rng.poisson(defects)):
        measure, value = _DEFECTS[rng.integers(len(_DEFECTS))]
        values[rng.integers(len(values)), measure] = value * rng.uniform(0.97, 1.03)
    return values


def as_printed(values: np.ndarray) -> np.ndarray:
    # Adding zero turns -0.0 into 0.0.
    return np.rint(values * SCALE) / SCALE + 0.0


def judge(program: Program, values: np.ndarray) -> np.ndarray:
    """Each pad's call, as an index into `RESULTS`."""
    high, low, warn_high, warn_low = np.array(program.limits, dtype=float).T
    failed = ((values > high) | (values < low)).any(axis=1)
    return np.where(failed, 2, ((values > warn_high) | (values < warn_low)).any(axis=1))


def worst(calls: np.ndarray) -> Result:
    return RESULTS[calls.max()]
