"""Read a batch of archived files into checked rows. Whatever is wrong with one file stays with that file."""

import hashlib
import logging
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from mes_pipeline.formats.catalog import load_format
from mes_pipeline.formats.mentions import mentions
from mes_pipeline.formats.read import ReaderCrashed, read_report, too_large
from mes_pipeline.ingest.fresh import FreshFiles
from mes_pipeline.ingest.rows import FileRows, rows_of
from mes_pipeline.ingest.run import BATCH_BYTES, batches, phase
from mes_pipeline.ingest.workers import in_parallel
from mes_pipeline.model.checks import check_reports
from mes_pipeline.model.files import DROPPED, Status
from mes_pipeline.model.plant import Plant
from mes_pipeline.model.problems import Code, MesError, Problem
from mes_pipeline.model.reports import Report
from mes_pipeline.storage.ledger import File
from mes_pipeline.storage.outages import StorageError
from mes_pipeline.storage.store import Store

T = TypeVar("T")

MAX_TRIES = 3

_log = logging.getLogger("mes_pipeline")


@dataclass(frozen=True)
class Read:
    """One file's outcome, before anything is written."""

    file: File
    status: Status
    format: str
    format_version: str | None
    report: Report
    rows: FileRows | None = None
    mentions: set[str] = field(default_factory=set)

    @property
    def changed(self) -> bool:
        return self.rows is not None and self.rows.digest != self.file.digest

    @property
    def differs(self) -> bool:
        """As `changed`, but not for rows that would only come back after retention dropped them."""
        return self.rows is not None and self.file.digest not in (self.rows.digest, DROPPED + self.rows.digest[1:])


def raw_bytes(store: Store, file: File, fresh: FreshFiles | None = None) -> bytes:
    data = (fresh and fresh.get(file.id)) or store.patiently(lambda: store.buckets.get(store.buckets.raw, file.raw_key))
    if hashlib.sha256(data).hexdigest() != file.sha256:
        raise MesError("the copy in the raw bucket no longer has the SHA-256 that the file arrived with")
    return data


def in_batches(store: Store, work: Callable[[Sequence[File]], T], files: Sequence[File]) -> Iterator[T]:
    """Several batches at once. A file that is larger than a batch is read last, with nothing beside it."""
    usual = batches((file for file in files if file.size <= BATCH_BYTES), lambda file: file.size)
    yield from in_parallel(store, work, [*usual])
    yield from (work([file]) for file in files if file.size > BATCH_BYTES)


def read_batch(
    store: Store, plant: Plant, files: Sequence[File], milliseconds: Counter[str], fresh: FreshFiles | None = None
) -> list[Read]:
    with phase("fetch", files, milliseconds):
        contents = [b"" if too_large(file.size) else raw_bytes(store, file, fresh) for file in files]
    by_source = {name: load_format(plant.sources[name].format, plant.folder) for name in {f.source for f in files}}
    formats = [by_source[file.source] for file in files]
    corrections = [file.corrections or {} for file in files]
    with phase("parse", files, milliseconds):
        reports = [
            too_large(file.size)
            or read_report(format_, file.path, data, plant.timezone, corrected, received_at=file.arrived_at)
            for file, format_, data, corrected in zip(files, formats, contents, corrections, strict=True)
        ]
    with phase("validate", files, milliseconds):
        reports = check_reports(reports, corrections)
    reads = []
    with phase("load", (), milliseconds):
        for file, format_, data, report in zip(files, formats, contents, reports, strict=True):
            if report.errors:
                named = mentions(file.path, data)
                reads.append(Read(file, Status.REJECTED, format_.name, format_.version, report, mentions=named))
            else:
                rows = rows_of(file, plant.sources[file.source], report)
                reads.append(Read(file, Status.COMPLETED, format_.name, format_.version, report, rows))
    return reads


def failed(store: Store, plant: Plant, file: File, why: str) -> Read:
    try:
        data = b"" if too_large(file.size) else raw_bytes(store, file)
    except StorageError:
        raise
    except MesError:
        data = b""
    report = Report(errors=(Problem(Code.READ_FAILED, why),), error_total=1)
    return Read(file, Status.FAILED, plant.sources[file.source].format, None, report, None, mentions(file.path, data))


def isolated(files: Sequence[File], work: Callable[[Sequence[File]], T], give_up: Callable[[File, str], T]) -> list[T]:
    """Do `work` on the batch. If that fails, halve the batch until the file at fault is alone, and give up on it."""
    for _ in range(MAX_TRIES if len(files) == 1 else 1):
        try:
            return [work(files)]
        except StorageError:
            raise
        except (MesError, ReaderCrashed) as error:
            why = str(error)
        except Exception as error:  # Its message could hold anything, so it is neither shown nor logged.
            why = f"the pipeline failed on this file with {type(error).__name__}"
            frames = "".join(traceback.format_tb(error.__traceback__)) if len(files) == 1 else ""
            _log.warning("%d files failed with %s\n%s", len(files), type(error).__name__, frames)
    if len(files) == 1:
        return [give_up(files[0], why)]
    half = len(files) // 2
    return isolated(files[:half], work, give_up) + isolated(files[half:], work, give_up)
