"""The package, installed outside the checkout."""

import signal
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from mes_pipeline.stack.children import started_for
from mes_pipeline_tests.live import LiveStack, wait_for

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def pip(tmp_path_factory):
    """In a new environment that borrows this one's libraries, but not its link to the checkout."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True, symlinks=True)
    Path(sysconfig.get_path("purelib", vars={"base": folder}), "libraries.pth").write_text(
        sysconfig.get_path("purelib")
    )

    def pip(command, *arguments):
        offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
        # -I: without the PYTHONPATH of a developer's shell.
        subprocess.run([folder / "bin/python", "-I", "-m", "pip", command, *offline, *arguments], check=True)
        return folder / "bin" / "mes"

    return pip


def test_a_git_url_installs_and_init_writes_a_plant_that_loads(pip, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("This is not a git checkout.")
    stack = LiveStack(tmp_path, (pip("install", "--ignore-installed", f"git+{ROOT.as_uri()}"),))

    stack.mes("init", "--timezone", "Europe/Berlin", PYTHONPATH="")

    assert "2 sources, Europe/Berlin" in stack.mes("doctor", check=False, PYTHONPATH="").stdout
    assert "File exists" in stack.mes("init", check=False, PYTHONPATH="").stderr


def test_a_wheel_runs_the_demo_from_an_empty_folder_and_ctrl_c_stops_its_runs(pip, tmp_path):
    pip("wheel", "--wheel-dir", tmp_path / "dist", ROOT)
    mes = pip("install", "--ignore-installed", *(tmp_path / "dist").glob("*.whl"))
    stack = LiveStack(tmp_path)
    env = stack.env | {"PYTHONPATH": ""}
    with subprocess.Popen([mes, "up", "--demo"], env=env, cwd=tmp_path, stdout=subprocess.PIPE) as up:
        try:
            assert any(b" completed" in line for line in up.stdout)
            # The first file to complete may be the item workbook.
            assert wait_for(lambda: stack.sql("SELECT 1 FROM boards WHERE barcode LIKE 'SIM%' LIMIT 1"))
            assert stack.settings.plant.is_relative_to(mes.parents[1])
        finally:
            up.send_signal(signal.SIGINT)
            up.communicate()
    assert started_for(stack.home) == []
