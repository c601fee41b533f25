"""Who is asking, and what they may do."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from mes_pipeline.model.problems import Forbidden, shorten


class Action(StrEnum):
    UPLOAD = "upload"
    READ = "read"
    CORRECT = "correct"
    """Correct, retry and cancel."""
    ADMIN = "admin"
    """All of the above."""


@dataclass(frozen=True)
class Caller:
    name: str
    actions: frozenset[Action] = frozenset({Action.ADMIN})
    sources: frozenset[str] | None = None
    """None is every source."""

    def may(self, action: Action) -> bool:
        return action in self.actions or Action.ADMIN in self.actions

    def sees(self, source: str) -> bool:
        return self.sources is None or source in self.sources

    def visible(self, sources: Iterable[str]) -> list[str]:
        return [source for source in sources if self.sees(source)]

    def require(self, action: Action, source: str | None = None) -> None:
        if not self.may(action):
            raise Forbidden("FORBIDDEN", f'The token "{self.name}" lacks the action "{action}".')
        if source is not None and not self.sees(source):
            raise Forbidden("FORBIDDEN", f'The token "{self.name}" is not for the source "{shorten(source)}".')
