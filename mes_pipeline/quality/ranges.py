"""Find the pads or test steps whose value lies in a range.

The summaries' least and greatest values rule most inspections out unread. An inspection's values never change under
its id, and one that is not summarised is read, so the answer is the same however far the summaries lag.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import sqlalchemy as sa

from mes_pipeline.model.columns import KINDS, PAD_METRICS, Kind
from mes_pipeline.quality.filters import BadQuestion, ContainmentFilter
from mes_pipeline.quality.history import chunks
from mes_pipeline.quality.statistics import EXTREME
from mes_pipeline.storage.matrix import matrix, read_packed
from mes_pipeline.storage.tables.inspections import LAYOUT_ROWS, VALUES, headers
from mes_pipeline.storage.tables.quality import blocks, members, moments

_FETCHED_ROWS = 1_000_000
_FETCHED_BLOCKS = 100

_Group = sa.Row[Any]
"""The inspections with one layout in one block of the summaries, or in none."""


def in_range(
    connection: sa.Connection, asked: ContainmentFilter, which: list[sa.ColumnElement[bool]]
) -> dict[int, dict[int | None, float]]:
    """For each inspection that matches, the furthest matching value at each position."""
    metric, kind = str(asked.metric), KINDS["measurements" if asked.metric == "value" else "pads"]
    groups = connection.execute(_groups(kind, asked, which)).all()
    named = None
    if asked.component and groups:
        named = _rows_named(connection, kind, {group.layout_id for group in groups}, asked.component)
    groups = [group for group in groups if named is None or group.layout_id in named]
    candidates: dict[tuple[int, int], list[int]] = defaultdict(list)
    for group in _not_ruled_out(connection, asked, [each for each in groups if {*each.ids} != {None}], named):
        candidates[group.layout_id, group.row_count] += (id_ for id_ in group.ids if id_ is not None)
    below, above = (np.nan if bound is None else bound for bound in (asked.below, asked.above))
    hits: dict[int, dict[int | None, float]] = defaultdict(dict)
    for (layout_id, count), its in candidates.items():
        rows = range(count) if named is None else named[layout_id]
        for some in chunks(sorted(its), max(_FETCHED_ROWS // max(count, 200), 1)):
            packed = read_packed(connection, kind, some, [metric])
            numbers, ids = (
                matrix([_picked(each[metric], rows, count) for each in packed.values()], len(rows)),
                [*packed],
            )
            under, over = below - numbers, numbers - above
            margin = np.minimum(under, over) if above < below else np.fmax(under, over)
            lines, columns = np.nonzero(margin > 0)
            positions = _positions(connection, kind, layout_id, [rows[n] for n in np.unique(columns).tolist()])
            for n in np.argsort(margin[lines, columns], kind="stable").tolist():  # The furthest is written last.
                hits[ids[lines[n]]][positions[rows[columns[n]]]] = float(numbers[lines[n], columns[n]])
    return hits


def _may_match(asked: ContainmentFilter, least: Any, greatest: Any, number: Any = float) -> Any:
    """Whether values with these extremes may be in the range. For arrays and for SQL columns."""
    if asked.above is None:
        return least <= number(asked.below)
    if asked.below is None:
        return greatest >= number(asked.above)
    under, over = least <= number(asked.below), greatest >= number(asked.above)
    return under & over if asked.above < asked.below else under | over


def _groups(kind: Kind, asked: ContainmentFilter, which: list[sa.ColumnElement[bool]]) -> sa.Select[Any]:
    """Among a group's `ids`, None stands for an inspection that its own extremes rule out."""
    values = VALUES[kind.name]
    id_: Any = headers.c.id
    if asked.metric in PAD_METRICS:
        possible = _may_match(asked, members.c[f"{asked.metric}_min"], members.c[f"{asked.metric}_max"])
        id_ = sa.case((sa.func.coalesce(possible, True), id_))
    summarised = members.join(blocks, (blocks.c.id == members.c.block_id) & (blocks.c.kind == kind.name))
    tables = headers.join(values, values.c.inspection_id == headers.c.id)
    keys = (values.c.layout_id, values.c.row_count, members.c.block_id)
    query = sa.select(*keys, sa.func.json_arrayagg(id_, type_=sa.JSON).label("ids")).where(*which).group_by(*keys)
    return query.select_from(tables.outerjoin(summarised, members.c.inspection_id == headers.c.id))


def _rows_named(connection: sa.Connection, kind: Kind, layout_ids: Collection[int], name: str) -> dict[int, list[int]]:
    """Of each layout that has this component or step, in any letter case."""
    table = LAYOUT_ROWS[kind.name]
    theirs, wanted = table.c.layout_id.in_(layout_ids), name.casefold()
    spelled = []
    for column in (table.c[each] for each in ("name", "component") if each in kind.by_name):
        every = connection.scalars(sa.select(column).where(theirs).distinct())
        spelled.append(column.in_([each for each in every if each and each.casefold() == wanted]))
    rows = sa.select(table.c.layout_id, sa.func.json_arrayagg(table.c.n, type_=sa.JSON))
    if not (found := connection.execute(rows.where(theirs, sa.or_(*spelled)).group_by(table.c.layout_id)).all()):
        raise BadQuestion(f'None of these inspections has a component or step named "{name}".')
    return {layout_id: sorted(its) for layout_id, its in found}


def _not_ruled_out(
    connection: sa.Connection, asked: ContainmentFilter, groups: list[_Group], named: Mapping[int, list[int]] | None
) -> Iterator[_Group]:
    query = sa.select(moments.c.block_id, moments.c.extremes).where(moments.c.metric == asked.metric)
    for some in chunks(groups, _FETCHED_BLOCKS):
        stored = dict(connection.execute(query.where(moments.c.block_id.in_([g.block_id or 0 for g in some]))).all())
        for group in some:
            if known := stored.get(group.block_id):
                least, greatest = np.frombuffer(known, EXTREME).reshape(2, -1)
                with np.errstate(over="ignore"):
                    possible = _may_match(asked, least, greatest, EXTREME.type)
                if not (possible if named is None else possible[named[group.layout_id]]).any():
                    continue
            yield group


def _positions(connection: sa.Connection, kind: Kind, layout_id: int, rows: list[int]) -> dict[int, int | None]:
    table = LAYOUT_ROWS[kind.name]
    query = sa.select(table.c.n, table.c.position).where(table.c.layout_id == layout_id)
    return {n: at for some in chunks(rows) for n, at in connection.execute(query.where(table.c.n.in_(some)))}


def _picked(cells: bytes, rows: Collection[int], count: int) -> bytes:
    width = len(cells) // count
    return cells if len(rows) == count else b"".join([cells[n * width : (n + 1) * width] for n in rows])
