"""A reader of the views, who must never see a file in part, twice, or gone again."""

from collections import Counter
from contextlib import suppress

from mes_pipeline.storage.outages import Outage

# One statement, as a BI tool would ask.
_SHOWN = """SELECT i.file_id, SUM((SELECT COUNT(*) FROM boards b WHERE b.inspection_id = i.id)),
    SUM((SELECT COUNT(*) FROM pads p WHERE p.inspection_id = i.id)
        + (SELECT COUNT(*) FROM measurements m WHERE m.inspection_id = i.id))
    FROM inspections i GROUP BY i.file_id"""


class Reader:
    def __init__(self, stack, feed):
        self.stack, self.feed = stack, feed
        self.looks, self.complaints, self._seen = 0, set(), set()

    def run(self, stop, every=0.3):
        while not stop.wait(every):
            with suppress(Outage):
                self.look()

    def look(self):
        shown = Counter()
        for file_id, *shape in self.stack.sql(_SHOWN):
            file = self.feed.by_id[file_id]
            # A report keeps its name through overwrites and copies.
            shown[file.path.rpartition("/")[2]] += 1
            if tuple(shape) != file.shape:
                self.complaints.add(f"{file.path} was seen with {shape} boards and rows, not {file.shape}")
        self.complaints |= {f"{name} was seen {count} times at once" for name, count in shown.items() if count > 1}
        self.complaints |= {f"{name} was seen, and then was not" for name in self._seen - shown.keys()}
        self._seen |= shown.keys()
        self.looks += 1
