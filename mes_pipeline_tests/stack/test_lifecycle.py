"""One home's life: children that die, an edited plant, a crash of everything, and Ctrl-C."""

import signal
import subprocess
from contextlib import suppress

import psutil
import pytest

from mes_pipeline.ingest import backfills
from mes_pipeline.stack import control
from mes_pipeline.stack.children import answers, started_for, wait_gone
from mes_pipeline_tests.live import MES, started, wait_for

SOURCE = '\n[sources.{0}]\nline = "Line01"\nstation = "{0}"\nformat = "keysight-i3070"\n'
PLANT = 'timezone = "Europe/Berlin"\n' + SOURCE.format("ict")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("life") / "a plant's 100% folder"
    folder.mkdir()
    (folder / "plant.toml").write_text(PLANT)
    with started(folder) as running:
        yield running


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def test_a_second_home_runs_beside_the_first(stack, live_stack):
    for name in ("dagster_url", "app_url", "s3_url", "s3_secret_key", "database_url", "admin_token"):
        assert stack.info[name] != live_stack.info[name]


def test_the_demo_stays_out_of_a_real_plant(stack):
    assert "No demo data was added" in stack.mes("up", "--demo", "--detach").stderr
    assert not stack.sql("SELECT 1 FROM files WHERE path LIKE 'simulated/%'")


def test_children_that_die_are_started_again(stack, deliver):
    before = control.pids(stack.home)
    supervisor = before.pop("supervisor")
    kill([psutil.Process(pid) for pid in before.values()])

    assert deliver(stack, "ict") == "completed"
    wait_for(lambda: answers(f"{stack.info['dagster_url']}/server_info"))
    after = control.pids(stack.home)
    assert after.pop("supervisor") == supervisor
    assert after.keys() == before.keys()
    assert not set(after.values()) & set(before.values())


def test_an_edited_plant_takes_effect_by_itself_and_a_broken_one_is_reported(stack, deliver):
    (stack.folder / "plant.toml").write_text(PLANT.replace("keysight", "kaysight"))
    wait_for(lambda: 'no format "kaysight-i3070"' in (stack.home / "logs" / "supervisor.log").read_text())
    assert deliver(stack, "ict") == "completed"

    log = stack.home / "logs" / "daemon.log"
    before = len(log.read_text())
    (stack.folder / "plant.toml").write_text(PLANT + SOURCE.format("retest"))
    assert deliver(stack, "retest") == "completed"
    assert "StatusCode.UNAVAILABLE" not in log.read_text()[before:]


def test_reprocessing_right_after_an_edit_waits_for_the_code_server(stack, deliver):
    assert deliver(stack, "ict") == "completed"
    ((day,),) = stack.sql("SELECT MAX(day) FROM files")
    code = psutil.Process(control.pids(stack.home)["code"])
    (stack.folder / "plant.toml").touch()
    assert wait_gone([code], 60)
    assert backfills.launch(stack.settings, [day], ["ict"]).days == [str(day)]


def test_up_recovers_from_a_crash_with_its_data_and_ctrl_c_stops_everything(stack, deliver):
    assert deliver(stack, "ict") == "completed"
    files, pids = stack.sql("SELECT id FROM files"), control.pids(stack.home)
    orphans = [psutil.Process(pids["minio"]), psutil.Process(pids["daemon"])]
    victims = [process for process in started_for(stack.home) if process not in orphans]
    kill(sorted(victims, key=lambda process: process.pid != pids["supervisor"]))
    assert wait_gone(victims, 60)
    assert control.pids(stack.home) == {}

    # From another folder: the home remembers its plant.
    with subprocess.Popen([*MES, "up"], env=stack.env, cwd=stack.folder.parent, stdout=subprocess.PIPE) as up:
        try:
            assert any(b"Ctrl-C" in line for line in up.stdout)
            assert wait_gone(orphans, 0)
            assert stack.sql("SELECT id FROM files") == files
            assert deliver(stack, "ict") == "completed"
        finally:
            up.send_signal(signal.SIGINT)
        assert up.wait(120) == 0
    assert started_for(stack.home) == []


def test_a_server_that_cannot_start_says_why_and_leaves_nothing_running(stack):
    stack.mes("down")
    with (stack.home / "mysql.cnf").open("a") as options:
        options.write("inodb_buffer_pool_size = 2G\n")

    done = stack.mes("up", "--detach", check=False)

    assert done.returncode == 1
    assert "unknown variable 'inodb_buffer_pool_size=2G'" in done.stderr
    assert "Traceback" not in done.stderr
    assert started_for(stack.home) == []
