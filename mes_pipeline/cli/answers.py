"""What the commands that answer questions share: tables, gaps and JSON."""

import json
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import make_dataclass
from datetime import datetime
from typing import Annotated, Any

from cyclopts import Parameter

from mes_pipeline.cli.terminal import say
from mes_pipeline.quality.filters import F, Scope, asked
from mes_pipeline.quality.gaps import Gap
from mes_pipeline.quality.trace import plain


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


def print_gaps(gaps: Sequence[Gap]) -> None:
    say()
    say("Gaps: this answer may be incomplete." if gaps else "No gaps: every file that has arrived is accounted for.")
    for gap in gaps:
        say(f"  {gap.message}")


def options(filter_: type[Scope]) -> Any:
    """A filter's fields as a command's options. They arrive as typed, and `asked` reads them as it reads a URL's."""
    spelled = {"first_day": ["--from", "--first-day"], "last_day": ["--to", "--last-day"]}
    spelled |= {"since": ["--from", "--since"], "until": ["--to", "--until"]}
    fields = [
        (name, Annotated[str | None, Parameter(name=spelled.get(name), help=field.description)], None)
        for name, field in filter_.model_fields.items()
    ]
    holder = make_dataclass("Options", fields, kw_only=True)
    holder.__module__ = __name__  # Cyclopts does not look into a class that seems to be the standard library's.
    return Annotated[holder | None, Parameter(name="*")]


def read_options(filter_: type[F], given: Any) -> F:
    return asked(filter_, **(vars(given) if given else {}))
