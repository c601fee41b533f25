"""Offer barcodes for what someone typed, and the names that filters can take."""

from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa

from mes_pipeline.model.plant import Plant
from mes_pipeline.quality.filters import loosely, typed_barcode
from mes_pipeline.quality.history import Allowed, visible
from mes_pipeline.storage.outages import StorageError
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables.inspections import boards, headers
from mes_pipeline.storage.tables.items import products

_SCAN_MILLISECONDS = 3000
_RECENT = 20_000
"""The machines on offer are those of this many latest inspections."""


@dataclass(frozen=True)
class Matches:
    barcodes: list[str]
    complete: bool
    """False if there are more, or if the search for a middle part ran out of time."""


@dataclass(frozen=True)
class Choices:
    lines: list[str]
    stations: list[str]
    sources: list[str]
    programs: list[str]
    machines: list[str]
    products: list[str]


def search(store: Store, text: str, allowed: Allowed = None, limit: int = 20) -> Matches:
    """Barcodes of boards, panels and units that hold this text in any letter case. Those it starts come first."""
    text = typed_barcode(text)
    found: set[str] = set()
    columns = (boards.c.barcode, headers.c.panel_barcode, headers.c.parent_barcode)
    finished = False
    with store.engine.connect() as connection, suppress(_TooSlow):
        for anywhere in (False, True):
            for column in columns:
                starts = (column.startswith(each, autoescape=True) for each in {text, text.upper(), text.lower()})
                which = loosely(column).contains(text, autoescape=True) if anywhere else sa.or_(*starts)
                query = sa.select(column).where(which, visible(allowed)).distinct().limit(limit + 1)
                if column.table is boards:
                    query = query.where(headers.c.id == boards.c.inspection_id)
                if len(found) <= limit:
                    found.update(_in_time(connection, query))
        finished = True
    ranked = sorted(found, key=lambda code: (not code.casefold().startswith(text.casefold()), len(code), code))
    return Matches(ranked[:limit], finished and len(found) <= limit)


class _TooSlow(StorageError):
    pass


def _in_time(connection: sa.Connection, query: sa.Select[str]) -> list[str]:
    try:
        return list(connection.scalars(query.prefix_with(f"/*+ MAX_EXECUTION_TIME({_SCAN_MILLISECONDS}) */")))
    except sa.exc.OperationalError as error:
        if error.orig and error.orig.args[0] == 3024:
            raise _TooSlow from None
        raise


def choices(store: Store, plant: Plant, allowed: Allowed = None) -> Choices:
    sources = {name: source for name, source in plant.sources.items() if allowed is None or name in allowed}
    recent = sa.select(headers.c.machine).where(visible(allowed)).order_by(headers.c.id.desc()).limit(_RECENT)
    programs = sa.select(headers.c.program).distinct()
    with store.engine.connect() as connection:
        names = [
            sorted(filter(None, connection.scalars(query)))
            for query in (
                programs if allowed is None else programs.where(visible(allowed)),
                sa.select(recent.subquery()).distinct(),
                sa.select(products.c.code).distinct().limit(_RECENT),
            )
        ]
    lines = sorted({source.line for source in sources.values()})
    return Choices(lines, list(dict.fromkeys(source.station for source in sources.values())), list(sources), *names)
