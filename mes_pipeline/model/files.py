"""A file's identity and the states it can be in."""

import hashlib
import json
from enum import StrEnum
from typing import Any


class Status(StrEnum):
    RECEIVED = "received"
    PROCESSING = "processing"
    COMPLETED = "completed"
    COMPLETED_WITH_ERRORS = "completed_with_errors"
    DUPLICATE = "duplicate"
    REJECTED = "rejected"
    FAILED = "failed"
    CANCELLED = "cancelled"


WAITING = (Status.RECEIVED, Status.PROCESSING)
UNPUBLISHED = (Status.REJECTED, Status.FAILED)

ITEMS = "items"
"""The source of item workbooks. plant.toml does not declare it, and it has no line, station or format."""

DROPPED = "-"
"""Takes the place of the first character of a file's digest once its details are dropped, so that a run rewrites it."""


def file_id(source: str, path: str, sha256: str) -> str:
    """Derived, not counted: a resend, a repeated run and a rebuild all arrive at the same id."""
    return hashlib.sha256(f"{source}/{path}/{sha256}".encode()).hexdigest()[:32]


def digest_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=str, sort_keys=True).encode()).hexdigest()[:32]
