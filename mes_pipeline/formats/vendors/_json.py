"""JSON in which every object knows its line and its path, and every number is the text that the file printed."""

import json
import re
from collections.abc import Iterator
from typing import Any

from mes_pipeline.formats.reading import Reading
from mes_pipeline.formats.vendors._rows import refuse_crowded
from mes_pipeline.model.bounds import MAX_DEPTH
from mes_pipeline.model.problems import Code

_NEXT_BRACKET = re.compile(r'(?:[^"{}\[\]]++|"(?:[^"\\]++|\\.)*+")*+([{}\[\]])', re.DOTALL)
_SPACE = re.compile(r"\s*")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_UNFINISHED_TOKEN = re.compile(r"[\w.+\\-]{0,40}\s*")


class Number(str):
    """Tells 1.5 from "1.5"."""

    __slots__ = ()


class Node:
    """An object. Asking it for a value of the wrong shape records an error and gives nothing."""

    __slots__ = ("fields", "line", "path", "reading")

    def __init__(self, reading: Reading, fields: dict[str, Any], line: int, path: str = "") -> None:
        self.reading, self.fields, self.line, self.path = reading, fields, line, path

    def word(self, key: str) -> str | None:
        """A text, number or boolean as text; None if it is absent, null or blank."""
        value = self.fields.get(key)
        if isinstance(value, str):
            return (value if value.isascii() else _LONE_SURROGATE.sub("\ufffd", value)).strip() or None
        if isinstance(value, bool):
            return "true" if value else "false"
        if value is not None:
            self._misshapen(key, "a text or a number")
        return None

    def cell(self, key: str) -> tuple[str | None, int, str]:
        """The same with its line and column, as the methods of `Reading` take them."""
        return self.word(key), self.line, self.path + key

    def child(self, key: str) -> "Node":
        """A missing object is empty."""
        if not isinstance(value := self.fields.get(key), Node):
            if value is not None:
                self._misshapen(key, "an object")
            value = Node(self.reading, {}, self.line)
        value.path = f"{self.path}{key[:100]}."
        return value

    def each(self, key: str) -> list["Node"]:
        """A list of objects. A missing list is empty."""
        if (values := self.fields.get(key)) is None:
            return []
        if not isinstance(values, list) or not all(isinstance(value, Node) for value in values):
            self._misshapen(key, "a list of objects")
            return []
        for at, value in enumerate(values):
            value.path = f"{self.path}{key}[{at}]."
        return values

    def printed(self, key: str) -> str:
        """Any value, as compact JSON."""
        return _printed(self.fields.get(key))

    def expect(self, what: str, *keys: str) -> None:
        """Stops at a document of another kind, which would otherwise give an error for each of its fields."""
        if not any(self.fields.get(key) is not None for key in keys):
            names = " or ".join(f'"{key}"' for key in keys)
            self.reading.stop(Code.MISSING_COLUMN, f"this is not {what}: it has no {names}", self.line, keys[0])

    def _misshapen(self, key: str, shape: str) -> None:
        self.reading.error(Code.MALFORMED, f"expected {shape}", self.line, self.path + key)


def _printed(value: Any) -> str:
    if isinstance(value, Node):
        return "{" + ",".join(f"{json.dumps(key)}:{_printed(cell)}" for key, cell in value.fields.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_printed, value))}]"
    return value if isinstance(value, Number) else json.dumps(value)


def _object_lines(reading: Reading, text: str) -> Iterator[int]:
    """The line on which each object opens, in the order in which they close: the decoder's order."""
    opened, lines, line, at = [], [], 1, 0
    while found := _NEXT_BRACKET.match(text, at):
        line += text.count("\n", at, at := found.end())
        if found[1] in "{[":
            opened.append(line)
            if len(opened) > MAX_DEPTH:
                reading.stop(Code.TOO_DEEP, f"values are nested more than {MAX_DEPTH} deep", line)
        elif opened:
            first = opened.pop()
            if found[1] == "}":
                lines.append(first)
    return iter(lines)


def documents(reading: Reading) -> list[Node]:
    """The file's reports: one object, a list of them, or one after another."""
    text = reading.text("utf-8")
    refuse_crowded(reading, sum(map(text.count, "{[,")), "values")
    lines = _object_lines(reading, text)
    decoder = json.JSONDecoder(
        object_hook=lambda fields: Node(reading, fields, next(lines)),
        parse_float=Number,
        parse_int=Number,
        parse_constant=Number,
    )
    found, at = [], 0
    try:
        while (space := _SPACE.match(text, at)) and space.end() < len(text):
            value, at = decoder.raw_decode(text, space.end())
            found += value if isinstance(value, list) else [value]
    except json.JSONDecodeError as error:
        if error.msg.startswith("Unterminated") or _UNFINISHED_TOKEN.fullmatch(text, error.pos):
            reading.stop(Code.CUT_OFF, "the file ends before its JSON does", error.lineno)
        reading.stop(Code.MALFORMED, f"this is not JSON: {error.msg}", error.lineno)
    if not found or not all(isinstance(value, Node) for value in found):
        reading.stop(Code.MALFORMED, "expected a JSON object, or a list of them", 1)
    if len(found) > 1:
        for number, document in enumerate(found):
            document.path = f"[{number}]."
    return found
