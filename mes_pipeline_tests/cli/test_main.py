"""What all commands share: how they end, and how they name a wrong option."""

import os
import subprocess

import pytest

from mes_pipeline.cli.main import app
from mes_pipeline.model.problems import MesError
from mes_pipeline_tests.live import MES


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_command_ends_quietly_once_nobody_reads_its_output(unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as closed:
        env = os.environ | {"PYTHONUNBUFFERED": unbuffered}
        done = subprocess.run([*MES, "grants"], stdout=closed, stderr=subprocess.PIPE, env=env, check=False)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("command", "option"), [("contain", "--from"), ("contain", "--below"), ("yield", "--to"), ("spc", "--rules")]
)
def test_a_wrong_filter_is_named_as_its_option(command, option):
    with pytest.raises(MesError, match=f"^{option}: "):
        app([command, option, "soon"])
