"""What can be wrong: a located problem in a file, and the errors that stop a command."""

from dataclasses import dataclass
from enum import StrEnum

MAX_PROBLEMS = 200
"""How many of a file's errors are kept. The rest are counted."""


class Code(StrEnum):
    """Stable names that programs may match on."""

    BAD_FILE_NAME = "BAD_FILE_NAME"
    WRONG_EXTENSION = "WRONG_EXTENSION"
    WRONG_ENCODING = "WRONG_ENCODING"
    EMPTY_FILE = "EMPTY_FILE"
    FILE_TOO_LARGE = "FILE_TOO_LARGE"
    TOO_DEEP = "TOO_DEEP"
    CUT_OFF = "CUT_OFF"
    MALFORMED = "MALFORMED"
    MISSING_COLUMN = "MISSING_COLUMN"
    MISSING_VALUE = "MISSING_VALUE"
    NOT_A_NUMBER = "NOT_A_NUMBER"
    NOT_A_TIME = "NOT_A_TIME"
    AMBIGUOUS = "AMBIGUOUS"
    UNKNOWN_WORD = "UNKNOWN_WORD"
    UNKNOWN_UNIT = "UNKNOWN_UNIT"
    OUT_OF_RANGE = "OUT_OF_RANGE"
    TOO_LONG = "TOO_LONG"
    COUNT_MISMATCH = "COUNT_MISMATCH"
    BAD_BARCODE_BLOCK = "BAD_BARCODE_BLOCK"
    DAMAGED_BARCODE = "DAMAGED_BARCODE"
    UNKNOWN_COLUMN = "UNKNOWN_COLUMN"
    READ_FAILED = "READ_FAILED"
    REPEATED_KEY = "REPEATED_KEY"
    ALREADY_TAKEN = "ALREADY_TAKEN"
    UNKNOWN_REFERENCE = "UNKNOWN_REFERENCE"
    OPENING_CLOSED = "OPENING_CLOSED"
    IMPORT_WRITE_CONFLICT = "IMPORT_WRITE_CONFLICT"


def shorten(text: str, length: int = 60) -> str:
    """Cut for a message, and with lone surrogates spelled out."""
    text = text if len(text) <= length else text[: length - 1] + "…"
    return text.encode(errors="backslashreplace").decode()


@dataclass(frozen=True)
class Problem:
    code: str
    message: str
    """Plain words that say what was found and what is valid: `"1O4.8" is not a number`."""
    file_line: int | None = None
    column: str | None = None
    """The column or field, as the file names it."""
    value: str | None = None
    key: str | None = None
    """Names the cell for a correction. None where no corrected value could mend the problem."""

    def __post_init__(self) -> None:
        # A problem quotes a damaged file, and must itself be fit to store and show.
        for name, length in (("message", 600), ("column", 200), ("value", 200)):
            if text := getattr(self, name):
                object.__setattr__(self, name, shorten(text, length))

    def describe(self, file_name: str) -> str:
        line = f" line {self.file_line}" if self.file_line else ""
        column = f", {self.column}" if self.column else ""
        return f"{file_name}{line}{column}: {self.message}"


class MesError(Exception):
    """A fault that the user can mend. Its message is shown as it is, without a traceback."""


class ConfigError(MesError):
    """A setting, `plant.toml` or a format declaration is wrong."""


class Refused(MesError):
    """A request that was turned down, and changed nothing. Programs may match on `code`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class NotFound(Refused):
    """What the request names is not there, or is not the caller's to see."""


class Conflict(Refused):
    """The request does not fit the present state."""


class Forbidden(Refused):
    """The caller may not do this."""
