"""Each board's attempts at a station and side, and their sums by the day of the first.

A board is known by its barcode. An unread one is known by its panel's barcode and its position, and takes the barcode
that another attempt read in that place. With neither, it is known only by its inspection, and is counted apart.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from mes_pipeline.model.plant import Plant
from mes_pipeline.quality.history import PASSING, Board, Seen, chunks, load, naming, worst
from mes_pipeline.quality.summaries.sums import SCOPE, add, scope_of
from mes_pipeline.storage.database import insert_rows
from mes_pipeline.storage.tables.quality import YIELD_COUNTS, board_yields, yield_counts

_Key = tuple[str, str, int, str, str]
"""The primary key of `board_yields`."""
_Row = tuple[Any, ...]
_NO_POSITION = -1


def clear(connection: sa.Connection) -> None:
    connection.execute(board_yields.delete())
    connection.execute(yield_counts.delete())


def update(connection: sa.Connection, plant: Plant, changes: Sequence[sa.Row[Any]], published: dict[int, Seen]) -> None:
    known = dict(published)

    def fetch(codes: Collection[str]) -> None:
        known.update(load(connection, naming(connection, codes, parents=False) - known.keys()))

    panels = {change.panel_barcode for change in changes} - {None}
    fetch(panels)
    # What was read in a place decides whose the unread attempts there are.
    barcodes = {code for change in changes for code in change.barcodes or () if code}
    barcodes |= {code for seen in known.values() if seen.header.panel_barcode in panels for code in seen.barcodes}
    fetch(barcodes - panels)
    fetch({seen.header.panel_barcode for seen in known.values()} - panels - {None})
    nameless = {str(c.inspection_id) for c in changes if not c.panel_barcode and None in (c.barcodes or [None])}
    due = {"barcode": barcodes, "panel": panels, "inspection": nameless}

    new = {_row(plant, key, its) for key, its in _attempts(plant, known).items() if key[0] in due[key[1]]}
    old = {
        tuple(row)
        for some in chunks(barcodes | panels | nameless)
        for row in connection.execute(board_yields.select().where(board_yields.c.code.in_(some)))
        if row.code in due[row.known_by]
    }
    gone, come = old - new, new - old
    for keys in chunks((row[:5] for row in gone), 500):
        connection.execute(board_yields.delete().where(sa.tuple_(*board_yields.primary_key).in_(keys)))
    insert_rows(connection, board_yields, board_yields.c.keys(), sorted(come))
    add(connection, yield_counts, YIELD_COUNTS, _differences(gone, come))


def _places(seen: Seen) -> Iterator[tuple[int, Board]]:
    for ordinal, board in enumerate(seen.boards or (Board(None, None, seen.outcome),), 1):
        yield _NO_POSITION * ordinal if board.position is None else board.position, board


def _attempts(plant: Plant, known: Mapping[int, Seen]) -> dict[_Key, list[tuple[Seen, str]]]:
    read: dict[tuple[Any, ...], set[str]] = defaultdict(set)
    for seen in known.values():
        if panel := seen.header.panel_barcode:
            for position, board in _places(seen):
                if board.barcode:
                    read[panel, position, seen.header.station, seen.header.side or ""].add(board.barcode)
    attempts: dict[_Key, list[tuple[Seen, str]]] = defaultdict(list)
    for seen in sorted(known.values(), key=lambda seen: seen.order):
        panel, at = seen.header.panel_barcode, (seen.header.station, seen.header.side or "")
        if panel in plant.golden_boards:
            continue
        results: dict[_Key, str] = {}
        for position, board in _places(seen):
            barcode = board.barcode
            if not barcode and len(there := read.get((panel, position, *at), set())) == 1:
                (barcode,) = there
            if not board.result or barcode in plant.golden_boards:  # With no result, it was not examined.
                continue
            if barcode:
                key = (barcode, "barcode", 0, *at)
            else:
                key = (panel, "panel", position, *at) if panel else (str(seen.header.id), "inspection", position, *at)
            results[key] = str(worst((results[key], board.result))) if key in results else board.result
        for key, result in results.items():
            attempts[key].append((seen, result))
    return attempts


def _row(plant: Plant, key: _Key, attempts: list[tuple[Seen, str]]) -> _Row:
    (first, first_result), (_, last_result) = attempts[0], attempts[-1]
    day, source, line, _, program = scope_of(plant, first)
    return (*key, day, source, line, program, len(attempts), first_result in PASSING, last_result in PASSING)


def _differences(gone: Collection[_Row], come: Collection[_Row]) -> list[dict[str, Any]]:
    sums: dict[tuple[Any, ...], list[int]] = defaultdict(lambda: [0] * len(YIELD_COUNTS))
    for sign, rows in ((-1, gone), (1, come)):
        for _, known_by, _, station, side, day, source, line, program, attempts, first, last in rows:
            counts = (0, 0, 0, 0, 0, 1) if known_by == "inspection" else (1, first, last, attempts > 1, attempts - 1, 0)
            total = sums[day, source, line, station, program, side]
            for n, count in enumerate(counts):
                total[n] += sign * count
    return [dict(zip((*SCOPE, "side", *YIELD_COUNTS), (*key, *total), strict=True)) for key, total in sums.items()]
