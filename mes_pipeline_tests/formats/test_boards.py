"""Each board gets its own result."""

from datetime import UTC, datetime

import pytest

from mes_pipeline.formats.boards import with_board_results
from mes_pipeline.formats.reading import table_of
from mes_pipeline.model.columns import KINDS
from mes_pipeline.model.reports import Board, Inspection


def results(panel, rows, kind="pads", verdict=None, stated=(None, None)):
    table = table_of(KINDS[kind], [dict(zip(("position", "result", "verdict"), row, strict=False)) for row in rows])
    boards = tuple(Board(n, f"B{n}", result) for n, result in enumerate(stated, 1))
    inspection = Inspection(datetime.now(UTC), panel, verdict=verdict, boards=boards, tables={kind: table})
    return [board.result for board in with_board_results(inspection).boards]


@pytest.mark.parametrize(
    ("panel", "rows", "expected"),
    [
        pytest.param("fail", [(1, "warn"), (1, "fail"), (2, "pass")], ["fail", "pass"], id="siblings are spared"),
        pytest.param("fail", [(1, "pass"), (2, "warn")], ["fail", "fail"], id="no board to blame"),
        pytest.param("fail", [(1, "fail"), (2, "pass"), (None, "fail")], ["fail", "fail"], id="a row of no board"),
        pytest.param("fail", [(1, "fail")], ["fail", None], id="a board that was not examined"),
        pytest.param("warn", [(1, "warn"), (2, "pass")], ["warn", "pass"], id="a warning"),
        pytest.param("error", [], ["error", "error"], id="an aborted run"),
    ],
)
def test_a_board_has_the_worst_result_of_its_own_rows(panel, rows, expected):
    assert results(panel, rows) == expected


def test_a_panel_that_the_operator_passed_has_passing_boards():
    assert results("pass", [(1, "fail")], verdict="pass") == ["pass", "pass"]


def test_a_false_call_fails_no_board():
    assert results("fail", [(1, "fail", "pass"), (2, "fail", "fail")], "components") == ["pass", "fail"]


def test_what_the_format_states_stands_unless_a_failed_panel_would_have_only_passing_boards():
    assert results("fail", [(1, "fail")], stated=("pass", "fail")) == ["pass", "fail"]
    assert results("fail", [], stated=("pass", "pass")) == ["fail", "fail"]
