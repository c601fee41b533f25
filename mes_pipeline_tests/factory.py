"""A test's own plant on the real servers: land files, run the pipeline in this process, and query the views."""

import uuid
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa

from mes_pipeline.ingest import inbox
from mes_pipeline.ingest.archive import archive
from mes_pipeline.ingest.run import running
from mes_pipeline.ingest.stage import stage
from mes_pipeline.ingest.swap import Published, swap
from mes_pipeline.model.plant import Plant, load_plant
from mes_pipeline.storage.store import Store

PLANT = """\
timezone = "Asia/Taipei"

[sources]
line1-spi = { line = "Line01", station = "spi", format = "spi-block-zh" }
line1-aoi = { line = "Line01", station = "aoi", format = "viscom-repair" }
line1-ict = { line = "Line01", station = "ict", format = "keysight-i3070" }
line1-fct = { line = "Line01", station = "fct", format = "fct-table" }
line2-spi = { line = "Line02", station = "spi", format = "koh-young-spi" }
line3-spi = { line = "Line03", station = "spi", format = "spi-block-zh" }
"""


@dataclass
class Factory:
    store: Store
    plant: Plant

    def configure(self, text):
        """Write another plant.toml."""
        self.store.settings.plant.write_text(text)
        self.plant = load_plant(self.store.settings.plant)

    def land(self, *files, source=None):
        """Simulated files go to the first source of their format."""
        for file in files:
            first = (name for name, declared in self.plant.sources.items() if declared.format == file.format)
            self.store.buckets.deliver(source or next(first), file.path, file.data)

    @contextmanager
    def running(self):
        with running(self.store, self.plant, str(uuid.uuid4())) as run:
            yield run

    def run_day(self, day, *, again=False):
        with self.running() as run:
            archive(run, day)
            stage(run, day, self.plant.sources, again=again)
            return swap(run, self.plant.sources)

    def publish(self, *files, source=None):
        """Land these, then do what the sensor's runs would until nothing waits."""
        self.land(*files, source=source)
        total = Published()
        while days := inbox.waiting(self.store, self.plant).sources_by_day:
            done = self.run_day(min(days))
            total.files.update(done.files)
            total.refusals += done.refusals
        return total

    def reprocess(self):
        total = Published()
        for day in self.column("SELECT DISTINCT day FROM files ORDER BY day"):
            total.files.update(self.run_day(day, again=True).files)
        return total

    def rows(self, sql, **parameters):
        with self.store.engine.begin() as connection:
            result = connection.execute(sa.text(sql), parameters)
            return result.all() if result.returns_rows else []

    def column(self, sql, **parameters):
        return [row[0] for row in self.rows(sql, **parameters)]

    def value(self, sql, **parameters):
        (found,) = self.column(sql, **parameters)
        return found

    def leftovers(self):
        """What must be empty between runs."""
        tables = ["staged_files", "staged_inspections", "staged_boards", "discarded_inspections", "run_leases"]
        counts = {table: self.value(f"SELECT COUNT(*) FROM {table}") for table in tables}
        for kind in ("pads", "components", "measurements"):
            orphans = f"FROM {kind}_values WHERE inspection_id NOT IN (SELECT id FROM inspection_headers)"
            counts[kind] = self.value(f"SELECT COUNT(*) {orphans}")
        return {name: count for name, count in counts.items() if count}
