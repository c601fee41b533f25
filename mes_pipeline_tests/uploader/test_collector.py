"""What is taken from a machine's folder, and when. The clock is turned by hand."""

import os
import shutil

import pytest

from mes_pipeline.uploader import collector
from mes_pipeline.uploader.collector import Collector
from mes_pipeline.uploader.config import Config, SetupError
from mes_pipeline.uploader.spool import Spool


class LinePC:
    def __init__(self, home, options=None, **watch):
        self.folder, self.now = home / "reports", 0
        self.folder.mkdir()
        sources = {"spi": {"folder": self.folder, **watch}}
        options = {"min_free_mb": 0} | (options or {})
        self.config = Config(url="http://127.0.0.1", token="t", state=home / "state", sources=sources, **options)
        self.spool = Spool(self.config.state)
        self.restart()

    def restart(self):
        self.spool.close()
        self.spool = Spool(self.config.state)
        self.collector = Collector(self.config, "spi", self.spool)

    def write(self, name, data, mode="wb", then_wait=0):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        with path.open(mode) as file:
            file.write(data)
        self.wait(then_wait)

    def wait(self, seconds):
        for _ in range(seconds):
            self.now += 1
            self.collector.scan(self.now)

    def queue(self):
        return [(copy.path, self.spool.data(copy)) for copy in self.spool.ready("spi", 10_000)]

    def deliver(self, outcome="accepted"):
        queue = self.queue()
        for copy in self.spool.ready("spi", 10_000):
            self.spool.finish("spi", copy, outcome)
        return queue

    def names(self):
        return sorted(path.relative_to(self.folder).as_posix() for path in self.folder.rglob("*") if path.is_file())


@pytest.fixture
def pc(tmp_path):
    return LinePC(tmp_path)


def test_a_file_is_taken_once_the_machine_has_finished_writing(pc):
    for part in (b"one,", b"two,", b"three"):
        pc.write("day/报告 1.csv", part, "ab", then_wait=4)
        assert pc.queue() == []
    pc.wait(2)
    assert pc.deliver() == [("day/报告 1.csv", b"one,two,three")]
    pc.restart()
    pc.wait(10)
    assert pc.queue() == []
    assert pc.names() == ["day/报告 1.csv"]


@pytest.mark.parametrize("start", [b"", b"head" + bytes(100)])
def test_a_file_that_is_created_early_is_taken_when_filled(pc, start):
    pc.write("a.csv", start, then_wait=60)
    pc.write("a.csv", b"head" + b"x" * 100, "r+b", then_wait=6)
    assert pc.queue() == [("a.csv", b"head" + b"x" * 100)]


def test_a_file_that_stays_empty_is_sent_in_the_end(pc):
    pc.write("a.csv", b"", then_wait=302)
    assert pc.queue() == [("a.csv", b"")]


@pytest.mark.parametrize("cycle", [2, 8])
def test_every_report_under_a_reused_name_outlasts_an_outage_and_a_restart(pc, cycle):
    reports = [b"board %03d\nend" % n for n in range(170)]
    for n, report in enumerate(reports):
        pc.write("result.csv", report, then_wait=cycle)
        if n == 9:
            pc.restart()
    pc.wait(6)
    assert pc.queue() == [("result.csv", report) for report in reports]


def test_a_growing_log_is_held_once_however_long_the_outage(pc):
    for n in range(5):
        pc.write("log.txt", b"run %d\n" % n, "ab", then_wait=7)
    assert pc.queue() == [("log.txt", (pc.folder / "log.txt").read_bytes())]


def test_a_log_that_grew_and_was_rotated_is_completed_under_its_old_name(pc):
    pc.write("log", b"one\n", then_wait=6)
    pc.deliver()
    pc.write("log", b"two\n", "ab")
    (pc.folder / "log").rename(pc.folder / "log.1")
    pc.write("log", b"three\n", then_wait=6)
    queue = pc.queue()
    assert sorted(queue) == [("log", b"one\ntwo\n"), ("log", b"three\n"), ("log.1", b"one\ntwo\n")]
    assert queue.index(("log", b"one\ntwo\n")) < queue.index(("log.1", b"one\ntwo\n"))


def test_a_log_that_never_rests_is_sent_up_to_its_last_whole_line(tmp_path):
    pc = LinePC(tmp_path, max_wait_seconds=10)
    for _ in range(12):
        pc.write("log.txt", b"5\n10", "ab", then_wait=1)
    assert pc.deliver() == [("log.txt", b"5\n" + b"105\n" * 10)]
    pc.wait(6)
    assert pc.queue() == [("log.txt", b"5\n10" * 12)]


def test_a_file_deleted_before_it_settles_is_sent_but_one_renamed_is_not_doubled(pc):
    pc.write("gone.csv", b"whole")
    pc.write("a.csv.writing", b"half", then_wait=3)
    (pc.folder / "gone.csv").unlink()
    pc.write("a.csv.writing", b" and half", "ab")
    (pc.folder / "a.csv.writing").rename(pc.folder / "a.csv")
    pc.wait(6)
    assert pc.queue() == [("gone.csv", b"whole"), ("a.csv", b"half and half")]


def test_a_file_slowly_written_again_as_it_was_is_not_sent_again(pc):
    pc.write("a.csv", b"same bytes", then_wait=6)
    pc.deliver()
    pc.write("a.csv", b"same", then_wait=3)
    pc.write("a.csv", b" bytes", "ab", then_wait=9)
    assert pc.queue() == []


def test_a_share_that_goes_away_loses_and_doubles_nothing(pc):
    pc.write("old.csv", b"old", then_wait=6)
    pc.deliver()
    pc.write("new.csv", b"half", then_wait=2)
    away = pc.folder.rename(pc.folder.with_name("away"))
    pc.wait(20)
    assert pc.collector.waiting is None
    away.rename(pc.folder)
    pc.write("new.csv", b" and half", "ab", then_wait=6)
    assert pc.queue() == [("new.csv", b"half and half")]


def test_patterns_ignore_case_and_temporary_files_and_links_are_left(tmp_path):
    pc = LinePC(tmp_path, include=["*.csv"], exclude=["images"])
    for name in ("A.CSV", "b.jpg", "~$A.csv", "images/c.csv", "Error/d.csv", os.fsdecode(b"\xb1\xa8.csv")):
        pc.write(name, b"x")
    (pc.folder / "link.csv").symlink_to(pc.folder / "b.jpg")
    pc.wait(6)
    assert sorted(path for path, _ in pc.queue()) == ["%B1%A8.csv", "A.CSV", "Error/d.csv"]


def test_only_confirmed_files_are_moved_and_a_reused_name_overwrites_none(tmp_path):
    pc = LinePC(tmp_path, move_uploaded=True)
    for report in (b"first", b"second"):
        pc.write("a.csv", report, then_wait=9)
        assert "a.csv" in pc.names()
        pc.deliver()
        pc.wait(9)
    assert sorted((pc.folder / name).read_bytes() for name in pc.names()) == [b"first", b"second"]
    assert all(name.startswith("uploaded/a") for name in pc.names())
    assert pc.queue() == []


def test_what_a_machine_writes_to_a_moved_log_is_still_sent(tmp_path):
    pc = LinePC(tmp_path, move_uploaded=True)
    with (pc.folder / "log.txt").open("ab", buffering=0) as held_open:
        held_open.write(b"one\n")
        pc.wait(6)
        pc.deliver()
        pc.wait(9)
        assert pc.names() == ["uploaded/log.txt"]
        held_open.write(b"two\n")
    pc.wait(6)
    assert pc.queue() == [("log.txt", b"one\ntwo\n")]


def test_old_reports_go_through_in_portions_and_hold_up_no_new_one(pc, monkeypatch):
    monkeypatch.setattr(collector, "_HISTORY_COPIES", 3)
    for n in range(7):
        pc.write(f"old{n}.csv", b"%d" % n)
        os.utime(pc.folder / f"old{n}.csv", (1e9, 1e9))
    pc.write("new.csv", b"new", then_wait=9)
    assert [path for path, _ in pc.deliver()] == ["old0.csv", "old1.csv", "old2.csv", "new.csv"]
    assert pc.collector.waiting[0] == 4
    pc.wait(3)
    assert len(pc.deliver()) == 3


def test_a_nearly_full_disk_stops_the_spool_growing_but_not_the_flow(tmp_path):
    pc = LinePC(tmp_path, {"min_free_mb": shutil.disk_usage(tmp_path).total})
    pc.write("a.csv", b"a", then_wait=6)
    pc.write("b.csv", b"b", then_wait=9)
    assert "nearly full" in pc.collector.troubles["b.csv"]
    assert pc.deliver() == [("a.csv", b"a")]
    pc.wait(2)
    assert pc.queue() == [("b.csv", b"b")]


def test_a_file_past_the_size_limit_stays_with_its_reason(tmp_path):
    pc = LinePC(tmp_path, {"max_file_mb": 0.001}, copy_refused=True)
    pc.write("big.csv", b"x" * 2000, then_wait=9)
    assert pc.queue() == []
    assert pc.names() == ["big.csv", "error/big.csv.reason.txt"]


def test_a_path_that_keeps_failing_goes_behind_the_others_with_its_versions_in_order(pc):
    pc.write("bad.csv", b"1", then_wait=6)
    pc.spool.failed("spi", pc.spool.ready("spi", 1)[0])
    pc.write("bad.csv", b"2", then_wait=6)
    pc.write("good.csv", b"3", then_wait=6)
    assert pc.queue() == [("good.csv", b"3"), ("bad.csv", b"1"), ("bad.csv", b"2")]


def test_a_second_uploader_cannot_share_the_state(pc):
    with pytest.raises(SetupError, match="another uploader"):
        Spool(pc.config.state)
