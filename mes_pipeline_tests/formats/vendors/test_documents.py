"""What the XML and JSON formats share: true lines, limits on nesting, and no entities."""

import json

import pytest

from mes_pipeline.model.bounds import MAX_DEPTH
from mes_pipeline_tests.formats.vendors.reports import (
    I3070,
    OPENHTF,
    REXROTH,
    content,
    edited,
    errors,
    read,
    rows,
    step,
)

SAKI = "saki-aoi/panel.xml"


def test_an_external_entity_is_refused_unread(tmp_path):
    (secret := tmp_path / "note.txt").write_text("private")
    doctype = f'<!DOCTYPE Panel [<!ENTITY note SYSTEM "{secret.as_uri()}">]>\n<Panel '.encode()
    report = edited(SAKI, (b"<Panel ", doctype), (b"<Results>", b"<Results>&note;"))
    assert errors(report) == [("MALFORMED", 1)]
    assert "private" not in repr(report)


def test_an_external_document_type_is_not_loaded(tmp_path):
    (defaults := tmp_path / "panel.dtd").write_text('<!ATTLIST Panel operator CDATA "from the DTD">')
    doctype = f'<!DOCTYPE Panel SYSTEM "{defaults.as_uri()}"><Panel '.encode()
    report = edited(SAKI, (b"<Panel ", doctype), (' operator="Müller"'.encode(), b""))
    assert report.inspections[0].operator is None


@pytest.mark.parametrize(
    ("case", "opening"), [(SAKI, b"<Panel>"), (OPENHTF, b'{"a":'), (OPENHTF, b"["), (I3070, b"{@X")]
)
def test_nesting_past_the_limit_is_refused_at_its_line(case, opening):
    assert errors(read(case, (opening + b"\n") * 50_000)) == [("TOO_DEEP", MAX_DEPTH + 1)]


def test_an_element_far_down_a_long_export_has_its_true_line():
    report = edited(SAKI, (b"<Failed>", b"<Failed>" + b"\n" * 70_000))
    assert [row["file_line"] for row in rows(report.inspections[0], "components")] == [6, 70_013]


def test_brackets_and_quotes_in_json_text_shift_no_line():
    report = edited(OPENHTF, (b'"fct-3"', rb'"}]\"{\\"'))
    assert rows(report.inspections[0]) == rows(read(OPENHTF).inspections[0])


@pytest.mark.parametrize("case", [SAKI, OPENHTF, I3070])
def test_a_cut_file_is_called_cut_off(case):
    assert [error.code for error in read(case, content(case)[:500]).errors] == ["CUT_OFF"]


@pytest.mark.parametrize("case", [SAKI, REXROTH])
def test_text_in_another_encoding_is_refused(case):
    assert [error.code for error in read(case, content(case).decode().encode("cp1252")).errors] == ["WRONG_ENCODING"]


@pytest.mark.parametrize("joined", [b"%s\n%s\n", b"[%s,\n%s]"])
def test_several_json_reports_in_a_file_are_each_an_inspection(joined):
    line = json.dumps(json.loads(content(REXROTH))).encode()
    assert [inspection.file_line for inspection in read(REXROTH, joined % (line, line)).inspections] == [1, 2]


def test_a_bad_number_in_one_line_of_json_is_named_by_its_path_and_can_be_corrected():
    data = json.dumps(json.loads(content(REXROTH))).encode().replace(b"0.62", b'"O.62"')
    (error,) = read(REXROTH, data).errors
    assert (error.code, error.column) == ("NOT_A_NUMBER", "tightening steps[0].tightening functions[1].act")
    assert step(read(REXROTH, data, {error.key: "0.62"}), "Run down/Time")["value"] == 0.62


@pytest.mark.parametrize(("case", "part"), [(SAKI, b"<a/>"), (OPENHTF, b"{},"), (I3070, b"{}")])
def test_a_file_of_millions_of_parts_is_refused(case, part):
    assert errors(read(case, part * 2_000_001)) == [("FILE_TOO_LARGE", 1)]
