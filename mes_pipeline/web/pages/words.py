"""How numbers, times and states are spelled on a page."""

from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from mes_pipeline.model.columns import PAD_METRICS, PADS
from mes_pipeline.quality.gaps import counted

NOTHING = "–"
_SIGNS = {"pass": "✓", "warn": "!", "fail": "✕", "info": "…", "plain": "○"}
"""A state is told by its word and its sign, never by colour alone."""
_TONES = {
    "pass": ("pass", "completed", "done", "live"),
    "warn": ("warn", "completed_with_errors", "silent"),
    "fail": ("fail", "error", "rejected", "failed"),
    "info": ("received", "processing", "queued", "running"),
}


def tone(state: str | None) -> str:
    return next((name for name, states in _TONES.items() if state in states), "plain")


def exact(value: float | None) -> str:
    """A measured value or a limit, with every digit that the file gave."""
    return NOTHING if value is None else repr(value).removesuffix(".0")


def rounded(value: float | None, pattern: str = "#.5g") -> str:
    return NOTHING if value is None else format(value, pattern).removesuffix(".")


def percent(share: float | None) -> str:
    """Never rounded to all or none: 9,999 of 10,000 is not 100%."""
    if share is None:
        return NOTHING
    places = next((n for n in range(1, 7) if share in (0, 1) or 0 < round(share * 100, n) < 100), 7)
    return f"{share:.{places}%}"


def span(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return "" if low is high else f"≤ {exact(high)}" if low is None else f"≥ {exact(low)}"
    return f"±{exact(high)}" if low == -high and high else f"{exact(low)} to {exact(high)}"


def side_of(value: float | None, low: float | None, high: float | None) -> str | None:
    """Which limit a value is beyond."""
    if value is None:
        return None
    return "low" if low is not None and value < low else "high" if high is not None and value > high else None


def listed(value: Any) -> str:
    """An item's field, which may be a list or a mapping."""
    if isinstance(value, dict):
        return ", ".join(f"{name}: {each}" for name, each in value.items())
    return ", ".join(value) if isinstance(value, list | tuple) else "" if value is None else str(value)


def clock(at: datetime | None, zone: ZoneInfo) -> str:
    return f"{at.astimezone(zone):%Y-%m-%d %H:%M:%S}" if at else NOTHING


def duration(seconds: float) -> str:
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return counted(int(seconds // length), unit)
    return counted(max(int(seconds), 0), "second")


def ago(at: datetime | None) -> str:
    return f"{duration((datetime.now(UTC) - at).total_seconds())} ago" if at else "never"


def first_of_last(days: int, zone: ZoneInfo) -> str:
    return str(datetime.now(zone).date() - timedelta(days=days - 1))


def step(name: str) -> str:
    """`spi top` is "SPI top"."""
    station, *side = name.split(" ")
    return " ".join([station.upper(), *side])


def metric(name: str) -> str:
    """`offset_x_mm` is "Offset X (mm)"."""
    if name not in PADS.by_name:
        return "Test step value"
    first, *axis, _ = name.split("_")
    return " ".join([first.capitalize(), *map(str.upper, axis), f"({PADS.by_name[name].unit})"])


def pad_measures(rows: list[dict[str, Any]], every: bool) -> list[str]:
    """The columns worth showing: those with values, and of the rarer ones only those beyond a limit."""

    def shown(name: str, row: dict[str, Any]) -> bool:
        limits = ((row.get(f"{name}{kind}_low"), row.get(f"{name}{kind}_high")) for kind in ("", "_warn"))
        return row[name] is not None and (every or name in PAD_METRICS or any(side_of(row[name], *x) for x in limits))

    numbers = (column.name for column in PADS.measured if column.type == "number")
    return [name for name in numbers if any(shown(name, row) for row in rows)]


FILTERS: dict[str, Any] = {
    **{
        each.__name__: each
        for each in (tone, exact, rounded, percent, listed, clock, duration, ago, step, metric, counted)
    },
    "sign": lambda state: _SIGNS[tone(state)],
    "whole": lambda count: rounded(count, ","),
    "spoken": lambda name: str(name).replace("_", " ").capitalize(),
    "file_name": lambda path: path.rpartition("/")[2],
}
GLOBALS: dict[str, Any] = {each.__name__: each for each in (span, side_of, first_of_last, pad_measures)}
GLOBALS["metrics"] = {name: metric(name) for name in (*PAD_METRICS, "value")}
