"""The migrations give the tables that the model declares."""

import uuid

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from mes_pipeline.storage.migrate import alembic_config, is_current, prepare
from mes_pipeline.storage.store import open_store
from mes_pipeline.storage.tables.base import metadata


@pytest.fixture
def empty(factory):
    name = f"mes_{uuid.uuid4().hex[:8]}"
    factory.rows(f"CREATE DATABASE {name}")
    url = factory.store.engine.url.set(database=name).render_as_string(hide_password=False)
    store = open_store(factory.store.settings.model_copy(update={"database_url": url}))
    yield store
    store.engine.dispose()


def test_the_migrated_schema_matches_the_model(factory):
    with factory.store.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, metadata) == []


def test_a_first_migration_that_was_cut_short_is_finished_by_the_next(empty):
    with empty.engine.begin() as connection:
        command.upgrade(alembic_config(connection), "0001")
        metadata.tables["inspection_headers"].create(connection)
    prepare(empty.settings)
    with empty.engine.connect() as connection:
        assert is_current(connection)
        assert connection.exec_driver_sql("SELECT COUNT(*) FROM pads").scalar() == 0
