"""What one cell's text means as a number, a time or a barcode, however a machine or a spreadsheet spelled it."""

import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from mes_pipeline.model.problems import Code, shorten

UNREAD = frozenset(
    {"", "-", "n/a", "#n/a", "none", "null", "noread", "no read", "no_read", "nobarcode", "no barcode", "unknown"}
)
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_SPREADSHEET_NUMBER = re.compile(r"[0-9]([.,][0-9]+)?[eE]\+[0-9]+|[0-9][.,][0-9]+[eE][0-9]+")
_FULL_WIDTH = re.compile("[０-９]")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9][0-9]{0,2}([, '’\xa0\u202f][0-9]{3})+(\.[0-9]*)?"),
    ",": re.compile(r"[+-]?[1-9][0-9]{0,2}([. '’\xa0\u202f][0-9]{3})+(,[0-9]*)?"),
}
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MOMENT = re.compile(
    r"(?P<date>.{6,30}?)(?:[\sT_]+|(?<=日))(?P<before>上午|下午)?\s*(?P<h>\d{1,2}):(?P<m>\d\d)"
    r"(?::(?P<s>\d\d)(?:[.,](?P<f>\d+))?)?\s*(?P<after>[AaPp][Mm])?"
)
_DAY_NUMBER = re.compile(r"[3-6]\d{4}([.,]\d+)?")
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d[T ]\d\d:?\d\d")


class BadCell(Exception):
    """Raised by a function that turns a cell into a value. `reason` follows the quoted cell: `is not a number`."""

    def __init__(self, code: Code, reason: str) -> None:
        self.code, self.reason = code, reason

    def about(self, cell: str) -> str:
        if self.code == Code.MISSING_VALUE:
            return self.reason
        return f'"{shorten(cell)}" {self.reason}' if cell else f"an empty value {self.reason}"


def _under(mark: str, cell: str) -> float | None:
    if _GROUPED[mark].fullmatch(cell):
        cell = re.sub(f"[^0-9+{mark}-]", "", cell)
    elif mark == "," and "." in cell:
        return None
    cell = cell.replace(mark, ".")
    return float(cell) if _NUMBER.fullmatch(cell) else None


def number(cell: str, mark: str = ".") -> float | None:
    """`mark` is the file's decimal mark. A cell with the other one, such as 1,234, is refused if it reads two ways."""
    if not cell:
        return None
    if mark == "." and _NUMBER.fullmatch(cell):
        values = {float(cell)}
    else:
        cell = unicodedata.normalize("NFKC", cell) if _FULL_WIDTH.search(cell) else cell.replace("\u2212", "-")
        values = {
            value for each in ".," if (each == mark or each in cell) and (value := _under(each, cell)) is not None
        }
    if len(values) > 1:
        raise BadCell(Code.AMBIGUOUS, "may hold a decimal mark or a thousands separator; write it without grouping")
    if not values or not math.isfinite(value := values.pop()):
        raise BadCell(Code.NOT_A_NUMBER, "is not a number")
    return value


def integer(cell: str, mark: str = ".") -> int | None:
    value = number(cell, mark)
    if value is not None and not (value.is_integer() and abs(value) < 2**31):
        raise BadCell(Code.NOT_A_NUMBER, "is not a whole number")
    return None if value is None else int(value)


def barcode(cell: str) -> str | None:
    if _SPREADSHEET_NUMBER.fullmatch(cell):
        raise BadCell(Code.DAMAGED_BARCODE, "is a barcode that a spreadsheet has turned into a number")
    return None if cell.casefold() in UNREAD else cell


def _dates(text: str) -> set[tuple[int, int, int]]:
    """Every year, month and day that the text can mean."""
    parts = re.findall(r"[0-9]+|[a-z]+", text.lower())
    if len(parts) == 1 and len(parts[0]) == 8:
        parts = [parts[0][:4], parts[0][4:6], parts[0][6:]]
    if len(parts) != 3 or re.search(r"[^0-9A-Za-z\s,./年月日-]", text):
        return set()
    named = [n for n, month in enumerate(_MONTHS, 1) for part in parts if len(part) > 2 and month.startswith(part)]
    digits = [part for part in parts if part.isdigit()]
    if len(digits) + len(named) != 3 or len(named) > 1:
        return set()
    if named:
        day, year = digits[::-1] if len(digits[0]) == 4 else digits
        orders = [(year, str(named[0]), day)]
    else:
        a, b, c = digits
        orders = [(a, b, c), (c, b, a), (c, a, b)]
        if "." in text and len(c) == 4:
            orders = [(c, b, a)]  # No locale writes month first with dots.
    dates = set()
    for y, m, d in orders:
        if len(y) in (2, 4) and len(m) <= 2 and len(d) <= 2:
            with suppress(ValueError):
                dates.add(datetime(int(y) + 2000 * (len(y) == 2), int(m), int(d)).timetuple()[:3])
    return dates


def time(cell: str, patterns: Sequence[str] = ()) -> datetime:
    """By one of the `strptime` patterns, or in any spelling that can be read only one way."""
    for pattern in patterns:
        with suppress(ValueError):
            value = datetime.strptime(cell, pattern)
            # strptime would read 2026121083000, which has lost a digit, as some other time.
            if not cell.isdigit() or "%f" in pattern or value.strftime(pattern) == cell:
                return value
    with suppress(ValueError):
        if _ISO.match(cell):
            return datetime.fromisoformat(cell)
        if found := _MOMENT.fullmatch(cell):
            dates = _dates(found["date"])
            if len(dates) > 1:
                raise BadCell(Code.AMBIGUOUS, "may be day first or month first; write the date as YYYY-MM-DD")
            hour = int(found["h"])
            if (half := found["before"] or found["after"]) and hour <= 12:
                hour = hour % 12 + 12 * (half.lower() in ("pm", "下午"))
            fraction = int((found["f"] or "").ljust(6, "0")[:6])
            for date in dates:
                return datetime(*date, hour, int(found["m"]), int(found["s"] or 0), fraction)
    if _DAY_NUMBER.fullmatch(cell):
        raise BadCell(Code.NOT_A_TIME, "is a spreadsheet's day number; format the cell as a date and time")
    raise BadCell(Code.NOT_A_TIME, "is not a date and time")
