"""The demo's story, the sample files and `mes simulate`."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from mes_pipeline.cli.simulate import simulate
from mes_pipeline.model.plant import load_plant
from mes_pipeline.model.problems import MesError
from mes_pipeline.simulator.demo import DEMO_PLANT, demo_barcode, demo_files
from mes_pipeline_tests.simulator.reading import ZONE, read_all

PLANT = load_plant(DEMO_PLANT)
ROOT = Path(__file__).parents[2]
NOW = datetime(2025, 6, 3, 2, 11, tzinfo=UTC)


def read(files, plant=PLANT):
    return read_all((plant.sources[source].format, path, data) for source, path, data in files)


@pytest.mark.parametrize("now", [NOW + timedelta(hours=37 * n) for n in range(3)])
def test_the_demo_board_has_too_little_paste_at_u7_and_fails_there_twice(now):
    barcode = demo_barcode(now)
    story = []
    for report in read(file for file in demo_files(PLANT, now) if barcode.encode() in file[2]):
        for inspection in report.inspections:
            positions = [board.position for board in inspection.boards if board.barcode == barcode]
            for kind, table in inspection.tables.items():
                rows = [row for row in table.to_pylist() if row.get("position") in positions]
                story += [(kind, row["result"]) for row in rows if (row.get("component") or "").upper() == "U7"]
    assert {("pads", "warn"), ("components", "fail"), ("measurements", "fail"), ("measurements", "pass")} <= set(story)


def test_a_later_demo_only_adds_files_and_none_is_from_the_future():
    files = list(demo_files(PLANT, NOW, days=0))
    later = list(demo_files(PLANT, NOW + timedelta(days=1), days=1))
    assert set(files) < set(later)
    assert len({file[:2] for file in later}) == len(later)
    latest = max(each.inspected_at for report in read(files) for each in report.inspections)
    assert NOW - timedelta(hours=1) < latest.astimezone(ZONE) < NOW


def test_one_rejected_file_can_be_corrected_and_names_a_board_that_went_on():
    files = list(demo_files(PLANT, NOW))
    paste = [file for file in files if file[0] == "line1-spi"]
    errors = {file[1]: report.errors[0] for file, report in zip(paste, read(paste), strict=True) if report.errors}
    path = next(path for path, error in errors.items() if error.code == "NOT_A_NUMBER" and error.key)
    barcode = path.rpartition("/")[2].partition("_")[0].encode()
    assert {"line1-aoi", "line1-ict"} <= {source for source, _, data in files if barcode in data}


def test_another_plant_gets_only_the_sources_it_shares_with_the_demo():
    sources = {"line1-fct": PLANT.sources["line1-fct"], "line1-spi": PLANT.sources["line2-spi"]}
    plant = PLANT.model_copy(update={"sources": sources, "timezone": ZoneInfo("America/Chicago")})
    assert {source for source, _, _ in demo_files(plant, NOW, days=0)} == {"line1-fct"}


def files_in(folder):
    places = {path: path.relative_to(folder).parts for path in folder.glob("*/**/*") if path.is_file()}
    return [(source, "/".join(rest), path.read_bytes()) for path, (source, *rest) in places.items()]


def test_the_top_level_plant_is_the_demos_and_reads_every_sample_file():
    assert (ROOT / "plant.toml").read_text() == DEMO_PLANT.read_text()
    files = files_in(ROOT / "landing")
    assert {source for source, _, _ in files} == set(PLANT.sources)
    assert all(report.inspections and not report.warnings for report in read(files))


def test_mes_simulate_writes_files_that_its_plant_reads(tmp_path):
    simulate(tmp_path, days=2, spi_files=3, pads=16)
    assert [report.total_rows for report in read(files_in(tmp_path), load_plant(tmp_path / "plant.toml"))] == [16] * 6
    with pytest.raises(MesError, match="can't be written"):
        simulate(tmp_path / "plant.toml")
