"""What the summaries must say, worked out from the SQL views alone and with none of their code."""

import statistics
from collections import Counter, defaultdict
from datetime import UTC
from itertools import pairwise

ORDER = "i.inspected_at, f.arrived_at, f.id, i.ordinal"
FROM = "FROM inspections i JOIN files f ON f.id = i.file_id"


def day_of(factory, at):
    return at.replace(tzinfo=UTC).astimezone(factory.plant.timezone).date()


def yields(factory):
    """(day, line, program, station, side) to boards, first passes, last passes and retests."""
    attempts = defaultdict(list)
    query = f"SELECT b.barcode, b.result AS own, i.* {FROM} JOIN boards b ON b.inspection_id = i.id ORDER BY {ORDER}"
    for row in factory.rows(query):
        if row.barcode and row.barcode not in factory.plant.golden_boards:
            attempts[row.barcode, row.station, row.side].append(row)
    sums = {}
    for its in attempts.values():
        first, last = its[0], its[-1]
        key = (day_of(factory, first.inspected_at), first.line, first.program, first.station, first.side)
        counts = (1, first.own in ("pass", "warn"), last.own in ("pass", "warn"), len(its) - 1)
        sums[key] = tuple(map(sum, zip(sums.get(key, (0, 0, 0, 0)), counts, strict=True)))
    return sums


def defects(factory):
    found = Counter()
    for view, name in (("pads", "component"), ("measurements", "name")):
        query = f"""SELECT i.station, d.{name}, b.barcode {FROM} JOIN {view} d ON d.inspection_id = i.id
            JOIN boards b ON b.inspection_id = i.id AND b.position = d.position
            WHERE d.result = 'fail' AND NOT i.verdict <=> 'pass'"""
        found.update(row[:2] for row in factory.rows(query) if row.barcode not in factory.plant.golden_boards)
    return found


def volumes(factory):
    """(component, position, lower limit) to n, mean, sigma within and sigma overall."""
    boards = factory.rows("SELECT inspection_id, barcode FROM boards")
    golden = {id_ for id_, barcode in boards if barcode in factory.plant.golden_boards}
    series = defaultdict(lambda: defaultdict(list))
    for row in factory.rows(
        f"SELECT i.source, i.line, p.* {FROM} JOIN pads p ON p.inspection_id = i.id ORDER BY {ORDER}"
    ):
        if row.inspection_id not in golden:
            series[row.component, row.position, row.volume_pct_low][row.source, row.line].append(row.volume_pct)
    found = {}
    for key, by_source in series.items():
        values = [value for its in by_source.values() for value in its if value is not None]
        ranges = [abs(b - a) for its in by_source.values() for a, b in pairwise(its) if None not in (a, b)]
        if values:
            within = statistics.mean(ranges) / 1.128 if ranges else None
            found[key] = (
                len(values),
                statistics.mean(values),
                within,
                statistics.stdev(values) if values[1:] else None,
            )
    return found
