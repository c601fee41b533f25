"""An answer's dataclasses and times as JSON takes them."""

from dataclasses import fields, is_dataclass
from typing import Any


def plain(value: Any) -> Any:
    """For `json.dumps(answer, default=plain)`, which leaves the many rows to the encoder in C."""
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return value.isoformat()
