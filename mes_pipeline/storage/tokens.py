"""API tokens. Only a token's SHA-256 is stored: it is 256 random bits, so a slow hash would add nothing."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from mes_pipeline.model.access import Action, Caller
from mes_pipeline.model.problems import Conflict, NotFound, Refused
from mes_pipeline.storage import counters
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables.access import tokens
from mes_pipeline.storage.tables.base import NOW

ADMIN = Caller("admin")
"""Whoever has `MES_ADMIN_TOKEN`."""

_IN_FORCE = tokens.c.revoked_at.is_(None)


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def create(store: Store, name: str, actions: Collection[Action], sources: Collection[str] | None = None) -> str:
    """Returns the token, which can't be shown again."""
    if not re.fullmatch(r"\w[\w .@-]{0,63}", name):
        raise Refused("BAD_NAME", "A token's name has up to 64 letters, digits, spaces and . @ - _")
    token = f"mes_{secrets.token_urlsafe(32)}"
    with store.engine.begin() as connection:
        counters.lock(connection, "tokens")
        if name == ADMIN.name or connection.scalar(sa.select(tokens.c.name).where(tokens.c.name == name, _IN_FORCE)):
            raise Conflict("NAME_TAKEN", f'There is a token "{name}" already. Choose another name.')
        scope = {"actions": sorted(set(actions)), "sources": None if sources is None else sorted(set(sources))}
        connection.execute(tokens.insert().values(sha256=digest(token), name=name, created_at=NOW, **scope))
    return token


def listing(store: Store) -> list[dict[str, Any]]:
    query = sa.select(*tokens.c["name", "actions", "sources", "created_at", "revoked_at"]).order_by(tokens.c.created_at)
    with store.engine.connect() as connection:
        return [row._asdict() for row in connection.execute(query)]


def revoke(store: Store, name: str) -> None:
    with store.engine.begin() as connection:
        if not connection.execute(
            tokens.update().where(tokens.c.name == name, _IN_FORCE).values(revoked_at=NOW)
        ).rowcount:
            raise NotFound("UNKNOWN_TOKEN", f'No token "{name}" is in force. `mes token list` shows them.')


def holder(store: Store, sha256: str) -> Caller | None:
    """Asked at every request, so that a revocation holds at once."""
    admin = store.settings.admin_token
    if admin and hmac.compare_digest(digest(admin), sha256):
        return ADMIN
    with store.engine.connect() as connection:
        row = connection.execute(tokens.select().where(tokens.c.sha256 == sha256, _IN_FORCE)).first()
    if row is None:
        return None
    return Caller(
        row.name, frozenset(map(Action, row.actions)), None if row.sources is None else frozenset(row.sources)
    )
