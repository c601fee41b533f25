"""Capability indices, control limits and the Nelson rules, on plain arrays."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

D2 = 1.128
"""The mean range of two normal values, in sigmas, as the tables print it."""

MOMENTS = np.dtype(
    [("n", "<u4"), ("pairs", "<u4"), *((name, "<f8") for name in ("mean", "squares", "ranges", "first", "last"))]
)
"""Of one series. `squares` are about its mean; `ranges` sums `pairs` moving ranges; `first` and `last` may be NaN."""

EXTREME = np.dtype("<f4")
"""Of a least or greatest value. Rounding keeps the order, so compare it with a bound that is rounded likewise."""

RULES = {
    1: "One point more than 3 sigma from the centre",
    2: "Nine points in a row on one side of the centre",
    3: "Six points in a row, all rising or all falling",
    4: "Fourteen points in a row, going up and down in turn",
    5: "Two of three points more than 2 sigma out, on one side",
    6: "Four of five points more than 1 sigma out, on one side",
    7: "Fifteen points in a row within 1 sigma",
    8: "Eight points in a row more than 1 sigma out, on both sides",
}

_ROUNDING = 1e-12
"""A spread this small beside the mean is what arithmetic leaves of a constant."""


def _sum_and_count(values: np.ndarray, axis: int = 0) -> tuple[np.ndarray, np.ndarray | int]:
    if not np.isnan(total := values.sum(axis)).any():
        return total, values.shape[axis]
    return np.nansum(values, axis), np.count_nonzero(~np.isnan(values), axis)


@np.errstate(all="ignore")
def line_means(values: np.ndarray) -> np.ndarray:
    return np.divide(*_sum_and_count(values, 1))


def extremes(values: np.ndarray, axis: int) -> np.ndarray:
    """A line of the least values and one of the greatest. NaN only where there is no value."""
    return np.array([np.fmin.reduce(values, axis), np.fmax.reduce(values, axis)])


@np.errstate(all="ignore")
def moments_of(values: np.ndarray) -> np.ndarray:
    """Of each column of a matrix whose lines are in order of time."""
    found = np.zeros(values.shape[1], MOMENTS)
    total, found["n"] = _sum_and_count(values)
    found["mean"] = mean = total / np.maximum(found["n"], 1)
    scratch = values - mean
    found["squares"] = _sum_and_count(np.square(scratch, out=scratch))[0]
    steps = np.subtract(values[1:], values[:-1], out=scratch[1:])
    found["ranges"], found["pairs"] = _sum_and_count(np.abs(steps, out=steps))
    found["first"], found["last"] = values[0], values[-1]
    return found


@np.errstate(all="ignore")
def pooled(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Two series as one sample, with no moving range between them."""
    both = one.copy()
    for name in ("n", "pairs", "ranges", "squares"):
        both[name] += other[name]
    share, apart = other["n"] / np.maximum(both["n"], 1), other["mean"] - one["mean"]
    both["mean"] += apart * share
    both["squares"] += one["n"] * share * apart * apart
    return both


@np.errstate(all="ignore")
def link(moments: np.ndarray, before: np.ndarray, after: np.ndarray, sign: int = 1) -> None:
    """Count the moving range between two neighbours, or take it back."""
    step = np.abs(after - before)
    known = ~np.isnan(step)
    moments["ranges"] = np.maximum(moments["ranges"] + sign * np.where(known, step, 0), 0)
    moments["pairs"] = np.maximum(moments["pairs"].astype(int) + sign * known, 0)


def joined(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    both = pooled(earlier, later)
    link(both, earlier["last"], later["first"])
    both["last"] = later["last"]
    return both


@np.errstate(all="ignore")
def sigmas(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Within, from the mean moving range, and overall. NaN with too few values."""
    within = np.where(moments["pairs"] > 0, moments["ranges"] / moments["pairs"] / D2, np.nan)
    overall = np.where(moments["n"] > 1, np.sqrt(moments["squares"] / (moments["n"] - 1.0)), np.nan)
    noise = np.abs(moments["mean"]) * _ROUNDING
    return np.where(within <= noise, 0, within), np.where(overall <= noise, 0, overall)


@np.errstate(all="ignore")
def indices(mean: np.ndarray, sigma: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cp and Cpk, or with the overall sigma Pp and Ppk. With one limit there is only the second."""
    return (high - low) / (6 * sigma), np.fmin(high - mean, mean - low) / (3 * sigma)


def _count(flags: np.ndarray, span: int) -> np.ndarray:
    """How many of the `span` points that end at each point are flagged."""
    return sliding_window_view(np.concatenate([np.zeros(span - 1, bool), flags]), span).sum(1)


@np.errstate(all="ignore")
def nelson(values: np.ndarray, center: float, sigma: float, rules: Iterable[int]) -> dict[int, np.ndarray]:
    """For each rule, the points that complete its pattern. One that lies on a line is not beyond it."""
    off, step = values - center, np.sign(np.diff(values, prepend=values[0]))
    turns = step * np.concatenate([[0], step[:-1]]) < 0

    def some(needed: int, span: int, sigmas: int) -> np.ndarray:
        sides = (off > sigmas * sigma, off < -sigmas * sigma)
        return np.any([side & (_count(side, span) >= needed) for side in sides], axis=0)

    found = {
        1: some(1, 1, 3),
        2: some(9, 9, 0),
        3: (_count(step > 0, 5) == 5) | (_count(step < 0, 5) == 5),
        4: _count(turns, 12) == 12,
        5: some(2, 3, 2),
        6: some(4, 5, 1),
        7: _count(np.abs(off) < sigma, 15) == 15,
        8: (_count(np.abs(off) > sigma, 8) == 8) & ~some(8, 8, 1),
    }
    return {rule: found[rule] for rule in rules}
