"""The --json option, and lines and tables that are safe for a terminal."""

import json
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated, Any

from cyclopts import Parameter

from mes_pipeline.model.plain import plain

Json = Annotated[bool, Parameter(name="--json", negative="", help="Print JSON.")]


def say(line: str = "") -> None:
    """A file's text may hold escape sequences, or characters that the terminal's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    print(shown.encode(encoding, "backslashreplace").decode(encoding))


def print_json(answer: Any) -> None:
    print(json.dumps(answer, default=plain))


def cell(value: Any) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    return "-" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def aligned(rows: Iterable[Sequence[Any]]) -> list[str]:
    """Never cut or wrapped: a barcode must stay whole."""
    texts = [[cell(value) for value in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*texts, strict=True)]
    return ["  ".join(t + " " * (w - _width(t)) for t, w in zip(row, widths, strict=True)).rstrip() for row in texts]


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    for line in aligned([headings, *rows]):
        say(line)
