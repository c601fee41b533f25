"""Failed rows by day, component or step, and defect, with the operators' verdicts on them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from mes_pipeline.model.columns import KINDS, Kind
from mes_pipeline.model.files import digest_of
from mes_pipeline.model.plant import Plant
from mes_pipeline.quality.history import PASSING, Seen, chunks
from mes_pipeline.quality.summaries.sums import SCOPE, add, scope_of
from mes_pipeline.storage.cells import Columns, layout_columns, measured_column, rows_with
from mes_pipeline.storage.tables.inspections import VALUES
from mes_pipeline.storage.tables.quality import DEFECT_COUNTS, defect_counts, inspection_defects

_LABEL = (*SCOPE, "name", "defect")
_FETCHED = 100
_STEP = ("position", "name", "step_type", "component", "low", "high")
"""What the tries of one step have in common."""


def clear(connection: sa.Connection) -> None:
    """Keep only what can't be made again."""
    own = inspection_defects.c
    for values in VALUES.values():
        connection.execute(inspection_defects.delete().where(own.inspection_id == values.c.inspection_id))
    kept = (
        sa.select(own.id, *(sa.func.sum(own[name]).label(name) for name in DEFECT_COUNTS)).group_by(own.id).subquery()
    )
    connection.execute(defect_counts.delete().where(defect_counts.c.id.not_in(sa.select(own.id))))
    sums = {defect_counts.c[name]: kept.c[name] for name in DEFECT_COUNTS}
    connection.execute(defect_counts.update().where(defect_counts.c.id == kept.c.id).values(sums))


def update(connection: sa.Connection, plant: Plant, ids: Collection[int], published: Mapping[int, Seen]) -> None:
    counted = {id_ for id_, seen in published.items() if not _is_golden(plant, seen)}
    new: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    labels: dict[str, dict[str, Any]] = {}
    calls: set[tuple[int, int | None, str]] = set()
    for kind in KINDS.values():
        for id_, part, name, defect, counts in _failures(connection, plant, kind, {n: published[n] for n in counted}):
            if kind.name == "components" and part[1]:
                calls.add((id_, *part))
            elif (id_, *part) in calls:  # The reading behind an optical call is no second defect.
                continue
            label = (*scope_of(plant, published[id_]), name, defect)
            labels[key := digest_of(*label)] = dict(zip(_LABEL, label, strict=True))
            new[id_, key].update(counts)
    # An inspection that still counts and gave nothing now has had its rows dropped, or never had failures.
    redone = (
        (set(ids) - counted) | {id_ for id_, _ in new} | {id_ for id_ in counted if _has_golden(plant, published[id_])}
    )
    theirs = inspection_defects.c.inspection_id.in_(redone)
    sums: dict[str, Counter[str]] = defaultdict(Counter)
    old = sa.select(inspection_defects, *defect_counts.c[_LABEL]).where(defect_counts.c.id == inspection_defects.c.id)
    for row in connection.execute(old.where(theirs)).mappings():
        labels[row["id"]] = {name: row[name] for name in _LABEL}
        sums[row["id"]].subtract({name: row[name] for name in DEFECT_COUNTS})
    if sums:
        connection.execute(inspection_defects.delete().where(theirs))
    for (_, key), counts_ in new.items():
        sums[key].update(counts_)
    if new:
        rows = [{"inspection_id": id_, "id": key, **counts} for (id_, key), counts in new.items()]
        connection.execute(inspection_defects.insert(), rows)
    add(connection, defect_counts, DEFECT_COUNTS, [{"id": key, **labels[key], **sums[key]} for key in sums])


def _has_golden(plant: Plant, seen: Seen) -> bool:
    return not plant.golden_boards.isdisjoint(seen.barcodes)


def _is_golden(plant: Plant, seen: Seen) -> bool:
    alone = bool(seen.boards) and all(board.barcode in plant.golden_boards for board in seen.boards)
    return alone or seen.header.panel_barcode in plant.golden_boards


def _not_mended(seen: Seen, layout: Columns, packed: Mapping[Any, Any], failed: list[int]) -> list[int]:
    """Those of the failed steps that did not pass at a later try in the same run."""
    names = {layout["name"][n] for n in failed}
    tries = [n for n, name in enumerate(layout["name"]) if name in names]
    if len(tries) == len(failed):
        return failed
    steps = {n: tuple(layout[name][n] for name in _STEP) for n in tries}
    last = dict(zip(steps.values(), measured_column(KINDS["measurements"], packed, "result", tries), strict=True))
    left = {n for n in failed if last[steps[n]] not in PASSING}
    # If a board failed and nothing else is to blame, the machine did not take the later row for another try.
    explained = {layout["position"][n] for n in left}
    results = {board.position: board.result for board in seen.boards}
    unexplained = {
        at for at in {layout["position"][n] for n in failed} - explained if results.get(at, seen.outcome) not in PASSING
    }
    return [n for n in failed if n in left or layout["position"][n] in unexplained]


def _failures(
    connection: sa.Connection, plant: Plant, kind: Kind, inspections: Mapping[int, Seen]
) -> Iterator[tuple[int, tuple[int | None, str], str, str, dict[str, int]]]:
    values, name = VALUES[kind.name], "name" if "name" in kind.by_name else "component"
    failing = values.c.inspection_id.in_(list(inspections)) & sa.func.json_contains(values.c.words, '"fail"')
    layouts: dict[int, int] = dict(
        connection.execute(sa.select(*values.c["inspection_id", "layout_id"]).where(failing)).all()
    )
    if not layouts:
        return
    are_steps = kind.name == "measurements"
    shared = layout_columns(connection, kind, set(layouts.values()), _STEP if are_steps else ("component", "position"))
    words = [each for each in ("result", "verdict", "defect", "machine_result") if each in kind.by_name]
    for some in chunks(layouts, _FETCHED):
        for packed in connection.execute(values.select().where(values.c.inspection_id.in_(some))).mappings().all():
            seen, layout = inspections[packed["inspection_id"]], shared[packed["layout_id"]]
            golden = {board.position for board in seen.boards if board.barcode in plant.golden_boards}
            found = sorted({n for each in {"result", "verdict"} & {*words} for n in rows_with(packed, each, "fail")})
            if are_steps:
                found = _not_mended(seen, layout, packed, found)
            for n, *cells in zip(found, *(measured_column(kind, packed, each, found) for each in words), strict=True):
                row = dict(zip(words, cells, strict=True))
                # An operator who passes a panel has passed every call on it.
                verdict = row.get("verdict") or ("pass" if seen.header.verdict == "pass" else None)
                called = row["result"] == "fail"
                counts = (verdict != "pass", called, called and verdict is not None, called and verdict == "pass")
                if layout["position"][n] not in golden:
                    defect = row.get("defect") or (row["machine_result"] if kind.name == "pads" else None) or ""
                    yield (
                        seen.header.id,
                        (layout["position"][n], layout["component"][n] or ""),
                        layout[name][n] or "",
                        defect,
                        dict(zip(DEFECT_COUNTS, map(int, counts), strict=True)),
                    )
