"""Turn a grid into detail rows: a row for each of its rows, or, from a wide table, one for each measurement."""

import json
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mes_pipeline.formats.declared.declaration import Declaration
from mes_pipeline.formats.declared.header import barcode
from mes_pipeline.formats.declared.headings import Found, Plan
from mes_pipeline.formats.declared.units import factor, scaled
from mes_pipeline.formats.grid import NO_TEXT, Grid
from mes_pipeline.model.columns import KINDS, MEASUREMENTS
from mes_pipeline.model.layouts import ARROW_TYPES


def _values(it: Declaration, grid: Grid, found: Found) -> dict[str, pa.Array]:
    if not it.table.text_values:
        return {"value": grid.numbers(found.index, found.heading)}
    cells = grid.texts(found.index)
    worded = pc.is_in(pc.utf8_lower(cells), pa.array([word.lower() for word in it.table.text_values]))
    rest = replace(grid, columns={0: pc.if_else(worded, NO_TEXT, cells)})
    return {"value": rest.numbers(0, found.heading), "text": pc.if_else(worded, cells, NO_TEXT)}


def _results(it: Declaration, grid: Grid, found: Found) -> dict[str, pa.Array]:
    return dict(zip(("result", "machine_result"), grid.words(found.index, found.heading, it.meanings), strict=True))


def _extra(plan: Plan, grid: Grid) -> dict[str, pa.Array]:
    if not (found := plan.section("extra")):
        return {}
    rows = zip(*(grid.texts(each.index).to_pylist() for each in found.values()), strict=True)
    kept = ({name: cell for name, cell in zip(found, row, strict=True) if cell} for row in rows)
    return {"extra": pa.array([json.dumps(row, ensure_ascii=False) if row else None for row in kept], pa.string())}


def detail_rows(plan: Plan, grid: Grid) -> dict[str, pa.Array]:
    """The model's columns, and `barcode` if the rows have one."""
    it = plan.it
    model = KINDS[it.table.kind].by_name
    arrays = {"file_line": grid.lines} | _extra(plan, grid)
    for name, found in plan.columns.items():
        index, heading, place = found.index, found.heading, found.place
        if name == "barcode":
            arrays[name] = grid.converted(grid.texts(index), heading, lambda *cell: barcode(it, grid.reading, *cell))
        elif name == "result":
            arrays |= _results(it, grid, found)
        elif name == "verdict":
            arrays[name], arrays["operator_result"] = grid.words(index, heading, it.verdict_meanings)
        elif name == "value":
            arrays = _values(it, grid, found) | arrays
            if place.unit:
                arrays.setdefault("unit", pa.repeat(place.unit, len(grid)))
        elif model[name].type == "number":
            arrays[name] = grid.numbers(index, heading)
            if place.unit and (by := factor(place.unit, model[name].unit or place.unit)) and by != 1:
                arrays[name] = pa.array([scaled(value, by) for value in arrays[name].to_pylist()], pa.float64())
        elif model[name].type == "integer":
            arrays[name] = grid.integers(index, heading)
        else:
            texts = grid.texts(index)
            arrays[name] = pc.binary_join_element_wise(place.prefix, texts, "") if place.prefix else texts
    return arrays


def wide_rows(plan: Plan, grid: Grid) -> pa.Table:
    """The measurements of the first unit, then those of the second, and so on."""
    it, units = plan.it, len(grid)
    tables = []
    shared = {"file_line": grid.lines} | _extra(plan, grid)
    for name in it.table.steps:
        if not (found := plan.found.get(("value", name))):
            continue
        arrays: dict[str, Any] = shared | {"name": pa.repeat(name, units)} | _values(it, grid, found)
        arrays["unit"] = pa.repeat(pa.scalar(it.table.steps[name].unit, pa.string()), units)
        for end in ("low", "high"):
            if limit := plan.found.get((end, name)):
                arrays[end] = grid.numbers(limit.index, limit.heading)
        if call := plan.found.get(("result", name)):
            arrays |= _results(it, grid, call)
        tables.append(pa.table(arrays))
    empty = pa.schema([(c.name, ARROW_TYPES[c.type]) for c in MEASUREMENTS.columns if c.required]).empty_table()
    return pa.concat_tables([empty, *tables], promote_options="default").sort_by("file_line")
