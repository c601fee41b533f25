"""The two lines above a Koh Young table: names and values padded with spaces, which don't line up."""

import re

from mes_pipeline.formats.reading import Reading
from mes_pipeline.formats.sheet import Row
from mes_pipeline.model.columns import Result
from mes_pipeline.model.problems import Code

RESULTS: dict[str, Result | None] = {"good": "pass", "pass": "pass", "ok": "pass", "fail": "fail", "ng": "fail"}
RESULTS |= {"warning": "warn", "warn": "warn"}
KNOWN = ("BARCODE", "INDEX", "DATE", "S.TIME", "E.TIME", "CYCLE", "JOB", "RESULT", "USER", "LOTINFO", "MACHINE", "SIDE")

_DATE = re.compile(r"[0-9]{1,4}([/.-])[0-9]{1,2}\1[0-9]{1,4}")
_VALUE = re.compile(r"[0-9]{1,2}:[0-9:]{2,5} [AP]M\b|\S+")
_MAX_LENGTH = 4000


def header(reading: Reading, names_row: Row, values_row: Row) -> dict[str, str]:
    """Values by upper-case name. The date and the result are recognised by their look, and anchor the others."""
    names = ",".join(names_row.cells).upper().replace(",", " ").split()
    if missing := [name for name in ("BARCODE", "DATE", "S.TIME", "RESULT") if name not in names]:
        reading.stop(Code.MISSING_COLUMN, "the header lacks this field", names_row.line, missing[0])
    if len(names_row.cells) > 1:
        return dict(zip(map(str.upper, names_row.cells), values_row.cells, strict=False))
    text = ",".join(values_row.cells)[:_MAX_LENGTH]
    values = list(_VALUE.finditer(text))
    date, result = names.index("DATE"), names.index("RESULT")
    dated = next((n for n, value in enumerate(values[:-1]) if _DATE.fullmatch(value[0])), None)
    judged = next((n for n in range((dated or 0) + 1, len(values)) if _is_result(text, values[n])), None)
    if dated is None or judged is None or result < date:
        # One of them is misspelt. If nothing else is amiss it is found by counting, and gets its own error.
        if len(values) not in (len(names), len(names) - ("LOTINFO" in names)):
            reading.stop(Code.MALFORMED, "expected the header's values, with a date and a result", values_row.line)
        dated, judged = date, result
    fields = {"DATE": values[dated][0], "RESULT": values[judged][0]} if judged < len(values) > dated else {}
    for group, found in (
        (names[:date], values[:dated]),
        (names[date + 1 : result], values[dated + 1 : judged]),
        (names[result + 1 :], values[judged + 1 :]),
    ):
        if (paired := _paired(group, found, text)) is None:
            message = f"the values of {', '.join(group)} can't be told apart"
            if "BARCODE" in group or "S.TIME" in group:
                reading.stop(Code.AMBIGUOUS, message, values_row.line, group[0])
            reading.warn(Code.AMBIGUOUS, message, values_row.line)
            paired = {" ".join(group): " ".join(value[0] for value in found)}
        fields |= paired
    return fields


def _is_result(text: str, value: re.Match[str]) -> bool:
    """Not a word inside a job's name, which has a single space before it."""
    return value[0].casefold() in RESULTS and (text[value.start() - 2].isspace() or "  " not in text)


def _paired(names: list[str], values: list[re.Match[str]], text: str) -> dict[str, str] | None:
    """A value may be blank, or hold single spaces. Wider gaps always separate two values."""
    words = [value[0] for value in values]
    phrases = re.split(r"\s{2,}|\t", text[values[0].start() : values[-1].end()]) if values else []
    if names[-1:] == ["JOB"] and len(words) >= len(names):
        last = len(names) - 1
        return dict(zip(names, [*words[:last], text[values[last].start() : values[-1].end()]], strict=True))
    if names == ["BARCODE", "INDEX"] and len(words) > 1:
        return {"BARCODE": text[values[0].start() : values[-2].end()], "INDEX": words[-1]}
    given = [name for name in names if name not in ("BARCODE", "LOTINFO", "JOB")]
    for candidates, cells in ((names, phrases), (given, phrases), (names, words), (given, words)):
        # An index is a number: alone before the date, anything else is the barcode.
        if len(candidates) == len(cells) and (candidates != ["INDEX"] or cells[0].isdigit()):
            return dict(zip(candidates, cells, strict=True))
    return None
