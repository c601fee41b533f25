"""A plant's own formats: declarations, extensions and Python functions, and their versions."""

import subprocess
import sys
from dataclasses import replace
from datetime import datetime

import pytest

from mes_pipeline.formats.catalog import list_formats, load_format
from mes_pipeline.formats.read import ReaderCrashed
from mes_pipeline.model.problems import ConfigError
from mes_pipeline_tests.formats.samples import DECLARED, Sample, sample

EXTENDS = 'extends = "spi-block-zh"\n'


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / "formats").mkdir(exist_ok=True)
        (tmp_path / "formats" / name).write_text(text, encoding="utf-8")
        return tmp_path

    return write


def test_an_unknown_format_is_answered_with_the_known_ones():
    with pytest.raises(ConfigError, match=r"fct-table.*spi-block-zh"):
        load_format("../spi", None)


def test_every_format_has_its_name_a_description_and_a_version_of_its_own():
    formats = list_formats(None)
    assert {each.name for each in formats} > set(DECLARED)
    assert all(load_format(each.name) == each and each.description and each.checked_against for each in formats)
    assert len({each.version for each in formats}) == len(formats)


def test_loading_the_formats_imports_neither_pandas_nor_pandera():
    code = "import sys, mes_pipeline.formats.catalog as c; c.list_formats(); sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_time_in_a_name_is_found_without_reading():
    stamp = load_format("spi-block-zh").stamp
    assert stamp("A_20250101000000_20260312141507_Judge.CSV") == datetime(2026, 3, 12, 14, 15, 7)
    assert stamp("A_20261312141507_OK.csv") is stamp("notes.csv") is None


@pytest.mark.parametrize("name", ["ours", "spi-block-zh"])
def test_an_extension_renames_converts_and_drops_columns(write, name):
    rules = '[table.columns]\nvolume_pct = "锡量"\nheight_um = { name = "高度(mm)", unit = "mm" }\npeak_um = false\n'
    renamed = sample("spi-block-zh").edited("体积(%)", "锡量").edited("高度(um)", "高度(mm)").edited("131.0", "0.1234")
    (panel,) = replace(renamed, format=name, folder=write(f"{name}.toml", EXTENDS + rules)).inspections()
    pad = panel["pads"][0]
    assert (pad["volume_pct"], pad["volume_pct_high"], pad["height_um"], pad["height_um_low"]) == (
        102.4,
        170,
        123.4,
        7e4,
    )
    assert "peak_um" not in pad


def test_a_version_follows_the_rules_and_not_the_comments(write):
    def version(base):
        write("base.toml", EXTENDS + base)
        return load_format("ours", write("ours.toml", 'extends = "base"')).version

    assert version('missing = ["-", "?"]') == version('# why\nmissing = ["-","?"]') != version('missing = ["-"]')


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (EXTENDS + 'encodng = "gbk"', "encodng"),
        (EXTENDS + 'encoding = "klingon"', "encoding"),
        (EXTENDS + '[table.columns]\nvolume = "V"', "table.columns.volume: not one of"),
        (EXTENDS + "[table.columns]\npad = 1.5", "table.columns.pad"),
        (EXTENDS + '[table.columns]\nx_mm = { name = "X", unit = "kg" }', "table.columns.x_mm.unit"),
        (EXTENDS + '[table.limits]\nupper = "U"', "table.limits.upper"),
        (EXTENDS + '[header]\nserial = "SN"', "header.serial"),
        (EXTENDS + '[file_name]\npattern = "("', "file_name.pattern"),
        (EXTENDS + "file_name = false", "header.inspected_at"),
        (EXTENDS + '[results]\nfail = ["NG", "ok"]', "results"),
        ('extends = "nothing"', "extends: not one of"),
        ('extends = "ours"', "extends: not one of"),
        ("", "table"),
        ("[table", "can't be read"),
    ],
)
def test_a_wrong_declaration_is_told_by_its_key(write, text, key):
    with pytest.raises(ConfigError, match=f"ours.toml:? {key}"):
        load_format("ours", write("ours.toml", text))


SCALE = '''"""A weighing scale."""
from mes_pipeline.model.reports import Board, Inspection

def read(reading):
    barcode, time = reading.text("utf-8").split(",")
    yield Inspection(reading.time(time, 1, "time"), "pass", boards=(Board(None, reading.barcode(barcode, 1, "id")),))
'''


def test_a_plant_can_supply_a_function(write):
    folder = write("our_scale.py", SCALE)
    (run,) = Sample("our-scale", "a", b"B1,2026-03-01 08:00", folder).inspections()
    assert run["boards"] == [{"barcode": "B1", "result": "pass"}]
    before = load_format("our-scale", folder).version
    assert load_format("our-scale", write("our_scale.py", SCALE.replace("pass", "fail"))).version != before


def test_a_crash_of_a_function_says_where_and_quotes_nothing_of_the_file(write):
    folder = write("our_scale.py", SCALE.replace("barcode, time =", "float(reading.data); barcode, time ="))
    with pytest.raises(ReaderCrashed, match=r"^the reader of our-scale raised ValueError at our_scale.py line 5$"):
        Sample("our-scale", "a", b"secret", folder).read()


@pytest.mark.parametrize("source", ["def read(", "import nothing_at_all", "x = 1"])
def test_a_function_that_cannot_be_loaded_is_a_configuration_error(write, source):
    with pytest.raises(ConfigError, match=r"our_scale\.py"):
        load_format("our-scale", write("our_scale.py", source))
