"""A wrong mapping, its fix, the preview and the backfill; and a broken parser, which erases nothing."""

import json
import subprocess
from dataclasses import replace
from datetime import datetime

import pytest

from mes_pipeline.defs.assets import code_version
from mes_pipeline.defs.definitions import build
from mes_pipeline.ingest.preview import preview
from mes_pipeline.simulator.spi import spi_file, spoil
from mes_pipeline_tests.live import MES

AT = datetime(2026, 12, 1, 8, 30)
DAY = AT.date()
PLANT = 'timezone = "Asia/Taipei"\n[sources.spi]\nline = "L1"\nstation = "spi"\nformat = "ours"\n'
RIGHT = 'extends = "spi-block-zh"\nmissing = ["-", "n/a"]\n'
WRONG = 'extends = "spi-block-zh"\n[table.columns]\nvolume_pct = "面积(%)"\narea_pct = "体积(%)"\n'
CRASHING = """
from mes_pipeline.formats.format import Format
FORMAT = Format("ours", "Broken", lambda reading: 1 / 0)
"""


@pytest.fixture
def declare(factory):
    factory.configure(PLANT)
    folder = factory.plant.folder / "formats"
    folder.mkdir()

    def write(text, suffix="toml"):
        for old in folder.glob("ours.*"):
            old.unlink()
        (folder / f"ours.{suffix}").write_text(text)

    return write


def previewed(factory):
    return preview(factory.store, factory.plant, DAY, DAY, ["spi"])


def test_a_backfill_does_what_its_preview_told(factory, declare):
    declare(WRONG)
    odd = spi_file(AT, ["ODD"], {"U7": 77})
    odd = replace(odd, data=odd.data.replace(b"77.000", b"n/a").replace(b"77.00", b"n/a").replace(b"77.0", b"n/a"))
    files = [spi_file(AT, ["B1"], {"U7": 70}), odd, spoil(spi_file(AT, ["BAD"]))]
    assert factory.publish(*files, source="spi").files == {"completed": 1, "rejected": 2}
    old_version = code_version(factory.plant, "spi"), factory.value("SELECT DISTINCT format_version FROM files")

    declare(RIGHT)
    found = previewed(factory)
    assert found.files == {"newly_accepted": 1, "newly_rejected": 0, "changed": 1, "unchanged": 0, "still_rejected": 1}
    (example,) = found.fields["pads.volume_pct"].examples
    assert (example.file_line, example.before, example.after) == (12, 99, 70)
    assert "pads.height_um" not in found.fields
    assert factory.column("SELECT volume_pct FROM pads") == [99]

    assert factory.reprocess().files == {"completed": 2, "rejected": 1}
    assert factory.column("SELECT volume_pct FROM pads ORDER BY 1") == [None, 70]
    assert previewed(factory).files["unchanged"] == 2
    assert code_version(factory.plant, "spi") not in old_version
    assert factory.value("SELECT DISTINCT format_version FROM files") not in old_version
    assert factory.leftovers() == {}


@pytest.mark.parametrize(
    "broken",
    [('extends = "spi-block-zh"\n[table.columns]\nvolume_pct = "Nowhere"', "toml"), ("= =", "toml"), (CRASHING, "py")],
)
def test_a_broken_parser_leaves_the_published_rows(factory, declare, broken):
    declare(RIGHT)
    factory.publish(spi_file(AT, ["B1"]), source="spi")
    before = factory.rows("SELECT status, format_version, total_rows FROM files")
    declare(*broken)
    assert previewed(factory).files["newly_rejected"] == 1
    assert factory.reprocess().files == {"kept": 1}
    assert factory.rows("SELECT status, format_version, total_rows FROM files") == before
    assert factory.value("SELECT COUNT(*) FROM pads") == 3
    assert factory.value("SELECT errors FROM file_attempts WHERE number = 2")


def test_the_command_and_the_dagster_job_give_the_same_preview(factory, declare):
    declare(WRONG)
    factory.publish(spi_file(AT, ["B1"], {"U7": 70}), source="spi")
    declare(RIGHT)
    printed = subprocess.check_output([*MES, "reprocess", "--from", str(DAY), "--preview", "--json"], text=True)
    assert json.loads(printed)["fields"]["pads.volume_pct"]["examples"][0]["after"] == 70
    config = {"ops": {"compare": {"config": {"first_day": str(DAY), "last_day": str(DAY)}}}}
    result = build(factory.plant).resolve_job_def("preview_backfill").execute_in_process(config)
    (output,) = [event.step_output_data for event in result.all_events if event.is_successful_output]
    assert output.metadata["changed"].value == json.loads(printed)["files"]["changed"] == 1
    assert "99.0 -> 70.0" in output.metadata["report"].value
