"""Bring a value into another unit, or say where that can't be done."""

from mes_pipeline.formats.declared.units import factor, scaled
from mes_pipeline.formats.reading import Reading
from mes_pipeline.model.problems import Code, shorten


def converted(
    reading: Reading, value: float | None, unit: str | None, wanted: str | None, line: int, column: str
) -> float | None:
    if value is None or not unit or not wanted or unit == wanted:
        return value
    if (by := factor(unit, wanted)) is None:
        message = f'a limit in "{shorten(unit)}" does not fit a value in "{shorten(wanted)}"'
        reading.error(Code.UNKNOWN_UNIT, message, line, column, unit)
        return None
    return scaled(value, by)
