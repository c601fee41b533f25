"""Read a report by its declaration: find the header and the table, then put the inspections together."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from itertools import groupby, islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mes_pipeline.formats.boards import worst_row
from mes_pipeline.formats.declared.blocks import read_blocks
from mes_pipeline.formats.declared.declaration import BARCODE_FIELDS, Declaration
from mes_pipeline.formats.declared.header import Cell, Header, interpret, name_fields, read_header, warn_unknown
from mes_pipeline.formats.declared.headings import Plan, numbered_plan, places, plan_of
from mes_pipeline.formats.declared.tables import detail_rows, wide_rows
from mes_pipeline.formats.format import Format
from mes_pipeline.formats.grid import Grid, read_grid
from mes_pipeline.formats.reading import Reading
from mes_pipeline.formats.sheet import Row, Sheet, open_sheet, plain, refuse_utf8
from mes_pipeline.model.bounds import MAX_HEADER_ROWS
from mes_pipeline.model.problems import Code
from mes_pipeline.model.reports import Board, Inspection

_MULTI_BYTE = ("gb", "big5", "shift", "sjis", "euc", "ks")

_Finder = Callable[[Sheet], tuple[list[Row], Plan, int]]
"""Gives the rows above the table, the plan of its columns, and the offset of its first row."""


def format_of(name: str, it: Declaration) -> Format:
    stamped = it.name_pattern and "inspected_at" in it.name_pattern.groupindex
    finder: _Finder
    if it.numbered:
        finder = partial(_find_numbered, numbered_plan(it))
    else:
        names = [frozenset(map(plain, place.name)) for _, place in places(it)]
        finder = partial(_find_by_headings, it, frozenset().union(*names), lru_cache(16)(partial(plan_of, it)))
    return Format(
        name,
        it.description,
        partial(_read, it, finder),
        tuple(extension.lower() for extension in it.extensions),
        it.name_pattern if stamped else None,
        it.checked_against,
    )


def _find_by_headings(
    it: Declaration, names: frozenset[str], planner: Callable[[tuple[str, ...]], Plan], sheet: Sheet
) -> tuple[list[Row], Plan, int]:
    reading = sheet.reading
    above: list[Row] = []
    for row in islice(sheet.rows(), MAX_HEADER_ROWS):
        if len(names.intersection(map(plain, row.cells))) >= min(3, len(it.table.columns) or 3):
            break
        above.append(row)
    else:
        refuse_utf8(reading, it.encoding)
        some = ", ".join(place.name[0] for _, place in islice(places(it), 4))
        reading.stop(
            Code.MISSING_COLUMN, f"no row holds the table's headings ({some}, …)", above[-1].line if above else 1
        )
    plan = planner(tuple(row.cells))
    for name in plan.unknown:
        warn_unknown(reading, name, row.line)
    for name in plan.repeated:
        reading.error(Code.AMBIGUOUS, "the table has this column twice", row.line, name)
    for name in plan.strays:
        reading.error(Code.AMBIGUOUS, "this limit has no measurement on its left", row.line, name)
    for name in plan.absent:
        reading.error(Code.MISSING_COLUMN, f'the table has no column "{name}"', row.line, name)
    return above, plan, row.end


def _find_numbered(plan: Plan, sheet: Sheet) -> tuple[list[Row], Plan, int]:
    """With no headings to go by, the header is the first row that is too long for a title."""
    it = plan.it
    last = max((p.cell or 0 for keys in (it.header, it.counts, it.extra) for p in keys.values()), default=0)
    above: list[Row] = []
    reading: Reading = sheet.reading
    for row in islice(sheet.rows(), MAX_HEADER_ROWS):
        if len(row.cells) > (last or plan.width) // 2:
            break
        above.append(row)
    else:
        reading.stop(Code.MALFORMED, f"no row has the {last or plan.width} cells that this format begins with", 1)
    return ([*above, row], plan, row.end) if last else (above, plan, row.start)


def _read(it: Declaration, find_table: _Finder, reading: Reading) -> Iterator[Inspection]:
    from_name = name_fields(it, reading) or {}
    if not it.encoding.lower().startswith(_MULTI_BYTE):  # A few characters of GBK can be valid UTF-8 by chance.
        refuse_utf8(reading, it.encoding)
    sheet = open_sheet(reading, it.encoding, it.separator)
    runs: Iterator[tuple[dict[str, Cell], pa.Table]]
    if it.table.shape == "blocks":
        above, table = read_blocks(it, reading, sheet.rows())
        rows, runs = table.num_rows, iter([({}, table)])
    else:
        above, plan, start = find_table(sheet)
        grid = read_grid(sheet, start, plan.types, it.missing)
        table = wide_rows(plan, grid) if it.table.shape == "wide" else pa.table(detail_rows(plan, grid))
        rows, runs = len(grid) + grid.skipped, _runs(plan, grid, table)
        reading.headings |= plan.headings
    reading.total_rows = max(rows, table.num_rows)
    header = read_header(it, reading, above)
    _compare_counts(reading, header, rows, table, sheet)
    for name, cell in header.fields.items():
        reading.headings.setdefault(name, cell.column)
        if cell.line and name != "result":
            reading.header_lines[name] = cell.line
    for cells, part in runs:
        line = next(iter(cells.values())).line if cells else header.line
        yield _inspection(it, reading, header, from_name | header.fields | cells, line, part)


def _runs(plan: Plan, grid: Grid, table: pa.Table) -> Iterator[tuple[dict[str, Cell], pa.Table]]:
    """Neighbouring rows with the same time and barcode are one inspection. In a wide table each row is one."""
    if not (found := plan.section("inspection")):
        yield {}, table
        return
    wide, start = plan.it.table.shape == "wide", 0
    each = table.num_rows // max(len(grid), 1)
    rows = zip(grid.lines.to_pylist(), *(grid.texts(f.index).to_pylist() for f in found.values()), strict=True)
    naming = [n for n, name in enumerate(found, 1) if name in ("inspected_at", "date", "time", *BARCODE_FIELDS)]
    for _, group in groupby(rows, lambda row: row if wide else [row[n] for n in naming]):
        (line, *texts), *others = group
        cells = {name: Cell(text or "", line, f.heading) for (name, f), text in zip(found.items(), texts, strict=True)}
        size = (len(others) + 1) * each
        yield cells, table.slice(start, size)
        start += size


def _compare_counts(reading: Reading, header: Header, rows: int, table: pa.Table, sheet: Sheet) -> None:
    """The number of rows exposes a cut-off file. Machines count failures in their own ways, so those only warn."""
    stated = {name: reading.integer(*cell) for name, cell in header.counts.items()}
    for name, count in stated.items():
        text, line, column = header.counts[name]
        if name == "rows" and count is not None and count != rows:
            message = f"the header declares {count:,} rows, and the table has {rows:,}"
            reading.error(Code.COUNT_MISMATCH, message, line, column, text)
        elif name == "rows" and line and not text:
            reading.warn(Code.MISSING_VALUE, "with no count, a file that is cut off can't be told", line, column)
        elif name != "rows" and count is not None and "result" in table.schema.names and not reading.error_total:
            found = pc.sum(pc.equal(table["result"], pa.scalar(name, pa.string())), min_count=0).as_py()
            if found != count:
                message = f"the header declares {count:,} such rows, and the table has {found:,}"
                reading.warn(Code.COUNT_MISMATCH, message, line, column)
    if not rows and stated.get("rows") is None:
        reading.error(
            Code.CUT_OFF, "the file ends before the first row of its table", sheet.line_at(len(sheet.body) - 1)
        )


def _boards_of_rows(reading: Reading, table: pa.Table) -> tuple[tuple[Board, ...], pa.Table]:
    """Boards that have no numbers are counted from 1 as they appear, which ties each row to its barcode."""
    barcodes = table["barcode"].combine_chunks()
    table = table.drop_columns("barcode")
    if "position" not in table.schema.names:
        coded = barcodes.dictionary_encode("encode")
        boards = tuple(Board(n, code) for n, code in enumerate(coded.dictionary.to_pylist(), 1))
        return boards, table.append_column("position", pc.add(coded.indices, pa.scalar(1, pa.int32())))
    found: dict[int | None, str | None] = {}
    pairs = zip(table["position"].to_pylist(), barcodes.to_pylist(), table["file_line"].to_pylist(), strict=True)
    for position, code, line in pairs:
        if found.get(position) is None:
            found[position] = code
        elif code and code != found[position]:
            message = f'board {position} has the barcode "{found[position]}" in an earlier row'
            reading.error(Code.BAD_BARCODE_BLOCK, message, line, reading.headings["barcode"], code)
    return tuple(Board(*board) for board in found.items() if board != (None, None)), table


def _check_positions(reading: Reading, boards: tuple[Board, ...], table: pa.Table) -> None:
    """A board that the barcode rows leave out could never be traced."""
    positions = table["position"]
    for stray in sorted(set(positions.unique().to_pylist()) - {None, *(board.position for board in boards)})[:20]:
        line = table["file_line"][positions.index(stray).as_py()].as_py()
        message = f"block {stray} is not in the rows of block numbers and barcodes"
        reading.error(Code.BAD_BARCODE_BLOCK, message, line, reading.headings["position"], str(stray))


def _inspection(
    it: Declaration, reading: Reading, header: Header, cells: Mapping[str, Cell], line: int, table: pa.Table
) -> Inspection:
    fields: dict[str, Any] = interpret(it, reading, cells)
    boards = header.boards
    if "barcode" in fields:
        boards = boards or (Board(None, fields["barcode"]),)
        del fields["barcode"]
    if "barcode" in table.schema.names:
        boards, table = _boards_of_rows(reading, table)
    elif header.boards and "position" in table.schema.names:
        _check_positions(reading, header.boards, table)
    if "result" not in fields:
        fields["result"] = worst_row(table)
    extra = {name: cell.text for name, cell in header.extra.items() if cell.text}
    return Inspection(**fields, file_line=line, extra=extra, boards=boards, tables={it.table.kind: table})
