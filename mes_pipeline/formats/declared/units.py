"""Convert between the units that a declaration or a tester's printout may name."""

from decimal import Decimal

_PREFIXES = {"p": -12, "n": -9, "u": -6, "µ": -6, "μ": -6, "m": -3, "": 0, "k": 3, "K": 3, "M": 6, "G": 9}
_BASES = {"m": "m", "A": "A", "V": "V", "W": "W", "F": "F", "s": "s", "g": "g", "Ohm": "Ω", "ohm": "Ω", "Ω": "Ω"}
_UNITS = {
    prefix + symbol: (base, Decimal(10) ** power)
    for prefix, power in _PREFIXES.items()
    for symbol, base in _BASES.items()
    if power < 6 or base == "Ω"  # MA and MV are mA and mV in capitals, or they may be.
} | {"cm": ("m", Decimal("0.01")), "mil": ("m", Decimal("0.0000254")), "inch": ("m", Decimal("0.0254"))}


def factor(unit: str, target: str) -> Decimal | None:
    """None if they don't measure the same thing."""
    if unit == target:
        return Decimal(1)
    if unit in _UNITS and target in _UNITS and _UNITS[unit][0] == _UNITS[target][0]:
        return _UNITS[unit][1] / _UNITS[target][1]
    return None


def scaled(value: float | None, by: Decimal) -> float | None:
    """In decimal, so that 0.1234 mm is 123.4 µm and not 123.39999999999999."""
    return None if value is None else float(Decimal(repr(value)) * by)
