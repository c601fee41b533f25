"""Which settings and which plant a home gets. No server runs."""

import json
import os
import shutil
from pathlib import Path

import dagster as dg
import pytest
import yaml

from mes_pipeline.model.problems import ConfigError
from mes_pipeline.model.settings import load_settings
from mes_pipeline.simulator.demo import DEMO_PLANT
from mes_pipeline.stack.children import MARK
from mes_pipeline.stack.demo import choose_plant
from mes_pipeline.stack.services import write_instance
from mes_pipeline.stack.settings_file import chosen_settings, write_settings

ROOT = Path(__file__).parents[2]
SERVERS = {
    "MES_DATABASE_URL": "mysql://a",
    "MES_S3_URL": "http://b",
    "MES_S3_ACCESS_KEY": "c",
    "MES_S3_SECRET_KEY": "d",
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("MES_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("MES_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


def real_plant(path):
    path.write_text('timezone = "UTC"\n[sources.line1-spi]\nline = "A"\nstation = "spi"\nformat = "spi-block-zh"\n')
    return path


def test_the_users_own_lines_survive_a_start_and_win(home):
    write_settings(home, SERVERS)
    with (home / "settings.env").open("a") as file:
        file.write("# Ours\nMES_S3_URL=https://s3.plant\n")
    write_settings(home, SERVERS)

    assert load_settings().s3_url == "https://s3.plant"
    assert chosen_settings(home).keys() == {"MES_S3_URL"}
    assert (home / "settings.env").read_text().count("MES_DATABASE_URL") == 1


def test_a_server_that_was_named_once_is_remembered_until_another_is(home):
    for url in ("mysql://first", "mysql://second"):
        write_settings(home, SERVERS | {"MES_DATABASE_URL": url}, keep=["MES_DATABASE_URL"])
        write_settings(home, SERVERS)
        assert chosen_settings(home) == {"MES_DATABASE_URL": url}


def test_the_mark_of_a_homes_processes_is_no_setting(home, monkeypatch):
    monkeypatch.setenv(MARK, str(home))
    assert chosen_settings(home) == {}


def test_a_url_without_its_scheme_is_named(home):
    write_settings(home, SERVERS | {"MES_S3_URL": "minio:9000"})
    with pytest.raises(ConfigError, match=r"^MES_S3_URL: "):
        load_settings()


@pytest.mark.parametrize("password", ["a b#c", "q\"u'o\\te", "$HOME", "密码\n2"])
def test_a_password_reads_back_as_it_was_given(home, password):
    write_settings(home, SERVERS | {"MES_S3_SECRET_KEY": password})
    assert load_settings().s3_secret_key == password


def test_the_demo_brings_its_own_plant_unless_the_folder_has_a_copy(home, tmp_path):
    assert choose_plant(home, demo=True) == DEMO_PLANT
    real_plant(tmp_path / "plant.toml")
    assert choose_plant(home, demo=True) == DEMO_PLANT
    shutil.copy(DEMO_PLANT, tmp_path)
    assert choose_plant(home, demo=True) == tmp_path / "plant.toml"


def test_a_home_keeps_its_plant_in_a_folder_that_has_another(home, tmp_path):
    write_settings(home, {"MES_PLANT": str(real_plant(tmp_path / "first.toml"))})
    real_plant(tmp_path / "plant.toml")
    assert choose_plant(home, demo=False) == tmp_path / "first.toml"


def test_a_real_plant_is_kept_out_of_a_home_with_simulated_boards(home, tmp_path):
    (home / "demo.json").write_text(json.dumps({"plant": str(DEMO_PLANT)}))
    real_plant(tmp_path / "plant.toml")
    with pytest.raises(ConfigError, match="Set MES_HOME to another folder"):
        choose_plant(home, demo=False)


def test_dagster_yaml_needs_no_setting_and_leaves_slots_for_live_files(home):
    shutil.copy(ROOT / "dagster.yaml", home)
    with dg.DagsterInstance.from_config(str(home)) as instance:
        queue = instance.get_concurrency_config().run_queue_config
        assert sum(cap["limit"] for cap in queue.tag_concurrency_limits) < queue.max_concurrent_runs
        assert not instance.telemetry_enabled


def test_a_section_of_the_homes_dagster_yaml_replaces_the_projects(home):
    (home / "dagster.yaml").write_text("concurrency: {runs: {max_concurrent_runs: 20}}")
    written = yaml.safe_load((write_instance(home, {}) / "dagster.yaml").read_text())
    assert written["concurrency"] == {"runs": {"max_concurrent_runs": 20}}
    assert "postgres" in written["storage"]
