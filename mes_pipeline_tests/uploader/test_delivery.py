"""The uploader's own process against the real API, to published rows."""

import os
import shutil
from dataclasses import replace
from datetime import date, datetime, timedelta

import pytest

from mes_pipeline.model.access import Action
from mes_pipeline.simulator import days, spi, testers
from mes_pipeline.storage import tokens
from mes_pipeline_tests.live import wait_for
from mes_pipeline_tests.uploader.processes import line_in

DAY, AT = date(2025, 6, 3), datetime(2025, 6, 3, 8, 30)
QUICK = "scan_seconds = 0.1\nheartbeat_seconds = 0.2\n"


@pytest.fixture
def line(factory, tmp_path):
    with line_in(tmp_path / "pc", dict(os.environ)) as line:
        yield line


@pytest.fixture
def token(factory):
    return tokens.create(factory.store, "line-pc", [Action.UPLOAD], ["line1-spi", "line1-ict"])


def received(factory):
    return factory.value("SELECT COUNT(*) FROM files")


def test_each_file_is_published_once_though_the_api_and_the_uploader_are_killed(factory, line, token):
    files = list(days.spi_day(DAY, 60, pads=8))
    line.configure(
        token, general=f"{QUICK}max_files_per_second = 20", watch="settle_seconds = 0.3\nmove_uploaded = true"
    )
    line.start_api()
    line.write(*files[:40])
    line.uploader.start()
    wait_for(lambda: received(factory) >= 5, every=0.02)
    line.api.kill()
    line.write(*files[40:])
    wait_for(lambda: "can't be reached" in line.said)
    line.start_api()
    before = received(factory)
    wait_for(lambda: received(factory) > before, every=0.02)
    line.uploader.kill()
    line.uploader.start()
    wait_for(lambda: len(list(line.folder.glob("uploaded/*"))) == 60)
    wait_for(lambda: factory.column("SELECT backlog FROM uploader_heartbeats") == [0])
    line.uploader.running.terminate()
    assert line.uploader.running.wait() == 0

    factory.publish()
    assert factory.rows("SELECT path, status FROM files ORDER BY path") == [(f.path, "completed") for f in files]
    rows, total = factory.rows("SELECT COUNT(*), SUM(volume_pct) FROM pads")[0]
    assert (rows, total) == (480, pytest.approx(sum(file.total("volume_pct") for file in files)))
    assert {path.name: path.read_bytes() for path in line.folder.rglob("*.csv")} == {f.path: f.data for f in files}
    assert token not in line.said and "Traceback" not in line.said


def test_a_reused_name_and_a_growing_rotated_log_outlast_an_outage(factory, line, token):
    runs = [testers.ict_file(AT + timedelta(minutes=n), {f"B{n}": [testers.Step("r1", 100 + n)]}) for n in range(5)]
    line.configure(token, "line1-ict", QUICK)
    line.write(replace(runs[0], path="last"), replace(runs[1], path="log"))
    assert line.uploader.start("--once").wait() == 1
    wait_for(lambda: "can't be reached" in line.said)
    line.write(replace(runs[2], path="last"), replace(runs[3], path="log", data=runs[1].data + runs[3].data))
    line.start_api()
    assert line.uploader.start("--once").wait() == 0
    with (line.folder / "log").open("ab") as log:
        log.write(runs[4].data)
    (line.folder / "log").rename(line.folder / "log.1")
    assert line.uploader.start("--once").wait() == 0

    factory.publish()
    assert factory.column("SELECT value FROM measurements ORDER BY value") == [100, 101, 102, 103, 104]


def test_bad_files_are_set_aside_and_a_wrong_token_or_lost_state_costs_nothing(factory, line, token):
    good = replace(spi.spi_file(AT, ["B1"]), path=f"夜班 +%/B1_{AT:%Y%m%d%H%M%S}_OK.csv")
    malformed, photo = spi.spoil(spi.spi_file(AT, ["B2"])), replace(good, path="photo.jpg")
    line.write(good, malformed, photo)
    line.start_api()
    for wrong, status in (({"token": "mes_wrong"}, 401), ({"token": token, "source": "line2-spi"}, 403)):
        line.configure(**wrong, general=QUICK)
        assert line.uploader.start("--once").wait() == 1
        assert f"HTTP {status}" in line.said
    assert received(factory) == 0

    line.configure(token, general=QUICK, watch="settle_seconds = 0.3\ncopy_refused = true")
    assert line.uploader.start("--once").wait() == 1
    assert set(factory.rows("SELECT path, status FROM files")) == {
        (good.path, "received"),
        (malformed.path, "rejected"),
    }
    error = line.folder / "error"
    assert (error / malformed.path).read_bytes() == (line.folder / malformed.path).read_bytes() == malformed.data
    assert "line 12, 体积(%): " in (error / f"{malformed.path}.reason.txt").read_text()
    assert "ends in .csv" in (error / "photo.jpg.reason.txt").read_text()

    shutil.rmtree(line.home / "uploader-state")
    line.uploader.start("--once").wait()
    assert line.said.count(": sent ") == line.said.count("rejected: ") == 1
    assert len(list(error.iterdir())) == 4
