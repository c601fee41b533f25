"""The whole stack, started as a user starts it. conftest.py offers `live_stack` to every test."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest
import sqlalchemy as sa

from mes_pipeline.model.settings import SETTINGS_FILE, Settings
from mes_pipeline.simulator.demo import DEMO_PLANT
from mes_pipeline.stack.settings_file import last_settings
from mes_pipeline.storage.store import open_store

MES = (sys.executable, "-c", "from mes_pipeline.cli.main import main; main()")


def wait_for(condition, seconds=180, every=0.25):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still not true after {seconds} s"
        time.sleep(every)
    return value


@dataclass
class LiveStack:
    folder: Path
    """Holds plant.toml and the home."""
    program: tuple = MES
    greeting: str = ""
    """What `mes up` printed."""

    @property
    def home(self):
        return self.folder / "home"

    @property
    def env(self):
        """For a subprocess. Free of the settings of other fixtures and of the developer's shell."""
        clean = {name: value for name, value in os.environ.items() if not name.startswith(("MES_", "DAGSTER_"))}
        kept = {name: os.environ[name] for name in ("MES_PROGRAMS", "MES_CHANNEL") if name in os.environ}
        return clean | kept | {"MES_HOME": str(self.home)}

    def mes(self, *arguments, check=True, **env):
        command = [*self.program, *map(str, arguments)]
        done = subprocess.run(command, env=self.env | env, cwd=self.folder, capture_output=True, text=True, check=False)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    @cached_property
    def info(self):
        """`mes info --json`, as it was at first use."""
        return json.loads(self.mes("info", "--json").stdout)

    @cached_property
    def settings(self):
        values = last_settings(self.home)
        assert values, f"{self.home / SETTINGS_FILE} is missing"
        # Other fixtures name buckets of their own in this process's environment.
        buckets = {"landing_bucket": "landing", "raw_bucket": "raw"}
        return Settings(**buckets | {name.removeprefix("MES_").lower(): value for name, value in values.items()})

    @cached_property
    def store(self):
        return open_store(self.settings)

    def sql(self, query, **parameters):
        with self.store.engine.connect() as connection:
            return connection.execute(sa.text(query), parameters).all()

    def outcome(self, source, path):
        """Waits for the file to be read, and returns its status."""
        query = "SELECT status FROM files WHERE source = :s AND path = :p AND status NOT IN ('received', 'processing')"
        return wait_for(lambda: self.sql(query, s=source, p=path))[0].status


@contextmanager
def started(folder, *options, **env):
    """`mes up --detach` in a folder, on the demo's plant.toml unless it has one."""
    stack = LiveStack(folder)
    if not (folder / "plant.toml").exists():
        shutil.copy(DEMO_PLANT, folder)
    try:
        stack.greeting = stack.mes("up", "--detach", *options, **env).stdout
        yield stack
    finally:
        stack.mes("down")


@pytest.fixture(scope="session")
def live_stack(tmp_path_factory):
    """With the demo's files published. It is shared: add files under barcodes of your own, and break nothing."""
    with started(tmp_path_factory.mktemp("live"), "--demo") as stack:
        yield stack
