"""The command: installed alone, and given a wrong configuration."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from mes_pipeline import uploader
from mes_pipeline.uploader.config import Config, SetupError, Watch, load_config
from mes_pipeline.uploader.sender import Throttle

GOOD = 'url = "http://127.0.0.1:1"\ntoken = "secret"\n[sources.spi]\nfolder = "reports"\n'
MANUAL = Path(__file__).parents[2] / "docs" / "uploader.md"


def test_it_installs_and_runs_without_dagster_or_pandas(tmp_path):
    def run(*command):
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True).stdout

    run(sys.executable, "-m", "venv", "pc")
    run("pc/bin/pip", "install", "--no-compile", Path(uploader.__file__).parent)
    installed = {path.name.lower() for path in tmp_path.glob("pc/lib/*/site-packages/*")}
    assert "mes_uploader" in installed
    assert not installed & {"dagster", "pandas", "numpy", "pyarrow", "mes_pipeline"}
    assert run("pc/bin/mes-uploader", "--version").strip() == uploader.__version__


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD.replace("folder", "foldr"), "sources.spi.foldr"),
        (GOOD.replace("http://", ""), "url: Input should be a valid URL"),
        (GOOD.replace("secret", "sécret key"), "token"),
        (GOOD.replace("reports", r"D:\SPI"), "single quotes"),
        (GOOD.replace("reports", "."), "Keep them apart"),
        (GOOD + "settle_seconds = 0", "greater than 0"),
    ],
)
def test_a_wrong_configuration_names_the_cause_and_not_the_token(tmp_path, text, message):
    (tmp_path / "uploader.toml").write_text(text)
    with pytest.raises(SetupError, match=message) as raised:
        load_config(tmp_path / "uploader.toml")
    assert "cret" not in str(raised.value)


def test_paths_start_at_a_file_that_notepad_saved(tmp_path):
    (tmp_path / "uploader.toml").write_text(GOOD, encoding="utf-8-sig", newline="\r\n")
    config = load_config(tmp_path / "uploader.toml")
    assert (config.sources["spi"].folder, config.state) == (tmp_path / "reports", tmp_path / "uploader-state")


def test_the_manual_has_every_key_and_an_example_that_loads(tmp_path):
    manual = MANUAL.read_text()
    assert set(re.findall(r"^\| `(\w+)` \|", manual, re.M)) == {*Config.model_fields, *Watch.model_fields} - {"sources"}
    (tmp_path / "uploader.toml").write_text(re.search(r"```toml\n(.*?)```", manual, re.S)[1])
    assert list(load_config(tmp_path / "uploader.toml").sources) == ["line1-spi", "line1-ict"]


def test_the_throttle_keeps_to_the_stricter_of_its_two_rates():
    limits = {"max_files_per_second": 10, "max_kb_per_second": 100}
    throttle = Throttle(Config(url="http://127.0.0.1", token="t", sources={"spi": {"folder": "x"}}, **limits))
    assert [throttle.delay(size, now=0) for size in (1, 200_000, 1)] == pytest.approx([0, 0.1, 2.1])
    assert throttle.delay(1, now=60) == 0
