"""Bring a value into another unit, or say where that can't be done."""

import re
from decimal import Decimal

from mes_pipeline.formats.declared.units import factor, scaled
from mes_pipeline.formats.reading import Reading
from mes_pipeline.model.problems import Code, shorten

_SI = re.compile("([pnuµμmkKMG]?)([Oo]hms?|[\u03a9\u2126]|Volts?|[VA](?:dc|ac)?|Hz|Nm|Pa|bar|[FHNWsmg])")


def _factor(unit: str, wanted: str) -> Decimal | None:
    """These formats use SI prefixes, so `M` is mega before any unit, as it is elsewhere only before the ohm."""
    if not (source := _SI.fullmatch(unit)) or not (target := _SI.fullmatch(wanted)):
        return None
    bases = {
        "Ω" if base[0] in "Oo\u2126" else "V" if base.startswith("Volt") else base for base in (source[2], target[2])
    }
    return factor(f"{source[1]}Ω", f"{target[1]}Ω") if len(bases) == 1 else None


def converted(
    reading: Reading, value: float | None, unit: str | None, wanted: str | None, line: int, column: str
) -> float | None:
    if value is None or not unit or not wanted or unit == wanted:
        return value
    if (by := _factor(unit, wanted)) is None:
        message = f'a limit in "{shorten(unit)}" does not fit a value in "{shorten(wanted)}"'
        reading.error(Code.UNKNOWN_UNIT, message, line, column, unit)
        return None
    return scaled(value, by)
