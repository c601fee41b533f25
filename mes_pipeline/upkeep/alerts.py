"""Tell people when a trouble begins and when it ends, through Apprise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from mes_pipeline.model.files import digest_of

_MAX_UNSENT = 200
"""Lines for one URL that can't be reached. The oldest give way."""


@dataclass(frozen=True)
class Trouble:
    """Its texts name sources and counts, never what a file holds."""

    message: str
    cleared: str
    after_seconds: float = 0
    """It is told only once it has lasted this long."""


class Episode(BaseModel):
    since: float
    cleared: str | None = None
    """What to say when it ends. None until its beginning was told."""


class Memory(BaseModel):
    """All that has to outlive a restart. It holds no URL."""

    looked_at: float | None = None
    """When the ledger last answered."""
    episodes: dict[str, Episode] = {}
    unsent: dict[str, list[str]] = {}
    """By the digest of each URL, so that one that fails makes no other hear things twice."""


def news(memory: Memory, troubles: Mapping[str, Trouble], now: float, *, complete: bool) -> list[str]:
    """Unless `troubles` is complete, an episode that it lacks may well go on."""
    lines = []
    for key in sorted(memory.episodes.keys() - troubles.keys()) if complete else ():
        if cleared := memory.episodes.pop(key).cleared:
            lines.append(f"Cleared: {cleared}")
    for key, trouble in troubles.items():
        episode = memory.episodes.setdefault(key, Episode(since=now))
        if not episode.cleared and now - episode.since >= trouble.after_seconds:
            lines.append(f"Alert: {trouble.message}")
        elif not episode.cleared:
            continue
        episode.cleared = trouble.cleared
    return lines


def tell(memory: Memory, urls: Sequence[str], lines: list[str], link: str | None) -> list[str]:
    """Send each URL one message with all that it has not heard. Returns what went wrong."""
    faults, unsent = [], {}
    for number, url in enumerate(dict.fromkeys(urls), 1):
        due = [*memory.unsent.get(digest_of(url), ()), *lines][-_MAX_UNSENT:]
        if fault := _send(url, due, link):
            faults.append(f"URL {number} of MES_ALERT_URLS {fault}.")
            unsent[digest_of(url)] = due
    memory.unsent = unsent
    return faults


def _send(url: str, lines: list[str], link: str | None) -> str | None:
    import apprise

    target = apprise.Apprise()
    if not target.add(url):
        return "is not one that Apprise understands"
    if not lines:
        return None
    begun = any(line.startswith("Alert") for line in lines)
    sent = target.notify(
        "\n".join([*lines, *filter(None, [link])]),
        "mes-pipeline needs attention" if begun else "mes-pipeline: cleared",
        apprise.NotifyType.FAILURE if begun else apprise.NotifyType.SUCCESS,
        body_format=apprise.NotifyFormat.TEXT,  # So that a folder's name is never taken for markup.
    )
    return None if sent else "did not take the message, which will be sent again"
