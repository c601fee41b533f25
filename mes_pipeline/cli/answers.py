"""What the commands that answer questions share: their filters as options, and their gaps."""

import re
from collections.abc import Sequence
from dataclasses import make_dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from mes_pipeline.cli.terminal import say
from mes_pipeline.quality.filters import BadQuestion, F, Scope, asked
from mes_pipeline.quality.gaps import Gap

_ENDS = {"first_day": "--from", "last_day": "--to", "since": "--from", "until": "--to"}


def print_gaps(gaps: Sequence[Gap]) -> None:
    say()
    say("Gaps: this answer may be incomplete." if gaps else "No gaps: every file that has arrived is accounted for.")
    for gap in gaps:
        say(f"  {gap.message}")


def _spellings(field: str) -> list[str]:
    own = f"--{field.replace('_', '-')}"
    return [_ENDS[field], own] if field in _ENDS else [own]


def options(filter_: type[Scope]) -> Any:
    """A filter's fields as a command's options. They arrive as typed, and `asked` reads them as it reads a URL's."""
    fields = [
        (name, Annotated[str | None, Parameter(name=_spellings(name), help=field.description)], None)
        for name, field in filter_.model_fields.items()
    ]
    holder = make_dataclass("Options", fields, kw_only=True)
    holder.__module__ = __name__  # Cyclopts does not look into a class that seems to be the standard library's.
    return Annotated[holder | None, Parameter(name="*")]


def read_options(filter_: type[F], given: Any) -> F:
    try:
        return asked(filter_, **(vars(given) if given else {}))
    except BadQuestion as error:
        named = re.compile(f"^({'|'.join(filter_.model_fields)})(?=: )", re.MULTILINE)
        raise BadQuestion(named.sub(lambda field: _spellings(field[1])[0], str(error))) from None
