"""What must hold once the faults have stopped."""

import io
import zipfile
from collections import Counter, defaultdict
from functools import reduce

import numpy as np

from mes_pipeline.ingest import backfills, correct
from mes_pipeline.items.run import import_waiting
from mes_pipeline.model.access import Caller
from mes_pipeline.model.files import ITEMS
from mes_pipeline.quality import summaries
from mes_pipeline.quality.statistics import MOMENTS, joined
from mes_pipeline.storage.buckets import RAW_FILES
from mes_pipeline_tests.factory import Factory

_OF_INSPECTION = "SELECT i.file_id, i.ordinal AS in_file, t.* FROM {} t JOIN inspections i ON i.id = t.inspection_id"
_DATA = {
    "files": "SELECT id, source, path, sha256, size, status, total_rows, error_total, barcode_count FROM files",
    "revisions": "SELECT file_id, ordinal, state FROM inspection_headers",
    "mentions": "SELECT * FROM file_mentions",
    "items": "SELECT code, name FROM items",
    "inspections": "SELECT * FROM inspections",
    **{name: _OF_INSPECTION.format(name) for name in ("boards", "pads", "measurements", "summary_members")},
    **{name: f"SELECT * FROM {name}" for name in ("summary_boards", "summary_yields", "summary_defects")},
}
_COUNTED_OR_TIMED = {"id", "inspection_id", "layout_id", "block_id", "place"}
_UNFINISHED = "{ runsOrError(filter: {statuses: [QUEUED, NOT_STARTED, STARTING, STARTED, CANCELING]}) {%s} }"


def unfinished(stack):
    """What is left to do, by name. It looks at tables only: a question would bring the summaries up to date."""
    plant, buckets = Factory(stack.store, None), stack.store.buckets
    runs = backfills.ask(stack.settings, _UNFINISHED % "... on Runs { count }")
    counts = plant.leftovers() | {
        "runs": runs["runsOrError"].get("count", 1),
        "landing": len(buckets.landing_entries()),
        "waiting": plant.value("SELECT COUNT(*) FROM files WHERE status IN ('received', 'processing')"),
        "changes": plant.value("SELECT COUNT(*) FROM inspection_changes"),
    }
    return {name: count for name, count in counts.items() if count}


def replay(feed, calm):
    """The same files in the same order, and the same corrections, with nothing in their way."""
    for file in feed.sent:
        calm.store.buckets.deliver(file.source, file.path, file.data)
    with calm.running() as run:
        import_waiting(run)
    calm.publish()
    for file_id, values in feed.corrections.items():
        correct.correct(calm.store, calm.plant, Caller("admin"), file_id, values, "A letter O.")
    calm.publish()
    summaries.refresh(calm.store, calm.plant)


def differences(stack, calm):
    shaken = Factory(stack.store, calm.plant)
    for name, query in _DATA.items():
        found, wanted = (_rows(each, query, keep_id=name == "files") for each in (shaken, calm))
        if extra := found - wanted:
            yield f"{name} has {extra.total()} rows that the undisturbed run lacks, such as {next(iter(extra))}"
        if missing := wanted - found:
            yield f"{name} lacks {missing.total()} rows of the undisturbed run, such as {next(iter(missing))}"
    found, wanted = _moments(shaken), _moments(calm)
    for key in found.keys() | wanted.keys():
        if key not in found or key not in wanted or not np.allclose(found[key], wanted[key], equal_nan=True):
            yield f"The statistics of {key} differ from the undisturbed run's"


def _rows(plant, query, keep_id):
    def kept(row):
        cells = (value for name, value in row._mapping.items() if keep_id or name not in _COUNTED_OR_TIMED)
        return tuple(round(value, 9) if isinstance(value, float) else value for value in cells)

    return Counter(map(kept, plant.rows(query)))


def _moments(plant):
    """Of each stream as a whole, since where its blocks end depends on the order of processing."""
    streams = defaultdict(list)
    for *key, cells in plant.rows(
        """SELECT b.day, b.source, l.digest, m.metric, m.cells FROM summary_moments m
        JOIN summary_blocks b ON b.id = m.block_id JOIN layouts l ON l.id = b.layout_id ORDER BY b.start"""
    ):
        streams[tuple(key)].append(np.frombuffer(cells, MOMENTS))
    return {key: np.array(reduce(joined, blocks).tolist()) for key, blocks in streams.items()}


def losses(stack, feed):
    """Against what was sent, which owes nothing to the pipeline's own code."""
    files = {file.id: file for file in stack.sql("SELECT id, path, status, raw_key FROM files")}
    for id_, file in feed.by_id.items():
        bad = file.source != ITEMS and (not file.shape or (file in feed.correctable and id_ not in feed.corrections))
        status = files[id_].status if id_ in files else "lost"
        if status not in (("rejected",) if bad else ("completed", "duplicate")):
            yield f"{file.source}/{file.path} is {status}"
    raw = set(stack.store.buckets.keys(stack.store.buckets.raw, RAW_FILES))
    yield from (f"{key} is in the raw bucket or the ledger alone" for key in raw ^ {f.raw_key for f in files.values()})
    for id_ in feed.exports:
        if (export := feed.ask("GET", f"/exports/{id_}"))["state"] != "done":
            yield f"The export {id_} is {export['state']}"
        elif zipfile.ZipFile(io.BytesIO(feed.api.get(f"/exports/{id_}/download").content)).testzip():
            yield f"The export {id_} is damaged"
    if (verified := stack.mes("verify", check=False)).returncode:
        yield f"mes verify: {verified.stdout}{verified.stderr}"
