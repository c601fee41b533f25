"""A plant's past with one of everything in it, and all that a reader can see of it."""

from dataclasses import replace
from datetime import datetime, timedelta

from mes_pipeline.ingest import correct
from mes_pipeline.ingest.status import file_errors
from mes_pipeline.model.access import Caller
from mes_pipeline.quality import summaries
from mes_pipeline.simulator import aoi, spi, testers
from mes_pipeline.storage.tables.base import metadata

AT = datetime(2025, 3, 3, 8, 30)
ADA = Caller("ada")
FIRST, SECOND = (spi.spi_file(AT, ["B1"], {"U7": volume}) for volume in (95, 97))


def id_of(factory, file):
    return factory.value("SELECT id FROM files WHERE path = :path", path=file.path)


def live_through(factory):
    later = AT + timedelta(days=1)
    factory.publish(FIRST)
    factory.publish(SECOND)
    factory.publish(replace(SECOND, path=f"again/+ 副本%/{SECOND.path}"))
    spoilt = [spi.spoil(spi.spi_file(later, [code])) for code in ("B2", "B3", "B4")]
    factory.publish(
        *spoilt,
        spi.spi_file(later, ["B5", None], {"U7": 45, "R1": [100, 60]}),
        aoi.aoi_file(later, ["B1"], [aoi.Call("U7", position=1)]),
        testers.ict_file(later, {"B1": [testers.Step("r1", 120, low=90, high=110)]}),
        testers.fct_file(later, "B1", [testers.Step("v1", 5, low=4, high=6)]),
    )
    corrected, cancelled, _ = (id_of(factory, file) for file in spoilt)
    key = file_errors(factory.store, ADA, corrected).errors[0].key
    correct.correct(factory.store, factory.plant, ADA, corrected, {key: "104.8"}, "typo")
    correct.cancel(factory.store, ADA, cancelled, "a trial")
    factory.publish()
    summaries.refresh(factory.store, factory.plant)


def forget(factory):
    for table in metadata.sorted_tables:
        factory.rows(f"DELETE FROM {table.name}")


def everything(factory):
    """But for ids that are counted, runs, and when the work was done."""
    queries = {
        "files": "SELECT id, source, path, sha256, size, day, arrived_at, raw_key, status, digest, corrections"
        " FROM file_ledger",
        "decisions": "SELECT * FROM file_decisions",
        "mentions": "SELECT * FROM file_mentions",
        "headers": "SELECT * FROM inspection_headers",
    }
    for view in ("boards", "pads", "components", "measurements"):
        queries[view] = f"SELECT i.file_id, i.ordinal, v.* FROM {view} v JOIN inspections i ON i.id = v.inspection_id"
    found = {name: _rows(factory, sql, counted=name != "files") for name, sql in queries.items()}
    return found | summarised(factory)


def summarised(factory):
    queries = {name: f"SELECT * FROM summary_{name}" for name in ("yields", "defects")}
    # A board with no barcode is known by its inspection's id.
    queries["boards"] = "SELECT * FROM summary_boards WHERE known_by != 'inspection'"
    queries["moments"] = (
        "SELECT b.day, b.source, b.start, b.inspections, b.withdrawn, m.metric, m.cells"
        " FROM summary_blocks b JOIN summary_moments m ON m.block_id = b.id"
    )
    return {f"summary_{name}": _rows(factory, sql, counted=False) for name, sql in queries.items()}


def _rows(factory, sql, counted):
    left_out = ("id", "inspection_id", "layout_id") if counted else ()
    return sorted(repr({k: v for k, v in row._asdict().items() if k not in left_out}) for row in factory.rows(sql))
