"""Real servers for the session, and an empty database and new buckets for each test."""

import uuid

import pytest
import sqlalchemy as sa

from mes_pipeline.model.plant import load_plant
from mes_pipeline.model.settings import load_settings
from mes_pipeline.stack.servers import data_servers
from mes_pipeline.storage.migrate import prepare
from mes_pipeline.storage.store import open_store
from mes_pipeline.storage.tables.base import metadata
from mes_pipeline_tests.factory import PLANT, Factory
from mes_pipeline_tests.live import live_stack  # noqa: F401


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    home = tmp_path_factory.mktemp("servers")
    with data_servers(home) as running:
        with pytest.MonkeyPatch.context() as patch:
            for name, value in (running.env | {"MES_HOME": str(home)}).items():
                patch.setenv(name, value)
            prepare(load_settings())
        yield running


@pytest.fixture
def factory(servers, tmp_path, monkeypatch):
    """Also sets the MES_* variables, so that commands and child processes reach the same plant."""
    (tmp_path / "plant.toml").write_text(PLANT)
    name = uuid.uuid4().hex[:12]
    own = {"MES_HOME": str(tmp_path / "home"), "MES_PLANT": str(tmp_path / "plant.toml")}
    buckets = {"MES_LANDING_BUCKET": f"landing-{name}", "MES_RAW_BUCKET": f"raw-{name}"}
    for variable, value in (servers.env | own | buckets).items():
        monkeypatch.setenv(variable, value)
    store = open_store()
    store.buckets.prepare()
    with store.engine.begin() as connection:
        for table in reversed(metadata.sorted_tables):
            connection.execute(sa.delete(table))
    yield Factory(store, load_plant())
    store.engine.dispose()
