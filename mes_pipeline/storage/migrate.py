"""Bring a database and its buckets to this release.

`python -m mes_pipeline.storage.migrate "Add a thing"` drafts the migration for a change to the tables.
"""

import importlib
import pkgutil
import sys
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from mes_pipeline.model.settings import Settings
from mes_pipeline.storage import tables
from mes_pipeline.storage.store import open_store
from mes_pipeline.storage.tables.base import metadata
from mes_pipeline.storage.views import VIEWS

# Importing a module of tables declares them, and its views.
for _module in pkgutil.iter_modules(tables.__path__):
    importlib.import_module(f"{tables.__name__}.{_module.name}")


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    return config


def is_current(connection: sa.Connection) -> bool:
    head = ScriptDirectory.from_config(alembic_config(connection)).get_current_head()
    return MigrationContext.configure(connection).get_current_revision() == head


def _clear_unfinished(connection: sa.Connection) -> None:
    """MySQL can't roll back a CREATE TABLE, so a first start that was cut short leaves some, all of them empty."""
    found = set(sa.inspect(connection).get_table_names())
    ours = [table for name, table in metadata.tables.items() if name in found]
    if "alembic_version" not in found or not found <= {*metadata.tables, "alembic_version"} or is_current(connection):
        return
    if not any(connection.scalar(sa.select(sa.exists().select_from(table))) for table in ours):
        connection.exec_driver_sql("DELETE FROM alembic_version")
        metadata.drop_all(connection)


def prepare(settings: Settings) -> None:
    """Safe to repeat, and to call from two machines at once."""
    store = open_store(settings)
    try:
        with store.engine.begin() as connection:
            # Held until the engine is disposed of.
            connection.exec_driver_sql("DO GET_LOCK(MD5(CONCAT('migrate ', DATABASE())), 600)")
            _clear_unfinished(connection)
            command.upgrade(alembic_config(connection), "head")
            for name, view in VIEWS.items():
                connection.execute(sa.DDL(f"CREATE OR REPLACE VIEW `{name}` AS {view.query}".replace("%", "%%")))
    finally:
        store.engine.dispose()
    store.buckets.prepare()


if __name__ == "__main__":
    with open_store().engine.begin() as _connection:
        _config = alembic_config(_connection)
        command.upgrade(_config, "head")
        _number = int(ScriptDirectory.from_config(_config).get_current_head() or 0) + 1
        command.revision(_config, sys.argv[1], autogenerate=True, rev_id=f"{_number:04}")
