"""A delimited file as rows of cells, whether a machine, an editor or a spreadsheet saved it last."""

import codecs
import csv
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from mes_pipeline.formats.reading import Reading
from mes_pipeline.model.bounds import MAX_COLUMNS, MAX_LINES
from mes_pipeline.model.problems import Code

_HEAD_BYTES = 8192
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_SEPARATORS = b",;\t|"
_HINT = re.compile(rb'"?sep=([,;\t|])"?\r?\n')
_QUOTED = re.compile(rb'"[^"\n]*"')
_BETWEEN_DIGITS = re.compile(rb"[0-9],(?=[0-9])")


class Row(NamedTuple):
    line: int
    cells: list[str]
    """Stripped, and without the empty ones at the end."""
    width: int
    """How many cells it had with those."""
    start: int
    end: int
    """Its place in `Sheet.body`."""

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


def plain(name: str) -> str:
    """A heading or key as it is compared: letter case, spaces, full-width forms and a closing colon don't count."""
    return _plain(name[:200])


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    return re.sub(r"[\s_]+|:\s*$", "", unicodedata.normalize("NFKC", name).casefold()).replace("μ", "u")


@dataclass(frozen=True)
class Sheet:
    reading: Reading
    body: bytes
    """The file in UTF-8."""
    separator: str

    def line_at(self, offset: int) -> int:
        return self.body.count(b"\n", 0, offset) + 1

    def rows(self, start: int = 0) -> Iterator[Row]:
        """From the offset `start`, leaving out empty rows and `#` comments."""
        body, end, first = self.body, start, self.line_at(start)

        def lines() -> Iterator[str]:
            nonlocal end
            while end < len(body):
                begin, end = end, body.find(b"\n", end) + 1 or len(body)
                if end - begin > MAX_COLUMNS and body.count(self.separator.encode(), begin, end) > MAX_COLUMNS:
                    message = f"the line has more than {MAX_COLUMNS:,} cells"
                    self.reading.stop(Code.FILE_TOO_LARGE, message, self.line_at(begin))
                yield body[begin:end].rstrip(b" \r\n").decode() + "\n"

        # Strict, or a quote that is never closed would swallow the rows after it.
        reader = csv.reader(lines(), delimiter=self.separator, skipinitialspace=True, strict=True)
        line = first
        try:
            for raw in reader:
                cells = list(map(str.strip, raw))
                while cells and not cells[-1]:
                    cells.pop()
                if cells and not (len(cells) == 1 and cells[0].startswith(("# ", "sep="))):
                    yield Row(line, cells, len(raw), start, end)
                line, start = first + reader.line_num, end
        except csv.Error as error:
            self.reading.stop(Code.MALFORMED, f"the line can't be split into cells: {error}", line)


def open_sheet(reading: Reading, encoding: str, separator: str = ",") -> Sheet:
    """`separator` is the machine's. The file may have been saved with another, and with decimal commas."""
    body = _utf8(reading, encoding)
    if b"\n" not in body:
        body = body.replace(b"\r", b"\n")
    if len(body) > MAX_LINES and body.count(b"\n") > MAX_LINES:
        reading.stop(Code.FILE_TOO_LARGE, f"the file has more than {MAX_LINES:,} lines")
    sheet = Sheet(reading, body, _separator(body[:_HEAD_BYTES], separator))
    if (at := body.find(b"\0")) >= 0:
        if body.count(b"\0", 0, 40) >= 10 and b"\0\0\0\0" not in body[:40]:
            reading.stop(Code.WRONG_ENCODING, f"the file is UTF-16 with no byte-order mark; save it as {encoding}", 1)
        reading.stop(Code.MALFORMED, "the file holds NUL bytes, so it is damaged or not text", sheet.line_at(at))
    if b"," in body and (sheet.separator != "," or b'"' in body):
        reading.decimal_mark = max(".,", key=lambda mark: len(_decimals(mark, sheet.separator).findall(body, 0, 2**20)))
    return sheet


def refuse_utf8(reading: Reading, encoding: str) -> None:
    """Stops if the file is UTF-8 where its format says otherwise. It would read, but as the wrong characters."""
    data = reading.data
    if encoding.lower() in ("utf-8", "utf8") or data.isascii() or data.startswith(_MARKS):
        return
    if "\ufffd" not in data.decode(errors="replace"):
        message = f"the file is UTF-8, not {encoding}; save it as {encoding}, or as UTF-8 with a byte-order mark"
        reading.stop(Code.WRONG_ENCODING, message, 1)


def _utf8(reading: Reading, encoding: str) -> bytes:
    data = reading.data
    cut = data.find(b"\n", _HEAD_BYTES // 4) + 1
    # Often only the header needs decoding, which for GBK saves a quarter of the time that the whole reading takes.
    if cut and not data.startswith(_MARKS[1:]) and "16" not in encoding and (tail := data[cut:]).isascii():
        return reading.text(encoding, cut).encode() + tail
    return reading.text(encoding).encode()


def _separator(head: bytes, declared: str) -> str:
    if hint := _HINT.match(head):
        return hint[1].decode()
    if not any(other in head for other in _SEPARATORS.replace(declared.encode(), b"")):
        return declared
    head = _QUOTED.sub(b"", head)
    counts: dict[str, float] = {each: head.count(each.encode()) for each in declared + _SEPARATORS.decode()}
    counts[","] -= len(_BETWEEN_DIGITS.findall(head)) / 2  # These may be decimal commas.
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] >= len(head.split(b"\n")) / 8 else declared


@lru_cache
def _decimals(mark: str, separator: str) -> re.Pattern[bytes]:
    """Finds the cells in which the mark can only be a decimal one, as in 0,5 and unlike in 1,234."""
    edge = re.escape('"\n\r' + separator.replace(mark, ""))
    number = rf"(?![1-9]\d{{0,2}}[{mark}]\d{{3}}(?![\deE]))\d+[{mark}]\d+(?:[eE][+-]?\d+)?"
    return re.compile(rf"[{edge}] *[+-]?{number} *[A-Za-z%]{{0,4}}(?=[{edge}]|$)".encode())
