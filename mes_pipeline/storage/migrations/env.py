"""Alembic's entry point. `storage.migrate` hands it the connection."""

from typing import Any, Literal

from alembic import context

from mes_pipeline.storage.tables.base import UtcTime, metadata


def render(kind: str, item: Any, _: Any) -> str | Literal[False]:
    """A migration names plain types, so that it stays the same when our own change."""
    return "mysql.DATETIME(fsp=6)" if kind == "type" and isinstance(item, UtcTime) else False


context.configure(connection=context.config.attributes["connection"], target_metadata=metadata, render_item=render)
with context.begin_transaction():
    context.run_migrations()
