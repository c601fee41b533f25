"""Each look-alike reads as its golden result. `MES_REWRITE_GOLDEN=1` writes them anew, for review in the diff."""

import json
import os
import re

import pytest

from mes_pipeline.formats.catalog import load_format
from mes_pipeline_tests.formats.vendors.reports import CASES, LOOK_ALIKES, content, errors, read, records

WINDOWS_1252 = ("keysight-i3070/", "spea-ict/", "atml/batch")


@pytest.mark.parametrize("case", LOOK_ALIKES)
def test_a_look_alike_reads_as_its_golden_result(case):
    golden, found = CASES.parent / "golden" / f"{case.replace('/', '.')}.jsonl", records(read(case))
    if os.environ.get("MES_REWRITE_GOLDEN"):
        golden.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in found), "utf-8")
    assert found == [json.loads(line) for line in golden.read_text("utf-8").splitlines()]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("case", LOOK_ALIKES)
def test_a_copy_that_an_editor_saved_reads_the_same(case, encoding):
    text = content(case).decode("cp1252" if case.startswith(WINDOWS_1252) else "utf-8-sig")
    assert records(read(case, re.sub("\r?\n", "\r\n", text).encode(encoding))) == records(read(case))


@pytest.mark.parametrize("case", LOOK_ALIKES)
def test_only_a_format_with_an_extension_refuses_another_name(case):
    format = case.partition("/")[0]
    report = read(f"{format}/report.bak", content(case))
    assert errors(report) == ([("WRONG_EXTENSION", None)] if load_format(format).extensions else [])


@pytest.mark.parametrize("case", LOOK_ALIKES)
def test_a_file_of_any_other_format_is_rejected(case):
    others = [other for other in LOOK_ALIKES if other.partition("/")[0] != case.partition("/")[0]]
    assert [other for other in others if not read(case, content(other)).errors] == []
