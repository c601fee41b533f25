"""Correct, retry and cancel. Each raises the file's generation, which voids whatever a run has read of it so far.

A decision that a rebuild could not work out from the file is archived in the raw bucket before it is committed.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal

import sqlalchemy as sa

from mes_pipeline.ingest.status import Decision, Filter, errors_of, find
from mes_pipeline.model.access import Action, Caller
from mes_pipeline.model.files import ITEMS, UNPUBLISHED, WAITING, Status
from mes_pipeline.model.plant import Plant
from mes_pipeline.model.problems import Conflict, MesError, Problem, Refused, shorten
from mes_pipeline.storage import outcomes
from mes_pipeline.storage.buckets import Unreadable
from mes_pipeline.storage.ledger import File, get
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables.access import decisions
from mes_pipeline.storage.tables.base import NOW
from mes_pipeline.storage.tables.files import ledger

DECISIONS = "v1/corrections/"
MAX_REASON = 1000
_RETRY_BATCH = 1000


@dataclass(frozen=True)
class Reopened:
    id: str
    status: Status
    changed: bool
    """False if the same had been asked before."""
    remaining_errors: int | None = None
    """After a correction: how many errors the file still has."""


@dataclass(frozen=True)
class Cancellation:
    id: str
    status: Status
    in_time: bool
    """False if the file's rows were published first. They stay."""


def correct(
    store: Store, plant: Plant, caller: Caller, file_id: str, values: Mapping[str, str], reason: str
) -> Reopened:
    """Give the cells that these keys name other values, and have a run read the whole file again. All or nothing."""
    from mes_pipeline.ingest.accept import read_now  # Retrying and cancelling need no reader.
    from mes_pipeline.ingest.contents import contents

    if not values or not reason.strip():
        raise Refused("BAD_REQUEST", "A correction needs at least one value, and a reason.")
    _check_reason(reason)
    while True:
        with store.engine.connect() as connection:
            file = find(connection, caller, file_id, Action.CORRECT)
        applied = file.corrections or {}
        if values.items() <= applied.items():
            return Reopened(file.id, Status(file.status), changed=False)
        if file.status == Status.CANCELLED:
            raise Conflict("CANCELLED", "The file is cancelled. Retry it first.")
        if file.source == ITEMS:  # A workbook's errors depend on the other items, so only its run can tell them.
            with store.engine.connect() as connection:
                found = errors_of(connection, file.id, file.attempts).errors
            cells, remaining = _cells(values, applied, tuple(found), ()), None
        else:
            data = contents(store, file)
            before, after = (read_now(plant, file, data, each) for each in (applied, {**applied, **values}))
            if before is None or after is None:
                raise Conflict("READER_BROKEN", "The file's format can't read it at present. Mend that, then retry it.")
            cells, remaining = _cells(values, applied, before.errors, after.errors), after.error_total
        with store.engine.begin() as connection:
            # Reading takes too long to hold the lock for, since a swap would wait for it.
            if find(connection, caller, file_id, Action.CORRECT, lock=True).generation == file.generation:
                _decide(store, connection, file, "correction", caller, reason, cells)
                return Reopened(file.id, Status.RECEIVED, changed=True, remaining_errors=remaining)


def _cells(
    values: Mapping[str, str], applied: Mapping[str, str], before: tuple[Problem, ...], after: tuple[Problem, ...]
) -> list[dict[str, Any]]:
    wrong, still_wrong = ({error.key: error for error in errors} for errors in (before, after))
    for key in values:
        if key in applied and key not in wrong:
            raise Conflict("ALREADY_APPLIED", f'The key "{key}" was corrected before, to "{applied[key]}".')
        if key not in wrong:
            raise Refused("UNKNOWN_KEY", f'No error of this file has the key "{shorten(key, 200)}".')
        if key in still_wrong:
            raise Refused("BAD_CORRECTION", still_wrong[key].describe("The correction of"))
    return [
        {"key": key, "file_line": wrong[key].file_line, "column": wrong[key].column, "was": wrong[key].value}
        | {"value": value}
        for key, value in values.items()
    ]


def retry(store: Store, caller: Caller, file_id: str, reason: str | None = None) -> Reopened:
    """Have a run read a failed, rejected or cancelled file again, or the rows of a workbook that had errors."""
    _check_reason(reason)
    with store.engine.begin() as connection:
        file = find(connection, caller, file_id, Action.CORRECT, lock=True)
        if file.status in WAITING:
            return Reopened(file.id, Status(file.status), changed=False)
        if file.status == Status.CANCELLED:
            _decide(store, connection, file, "retry", caller, reason)
        elif file.status in (*UNPUBLISHED, Status.COMPLETED_WITH_ERRORS):
            connection.execute(_reopening("retry", caller.name, reason).where(ledger.c.id == file.id))
        else:
            raise Conflict("PUBLISHED", f"The file is {file.status}. `mes reprocess` reads published files again.")
    return Reopened(file.id, Status.RECEIVED, changed=True)


def retry_all(store: Store, plant: Plant, caller: Caller, only: Filter, reason: str | None = None) -> int:
    """Retry the failed and rejected files that match. Returns how many there were."""
    caller.require(Action.CORRECT)
    _check_reason(reason)
    if not set(only.statuses) <= set(UNPUBLISHED):
        raise Refused("BAD_REQUEST", "Only failed and rejected files are retried in bulk.")
    unpublished = ledger.c.status.in_(UNPUBLISHED)
    with store.engine.connect() as connection:
        ids = connection.scalars(sa.select(ledger.c.id).where(unpublished, *only.conditions(plant, caller))).all()
    count = 0
    for start in range(0, len(ids), _RETRY_BATCH):
        these = ledger.c.id.in_(ids[start : start + _RETRY_BATCH])
        with store.engine.begin() as connection:
            count += connection.execute(_reopening("retry", caller.name, reason).where(these, unpublished)).rowcount
    return count


def cancel(store: Store, caller: Caller, file_id: str, reason: str | None = None) -> Cancellation:
    """Keep a file from being published, now or by any reprocessing. Its bytes stay, and a retry lifts it."""
    _check_reason(reason)
    with store.engine.begin() as connection:
        # A swap holds this lock until it commits, so the answer is never a guess.
        file = find(connection, caller, file_id, Action.CORRECT, lock=True)
        if file.status != Status.CANCELLED:
            if not _can_cancel(file):
                return Cancellation(file.id, Status(file.status), in_time=False)
            _decide(store, connection, file, "cancel", caller, reason)
    note_mentions(store, file)
    return Cancellation(file.id, Status.CANCELLED, in_time=True)


def archived_decisions(store: Store, file_id: str) -> Iterator[Decision]:
    """In their order."""
    for key in store.buckets.keys(store.buckets.raw, f"{DECISIONS}{file_id}/"):
        try:
            record = json.loads(store.buckets.get(store.buckets.raw, key))
            if not record.pop("void", False):
                yield Decision(**record | {"at": datetime.fromisoformat(record["at"])})
        except (KeyError, TypeError, ValueError):
            raise Unreadable(f"{key} is not a decision as the pipeline archives them") from None


def replay(connection: sa.Connection, decision: Decision) -> bool:
    """Apply an archived decision, if the database lacks it. A rebuild does so before any run can read the file."""
    file = get(connection, decision.file_id, lock=True)
    if file is None or decision.number <= _last_number(connection, file.id):
        return False
    if decision.kind == "cancel" and not _can_cancel(file):
        return False
    _apply(connection, file, decision)
    return True


def settle_uncommitted(store: Store) -> int:
    """Make the database and a rebuild agree on decisions that were archived and whose commit was lost.

    Each takes effect now, or is marked void if its file has been published since. Returns how many there were.
    """

    def settle(file_id: str, connection: sa.Connection) -> int:
        if (file := get(connection, file_id, lock=True)) is None:
            return 0
        last = _last_number(connection, file_id)
        lost = [decision for decision in archived_decisions(store, file_id) if decision.number > last]
        for decision in lost:
            if file.digest or not replay(connection, decision):
                _archive(store, decision, void=True)
        return len(lost)

    rows = store.transact(lambda connection: connection.execute(sa.select(*decisions.c["file_id", "number"])).all())
    committed = {f"{DECISIONS}{row.file_id}/{row.number:06}.json" for row in rows}
    count = 0
    for file_id in {
        key.split("/")[2] for key in store.buckets.keys(store.buckets.raw, DECISIONS) if key not in committed
    }:
        with suppress(Unreadable):  # The check names it.
            count += store.transact(partial(settle, file_id))
    return count


def _check_reason(reason: str | None) -> None:
    if reason and reason != shorten(reason, MAX_REASON):
        raise Refused("BAD_REQUEST", f"A reason is text of up to {MAX_REASON:,} characters.")


def _can_cancel(file: File) -> bool:
    has_rows = file.total_rows is not None if file.source == ITEMS else file.digest is not None
    return not has_rows and file.status in (*WAITING, *UNPUBLISHED)


def note_mentions(store: Store, file: File) -> None:
    """So that a trace names the cancelled file as a gap."""
    from mes_pipeline.formats.mentions import mentions
    from mes_pipeline.ingest.contents import contents

    data = b""
    with suppress(Refused):
        data = contents(store, file)
    named = mentions(file.path, data)
    with suppress(MesError), store.engine.begin() as connection:
        outcomes.add_mentions(connection, file.id, named)


def _reopening(cause: str, actor: str, reason: str | None) -> sa.Update:
    request = {"cause": cause, "actor": actor, "reason": reason, "generation": ledger.c.generation + 1}
    return ledger.update().values(status=Status.RECEIVED.value, crashes=0, tries=0, **request)


def _last_number(connection: sa.Connection, file_id: str) -> int:
    return connection.scalar(sa.select(sa.func.max(decisions.c.number)).where(decisions.c.file_id == file_id)) or 0


def _decide(
    store: Store,
    connection: sa.Connection,
    file: File,
    kind: Literal["correction", "cancel", "retry"],
    caller: Caller,
    reason: str | None,
    cells: list[dict[str, Any]] | None = None,
) -> None:
    """Call with the file's row locked, as the last step of the transaction."""
    decision = Decision(
        file.id, _last_number(connection, file.id) + 1, kind, datetime.now(UTC), caller.name, reason, cells
    )
    _apply(connection, file, decision)
    _archive(store, decision)


def _archive(store: Store, decision: Decision, **more: bool) -> None:
    record = json.dumps(asdict(decision) | more, default=datetime.isoformat, ensure_ascii=False, indent=1)
    store.buckets.put(store.buckets.raw, f"{DECISIONS}{decision.file_id}/{decision.number:06}.json", record.encode())


def _apply(connection: sa.Connection, file: File, decision: Decision) -> None:
    connection.execute(decisions.insert(), asdict(decision))
    change = _reopening(decision.kind, decision.actor, decision.reason).where(ledger.c.id == file.id)
    if decision.kind == "cancel":
        change = change.values(status=Status.CANCELLED.value, finished_at=NOW)
    if decision.cells:
        values = {cell["key"]: cell["value"] for cell in decision.cells}
        change = change.values(corrections=(file.corrections or {}) | values)
    connection.execute(change)
