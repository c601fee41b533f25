"""Cut or damaged bytes give a result or a located error, never a traceback."""

import json
import random
import re

import pytest

from mes_pipeline.model.checks import check_reports
from mes_pipeline_tests.formats.vendors.reports import LOOK_ALIKES, content, records, unchecked

ODD_CELLS = [b"", b"-1", b"1e999", b"1e308", b"NaN", b"9" * 30, b"x" * 600, b"null", b"\\ud800", b"\xb2", b"0", b"~9|"]
ODD_VALUES = [None, True, 7, -1e308, "", "x", [], [1], [[]], {}, [{}], {"a": {}}]


def _damaged(data, chance):
    at = chance.randrange(len(data))
    lines = data.splitlines(keepends=True)
    line = chance.randrange(len(lines))
    cell = chance.choice(list(re.finditer(rb"[\w.+-]+", data)))
    return chance.choice(
        [
            data[:at] + chance.randbytes(1) + data[at + 1 :],
            data[:at] + data[at + chance.randrange(1, 60) :],
            b"".join(lines[:line] + lines[line + 1 :]),
            b"".join([*lines[:line], chance.choice(lines), *lines[line:]]),
            *[data[: cell.start()] + chance.choice(ODD_CELLS) + data[cell.end() :]] * 3,
        ]
    )


def _assert_result_or_located_error(reports):
    for report in check_reports(reports):
        assert bool(report.inspections) != bool(report.errors)
        assert all(error.file_line or error.code in ("EMPTY_FILE", "WRONG_ENCODING") for error in report.errors)


@pytest.mark.parametrize("case", LOOK_ALIKES)
def test_damaged_bytes_give_a_result_or_a_located_error(case):
    chance = random.Random(case)
    _assert_result_or_located_error([unchecked(case, _damaged(content(case), chance)) for _ in range(200)])


def _places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


@pytest.mark.parametrize("case", [case for case in LOOK_ALIKES if case.endswith(".json")])
def test_a_json_value_of_the_wrong_shape_gives_a_result_or_a_located_error(case):
    document, chance, reports = json.loads(content(case)), random.Random(case), []
    for holder, key in list(_places(document)):
        kept = holder[key]
        for holder[key] in chance.sample(ODD_VALUES, 3):
            reports.append(unchecked(case, json.dumps(document).encode()))
        holder[key] = kept
    _assert_result_or_located_error(reports)


@pytest.mark.parametrize("case", LOOK_ALIKES)
def test_a_cut_file_is_rejected_unless_it_ends_where_a_whole_one_could(case):
    data, chance = content(case), random.Random(case)
    whole = [record for record in records(unchecked(case)) if "warning" not in record]
    for end in {*chance.sample(range(len(data)), 150), *range(len(data) - 30, len(data))}:
        if not (report := unchecked(case, data[:end])).errors:
            found = [record for record in records(report) if "warning" not in record]
            assert found == whole[: len(found)], end
            # Only a Koh Young table has neither a count nor a closing record.
            assert found == whole or "inspection" in whole[len(found)] or case.startswith("koh-young-spi/"), end
