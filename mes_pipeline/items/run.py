"""Apply the waiting workbooks, one at a time in order of arrival. Changes and outcome commit together.

Only a `received` workbook is ever taken, so neither a repeated run nor a backfill can apply one twice.
"""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

import sqlalchemy as sa
from sqlalchemy.dialects.mysql import insert

from mes_pipeline.ingest.archive import archive_keys
from mes_pipeline.ingest.read import MAX_TRIES, isolated, raw_bytes
from mes_pipeline.ingest.rows import digest_of
from mes_pipeline.ingest.run import Run
from mes_pipeline.items.apply import apply_plan
from mes_pipeline.items.imports import STALE, Options, refusal, timed
from mes_pipeline.items.plan import make_plan
from mes_pipeline.items.read import Rejected, Workbook, check_size, read_workbook
from mes_pipeline.items.report import ImportReport, Performance, describe
from mes_pipeline.model.files import ITEMS, UNPUBLISHED, WAITING, Status
from mes_pipeline.model.problems import MAX_PROBLEMS, Code, Problem
from mes_pipeline.storage import items, outcomes
from mes_pipeline.storage.ledger import File
from mes_pipeline.storage.staging import unstage
from mes_pipeline.storage.tables.base import NOW
from mes_pipeline.storage.tables.files import ledger, staged_files
from mes_pipeline.storage.tables.items import failures, imports

FORMAT, VERSION = "item-workbook", "1"

_ARRIVAL = (ledger.c.arrived_at, ledger.c.path)
"""Some S3 servers count only seconds. A submitted workbook's path starts with a finer time."""
_OVERTAKEN = Problem(Code.IMPORT_WRITE_CONFLICT, "a newer workbook has been applied; import this one anew to undo it")
_COLLIDED = Problem(Code.IMPORT_WRITE_CONFLICT, "something else wrote the same items meanwhile; import the file again")


def import_waiting(run: Run) -> list[ImportReport]:
    """Whatever their day: a run of today must not overtake one of yesterday."""
    reports: list[ImportReport] = []
    while True:
        run.store.patiently(lambda: archive_keys(run, list(run.store.buckets.landed(f"{ITEMS}/"))))
        if not (file := run.transact(partial(_claim, run.id))):
            return reports
        if file.crashes >= MAX_TRIES:
            done = [_give_up(run, file, f"the run died {file.crashes} times while it imported this file")]
        else:
            done = isolated([file], partial(_import, run), partial(_give_up, run))
        reports += filter(None, done)


def _claim(run_id: str, connection: sa.Connection) -> File | None:
    """The oldest waiting workbook. None while another run is at work: that one takes the rest too."""
    waiting = ledger.select().where(
        ledger.c.source == ITEMS, ledger.c.status.in_(WAITING), ledger.c.raw_key.is_not(None)
    )
    if not connection.execute(waiting.limit(1)).first():
        return None
    items.lock(connection)
    found = connection.execute(waiting.order_by(*_ARRIVAL)).all()
    if not found or any(file.status == Status.PROCESSING and file.run_id != run_id for file in found):
        return None
    # One that was cancelled just now stays so, and its import finds that it is not held.
    taken = ledger.update().where(ledger.c.id == found[0].id, ledger.c.status.in_(WAITING))
    connection.execute(taken.values(status=Status.PROCESSING.value, run_id=run_id, started_at=NOW))
    return connection.execute(ledger.select().filter_by(id=found[0].id)).one()


def _still_held(connection: sa.Connection, run: Run, file: File) -> bool:
    """A cancel or a correction now waits for this transaction. One that came before has voided the reading."""
    items.lock(connection)
    held = {"id": file.id, "status": Status.PROCESSING.value, "run_id": run.id, "generation": file.generation}
    return bool(connection.scalar(sa.select(ledger.c.id).filter_by(**held).with_for_update()))


def _import(run: Run, files: Sequence[File]) -> ImportReport | None:
    (file,) = files
    options = Options.of(file.path)

    def attempt() -> ImportReport | None:
        # Read anew if the transaction is repeated: planning leaves its errors on the rows.
        performance = Performance()
        with timed(performance, "parse_ms"):
            check_size(file.size)
            book = read_workbook(run.plant, file.path, raw_bytes(run.store, file), file.corrections)
        with run.store.engine.begin() as connection:
            run.fence(connection)
            if _still_held(connection, run, file):
                return _apply(connection, run, file, book, options, performance)
        return None

    try:
        return run.store.patiently(attempt)
    except Rejected as error:
        return _refuse(run, file, refusal(error.problem, options.match))
    except sa.exc.IntegrityError:
        return _refuse(run, file, refusal(_COLLIDED, options.match))


def _apply(
    connection: sa.Connection, run: Run, file: File, book: Workbook, options: Options, performance: Performance
) -> ImportReport:
    with timed(performance, "validation_ms"):
        items.opening_document(connection, locked=True)
        since = sa.select(ledger.c.id).join(imports, imports.c.file_id == ledger.c.id)
        from_then = sa.tuple_(*_ARRIVAL) >= (file.arrived_at, file.path)
        applied = set(connection.scalars(since.where(ledger.c.source == ITEMS, from_then)))
        if file.id in applied:
            left = set(connection.scalars(sa.select(failures.c.file_line).filter_by(file_id=file.id)))
            plan = make_plan(connection, book, options.match, left, applied - {file.id})
        elif applied and file.generation:
            raise Rejected(_OVERTAKEN)
        else:
            plan = make_plan(connection, book, options.match, None, applied)
            if options.plan and options.plan != plan.digest():
                raise Rejected(STALE)
        report = describe(book, plan, options.match)
    with timed(performance, "apply_ms"):
        apply_plan(connection, plan, file.id)
        connection.execute(failures.delete().filter_by(file_id=file.id))
        items.insert(connection, failures, ((file.id, *note) for note in book.notes(plan.rows)))
    report.id, report.performance = file.id, performance
    statement = insert(imports).values(file_id=file.id, report=report.model_dump_json())
    connection.execute(statement.on_duplicate_key_update(report=statement.inserted.report))
    _record(connection, run, file, report, len(book.rows))
    return report


def _give_up(run: Run, file: File, why: str) -> ImportReport | None:
    report = refusal(Problem(Code.READ_FAILED, why), Options.of(file.path).match)
    return _refuse(run, file, report.model_copy(update={"status": Status.FAILED}))


def _refuse(run: Run, file: File, report: ImportReport) -> ImportReport | None:
    def record(connection: sa.Connection) -> ImportReport | None:
        if not _still_held(connection, run, file):
            return None
        _record(connection, run, file, report, file.total_rows)
        return report.model_copy(update={"id": file.id})

    return run.transact(record)


def _record(connection: sa.Connection, run: Run, file: File, report: ImportReport, rows: int | None) -> None:
    """An attempt and the file's outcome, by the statements that record a machine report's."""
    outcome = {
        "status": report.status.value,
        "format": FORMAT,
        "format_version": VERSION,
        "generation": file.generation,
        "errors": [asdict(error) for error in report.errors] or None,
        "warnings": [asdict(warning) for warning in report.warnings[:MAX_PROBLEMS]] or None,
    }
    left = file.error_rows if report.status in UNPUBLISHED else report.summary.errors
    counts = {"total_rows": rows, "error_rows": left, "error_total": report.error_total}
    own = {"run_id": run.id, "file_id": file.id, "source": ITEMS, "started_at": file.started_at, "has_rows": False}
    connection.execute(staged_files.insert(), outcome | counts | own | {"reading": digest_of(outcome)})
    outcomes.record(connection, run.id, outcomes.lock_staged(connection, run.id, [file.id]), ())
    unstage(connection, run.id, [file.id])
