"""`mes parse` and `mes formats`."""

import json

import pytest

from mes_pipeline.cli.formats import formats, parse
from mes_pipeline.model.columns import PADS
from mes_pipeline.model.problems import MesError
from mes_pipeline_tests.formats.samples import sample

SPI = sample("spi-block-zh")


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("MES_PLANT", str(tmp_path / "plant.toml"))
    (tmp_path / SPI.name).write_bytes(SPI.data)
    return tmp_path / SPI.name


def test_json_has_every_column_and_the_time_in_the_plants_zone(file, capsys):
    (file.parent / "plant.toml").write_text('timezone = "Europe/Berlin"')
    parse(file, format=SPI.format, as_json=True)
    printed = json.loads(capsys.readouterr().out)
    (panel,) = printed["inspections"]
    assert (printed["errors"], printed["warnings"], panel["components"], panel["measurements"]) == ([], [], [], [])
    assert (panel["inspected_at"], panel["panel_barcode"]) == ("2026-03-12T14:15:07+01:00", None)
    assert list(panel["pads"][0]) == list(PADS.by_name)


def test_the_summary_shows_boards_and_counts(file, capsys):
    parse(file, format=SPI.format)
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("KW4472  fail", "(unread)", "2 pass, 1 warn, 1 fail", "would be accepted"))


def test_a_rejection_exits_with_1_and_passes_no_escape_sequence_on(file, capsys):
    file.write_bytes(SPI.edited("102.4", "1O\x1b[2J").data)
    with pytest.raises(SystemExit, match="1"):
        parse(file, format=SPI.format)
    assert f'{SPI.name} line 12, 体积(%): "1O\\x1b[2J" is not a number' in capsys.readouterr().out


def test_a_plants_format_is_listed_and_its_crash_is_a_plain_error(file, capsys):
    (file.parent / "formats").mkdir()
    (file.parent / "formats" / "ours.py").write_text('"""Reads [our] files."""\ndef read(reading): return 1 / 0')
    formats()
    assert "Reads [our] files." in capsys.readouterr().out
    with pytest.raises(SystemExit):
        parse(file, format="ours", as_json=True)
    assert json.loads(capsys.readouterr().out)["errors"][0]["code"] == "READ_FAILED"


def test_a_wrong_argument_is_a_plain_error(file):
    with pytest.raises(MesError, match="not a time zone"):
        parse(file, format=SPI.format, timezone="Mars/Olympus")
    with pytest.raises(MesError, match="can't be read"):
        parse(file.parent, format=SPI.format)
