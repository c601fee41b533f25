"""The --json option, and printing that is safe for a terminal."""

import sys
from typing import Annotated

from cyclopts import Parameter

Json = Annotated[bool, Parameter(name="--json", negative="", help="Print JSON.")]


def say(line: str = "") -> None:
    """A file's text may hold escape sequences, or characters that the terminal's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    print(shown.encode(encoding, "backslashreplace").decode(encoding))
