"""What may be a barcode in a file that could not be read, so that a trace can name the file as a gap."""

import re
from collections.abc import Iterator
from itertools import chain
from xml.sax.saxutils import unescape

from mes_pipeline.model.bounds import MAX_MENTIONS
from mes_pipeline.model.columns import BOARD_COLUMNS

_LONGEST = next(column.length for column in BOARD_COLUMNS if column.name == "barcode")
_SEPARATORS = b',;|\t\r"<>{}'
_TO_LINES = bytes.maketrans(_SEPARATORS, b"\n" * len(_SEPARATORS))
_OF_ONE_FORMAT = tuple(re.compile(rb"[^%b\r\n]{2,}" % each) for each in (b",", b";", b"\t", b"|", b'"', b"<>"))
_MEASURED = re.compile(rb"\s*[+-]?[0-9]*\.[0-9]+([eE][+-]?[0-9]+|um|mm)?\s*")
_PIECES = (re.compile(r"\S+"), re.compile(r"[^\s:='\[\]()]+"), re.compile(r"[0-9A-Za-z][0-9A-Za-z_./-]*"))
_BINARY = re.compile(rb"[\x01-\x03\x05-\x08\x0e-\x1b]")
_ASCII_RUN = re.compile(rb"[0-9A-Za-z_./-]{4,}")
_DAMAGED = re.compile("[\\ufffd\\ud800-\\udfff]")
_DIGITS = re.compile(r"\d{3}")
_SLICE = 2**20
_ANY_TOKENS = 5_000
"""Past this many, only the likely ones are kept."""
_HEAD_BYTES = 1500
"""In the header any word may be the barcode. Further down, short ones are pad numbers and designators."""


def _in_name(path: str) -> Iterator[str]:
    """Every run of the name's parts, since a barcode may itself hold the separator."""
    for name in path.split("/")[-4:]:
        for text in (name, re.sub(r"[0-9]{14}(?![0-9])", " ", name)):
            parts = list(re.finditer(r"[^\W_]+", text))[:24]
            yield from (text[first.start() : last.end()] for n, first in enumerate(parts) for last in parts[n:])


def _in_content(data: bytes, shortest: int) -> Iterator[str]:
    for cell in dict.fromkeys(data.replace(b"&amp;", b"&").translate(_TO_LINES).split(b"\n")):
        if len(cell) < shortest or _MEASURED.fullmatch(cell):
            continue
        if cell.isalnum():
            yield cell.decode()
        elif _BINARY.search(cell):
            yield from (run.decode() for run in _ASCII_RUN.findall(cell))
        else:
            for encoding in ("ascii",) if cell.isascii() else ("utf-8", "gb18030", "cp1252"):
                text = cell.decode(encoding, "replace").strip().replace("\\/", "/")
                pieces = [text, text.partition(":")[2].strip(), *(each for p in _PIECES for each in p.findall(text))]
                yield from (piece for piece in pieces if len(piece) >= shortest)


def _with_separators(head: bytes) -> Iterator[str]:
    """A barcode may hold the separators of every format but its own file's."""
    for cell in {cell for pattern in _OF_ONE_FORMAT for cell in pattern.findall(head)}:
        if cell.translate(_TO_LINES) != cell:
            yield from (unescape(cell.decode(encoding, "replace").strip()) for encoding in ("utf-8", "gb18030"))


def _is_likely(token: str) -> bool:
    """Unlike words, times and the whole numbers that machines measure."""
    return bool(_DIGITS.search(token)) and " " not in token and (len(token) > 8 or not token.isdigit())


def mentions(path: str, data: bytes) -> set[str]:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = data.decode("utf-16", "replace").encode()
    data = data.replace(b"\0", b"")  # What is left of UTF-16 with no mark is its ASCII.
    # In overlapping slices, so that a large file's cells are never all in memory.
    slices = (data[max(0, at - 4 * _LONGEST) : at + _SLICE] for at in range(0, len(data), _SLICE))
    rest = (token for part in slices for token in _in_content(part, 5))
    head = data[:_HEAD_BYTES]
    found: set[str] = set()
    for token in chain(_in_name(path), _in_content(head, 2), _with_separators(head), rest):
        fits = len(token) <= _LONGEST and not _DAMAGED.search(token)
        if fits and (len(found) < _ANY_TOKENS or _is_likely(token)):
            found.add(token)
            if len(found) == MAX_MENTIONS:
                break
    return found
