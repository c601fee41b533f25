"""Each pad's and step's moments over blocks of consecutive inspections.

A new inspection, even a late one, needs only its own values and its two neighbours'. A withdrawn one can't be
subtracted, since its values are gone, so its block is computed again. Neither costs more as the day fills.
"""

import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import sqlalchemy as sa

from mes_pipeline.model.bounds import TIME_RANGE
from mes_pipeline.model.columns import KINDS, PAD_METRICS
from mes_pipeline.model.plant import Plant
from mes_pipeline.quality.history import Seen, chunks
from mes_pipeline.quality.statistics import EXTREME, MOMENTS, extremes, line_means, link, moments_of, pooled
from mes_pipeline.quality.summaries.sums import SCOPE, scope_of
from mes_pipeline.storage.database import insert_rows
from mes_pipeline.storage.matrix import matrix, read_packed
from mes_pipeline.storage.tables.inspections import PUBLISHED, VALUES, headers
from mes_pipeline.storage.tables.quality import blocks, members, moments

METRICS = {"pads": PAD_METRICS, "measurements": ("value",)}
BLOCK_ROWS = 250_000
"""Detail rows in a block. More would slow a replacement, and fewer the ranking."""
BLOCK_INSPECTIONS = (8, 500)

_STREAM = (*SCOPE, "kind", "layout_id", "row_count")
_Member = tuple[bytes, int]
"""Its place and its inspection's id."""


@dataclass(frozen=True)
class _Stream:
    """The inspections of one day, source, program and layout."""

    connection: sa.Connection
    key: dict[str, Any]

    @property
    def size(self) -> int:
        return int(np.clip(BLOCK_ROWS // self.key["row_count"], *BLOCK_INSPECTIONS))


def clear(connection: sa.Connection) -> None:
    """Keep only the blocks that can't be made again."""
    for kind in METRICS:
        has_rows = sa.exists().where(VALUES[kind].c.inspection_id == members.c.inspection_id)
        dropped = sa.select(members.c.block_id).join(headers, headers.c.id == members.c.inspection_id).where(~has_rows)
        whole = sa.select(blocks.c.id).where(blocks.c.kind == kind, blocks.c.id.not_in(dropped))
        for some in chunks(connection.scalars(whole).all()):
            _remove(connection, some)


def update(connection: sa.Connection, plant: Plant, ids: Collection[int], published: Mapping[int, Seen]) -> None:
    golden = plant.golden_boards
    counted = {id_ for id_, seen in published.items() if golden.isdisjoint((*seen.barcodes, seen.header.panel_barcode))}
    held = sa.select(members.c.inspection_id, members.c.block_id, *blocks.c[_STREAM])
    held = held.where(members.c.inspection_id.in_(ids), blocks.c.id == members.c.block_id)
    coming: dict[tuple[Any, ...], list[_Member]] = defaultdict(list)
    leaving: dict[int, set[int]] = defaultdict(set)
    new = set(counted)
    for id_, block_id, *key in connection.execute(held):
        new.discard(id_)
        if id_ not in counted:
            leaving[block_id].add(id_)
            coming.setdefault(tuple(key), [])
    for kind in METRICS:
        shapes = sa.select(*VALUES[kind].c["inspection_id", "layout_id", "row_count"])
        for id_, *shape in connection.execute(shapes.where(VALUES[kind].c.inspection_id.in_(new))):
            coming[*scope_of(plant, published[id_]), kind, *shape].append((_place(published[id_]), id_))
    for stream, its in coming.items():
        _update_stream(_Stream(connection, dict(zip(_STREAM, stream, strict=True))), sorted(its), leaving)


def _place(seen: Seen) -> bytes:
    inspected_at, arrived_at, file_id, ordinal = seen.order
    ticks = ((at - TIME_RANGE[0]) // at.resolution for at in (inspected_at, arrived_at))
    return struct.pack(">QQ8sI", *ticks, bytes.fromhex(file_id), ordinal)


def _update_stream(stream: _Stream, coming: list[_Member], leaving: Mapping[int, set[int]]) -> None:
    query = blocks.select().where(*(blocks.c[name] == value for name, value in stream.key.items()))
    if not (found := stream.connection.execute(query.order_by(blocks.c.start)).all()):
        _start(stream, coming)
        return
    starts = [block.start for block in found]
    shares = {n: [*its] for n, its in groupby(coming, lambda member: max(bisect_right(starts, member[0]) - 1, 0))}
    for n, block in enumerate(found):
        if n in shares or block.id in leaving:
            _update_block(stream, block, shares.get(n, []), leaving.get(block.id, set()))


def _update_block(stream: _Stream, block: sa.Row[Any], coming: list[_Member], leaving: set[int]) -> None:
    connection, values = stream.connection, VALUES[block.kind]
    its = sa.select(members.c.place, members.c.inspection_id).where(members.c.block_id == block.id)
    old = [(place, id_) for place, id_ in connection.execute(its.order_by(members.c.place)) if id_ not in leaving]
    inside = sum(member < old[-1] for member in coming) if old else 0
    withdrawn = block.withdrawn + len(leaving)
    if withdrawn or len(old) + inside > 2 * stream.size:
        # Some may have been withdrawn by a change that is still to be taken in.
        present = sa.select(headers.c.id, values.c.inspection_id).where(headers.c.state == PUBLISHED)
        present = present.outerjoin(values, values.c.inspection_id == headers.c.id)
        has_rows = dict(connection.execute(present.where(headers.c.id.in_([id_ for _, id_ in old]))).all())
        if all(has_rows.values()):
            _remove(connection, [block.id])
            _start(stream, sorted([*coming, *(member for member in old if member[1] in has_rows)]))
            return
        connection.execute(members.delete().where(members.c.block_id == block.id, members.c.inspection_id.in_(leaving)))
    taken = max(inside, stream.size - len(old))
    for some in chunks(coming[:taken], stream.size):
        old = _extend(stream, block.id, old, some)
    state = {"start": old[0][0], "inspections": len(old), "withdrawn": withdrawn}
    connection.execute(blocks.update().where(blocks.c.id == block.id).values(state))
    _start(stream, coming[taken:])


def _start(stream: _Stream, coming: list[_Member]) -> None:
    for some in chunks(coming, stream.size):
        row = stream.key | {"start": some[0][0], "inspections": len(some), "withdrawn": 0}
        _extend(stream, stream.connection.execute(blocks.insert(), row).lastrowid, [], some)


def _extend(stream: _Stream, block_id: int, old: list[_Member], coming: list[_Member]) -> list[_Member]:
    connection, kind, rows = stream.connection, KINDS[stream.key["kind"]], stream.key["row_count"]
    # Each run of new members lies between two old ones, or at an end.
    runs = [(n, len([*its])) for n, its in groupby(coming, lambda member: bisect_right(old, member))]
    neighbours = sorted({each for n, _ in runs for each in (n - 1, n) if 0 <= each < len(old)})
    ids = [id_ for _, id_ in (*coming, *(old[n] for n in neighbours))]
    packed = read_packed(connection, kind, ids, METRICS[kind.name])
    theirs = moments.select().where(moments.c.block_id == block_id)
    stored = {row.metric: row for row in connection.execute(theirs)} if old else {}
    figures: dict[str, list[float | None]] = {}
    written = []
    for metric in METRICS[kind.name]:
        cells = [packed[id_][metric] if id_ in packed else None for id_ in ids]
        if not any(cells) and metric not in stored:
            continue
        values = matrix(cells, rows)
        beside = dict(zip(neighbours, values[len(coming) :], strict=True))
        own, was = values[: len(coming)], stored.get(metric)
        total = np.frombuffer(was.cells, MOMENTS) if was else moments_of(np.full((1, rows), np.nan))
        at = 0
        for n, length in runs:
            total = _with_run(total, moments_of(values[at : at + length]), beside.get(n - 1), beside.get(n))
            at += length
        written.append((block_id, metric, total.tobytes(), _widened(was.extremes if was else b"", own)))
        if metric in PAD_METRICS:
            lines = np.vstack([line_means(own), extremes(own, 1)])
            names = (metric, f"{metric}_min", f"{metric}_max")
            figures.update(zip(names, np.where(np.isfinite(lines), lines, np.array(None)).tolist(), strict=True))
    if stored:
        connection.execute(moments.delete().where(moments.c.block_id == block_id))
    insert_rows(connection, moments, moments.c.keys(), written)
    new = [(block_id, *member, *cells) for member, *cells in zip(coming, *figures.values(), strict=True)]
    insert_rows(connection, members, ["block_id", "place", "inspection_id", *figures], new)
    return sorted(old + coming)


@np.errstate(over="ignore")
def _widened(stored: bytes | None, values: np.ndarray) -> bytes | None:
    if stored is None:
        return None
    before = np.frombuffer(stored, EXTREME).reshape(-1, values.shape[1])
    return extremes(np.vstack([before, extremes(values, 0).astype(EXTREME)]), 0).tobytes()


def _with_run(total: np.ndarray, run: np.ndarray, before: np.ndarray | None, after: np.ndarray | None) -> np.ndarray:
    total = pooled(total, run)
    if before is None:
        total["first"] = run["first"]
    else:
        link(total, before, run["first"])
    if after is None:
        total["last"] = run["last"]
    else:
        link(total, run["last"], after)
    if before is not None and after is not None:
        link(total, before, after, -1)
    return total


def _remove(connection: sa.Connection, block_ids: Collection[int]) -> None:
    for column in (members.c.block_id, moments.c.block_id, blocks.c.id):
        connection.execute(column.table.delete().where(column.in_(block_ids)))
