"""Each board's own result, from its detail rows and its panel's outcome."""

from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mes_pipeline.model.columns import Result
from mes_pipeline.model.reports import Board, Inspection

_SEVERITY = {None: 0, "pass": 1, "warn": 2, "error": 3, "fail": 4}
_BAD = ("fail", "error")


def _worst(*results: Any) -> Result | None:
    return max(results, key=lambda result: _SEVERITY.get(result, 0))


def _outcomes(table: pa.Table) -> pa.ChunkedArray | None:
    """An operator's verdict on a row outranks the machine's call."""
    calls = [table[name] for name in ("verdict", "result") if name in table.schema.names]
    return pc.coalesce(*calls) if len(calls) > 1 else next(iter(calls), None)


def worst_row(table: pa.Table) -> Result | None:
    """The result of an inspection that states none but its rows'."""
    outcomes = _outcomes(table)
    return _worst(None, *(() if outcomes is None else outcomes.unique().to_pylist()))


def _by_position(inspection: Inspection) -> dict[int | None, Result | None]:
    """The worst result among each position's rows."""
    worst: dict[int | None, Result | None] = {}
    for table in inspection.tables.values():
        if (results := _outcomes(table)) is None:
            continue
        positions = table["position"] if "position" in table.schema.names else pa.nulls(table.num_rows, pa.int32())
        for position in positions.unique().to_pylist():
            worst.setdefault(position, "pass")
        if pc.any(flagged := pc.not_equal(results, pa.scalar("pass", pa.string()))).as_py():
            pairs = zip(positions.filter(flagged).to_pylist(), results.filter(flagged).to_pylist(), strict=True)
            for position, result in set(pairs):
                worst[position] = _worst(worst[position], result)
    return worst


def with_board_results(inspection: Inspection) -> Inspection:
    """One failed board doesn't fail its siblings, and a failed panel never has only passing boards."""
    boards = inspection.boards
    panel = inspection.verdict or inspection.result
    results: list[Any] = [board.result for board in boards]
    if None in results and inspection.verdict == "pass":
        results = [result or "pass" for result in results]
    elif None in results:
        worst = _by_position(inspection)
        numbered = {board.position for board in boards} - {None}
        # A failure that is tied to no board may be any board's.
        loose = _worst(None, *(result for position, result in worst.items() if position not in numbered))
        # Optical reports may list defects only. Elsewhere, a board with no rows on a failed panel was not examined.
        unlisted = "pass" if panel not in _BAD or inspection.tables.keys() <= {"components"} else None
        results = [board.result or _worst(worst.get(board.position, unlisted), loose) for board in boards]
    if panel in _BAD and not any(result in _BAD for result in results):
        results = [panel] * len(boards)
    elif panel == "warn" and set(results) == {"pass"}:
        results = [board.result or panel for board in boards]
    judged = tuple(Board(board.position, board.barcode, result) for board, result in zip(boards, results, strict=True))
    return inspection if judged == boards else replace(inspection, boards=judged)
