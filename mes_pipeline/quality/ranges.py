"""Find the pads or test steps whose value lies in a range."""

from collections import defaultdict
from itertools import groupby

import sqlalchemy as sa

from mes_pipeline.model.columns import KINDS
from mes_pipeline.quality.filters import BadQuestion, ContainmentFilter
from mes_pipeline.quality.history import chunks
from mes_pipeline.storage.cells import layout_columns
from mes_pipeline.storage.tables.inspections import VALUES, headers

Hits = dict[int, dict[int | None, float]]
"""For each inspection, the matching value at each position."""

_FETCHED_ROWS = 1_000_000


def in_range(connection: sa.Connection, asked: ContainmentFilter, which: list[sa.ColumnElement[bool]]) -> Hits:
    import numpy as np  # Only for this kind of question.

    from mes_pipeline.storage.matrix import matrix, read_packed

    metric, kind = str(asked.metric), KINDS["measurements" if asked.metric == "value" else "pads"]
    values, names = VALUES[kind.name], [name for name in ("name", "component") if name in kind.by_name]
    query = sa.select(values.c.layout_id, headers.c.id).where(values.c.inspection_id == headers.c.id, *which)
    candidates = sorted(connection.execute(query))
    layouts = layout_columns(connection, kind, {layout_id for layout_id, _ in candidates}, [*names, "position"])
    below, above = (np.nan if bound is None else bound for bound in (asked.below, asked.above))
    hits: Hits = defaultdict(dict)
    wanted, is_known = asked.component and asked.component.casefold(), False
    for layout_id, group in groupby(candidates, lambda candidate: candidate.layout_id):
        positions = layouts[layout_id]["position"]
        named = enumerate(zip(*(layouts[layout_id][name] for name in names), strict=True))
        if not (rows := [n for n, its in named if not wanted or wanted in (each.casefold() for each in its if each)]):
            continue
        is_known = True
        for some in chunks((candidate.id for candidate in group), _FETCHED_ROWS // max(len(positions), 200)):
            packed = read_packed(connection, kind, some, [metric])
            cells = [_picked(each[metric], rows, len(positions)) for each in packed.values()]
            numbers, ids = matrix(cells, len(rows)), list(packed)
            under, over = below - numbers, numbers - above
            margin = np.minimum(under, over) if above < below else np.fmax(under, over)
            lines, columns = np.nonzero(margin > 0)
            for n in np.argsort(margin[lines, columns]).tolist():  # The furthest is written last.
                hits[ids[lines[n]]][positions[rows[columns[n]]]] = float(numbers[lines[n], columns[n]])
    if candidates and wanted and not is_known:
        raise BadQuestion(f'None of these inspections has a component or step named "{asked.component}".')
    return hits


def _picked(cells: bytes, rows: list[int], count: int) -> bytes:
    width = len(cells) // count
    return cells if len(rows) == count else b"".join([cells[n * width : (n + 1) * width] for n in rows])
