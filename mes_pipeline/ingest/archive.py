"""Move a day's files from the landing bucket to the raw bucket: copy, register, and only then remove."""

import hashlib
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO

from mes_pipeline.formats.format import Format
from mes_pipeline.ingest import inbox
from mes_pipeline.ingest.run import BATCH_BYTES, Run, batches
from mes_pipeline.ingest.workers import in_threads
from mes_pipeline.model.files import file_id
from mes_pipeline.storage import ledger
from mes_pipeline.storage.buckets import Landed, Missing, RawFile

_THREADS = 4
"""They mostly wait for the S3 server, so processes would be no faster."""


@dataclass(frozen=True)
class Archived:
    counts: Counter[str]
    """`files` and their `bytes`, and the files that were `resent` with the same path and bytes."""
    strays: list[str]


def archive(run: Run, day: date) -> Archived:
    buckets = run.store.buckets
    # If someone has turned versioning off, removing a file could remove the one that has just overwritten it.
    run.store.patiently(buckets.prepare)
    sources, strays = run.store.patiently(lambda: inbox.survey(buckets, run.plant))

    def listing() -> list[list[Landed]]:
        return [keys for source in sources for its, keys in inbox.landed(buckets, run.plant, source) if its == day]

    work = batches(run.store.patiently(listing), lambda history: sum(version.size for version in history))
    counts: Counter[str] = Counter()
    for done in in_threads(lambda batch: run.store.patiently(partial(archive_keys, run, batch)), work, _THREADS):
        counts += done
    return Archived(counts, strays)


def archive_keys(run: Run, histories: list[list[Landed]]) -> Counter[str]:
    counts: Counter[str] = Counter()
    # A key that was overwritten many times can be a large job by itself.
    for versions in batches((version for history in histories for version in history), lambda version: version.size):
        counts += _archive_versions(run, versions)
    return counts


def _archive_versions(run: Run, versions: list[Landed]) -> Counter[str]:
    buckets = run.store.buckets
    fetched: dict[str, tuple[RawFile, IO[bytes]]] = {}
    done = [version for version in versions if not version.is_file]
    formats = {source: inbox.format_of(run.plant, source) for source in {version.source for version in versions}}
    with ExitStack() as stack:
        for version in (version for version in versions if version.is_file):
            with suppress(Missing):  # Another run has archived it since the listing.
                copy: IO[bytes] = stack.enter_context(SpooledTemporaryFile(BATCH_BYTES))
                file = fetch(run, version, formats[version.source], copy)
                fetched.setdefault(file.id, (file, copy))
                done.append(version)
        known = run.store.transact(lambda connection: ledger.archived(connection, fetched))
        new = [file for file, _ in fetched.values() if file.id not in known]
        for file in new:
            copy = fetched[file.id][1]
            buckets.archive(file, copy)
            if file.size <= BATCH_BYTES:
                copy.seek(0)
                run.fresh.keep(file.id, copy.read())
    run.store.transact(lambda connection: ledger.register(connection, new))
    buckets.remove(buckets.landing, [(version.key, version.version) for version in done])
    resent = sum(version.is_file for version in done) - len(new)
    return Counter(files=len(new), bytes=sum(file.size for file in new), resent=resent)


def fetch(run: Run, version: Landed, format_: Format | None, copy: IO[bytes]) -> RawFile:
    digest = hashlib.sha256()
    for chunk in run.store.buckets.chunks(run.store.buckets.landing, version.key, version.version):
        digest.update(chunk)
        copy.write(chunk)
    size, sha256 = copy.tell(), digest.hexdigest()
    copy.seek(0)
    source, path, arrived_at = version.source, version.path, version.arrived_at
    day = inbox.day_of(run.plant, format_, path, arrived_at)
    return RawFile(file_id(source, path, sha256), source, path, sha256, size, day, arrived_at)
