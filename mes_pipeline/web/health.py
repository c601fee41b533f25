"""Probes for whatever runs the app. They need no token, and tell nothing of the plant."""

import sqlalchemy as sa
from fastapi import APIRouter

from mes_pipeline.storage.outages import StorageError
from mes_pipeline.storage.tables.access import tokens
from mes_pipeline.web.access import TheStore

router = APIRouter(prefix="/health", tags=["health"])


@router.get("/live")
async def live() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@router.get("/ready")
def ready(store: TheStore) -> dict[str, str]:
    """An upload would be safe now: MySQL and the landing bucket answer. Otherwise 503."""
    with store.engine.connect() as connection:
        connection.execute(sa.select(tokens.c.name).limit(1))
    if not store.buckets.landing_is_versioned():
        raise StorageError("The landing bucket is not versioned. Run `mes migrate`.")
    return {"status": "ok"}
