"""XML as a tree of local names in which every element knows its line.

Built on expat, because libxml2 only estimates lines past 65,535 and a panel's export is longer than that.
"""

import re
from typing import Any, cast
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import webencodings

from mes_pipeline.formats.reading import Reading
from mes_pipeline.formats.vendors._rows import refuse_crowded
from mes_pipeline.model.bounds import MAX_DEPTH
from mes_pipeline.model.problems import Code

_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]{0,200}?encoding\s*=\s*["']([\w.-]+)""")


class Node(Element):
    __slots__ = ("line",)
    line: int

    def each(self, path: str) -> list["Node"]:
        return cast("list[Node]", self.findall(path))

    def child(self, *tags: str) -> "Node":
        """The element down this chain of tags. A missing one is empty, and has the line of its nearest ancestor."""
        node = self
        for tag in tags:
            if (found := node.find(tag)) is None:
                missing = Node(tags[-1])
                missing.line = node.line
                return missing
            node = cast("Node", found)
        return node

    def word(self, attribute: str | None = None) -> str | None:
        """An attribute, or the element's own text; None if it is blank."""
        return ((self.get(attribute) if attribute else self.text) or "").strip() or None

    def cell(self, attribute: str | None = None) -> tuple[str | None, int, str]:
        """The same with its line and column, as the methods of `Reading` take them."""
        return self.word(attribute), self.line, f"{self.tag}/@{attribute}" if attribute else self.tag


def parse(reading: Reading, *roots: str) -> Node:
    """The root element, which must be one of `roots`."""
    declared = _DECLARED_ENCODING.match(reading.data)
    encoding = declared[1].decode() if declared else "utf-8"
    if not webencodings.lookup(encoding):
        reading.stop(Code.WRONG_ENCODING, f'the file declares the unknown encoding "{encoding}"', 1)
    text = reading.text(encoding)
    refuse_crowded(reading, text.count("<") + text.count("="), "tags and attributes")
    body = text.lstrip()
    first_line = text.count("\n", 0, len(text) - len(body))
    builder, parser, depth = TreeBuilder(Node), expat.ParserCreate(), 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        node: Any = builder.start(tag.rpartition(":")[2], attributes)
        node.line = first_line + parser.CurrentLineNumber
        if (depth := depth + 1) > MAX_DEPTH:
            reading.stop(Code.TOO_DEEP, f"elements are nested more than {MAX_DEPTH} deep", node.line)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag.rpartition(":")[2])

    def refuse(*_: object) -> None:
        line = first_line + parser.CurrentLineNumber
        reading.stop(Code.MALFORMED, "the file declares XML entities or default attributes, which are not read", line)

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, builder.data
    parser.EntityDeclHandler = parser.AttlistDeclHandler = parser.SkippedEntityHandler = refuse
    ending = False
    try:
        parser.Parse(body, False)
        ending = True
        parser.Parse("", True)
    except expat.ExpatError as error:
        if ending:
            reading.stop(Code.CUT_OFF, "the file ends before its XML does", first_line + error.lineno)
        reading.stop(Code.MALFORMED, f"this is not XML: {expat.ErrorString(error.code)}", first_line + error.lineno)
    finally:
        # The handlers and the parser refer to each other, which would keep the tree until the next collection.
        parser.StartElementHandler = parser.EndElementHandler = parser.CharacterDataHandler = None
    root = cast("Node", builder.close())
    if root.tag not in roots:
        reading.stop(Code.MALFORMED, f"the root element is <{root.tag}>; expected <{'> or <'.join(roots)}>", root.line)
    return root
