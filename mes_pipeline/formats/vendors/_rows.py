"""What the readers of test and inspection records share: values, limits, and the assembly of an inspection."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from mes_pipeline.formats.reading import Reading, table_of
from mes_pipeline.model.columns import KINDS, MEASUREMENTS, RESULTS, Result
from mes_pipeline.model.problems import Code
from mes_pipeline.model.reports import Inspection

Row = dict[str, Any]
Words = dict[str, Result | None]

MAX_PARTS = 2_000_000
REAL_OUTPUT = "real machine output"
PASS_OR_FAIL: Words = {"pass": "pass", "passed": "pass", "fail": "fail", "failed": "fail"}

# How C, .NET, Python and TestStand print a reading that is no number, and the i3070's mark for one out of range.
_NOT_FINITE = frozenset(
    sign + word
    for sign in ("", "+", "-")
    for word in ("nan", "nan(ind)", "ind", "inf", "infinity", "1.#inf", "1.#ind", "1.#qnan", "9.999999e+99")
)
_SIDE = re.compile(r"[-_ .](?:(top|t)|bot|bottom|b)$", re.IGNORECASE)
_CONTINUED = " … (continues in the raw file)"
_MAX_PARENT_NAME = 300


def meaning(result: Result | None, *words: str) -> Words:
    return dict.fromkeys(words, result)


def refuse_crowded(reading: Reading, parts: int, what: str) -> None:
    """Each part of a tree costs far more memory than its few bytes in the file."""
    if parts > MAX_PARTS:
        reading.stop(Code.FILE_TOO_LARGE, f"the file has more than {MAX_PARTS:,} {what}", 1)


def measured(reading: Reading, cell: str | None, line: int, column: str) -> tuple[float | None, str | None]:
    """The value of a step or, where the instrument had no number to give, its word for that."""
    if cell and (word := cell.strip()).lower() in _NOT_FINITE:
        return None, word
    return reading.number(cell, line, column), None


def limit(reading: Reading, cell: str | None, line: int, column: str) -> float | None:
    """An infinite limit is no limit."""
    return None if cell and cell.strip().lower() in _NOT_FINITE else reading.number(cell, line, column)


def compared(comparisons: Iterable[tuple[str, float | None]]) -> Row:
    """The limits that comparisons such as ("GE", 4.5) set together. One that bounds no range goes to `extra`."""
    limits: Row = {}
    others = {}
    for operator, bound in comparisons:
        if operator in ("GE", "GT"):
            limits["low"] = bound
        elif operator in ("LE", "LT"):
            limits["high"] = bound
        elif operator == "EQ":
            limits.update(low=bound, high=bound, nominal=bound)
        else:
            others[operator] = bound
    return limits | {"extra": extra_of(others)} if others else limits


def outside(low: float | None, high: float | None) -> Row:
    """A step that passes outside a range has no `low` and `high`: charts and capability would read them inside out."""
    return {"extra": extra_of({"passes_below": low, "passes_above": high})}


def within_limits(row: Row) -> bool:
    value, low, high = row.get("value"), row.get("low"), row.get("high")
    return value is None or ((low is None or low <= value) and (high is None or value <= high))


def filled(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None and value != ""}


def extra_of(fields: Mapping[str, Any]) -> str | None:
    cells = {name: message(cell, 500) if isinstance(cell, str) else cell for name, cell in filled(fields).items()}
    return json.dumps(cells, ensure_ascii=False) if cells else None


def message(text: str | None, length: int = MEASUREMENTS.by_name["text"].length) -> str | None:
    """A long repair ticket or waveform must not cost a board its record, so it ends in a pointer to the raw file."""
    return text[: length - len(_CONTINUED)] + _CONTINUED if text and len(text) > length else text or None


def path(parent: str | None, name: str | None) -> str | None:
    """The name of a step within its sequence or block."""
    return f"{parent[-_MAX_PARENT_NAME:]}/{name}" if parent and name else name or parent


def unexplained(result: Result | None, rows: Sequence[Row], start: int = 0) -> bool:
    """Whether a step failed though none of its rows did. It then needs a row of its own, or the failure is lost."""
    failed = ("fail", "error")
    return result in failed and not any(rows[at].get("result") in failed for at in range(start, len(rows)))


def worst(results: Iterable[Result | None]) -> Result | None:
    return max(filter(None, results), key=RESULTS.index, default=None)


def side_of(name: str | None) -> str | None:
    """The side that a name is, or ends in."""
    found = _SIDE.search(f" {name}")
    return found and ("top" if found[1] else "bottom")


def inspection(
    at: datetime | None,
    result: Result | None,
    rows: Mapping[str, Sequence[Row]],
    extra: Mapping[str, str | None],
    **header: Any,
) -> Iterator[Inspection]:
    """One inspection; or none if its time or result was unreadable, which the reading has recorded."""
    if at and result:
        tables = {kind: table_of(KINDS[kind], details) for kind, details in rows.items() if details}
        yield Inspection(at, result, extra=filled(extra), tables=tables, **filled(header))
