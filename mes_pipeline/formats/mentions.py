"""What may be a barcode in a file that could not be read, so that a trace can name the file as a gap."""

import re
from collections.abc import Iterator

from mes_pipeline.model.bounds import MAX_MENTIONS
from mes_pipeline.model.columns import BOARD_COLUMNS

_LONGEST = next(column.length for column in BOARD_COLUMNS if column.name == "barcode")
_SEPARATORS = b',;|\t\r"<>{}'
_TO_LINES = bytes.maketrans(_SEPARATORS, b"\n" * len(_SEPARATORS))
_MEASURED = re.compile(rb"\s*[+-]?[0-9]*\.[0-9]+([eE][+-]?[0-9]+|um|mm)?\s*")
_PIECES = (re.compile(r"\S+"), re.compile(r"[^\s:='\[\]()]+"), re.compile(r"[0-9A-Za-z][0-9A-Za-z_./-]*"))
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
        for encoding in ("ascii",) if cell.isascii() else ("utf-8", "gb18030", "cp1252"):
            text = cell.decode(encoding, "replace").strip().replace("\\/", "/")
            pieces = [text]
            if not (text.isascii() and text.isalnum()):
                pieces += [text.partition(":")[2].strip(), *(each for p in _PIECES for each in p.findall(text))]
            yield from (piece for piece in pieces if len(piece) >= shortest)


def _likelihood(token: str) -> int:
    """Past the limit, long mixes of letters and digits are kept before words and plain numbers."""
    digits = sum(map(str.isdigit, token))
    return (digits >= 4 and " " not in token) + (digits >= 4 and (digits < len(token) or digits > 8))


def mentions(path: str, data: bytes) -> set[str]:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = data.decode("utf-16", "replace").encode()
    data = data.replace(b"\0", b"")  # What is left of UTF-16 with no mark is its ASCII.
    first = dict.fromkeys([*_in_name(path), *_in_content(data[:_HEAD_BYTES], 2)])
    rest = list(dict.fromkeys(_in_content(data, 5)))
    if len(first) + len(rest) > MAX_MENTIONS:
        rest.sort(key=_likelihood, reverse=True)
    fit = (token for token in first | dict.fromkeys(rest) if len(token) <= _LONGEST and "\ufffd" not in token)
    return {token for token, _ in zip(fit, range(MAX_MENTIONS), strict=False)}
