"""The migrations give the tables that the model declares."""

import uuid
from datetime import date

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from mes_pipeline.model.columns import PAD_METRICS
from mes_pipeline.quality import summaries
from mes_pipeline.quality.containment import contain
from mes_pipeline.quality.filters import ContainmentFilter
from mes_pipeline.simulator.days import spi_day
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


@pytest.mark.parametrize("cut_short", [False, True])
def test_a_database_of_schema_0007_keeps_its_answers(factory, cut_short):
    def answers():
        low = contain(factory.store, factory.plant, ContainmentFilter(metric="volume_pct", below=80))
        moments = factory.rows("SELECT block_id, metric, cells FROM summary_moments ORDER BY 1, 2")
        return [board.barcode for board in low.boards], moments

    *early, late = spi_day(date(2026, 3, 1), 7, pads=200, programs=1)
    factory.publish(*early)
    summaries.refresh(factory.store, factory.plant)
    before = answers()
    assert all(before)
    factory.rows("ALTER TABLE summary_moments DROP extremes")
    if not cut_short:
        factory.rows("DROP INDEX file_ledger_by_path ON file_ledger")
        ends = (f"DROP {metric}_{end}" for metric in PAD_METRICS for end in ("min", "max"))
        factory.rows(f"ALTER TABLE summary_members {', '.join(ends)}")
    factory.rows("UPDATE alembic_version SET version_num = '0007'")
    prepare(factory.store.settings)
    assert answers() == before
    factory.publish(late)
    summaries.refresh(factory.store, factory.plant)
    plain = "SELECT DISTINCT barcode FROM pads JOIN boards USING (inspection_id, position) WHERE volume_pct < 80"
    assert sorted(answers()[0]) == sorted(factory.column(plain))
