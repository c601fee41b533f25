"""Which item a board is, by the programs that inspected it, and whether it passed every station of its route."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Any, Literal

import sqlalchemy as sa

from mes_pipeline.model.plant import Plant
from mes_pipeline.model.problems import shorten
from mes_pipeline.quality.filters import BadQuestion, programs_of
from mes_pipeline.quality.history import PASSING, Allowed, Histories, Sighting, worst
from mes_pipeline.storage.tables.items import master, programs

Verdict = Literal["passed", "failed", "skipped", "unfinished", "unknown"]
_FAULTS: tuple[Verdict, ...] = ("failed", "skipped", "unfinished")


@dataclass(frozen=True)
class Product:
    code: str
    name: str
    route: list[str]
    verdict: Verdict | None
    """None without a route. A failure outranks a skip, and a skip an unfinished route."""
    failed: list[str]
    """Required stations whose last result, on any side, did not pass."""
    skipped: list[str]
    """Required stations with no result, though a later one has a result."""
    unfinished: list[str]
    """Required stations after the last that has a result. The board is on its way, or left the line without them."""

    @property
    def faults(self) -> dict[Verdict, list[str]]:
        """What stands in the way of `passed`, the worst first."""
        return {fault: getattr(self, fault) for fault in _FAULTS if getattr(self, fault)}


class Products:
    """The items behind programs. Each program is looked up once, in any letter case."""

    def __init__(self, connection: sa.Connection, plant: Plant, allowed: Allowed) -> None:
        self._connection = connection
        self._items: dict[str, sa.Row[Any] | None] = {}
        sources = plant.sources.items() if allowed is not None else ()
        self._hidden = {source.station for name, source in sources if name not in (allowed or ())}

    def _item(self, program: str | None) -> sa.Row[Any] | None:
        if program and program not in self._items:
            query = sa.select(*master.c["code", "name", "route"]).where(master.c.id == programs.c.item_id)
            self._items[program] = self._connection.execute(query.where(programs.c.folded == program.lower())).first()
        return self._items.get(program or "")

    def code(self, program: str | None) -> str | None:
        return item.code if (item := self._item(program)) else None

    def of(self, known: Histories, barcode: str, its: list[Sighting] | None = None) -> list[Product]:
        """Usually one. A panel or a unit has passed only if each of its boards has. `its` is `known.of(barcode)`."""
        members = known.members(barcode)
        is_panel = any(barcode in known.panels(member) for member in members)
        items, results = {}, defaultdict(list)
        for subject in members if is_panel else (barcode, *members):
            sightings = its if its and subject == barcode else known.of(subject)
            own = (self._item(each.seen.header.program) for each in sightings if each.via in ("board", "panel"))
            for code, item in {item.code: item for item in own if item}.items():
                items[code] = item
                results[code].append(_last_by_station(sightings))
        return [self._judged(items[code], results[code]) for code in sorted(items)]

    def _judged(self, item: sa.Row[Any], results: list[dict[str, str | None]]) -> Product:
        route = item.route or []
        seen = [station for station in route if station not in self._hidden]
        failed = [station for station in seen if any(last.get(station) not in (None, *PASSING) for last in results)]
        skipped, unfinished = set(), set()
        for last in results:
            reached = max((n for n, station in enumerate(seen) if station in last), default=0)
            skipped |= set(seen[:reached]) - last.keys()
            unfinished |= set(seen[reached:]) - last.keys()
        missing = (sorted(stations, key=seen.index) for stations in (skipped, unfinished - skipped))
        faults = (failed, *missing)
        verdict = next(compress(_FAULTS, faults), "passed" if seen == route else "unknown")
        return Product(item.code, item.name, route, verdict if route else None, *faults)


def _last_by_station(sightings: Iterable[Sighting]) -> dict[str, str | None]:
    latest: dict[str, dict[Any, str]] = defaultdict(dict)
    for each in sightings:
        if each.result:
            subject = frozenset(each.seen.barcodes) if each.via in ("member", "parent") else None
            latest[each.seen.header.station][each.seen.header.side, subject] = each.result
    return {station: worst(results.values()) for station, results in latest.items()}


def check_product(connection: sa.Connection, code: str | None) -> None:
    """A mistyped code must not look like a product with no bad boards."""
    if code and not connection.execute(programs_of(code).limit(1)).first():
        raise BadQuestion(f'No item with the code "{shorten(code)}" has programs. The item workbook lists them.')


def route_note(product: Product) -> str:
    """`passed`, or what stands in the way: `failed ict; skipped aoi; yet to reach fct`."""
    notes = (f"{fault.replace('unfinished', 'yet to reach')} {', '.join(at)}" for fault, at in product.faults.items())
    return "; ".join(notes) or product.verdict or ""
