"""What a second file means. It follows from the order of arrival alone, whatever the order of processing."""

from collections.abc import Iterable
from dataclasses import dataclass

from mes_pipeline.storage.tables.inspections import DUPLICATE, PUBLISHED, REPLACED


@dataclass(frozen=True)
class Revision:
    """One file's account of an inspection."""

    id: int
    path: str
    twin: str


def settle(revisions: Iterable[Revision]) -> dict[int, str]:
    """The state of each inspection with one source, time and set of barcodes. Give them in order of arrival."""
    states: dict[int, str] = {}
    # A line of descent is one attempt: a first revision, its resent copies, and what overwrote either.
    descent_of_twin: dict[str, int] = {}
    descent_of_path: dict[str, int] = {}
    shown: dict[int, int] = {}
    for revision in revisions:
        if revision.twin in descent_of_twin:
            descent_of_path.setdefault(revision.path, descent_of_twin[revision.twin])
            states[revision.id] = DUPLICATE
            continue
        descent = descent_of_twin[revision.twin] = descent_of_path.setdefault(revision.path, revision.id)
        if descent in shown:
            states[shown[descent]] = REPLACED
        shown[descent] = revision.id
        states[revision.id] = PUBLISHED
    return states
