"""Preview a workbook, hand it to the pipeline, and learn what became of it."""

import hashlib
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from mes_pipeline.ingest.inbox import day_of
from mes_pipeline.items.matching import Match
from mes_pipeline.items.plan import Plan, make_plan
from mes_pipeline.items.read import Rejected, Workbook, check_size, read_workbook
from mes_pipeline.items.report import ImportReport, Performance, describe
from mes_pipeline.model.files import ITEMS, WAITING, Status, file_id
from mes_pipeline.model.plant import Plant
from mes_pipeline.model.problems import Code, NotFound, Problem
from mes_pipeline.storage import items, ledger
from mes_pipeline.storage.buckets import RawFile
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables import files
from mes_pipeline.storage.tables.items import imports

STALE = Problem(Code.IMPORT_WRITE_CONFLICT, "the items or the file have changed since the preview; preview it again")


@dataclass(frozen=True)
class Options:
    """They are folders of the workbook's path, and so reach the raw bucket with it, from any S3 client too."""

    match: Match = "code"
    plan: str | None = None

    @classmethod
    def of(cls, path: str) -> "Options":
        folders = path.split("/")[:-1]
        plans = (found[1] for folder in folders if (found := re.fullmatch("plan-([0-9a-f]{16})", folder)))
        return cls("name" if "by-name" in folders else "code", next(plans, None))

    def path(self, name: str) -> str:
        """New each time: whoever imports A, B and then A again means it, though a machine's resend means nothing."""
        unique = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-{secrets.token_hex(2)}"
        name = "".join(c for c in re.split(r"[/\\]", name)[-1] if c.isprintable()).strip(". ")[-60:] or "workbook"
        return "/".join([unique, f"by-{self.match}", *([f"plan-{self.plan}"] if self.plan else []), name])


@contextmanager
def timed(performance: Performance, name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    setattr(performance, name, round((time.perf_counter() - start) * 1000))
    performance.total_ms = performance.parse_ms + performance.validation_ms + performance.apply_ms


def _state(connection: sa.Connection, plant: Plant, data: bytes, match: Match) -> str:
    """Of all that a plan is made from. Checking it needs no second reading of the file."""
    parts = (items.revision(connection), plant.items, plant.stations, match, hashlib.sha256(data).hexdigest())
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def planned(store: Store, plant: Plant, name: str, data: bytes, match: Match) -> tuple[Workbook, Plan, ImportReport]:
    performance = Performance()
    with timed(performance, "parse_ms"):
        book = read_workbook(plant, name, data)
    with timed(performance, "validation_ms"), store.snapshot() as connection:
        state, plan = _state(connection, plant, data, match), make_plan(connection, book, match)
        report = describe(book, plan, match)
        report.dry_run, report.plan, report.performance = True, state + plan.digest(), performance
    return book, plan, report


def refusal(problem: Problem, match: Match, *, dry_run: bool = False) -> ImportReport:
    return ImportReport(status=Status.REJECTED, dry_run=dry_run, match=match, errors=[problem], error_total=1)


def dry_run(store: Store, plant: Plant, name: str, data: bytes, match: Match = "code") -> ImportReport:
    """Writes nothing, not even the file."""
    try:
        return planned(store, plant, name, data, match)[2]
    except Rejected as error:
        return refusal(error.problem, match, dry_run=True)


def submit(store: Store, plant: Plant, name: str, data: bytes, match: Match = "code", plan: str | None = None) -> str:
    """Returns the file's id. Raises `Rejected`, and stores nothing, if it is too large or `plan` is out of date."""
    check_size(len(data))
    if plan is not None:
        with store.engine.connect() as connection:
            if not re.fullmatch(f"{_state(connection, plant, data, match)}[0-9a-f]{{16}}", plan):
                raise Rejected(STALE)
    # The run compares the plan itself, for what changes between now and then.
    path, sha256 = Options(match, plan and plan[16:]).path(name), hashlib.sha256(data).hexdigest()
    now = datetime.now(UTC)
    file = RawFile(file_id(ITEMS, path, sha256), ITEMS, path, sha256, len(data), day_of(plant, None, path, now), now)
    store.buckets.deliver(ITEMS, path, data)
    store.transact(lambda connection: ledger.announce(connection, file))
    return file.id


def report(store: Store, id_: str) -> ImportReport:
    """Of the workbook's last attempt."""
    with store.snapshot() as connection:
        file = connection.execute(files.ledger.select().filter_by(id=id_, source=ITEMS)).first()
        if not file:
            raise NotFound("UNKNOWN_FILE", "There is no such import.")
        found = ImportReport(id=id_, status=file.status, match=Options.of(file.path).match)
        if file.status in (Status.COMPLETED, Status.COMPLETED_WITH_ERRORS):
            stored = connection.execute(sa.select(imports.c.report).filter_by(file_id=id_)).scalar_one()
            return ImportReport.model_validate_json(stored)
        if file.status in (Status.REJECTED, Status.FAILED):
            errors = connection.scalar(sa.select(files.attempts.c.errors).filter_by(file_id=id_, number=file.attempt))
            found.errors, found.error_total = [Problem(**error) for error in errors or ()], file.error_total
        return found


def outcome(store: Store, id_: str, seconds: float) -> ImportReport:
    """The report once the workbook has an outcome, or as it stands after `seconds`."""
    end = time.monotonic() + seconds
    while (found := store.patiently(lambda: report(store, id_))).status in WAITING and time.monotonic() < end:
        time.sleep(0.1)
    return found
