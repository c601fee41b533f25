"""Load a day's files into staging, a batch at a time. No view shows any of it until the swap."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, date, datetime
from functools import partial

import sqlalchemy as sa

from mes_pipeline.ingest.read import MAX_TRIES, Read, failed, in_batches, isolated, read_batch
from mes_pipeline.ingest.rows import Row
from mes_pipeline.ingest.run import Run, phase
from mes_pipeline.model.files import Status, digest_of
from mes_pipeline.model.problems import Problem
from mes_pipeline.storage import counters, ledger
from mes_pipeline.storage.details import insert_values, layout_ids
from mes_pipeline.storage.ledger import File
from mes_pipeline.storage.staging import unstage
from mes_pipeline.storage.tables.files import staged_files
from mes_pipeline.storage.tables.inspections import staged_boards, staged_headers

_SUSPECT_AFTER = 2
"""A file that this many runs held when they died is read alone, to learn whether it is what kills them."""


@dataclass
class Staged:
    files: Counter[str] = field(default_factory=Counter)
    """By outcome; `unchanged` were read and need no rewriting."""
    rows: int = 0
    milliseconds: Counter[str] = field(default_factory=Counter)
    warnings: dict[tuple[str, str, str | None], Problem] = field(default_factory=dict)
    """One for each source, code and column, however many files gave it."""

    def add(self, others: Iterable["Staged"]) -> "Staged":
        for other in others:
            self.files.update(other.files)
            self.rows += other.rows
            self.milliseconds.update(other.milliseconds)
            self.warnings = other.warnings | self.warnings
        return self


def stage(run: Run, day: date, sources: Collection[str], *, again: bool) -> Staged:
    """Stage the day's waiting files, and with `again` also those that have an outcome."""
    files = run.transact(lambda connection: ledger.claim(connection, run.id, day, sources))
    suspects = [file for file in files if file.crashes >= _SUSPECT_AFTER]
    files = [file for file in files if file.crashes < _SUSPECT_AFTER]
    if again:
        claimed = {file.id for file in files}
        finished = run.transact(lambda connection: ledger.finished(connection, day, sources))
        files += [file for file in finished if file.id not in claimed]
    total = Staged().add(_stage_suspect(run, file) for file in suspects)
    return total.add(in_batches(run.store, partial(_stage_isolated, run), files))


def _stage_isolated(run: Run, files: Sequence[File]) -> Staged:
    return Staged().add(isolated(files, partial(_stage_batch, run), partial(_give_up, run)))


def _stage_suspect(run: Run, file: File) -> Staged:
    if file.tries >= MAX_TRIES:
        return _give_up(run, file, f"the run died {file.tries} times while it read this file")
    run.transact(lambda connection: ledger.set_tries(connection, file.id, file.tries + 1))
    staged = _stage_isolated(run, [file])
    run.transact(lambda connection: ledger.set_tries(connection, file.id, 0))
    return staged


def _give_up(run: Run, file: File, why: str) -> Staged:
    return _load(run, [failed(run.store, run.plant, file, why)], datetime.now(UTC), Counter())


def _stage_batch(run: Run, files: Sequence[File]) -> Staged:
    started_at, milliseconds = datetime.now(UTC), Counter[str]()
    return _load(run, read_batch(run.store, run.plant, files, milliseconds, run.fresh), started_at, milliseconds)


def _load(run: Run, reads: list[Read], started_at: datetime, milliseconds: Counter[str]) -> Staged:
    with phase("load", [read.file for read in reads], milliseconds):
        run.store.patiently(lambda: _write(run, reads, started_at))
    return Staged(
        Counter("unchanged" if read.rows and not read.changed else read.status.value for read in reads),
        sum(read.report.total_rows or 0 for read in reads if read.changed),
        milliseconds,
        {(read.file.source, each.code, each.column): each for read in reads for each in read.report.warnings},
    )


def _write(run: Run, reads: list[Read], started_at: datetime) -> None:
    inspections = [each for read in reads if read.rows and read.changed for each in read.rows.inspections]
    ids, layouts = range(0), {}
    if inspections:
        # New ids on every try: those of a try whose commit went unanswered are on their way to the sweep.
        with run.store.engine.begin() as connection:
            layouts = layout_ids(connection, {layout for each in inspections for layout, _ in each.values})
            ids = counters.take_ids(connection, "inspections", len(inspections))
    numbered = list(zip(ids, inspections, strict=True))
    with run.store.engine.begin() as connection:
        run.fence(connection)
        unstage(connection, run.id, [read.file.id for read in reads])
        _insert(connection, staged_files, [outcome_of(read, started_at) | {"run_id": run.id} for read in reads])
        _insert(connection, staged_headers, [each.header | {"id": id_, "run_id": run.id} for id_, each in numbered])
        boards = [
            board | {"inspection_id": id_, "ordinal": ordinal}
            for id_, each in numbered
            for ordinal, board in enumerate(each.boards, 1)
        ]
        _insert(connection, staged_boards, boards)
        values = [
            (layout.kind, packed | {"inspection_id": id_, "layout_id": layouts[layout.digest]})
            for id_, each in numbered
            for layout, packed in each.values
        ]
        insert_values(connection, values)


def _insert(connection: sa.Connection, table: sa.Table, rows: list[Row]) -> None:
    if rows:
        connection.execute(table.insert(), rows)


def outcome_of(read: Read, started_at: datetime) -> Row:
    """A row of `staged_files`, but for its run."""
    report, file = read.report, read.file
    outcome = {
        "status": read.status.value,
        "format": read.format,
        "format_version": read.format_version,
        "generation": file.generation,
        "digest": read.rows and read.rows.digest,
        "errors": [asdict(error) for error in report.errors] or None,
    }
    return outcome | {
        "file_id": file.id,
        "source": file.source,
        "reading": digest_of(outcome),
        "has_rows": read.changed,
        "started_at": file.started_at if file.status == Status.PROCESSING else started_at,
        "total_rows": report.total_rows,
        "error_rows": report.error_rows,
        "error_total": report.error_total,
        "barcode_count": read.rows and read.rows.barcode_count,
        "warnings": [asdict(warning) for warning in report.warnings] or None,
        "mentions": sorted(read.mentions) or None,
    }
