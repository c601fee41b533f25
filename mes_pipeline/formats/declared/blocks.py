"""Test steps that are printed as a block of `Key: value unit` lines each."""

import json
import re
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from mes_pipeline.formats import spellings
from mes_pipeline.formats.declared.declaration import Declaration
from mes_pipeline.formats.declared.header import Cell, key_and_value, warn_unknown
from mes_pipeline.formats.declared.units import factor, scaled
from mes_pipeline.formats.reading import Reading, table_of
from mes_pipeline.formats.sheet import Row, plain
from mes_pipeline.formats.spellings import BadCell
from mes_pipeline.model.bounds import MAX_HEADER_ROWS, MAX_ROWS
from mes_pipeline.model.columns import MEASUREMENTS
from mes_pipeline.model.problems import Code

_UNIT = re.compile(r"(?<=[0-9. ])[A-Za-zµμΩΩ%°]{1,8}\Z")
_NUMBERS = ("value", "low", "high", "nominal")


def read_blocks(it: Declaration, reading: Reading, rows: Iterable[Row]) -> tuple[list[Row], pa.Table]:
    """The rows that are in no block, and the steps. The key of `name` opens a block."""
    table = it.table
    targets = {plain(name): name for name in table.extra}
    targets |= {plain(name): column for column, place in table.columns.items() for name in place.name}
    in_header = {plain(name) for keys in (it.header, it.counts, it.extra) for p in keys.values() for name in p.name}
    passed_over = set(map(plain, table.ignore))
    header: list[Row] = []
    blocks: list[dict[str, Cell]] = []
    for row in rows:
        key, value = key_and_value(row)
        target = targets.get(plain(key))
        if target == "name":
            blocks.append({})
        if len(blocks) > MAX_ROWS or len(header) > MAX_HEADER_ROWS:
            reading.stop(Code.FILE_TOO_LARGE, "the file has too many steps, or lines outside of any", row.line)
        if not blocks or (not target and plain(key) in in_header):
            header.append(row)
        elif target and target in blocks[-1]:
            reading.error(Code.MALFORMED, "the step has this line twice", row.line, key)
        elif target:
            blocks[-1][target] = Cell(value, row.line, key)
        elif value and plain(key) not in passed_over:
            passed_over.add(plain(key))
            warn_unknown(reading, key, row.line)
    return header, table_of(MEASUREMENTS, [_step(it, reading, block, block is blocks[-1]) for block in blocks])


def _quantity(it: Declaration, reading: Reading, cell: Cell, unit: str | None) -> tuple[float | None, str | None]:
    """The number in `unit` if one is given, or else in its own; and the unit that it is in."""

    def parse(text: str) -> tuple[float | None, str | None]:
        found = _UNIT.search(text[-10:])
        own = found[0] if found else None
        digits = text.removesuffix(own or "").strip()
        if digits in it.missing or digits.casefold() in map(str.casefold, it.table.text_values):
            return None, unit or own
        value = spellings.number(digits, reading.decimal_mark)
        if not own or not unit:
            return value, unit or own
        if (by := factor(own, unit)) is None:
            raise BadCell(Code.UNKNOWN_UNIT, f"can't be converted to {unit}, the unit of the value")
        return scaled(value, by), unit

    return reading.convert(*cell, parse) or (None, unit)


def _step(it: Declaration, reading: Reading, block: dict[str, Cell], last: bool) -> dict[str, Any]:
    columns, line = it.table.columns, block["name"].line
    for name, place in columns.items():
        if name not in block and not place.optional:
            code = Code.CUT_OFF if last else Code.MISSING_COLUMN
            reading.error(code, f'the step has no line "{place.name[0]}"', line, place.name[0])
    step: dict[str, Any] = {"file_line": line}
    unit = (block["unit"].text or None) if "unit" in block else None
    for name in _NUMBERS:
        if name in block:
            step[name], unit = _quantity(it, reading, block[name], unit)
    if "value" in block and step["value"] is None:
        word = block["value"].text.partition(" ")[0]
        step["text"] = None if word in ("", *it.missing) else word
    # A tester changes its range from one board to the next. Its history should stay in one unit.
    usual = columns["value"].unit if "value" in columns else None
    if usual and (by := factor(unit or usual, usual)):
        step, unit = step | {name: scaled(step[name], by) for name in _NUMBERS if name in step}, usual
    for name in block.keys() & {"name", "step_type", "component", "text"}:
        step[name] = columns[name].prefix + block[name].text if block[name].text else None
    if "result" in block:
        word = reading.word(*block["result"], it.meanings) or ""
        step |= {"result": it.meanings.get(word.casefold()), "machine_result": word or None}
    extra = {name: block[name].text for name in it.table.extra if name in block}
    return step | {"unit": unit, "extra": json.dumps(extra, ensure_ascii=False) if extra else None}
