"""Publish what a run has staged. A file's rows and its outcome change in one transaction, and no detail row moves."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

import sqlalchemy as sa

from mes_pipeline.ingest.run import Run, phase
from mes_pipeline.ingest.settle import Revision, settle
from mes_pipeline.model.files import Status
from mes_pipeline.model.problems import Problem
from mes_pipeline.storage import counters, leases, outcomes, publishing
from mes_pipeline.storage.outcomes import StagedFile
from mes_pipeline.storage.staging import unstage

_FILES_PER_SWAP = 2000
_EXAMPLES = 50


@dataclass(frozen=True)
class Refusal:
    file_id: str
    source: str
    path: str
    outcome: str
    error: Problem
    error_total: int


@dataclass
class Published:
    files: Counter[str] = field(default_factory=Counter)
    """By status, or `unchanged`; `kept` is a published file that can't be read now, whose rows stay; `overtaken`
    was corrected, cancelled or rewritten since this run read it."""
    rows: int = 0
    refusals: list[Refusal] = field(default_factory=list)
    """The first few."""
    milliseconds: Counter[str] = field(default_factory=Counter)


def swap(run: Run, sources: Collection[str]) -> Published:
    total = Published()
    ids = run.transact(lambda connection: outcomes.staged_ids(connection, run.id, sources))
    for start in range(0, len(ids), _FILES_PER_SWAP):
        done = run.transact(partial(_swap, run.id, ids[start : start + _FILES_PER_SWAP]))
        total.files.update(done.files)
        total.milliseconds.update(done.milliseconds)
        total.rows += done.rows
        total.refusals = (total.refusals + done.refusals)[:_EXAMPLES]
    if ids:
        leases.sweep(run.store)
    return total


def _swap(run_id: str, file_ids: Sequence[str], connection: sa.Connection) -> Published:
    # One swap at a time: two files can bear on one inspection though they belong to different days.
    counters.lock(connection, "swap")
    staged = outcomes.lock_staged(connection, run_id, file_ids)
    done = Published()
    with phase("swap", staged, done.milliseconds):
        current = [file for file in staged if not _overtaken(file)]
        if rewritten := [file.file_id for file in current if file.has_rows]:
            _replace_rows(connection, run_id, rewritten)
        news = [file for file in current if file.reading != file.last_reading or file.has_rows or file.held]
        duplicates = publishing.duplicates(connection, [file.file_id for file in news])
        outcomes.record(connection, run_id, news, duplicates)
        refused = [file for file in current if file.status != Status.COMPLETED][:_EXAMPLES]
        errors = outcomes.first_errors(connection, run_id, [file.file_id for file in refused])
        unstage(connection, run_id, file_ids)
    done.files = Counter(_outcome(file, duplicates) for file in current) + Counter(overtaken=len(staged) - len(current))
    done.rows = sum(file.total_rows or 0 for file in current if file.has_rows and file.file_id not in duplicates)
    done.refusals = [
        Refusal(file.file_id, file.source, file.path, _outcome(file, ()), errors[file.file_id], file.error_total)
        for file in refused
    ]
    return done


def _overtaken(file: StagedFile) -> bool:
    rows_were_left_out = file.status == Status.COMPLETED and not file.has_rows
    return file.generation != file.present_generation or (rows_were_left_out and file.digest != file.stored_digest)


def _outcome(file: StagedFile, duplicates: Collection[str]) -> str:
    if file.status != Status.COMPLETED:
        return "kept" if file.stored_digest else str(file.status)
    if not file.has_rows:
        return "unchanged"
    return (Status.DUPLICATE if file.file_id in duplicates else Status.COMPLETED).value


def _replace_rows(connection: sa.Connection, run_id: str, file_ids: list[str]) -> None:
    identities = publishing.withdraw(connection, file_ids) | publishing.move_in(connection, run_id, file_ids)
    revisions = publishing.revisions(connection, identities)
    states: dict[int, str] = {}
    for _, group in groupby(revisions, lambda revision: revision.identity):
        states |= settle(Revision(revision.id, revision.path, revision.twin) for revision in group)
    moved = [revision for revision in revisions if states[revision.id] != revision.state]
    publishing.set_states(connection, [(revision.id, revision.state, states[revision.id]) for revision in moved])
    # A file that arrived earlier and was read later takes the place of its copy.
    others = {revision.file_id for revision in moved} - set(file_ids)
    outcomes.restate(connection, others, publishing.duplicates(connection, others))
