"""Item workbooks at and past each limit: applied, previewed and exported."""

import io
import zipfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from benchmarks.limits_cap import apart
from mes_pipeline.items import export
from mes_pipeline.items.cells import FIELDS
from mes_pipeline.items.report import ImportReport
from mes_pipeline.model.bounds import (
    MAX_COLUMNS,
    MAX_FILE_BYTES,
    MAX_ITEM_CELLS,
    MAX_ITEM_LISTED,
    MAX_ITEM_ROWS,
    MAX_UNPACKED_BYTES,
)
from mes_pipeline_tests.factory import Factory
from mes_pipeline_tests.items.office import REFERENCES, Office, csv

ROWS = MAX_ITEM_ROWS - 2
_SHEET = "xl/worksheets/sheet1.xml"
_ROOM = MAX_UNPACKED_BYTES - 100_000


def _items(count: int, edition: int) -> Iterator[list[str]]:
    """Every cell is filled, and all that can differ between items and between editions do."""
    yield list(FIELDS)
    for n in range(count):
        own = f"{n}-{edition}"
        yield [
            *(f"C{n}", f"Resistor 0402 {own}", f"Kind {n % 40}", "pcs", f"size={own}; grade=A", f"471{own}"),
            *(f"{n}.{edition}", "USD", "standard", "piece", f"T{own}; B{own}", "atml", "MAIN"),
            *(f"{n + edition}", f"{edition}.{n:06}"),
        ]


def full_csv(count: int = ROWS, edition: int = 1) -> bytes:
    return csv(*map(",".join, _items(count, edition)))


def _xlsx(rows: Iterable[str], part: str = _SHEET, mark: str = "</sheetData>") -> bytes:
    """The template, with this XML put before the mark. A library would take longer to write it than we to read it."""
    out = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(export.template())) as template,
        zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
    ):
        for name in template.namelist():
            text = template.read(name).decode()
            book.writestr(name, text.replace(mark, "".join(chain(rows, [mark])), 1) if name == part else text)
    return out.getvalue()


def _row(line: int, cells: Iterable[str], columns: Iterable[str] = "ABCDEFGHIJKLMNO") -> str:
    each = (f'<c r="{at}{line}" t="inlineStr"><is><t>{c}</t></is></c>' for at, c in zip(columns, cells, strict=False))
    return f'<row r="{line}">{"".join(each)}</row>'


def _full_xlsx() -> bytes:
    return _xlsx(_row(line, cells) for line, cells in enumerate(_items(ROWS, 2), 1) if line > 1)


def _filled(part: str, *where: str) -> bytes:
    return _xlsx([part * (_ROOM // len(part))], *where)


def _listing(column: str, entry: str, count: int = MAX_ITEM_LISTED) -> bytes:
    cells = (";".join(entry.format(n * 200 + m) for m in range(200)) for n in range(count // 200))
    return csv(f"name,{column}", *(f"N{n},{cell}" for n, cell in enumerate(cells)))


PREVIEWED: dict[str, Callable[[], bytes]] = {
    "one row more": lambda: full_csv(ROWS + 1),
    "one row more, as xlsx": lambda: _xlsx([_row(MAX_ITEM_ROWS, "ab")]),
    "every cell wrong": lambda: csv(",".join(FIELDS), *[",".join(["#REF!"] * len(FIELDS))] * ROWS),
    "the widest header over the most rows": lambda: csv("name" + ",x" * (MAX_COLUMNS - 1), *map(str, range(ROWS))),
    "the most cells": lambda: _xlsx([f"<row>{'<c><v>1</v></c>' * 100}</row>"] * (MAX_ITEM_CELLS // 100 - 1)),
    "the most attributes": lambda: _listing("attributes", "{}=1"),
    "the most programs": lambda: _listing("programs", "P{}"),
    "200 programs more": lambda: _listing("programs", "P{}", MAX_ITEM_LISTED + 200),
    "a value in the farthest cell": lambda: _xlsx([_row(2, "ab"), _row(MAX_ITEM_ROWS - 1, "x", ["CZ"])]),
    "the largest unpacked size, of long names": lambda: _xlsx(
        _row(line, [f"L{line}", f"{line:x>30000}"]) for line in range(2, _ROOM // 30_200)
    ),
    "the same, of bare cells": lambda: _filled(f"<row>{'<c><v>1</v></c>' * 100}</row>"),
    "the same, of styles": lambda: _filled('<xf numFmtId="0"/>', "xl/styles.xml", "</cellXfs>"),
    "one byte more unpacked": lambda: _xlsx([" " * MAX_UNPACKED_BYTES]),
    "one byte more packed": lambda: bytes(MAX_FILE_BYTES + 1),
}


def _outcome(report: ImportReport) -> str:
    counts = ", ".join(f"{count:,} {kind}" for kind, count in report.summary if count)
    return counts or report.errors[0].code


def _load(factory: Factory, data: bytes) -> str:
    return _outcome(Office(factory).load(data))


def _preview(factory: Factory, data: bytes) -> str:
    return _outcome(Office(factory).preview(data))


def _export(factory: Factory) -> str:
    return f"{len(export.export(factory.store)) / 1e6:.0f} MB of xlsx"


def workbooks(factory: Factory) -> Iterator[str]:
    factory.configure(factory.store.settings.plant.read_text() + REFERENCES)
    yield apart("a workbook of the most rows, as CSV", _load, full_csv())
    yield apart("every one of them changed, as xlsx", _load, _full_xlsx())
    yield apart("their export", _export)
    for name, write in PREVIEWED.items():
        yield apart(f"dry run, {name}", _preview, write())
