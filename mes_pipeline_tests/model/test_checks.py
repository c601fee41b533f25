"""Whatever MySQL would refuse or clip stops its own file, and no other in the batch."""

import math
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from mes_pipeline.formats.reading import table_of
from mes_pipeline.model import checks
from mes_pipeline.model.checks import check_reports
from mes_pipeline.model.columns import MEASUREMENTS
from mes_pipeline.model.problems import MAX_PROBLEMS, Code
from mes_pipeline.model.reports import Board, Inspection, Report


def report(step=None, rows=1, **header):
    first = {"file_line": 5, "name": "a", "value": 1.0}
    steps = [first, *({"file_line": 6 + n, "name": "b"} | (step or {}) for n in range(rows))]
    fields = {"inspected_at": datetime(2026, 3, 1, tzinfo=UTC), "result": "pass", "boards": (Board(1, "B1"),)} | header
    return Report((Inspection(**fields, file_line=2, tables={"measurements": table_of(MEASUREMENTS, steps)}),))


GOOD = report()


@pytest.mark.parametrize(
    ("bad", "error", "correction"),
    [
        (report({"value": math.nan}), (Code.NOT_A_NUMBER, 6, "value"), "1.5"),
        (report({"high": math.inf}), (Code.NOT_A_NUMBER, 6, "high"), ""),
        (report({"name": None}), (Code.MISSING_VALUE, 6, "name"), "b"),
        (report({"unit": "界" * 65}), (Code.TOO_LONG, 6, "unit"), "界" * 64),
        (report({"result": "good"}), (Code.UNKNOWN_WORD, 6, "result"), "pass"),
        (report({"position": -1}), (Code.OUT_OF_RANGE, 6, "position"), "1"),
        (report(lot="\ud800"), (Code.WRONG_ENCODING, 2, "lot"), "L1"),
        (report(extra={"a": "\udfff"}), (Code.WRONG_ENCODING, 2, "extra"), ""),
        (report(result=None), (Code.MISSING_VALUE, 2, "result"), "fail"),
        (
            report(inspected_at=datetime(1, 1, 1, tzinfo=UTC)),
            (Code.OUT_OF_RANGE, 2, "inspected_at"),
            "2026-03-01 08:00",
        ),
        (report(boards=(Board(1, "B1"), Board(2, "B" * 129))), (Code.TOO_LONG, 2, "barcode"), "B2"),
        (report(boards=(Board(2**40, "B1"),)), (Code.OUT_OF_RANGE, 2, "position"), "1"),
    ],
)
def test_a_broken_rule_rejects_its_own_file_until_it_is_corrected(bad, error, correction):
    before, rejected, after, again = check_reports([GOOD, bad, GOOD, bad])
    (problem,) = rejected.errors
    assert (before, after, again, rejected.inspections) == (GOOD, GOOD, rejected, ())
    assert (problem.code, problem.file_line, problem.column) == error
    assert f"{problem.message}{problem.value}".encode()
    mended, unmended = check_reports([bad, bad], [{problem.key: correction}, {}])
    assert (len(mended.inspections), mended.errors, unmended) == (1, (), rejected)


def test_a_correction_that_is_no_number_leaves_the_error():
    bad = report({"value": math.nan})
    (rejected,) = check_reports([bad])
    assert check_reports([bad], [{rejected.errors[0].key: "one"}]) == [rejected]


def test_failures_are_capped_and_counted():
    (rejected,) = check_reports([report({"value": math.inf, "low": math.nan}, rows=1000)])
    assert (len(rejected.errors), rejected.error_total, rejected.error_rows) == (MAX_PROBLEMS, 2000, 1000)


def test_values_that_would_not_fit_a_packet_are_refused(monkeypatch):
    monkeypatch.setattr(checks, "MAX_PACKED_BYTES", 10_000)
    small, large = check_reports([GOOD, report({"text": "x" * 5000})])
    assert (small, large.errors[0].code) == (GOOD, Code.FILE_TOO_LARGE)


def test_threads_do_not_disturb_each_other():
    reports = [report({"value": math.nan if n % 2 else n, "low": n}) for n in range(24)]
    with ThreadPoolExecutor(4) as pool:
        totals = [each[0].error_total for each in pool.map(check_reports, ([each] for each in reports))]
    assert totals == [0, 1] * 12
