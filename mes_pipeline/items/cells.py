"""What one cell of the item workbook means."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import date, time, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from mes_pipeline.formats import spellings
from mes_pipeline.formats.spellings import BadCell
from mes_pipeline.model.plant import Plant
from mes_pipeline.model.problems import Code
from mes_pipeline.storage.tables.items import master

Cell = str | float | date | time | timedelta
"""Text is stripped. CSV has nothing else."""

ITEM_FIELDS = (
    *("code", "name", "category", "unit", "attributes", "barcode"),
    *("price", "currency", "tax_type", "tax_unit", "programs", "route"),
)
STOCK_FIELDS = ("opening_quantity", "unit_cost")
FIELDS = (*ITEM_FIELDS, "warehouse", *STOCK_FIELDS)
NUMBERS = ("price", *STOCK_FIELDS)

CLEAR = "(clear)"
"""Removes a value. An empty cell leaves it as it is."""
UNCALCULATED = "#FORMULA"

_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", UNCALCULATED}
_EXCEL_DIGITS = 15
_MAX_LIST = 3000
"""Characters of a cell that lists things. A chunk of rows, and a report, must each fit one MySQL packet."""
_LIMIT, _STEP = Decimal(10**12), Decimal("0.000001")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u202a\u202b\u202c\u2060\ufeff"))
_DIGITS = {zero + n: str(n) for zero in (0x660, 0x6F0) for n in range(10)} | _INVISIBLE
_LETTERS = str.maketrans("يىك\u200c", "ییک ")
_PLAIN = re.compile(r"[0-9]+(\.[0-9]*)?")
_TWO_WAYS = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")


def shown(cell: Cell) -> str:
    if isinstance(cell, float):  # Excel shows 15 digits, and so hides the binary rest of 0.1 + 0.2.
        return f"{Decimal(f'{cell:.15g}'):f}" if abs(cell) < 10**_EXCEL_DIGITS else f"{cell:.14E}"
    return str(cell)


def _latin(text: str) -> str:
    """With Persian and Arabic digits, and full-width forms, as ASCII."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_DIGITS).strip()


def normalised(name: str) -> str:
    """A name as it is compared."""
    return " ".join((name if name.isascii() else _latin(name).translate(_LETTERS)).casefold().split())


def _text(length: int, cell: Cell) -> str:
    text = cell if isinstance(cell, str) else shown(cell)
    if len(text) > length:
        raise BadCell(Code.TOO_LONG, f"is longer than {length} characters")
    if not text.isprintable() and re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", text):
        raise BadCell(Code.MALFORMED, "holds a control character")
    return text


def _identifier(length: int, cell: Cell) -> str:
    if not isinstance(cell, str | float):
        raise BadCell(Code.DAMAGED_BARCODE, "is a date; format the column as text and type it again")
    text = _text(length, _latin(shown(cell)))
    if not text:
        raise BadCell(Code.MALFORMED, "holds only invisible characters")
    try:
        spellings.barcode(text)
    except BadCell as error:
        raise BadCell(error.code, "has lost digits in a spreadsheet; format the column as text and retype it") from None
    return text


def _barcode(cell: Cell) -> str | None:
    """A dash or `n/a` is no barcode, or every item without one would share it."""
    return spellings.barcode(_identifier(128, cell))


def decimal_marks(cells: Iterable[Cell], default: str) -> dict[str, bool]:
    """For `1.234` and `1,234`: whether that mark is a decimal one. The file's other numbers tell, if they agree."""
    found = set()
    for text in {_latin(cell) for cell in cells if isinstance(cell, str)}:
        if (marks := re.findall("[.,]", text)) and re.fullmatch(r"[0-9., ]+", text) and not _TWO_WAYS.fullmatch(text):
            found.add(marks[-1] if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], ""))
    if len(found) == 1:
        return {mark: mark in found for mark in ".,"}
    return {} if found else dict.fromkeys(default, True)


def _decimal(marks: dict[str, bool], cell: Cell) -> Decimal:
    text = _latin(shown(cell))
    if isinstance(cell, str) and (either := _TWO_WAYS.fullmatch(text)):
        if either[1] not in marks:
            plain = text.replace(either[1], "")
            raise BadCell(Code.AMBIGUOUS, f"may hold a decimal mark or a thousands separator; write {plain} or {text}0")
        text = text.replace(either[1], "." if marks[either[1]] else "")
    text = text.replace("٬", "").replace("٫", ".")
    if _PLAIN.fullmatch(text):
        value = Decimal(text)
    else:
        rough = spellings.number(text)
        if rough is None:
            raise BadCell(Code.NOT_A_NUMBER, "is not a number")
        if len(re.sub("[^0-9]", "", text).strip("0")) > _EXCEL_DIGITS and 0 <= rough < _LIMIT:
            raise BadCell(Code.OUT_OF_RANGE, "has over 15 digits; write it with a decimal point and no grouping")
        value = Decimal(repr(rough + 0.0))
    if not 0 <= value < _LIMIT:
        raise BadCell(Code.OUT_OF_RANGE, f"is not from 0 to below {_LIMIT:,}")
    if value != value.quantize(_STEP):
        raise BadCell(Code.OUT_OF_RANGE, "has more than 6 decimals")
    return value


def _reference(known: dict[str, str], key: str, cell: Cell) -> str:
    if (found := known.get(normalised(shown(cell)))) is None:
        declared = ", ".join(list(known.values())[:20]) or "none"
        raise BadCell(Code.UNKNOWN_REFERENCE, f"is not among plant.toml's {key}: {declared}")
    return found


def _parts(cell: Cell, separators: str) -> list[str]:
    return list(filter(None, map(str.strip, re.split(separators, _text(_MAX_LIST, cell)))))


def _programs(cell: Cell) -> list[str] | None:
    """Commas part them only where nothing else does, since a program's name may hold one."""
    separators = "[;；؛|\n]" if re.search("[;；؛|\n]", shown(cell)) else "[,，、،]"
    return _fitting("programs", sorted({name.lower(): _text(255, name) for name in _parts(cell, separators)}.values()))


def _route(stations: dict[str, str], cell: Cell) -> list[str] | None:
    route = []
    for part in _parts(cell, r"-+>|[\s;；؛|,，、،>→/]"):
        try:
            route.append(_reference(stations, "stations", part))
        except BadCell as error:
            raise BadCell(error.code, f"names {part}, which {error.reason}") from None
    return list(dict.fromkeys(route)) or None


def _attributes(cell: Cell) -> dict[str, str] | None:
    found: dict[str, tuple[str, str]] = {}
    for part in _parts(cell, "[;；؛|\n]"):
        mark = "=" if "=" in part else ":" if ":" in part else ""
        pairs = re.split(f",(?=[^,=]*{mark})", part)
        for pair in pairs if mark in pairs[0] else [*pairs[0].split(","), *pairs[1:]]:
            name, _, value = (each.strip() for each in pair.partition(mark or "="))
            if not name or found.setdefault(normalised(name), (_text(128, name), value))[1] != value:
                raise BadCell(Code.MALFORMED, "is not like `colour=red; size=M`, with each name once")
    return _fitting("attributes", dict(found.values()))


def _fitting(field: str, listed: Any) -> Any:
    """The export writes a list with spaces, and it must read back."""
    return listed if listed and _text(_MAX_LIST, str(written(field, listed))) else None


def written(field: str, value: Any) -> str | Decimal | None:
    """The cell that reads as this value."""
    if value is None or isinstance(value, str):
        return value
    if field in NUMBERS:
        return Decimal(f"{value.normalize():f}")
    if field == "attributes":
        return "; ".join(f"{name}={text}" for name, text in sorted(value.items()))
    return "; ".join(value) + (";" if len(value) == 1 and re.search("[,，、،]|^[#(]", value[0]) else "")


def parsers(plant: Plant, marks: dict[str, bool]) -> dict[str, Callable[[Cell], Any]]:
    def names(known: Iterable[str]) -> dict[str, str]:
        return {normalised(name): name for name in known}

    references = {"currency": "currencies", "tax_type": "tax_types", "tax_unit": "tax_units", "warehouse": "warehouses"}
    return {
        "code": partial(_identifier, 64),
        **{name: partial(_text, master.c[name].type.length) for name in ("name", "category", "unit")},  # type: ignore[attr-defined]
        **dict.fromkeys(NUMBERS, partial(_decimal, marks)),
        **{name: partial(_reference, names(getattr(plant.items, key)), key) for name, key in references.items()},
        "attributes": _attributes,
        "barcode": _barcode,
        "programs": _programs,
        "route": partial(_route, names(plant.stations)),
    }


def value_of(field: str, parse: Callable[[Cell], Any], cell: Cell) -> Any:
    """The value, None to clear it, or a `BadCell`."""
    if cell in _ERRORS:
        what = "a formula that was never calculated" if cell == UNCALCULATED else "a formula's error"
        return BadCell(Code.MALFORMED, f"is {what}, not a value")
    if isinstance(cell, str) and cell.lower() == CLEAR:
        return BadCell(Code.MISSING_VALUE, "can't be cleared") if field in ("code", "name", "warehouse") else None
    try:
        return parse(cell)
    except BadCell as error:
        return BadCell(error.code, error.reason)  # Without the traceback, whose frames would stay in memory.
