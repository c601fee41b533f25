"""Validate many reports in one batch, and lead each failure back to its file, line, column and value."""

import json
import weakref
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from mes_pipeline.model.bounds import MAX_PACKED_BYTES
from mes_pipeline.model.columns import BOARD_COLUMNS, INSPECTION_COLUMNS, INSPECTION_EXTRA, KINDS, Column
from mes_pipeline.model.layouts import ARROW_TYPES, Details, Layout
from mes_pipeline.model.problems import MAX_PROBLEMS, Code, Problem, shorten
from mes_pipeline.model.reports import Inspection, Report
from mes_pipeline.model.schemas import NOT_UNICODE, Finder, Rule, breaches

_HEADER = (*INSPECTION_COLUMNS, INSPECTION_EXTRA)
_WIDEST_NUMBER = 24

_sound_layouts: weakref.WeakValueDictionary[str, Layout] = weakref.WeakValueDictionary()
"""Those that have passed, for as long as `layouts` remembers them."""


@dataclass(frozen=True)
class _Part:
    """Some rows of a batch: one inspection's header, its boards, or its details of one kind."""

    report: int
    ordinal: int
    inspection: Inspection
    name: str


@dataclass
class _Verdict:
    errors: list[Problem] = field(default_factory=list)
    total: int = 0
    lines: set[int] = field(default_factory=set)
    mends: list[tuple[_Part, int, Column, Any]] = field(default_factory=list)


def check_reports(
    reports: Sequence[Report], corrections: Sequence[Mapping[str, str]] | None = None, find: Finder = breaches
) -> list[Report]:
    """The same reports, those that break a rule turned into rejections. `corrections` has an entry per report."""
    corrections = corrections or [{}] * len(reports)
    verdicts = [_Verdict() for _ in reports]
    for part, column, rule, rows in _failures(reports, find):
        _record(verdicts[part.report], reports[part.report], corrections[part.report], part, column, rule, rows)
    checked = []
    for report, verdict in zip(reports, verdicts, strict=True):
        if verdict.mends:
            # What a correction says is validated like anything else, and can't be corrected in turn.
            checked += check_reports([_mended(report, verdict.mends)], find=find)
        else:
            checked.append(_judged(report, verdict))
    return checked


def _array(cells: list[Any], column: Column) -> pa.Array:
    try:
        return pa.array(cells, ARROW_TYPES[column.type])
    except (ValueError, TypeError, OverflowError):
        return pa.array([_representable(cell, column) for cell in cells], ARROW_TYPES[column.type])


def _representable(cell: Any, column: Column) -> Any:
    """A cell that Arrow can't hold becomes one that breaks a rule, so that it stops its own file only."""
    try:
        pa.scalar(cell, ARROW_TYPES[column.type])
    except (ValueError, TypeError, OverflowError):
        return {"text": NOT_UNICODE, "integer": -1}.get(column.type)
    return cell


def _field(owner: object, name: str) -> Any:
    value = getattr(owner, name)
    return json.dumps(dict(value), ensure_ascii=False) if name == "extra" else value


def _records(columns: tuple[Column, ...], owners: Sequence[object]) -> tuple[tuple[Column, ...], pa.Table]:
    arrays = {column: _array([_field(owner, column.name) for owner in owners], column) for column in columns}
    used = tuple(column for column in columns if column.required or arrays[column].null_count < len(owners))
    return used, pa.table({column.name: arrays[column] for column in used})


def _stacked(columns: tuple[Column, ...], tables: list[pa.Table], rows: int) -> tuple[tuple[Column, ...], pa.Table]:
    table = pa.concat_tables(tables, promote_options="default")
    for column in columns:
        if column.required and column.name not in table.schema.names:
            table = table.append_column(column.name, pa.nulls(rows, ARROW_TYPES[column.type]))
    return tuple(column for column in columns if column.name in table.schema.names), table


def _located(
    batch: tuple[tuple[Column, ...], pa.Table], sizes: list[int], find: Finder
) -> Iterator[tuple[int, Column, Rule, np.ndarray]]:
    """Each failure with the number of the part that it is in, and its rows within that part."""
    if not batch[0] or not sum(sizes):
        return
    starts = np.array([0, *accumulate(sizes)])
    for column, rule, found in find(*batch):
        rows = found.to_numpy().astype(np.int64)
        cuts = np.searchsorted(rows, starts)
        for n in np.flatnonzero(np.diff(cuts)):
            yield int(n), column, rule, rows[cuts[n] : cuts[n + 1]] - starts[n]


def _with_rows(table: pa.Table, rows: int) -> pa.Table:
    """A table with no columns has no rows either, and would shift those after it in a batch."""
    return table if table.num_columns else pa.table({"": pa.nulls(rows)})


def _failures(reports: Sequence[Report], find: Finder) -> Iterator[tuple[_Part, Column, Rule, np.ndarray]]:
    headers = [
        _Part(n, ordinal, inspection, "inspection")
        for n, report in enumerate(reports)
        for ordinal, inspection in enumerate(report.inspections or report.drafts)
    ]
    for n, *failure in _located(_records(_HEADER, [part.inspection for part in headers]), [1] * len(headers), find):
        yield headers[n], *failure  # type: ignore[misc]
    boards = _records(BOARD_COLUMNS, [board for part in headers for board in part.inspection.boards])
    for n, column, rule, rows in _located(boards, [len(part.inspection.boards) for part in headers], find):
        yield replace(headers[n], name="boards"), column, rule, rows
    by_kind: dict[str, list[tuple[_Part, Details]]] = defaultdict(list)
    for part in headers:
        for details in part.inspection.details:
            name = details.layout.kind.name
            by_kind[name].append((_Part(part.report, part.ordinal, part.inspection, name), details))
    for name, members in by_kind.items():
        yield from _detail_failures(name, members, find)


def _detail_failures(
    name: str, members: list[tuple[_Part, Details]], find: Finder
) -> Iterator[tuple[_Part, Column, Rule, np.ndarray]]:
    kind = KINDS[name]
    sizes = [details.rows for _, details in members]
    values = _stacked(kind.measured, [_with_rows(details.values, details.rows) for _, details in members], sum(sizes))
    for n, column, rule, rows in _located(values, sizes, find):
        yield members[n][0], column, rule, rows
    users: dict[Layout, list[_Part]] = defaultdict(list)
    for part, details in members:
        if details.layout.digest not in _sound_layouts:
            users[details.layout].append(part)
        if _packed_bytes(details) > MAX_PACKED_BYTES:
            too_much = Rule(Code.FILE_TOO_LARGE, f"the {name} are too many or too long to store", lambda cells: cells)
            yield part, kind.by_name["file_line"], too_much, np.array([0])
    if layouts := list(users):
        sizes = [layout.rows for layout in layouts]
        shared = _stacked(kind.shared, [_with_rows(layout.table, layout.rows) for layout in layouts], sum(sizes))
        sound = set(layouts)
        for n, column, rule, rows in _located(shared, sizes, find):
            sound.discard(layouts[n])
            yield from ((part, column, rule, rows) for part in users[layouts[n]])
        _sound_layouts.update({layout.digest: layout for layout in sound})


def _packed_bytes(details: Details) -> int:
    """At most: every number at its widest, and text grown by escaping."""
    values = details.values
    if 7 * values.get_total_buffer_size() < MAX_PACKED_BYTES:
        return 0
    texts = [cells.unique() for cells in values.columns if cells.type == pa.string()]
    numbers = values.schema.types.count(pa.float64())
    return int(details.rows * (_WIDEST_NUMBER * numbers + 6 * len(texts) + 8) + 4 * sum(text.nbytes for text in texts))


def _cell(part: _Part, row: int, column: Column) -> tuple[Any, str]:
    """The value, and a key made of the inspection, the row's own names and the column."""
    place = f"{part.ordinal + 1}/{part.name}"
    if part.name == "inspection":
        return _field(part.inspection, column.name), f"{place}/{column.name}"
    if part.name == "boards":
        return getattr(part.inspection.boards[row], column.name), f"{place}/{row + 1}/{column.name}"
    table = part.inspection.tables[part.name]
    wanted = [name for name in ("component", "pad", "name", column.name) if name in table.schema.names]
    cells = {name: table[name][row].as_py() for name in wanted}
    names = " ".join(shorten(cell, 30) for name, cell in cells.items() if cell and name != column.name)
    return cells.get(column.name), f"{place}/{row + 1}{' ' if names else ''}{names}/{column.name}"


def _lines(report: Report, part: _Part, column: Column, rows: np.ndarray) -> list[int]:
    table = part.inspection.tables.get(part.name)
    if table is not None and "file_line" in table.schema.names:
        return table["file_line"].take(rows).to_pylist()
    return [report.header_lines.get(column.name, part.inspection.file_line)] * len(rows)


def _record(
    verdict: _Verdict,
    report: Report,
    corrections: Mapping[str, str],
    part: _Part,
    column: Column,
    rule: Rule,
    rows: np.ndarray,
) -> None:
    lines = _lines(report, part, column, rows)
    pairs = list(zip(rows.tolist(), lines, strict=True))
    if rule.code == Code.MISSING_VALUE and report.drafts:
        return  # A cell that could not be read is missing from the draft, and has its error already.
    if rule.code == Code.FILE_TOO_LARGE:
        verdict.errors.append(Problem(rule.code, rule.reason, lines[0]))
        pairs = []
    verdict.total += len(rows)
    verdict.lines.update(lines)
    heading = report.headings.get(column.name, column.name)
    for row, line in pairs:
        if len(verdict.errors) >= MAX_PROBLEMS and not corrections:
            break
        value, key = _cell(part, row, column)
        text = "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)
        if key in corrections:
            verdict.mends.append((part, row, column, _typed(corrections[key].strip(), column, part, value)))
        elif len(verdict.errors) < MAX_PROBLEMS:
            verdict.errors.append(Problem(rule.code, f'"{shorten(text)}" {rule.reason}', line, heading, text, key))


def _typed(text: str, column: Column, part: _Part, wrong: Any) -> Any:
    """A correction as a value of its column. One that is none leaves the cell wrong."""
    try:
        if column.name == "extra" and part.name == "inspection":
            return dict(json.loads(text or "{}"))
        if not text:
            return None
        if column.type == "time":
            time = datetime.fromisoformat(text)
            return time if time.tzinfo else time.replace(tzinfo=wrong.tzinfo)
        value = {"text": str, "integer": int, "number": float}[column.type](text)
        return _representable(value, column)
    except (ValueError, TypeError, AttributeError):
        return part.inspection.extra if column.name == "extra" else wrong


def _mended(report: Report, mends: list[tuple[_Part, int, Column, Any]]) -> Report:
    inspections = list(report.inspections or report.drafts)
    changes: dict[tuple[int, str, Column], dict[int, Any]] = defaultdict(dict)
    for part, row, column, value in mends:
        changes[part.ordinal, part.name, column][row] = value
    for (ordinal, name, column), cells in changes.items():
        old = inspections[ordinal]
        new: dict[str, Any]
        if name == "inspection":
            new = {column.name: cells[0]}
        elif name == "boards":
            boards = (replace(b, **{column.name: cells[n]}) if n in cells else b for n, b in enumerate(old.boards))
            new = {"boards": tuple(boards)}
        else:
            table = old.tables[name]
            arrays = dict(zip(table.schema.names, table.columns, strict=True))
            before = arrays[column.name].to_pylist() if column.name in arrays else [None] * table.num_rows
            arrays[column.name] = _array([cells.get(n, cell) for n, cell in enumerate(before)], column)
            new = {"tables": {**old.tables, name: pa.table(arrays)}}
        inspections[ordinal] = replace(old, **new)
    return replace(report, **{"drafts" if report.drafts else "inspections": tuple(inspections)})  # type: ignore[arg-type]


def _judged(report: Report, verdict: _Verdict) -> Report:
    if not verdict.total:
        return replace(report, drafts=()) if report.drafts else report
    errors = sorted([*report.errors, *verdict.errors], key=lambda problem: problem.file_line or 0)
    return replace(
        report,
        inspections=(),
        drafts=(),
        errors=tuple(errors[:MAX_PROBLEMS]),
        error_total=report.error_total + verdict.total,
        error_rows=report.error_rows + len(verdict.lines - {problem.file_line for problem in report.errors}),
    )
