"""Scale values between units without the noise of binary arithmetic."""

from decimal import Decimal

from mes_pipeline.formats.reading import Reading
from mes_pipeline.model.problems import Code

# SI, so `M` is mega. A tester that means milli by it needs a table of its own.
_PREFIXES = {"": 0, "p": -12, "n": -9, "u": -6, "µ": -6, "μ": -6, "m": -3, "k": 3, "K": 3, "M": 6, "G": 9}
_SPELLINGS = {
    "ohm": ("Ohm", "Ohms", "ohm", "ohms", "\N{GREEK CAPITAL LETTER OMEGA}", "\N{OHM SIGN}"),
    "V": ("V", "Volt", "Volts", "volt", "volts"),
    "A": ("A", "Amp", "Amps", "Ampere"),
    "s": ("s", "sec"),
    **{unit: (unit,) for unit in ("Vdc", "Vac", "Adc", "Aac", "F", "H", "W", "Hz", "m", "g", "N", "Nm", "Pa", "bar")},
}
_UNITS = {
    prefix + spelling: (base, power)
    for base, spellings in _SPELLINGS.items()
    for spelling in spellings
    for prefix, power in _PREFIXES.items()
}


def scaled(value: float | None, power: int) -> float | None:
    """`value` times ten to the `power`."""
    return None if value is None else float(Decimal(repr(value)).scaleb(power))


def converted(
    reading: Reading, value: float | None, unit: str | None, wanted: str | None, line: int, column: str
) -> float | None:
    """A limit in the unit of its value."""
    if value is None or not unit or not wanted or unit == wanted:
        return value
    (base, power), (wanted_base, wanted_power) = _UNITS.get(unit, (unit, 0)), _UNITS.get(wanted, (wanted, 0))
    if base.casefold() == wanted_base.casefold() and (unit[0] == wanted[0] or {unit, wanted} <= _UNITS.keys()):
        return scaled(value, power - wanted_power)
    reading.error(Code.UNKNOWN_UNIT, f'a limit in "{unit}" does not fit a value in "{wanted}"', line, column, unit)
    return None
