"""Which inspections belong to a barcode. Machines number positions differently, so only barcodes link them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import sqlalchemy as sa

from mes_pipeline.storage.database import chunks
from mes_pipeline.storage.tables.files import ledger
from mes_pipeline.storage.tables.inspections import PUBLISHED, boards, headers

Allowed = Collection[str] | None
"""The sources that the caller may see. None is all."""
Via = Literal["board", "panel", "parent", "member"]
"""What was inspected: the barcode itself, its panel, the unit it is built into, or a board that it holds."""

PASSING = ("pass", "warn")
_SEVERITY = {None: 0, "pass": 1, "warn": 2, "error": 3, "fail": 4}
_HEADER = ("id", "file_id", "ordinal", "source", "line", "station", "side", "inspected_at", "result", "verdict")
_NAMES = ("machine", "program", "lot", "panel_barcode", "parent_barcode", "file_line")


@dataclass(frozen=True)
class Board:
    position: int | None
    barcode: str | None
    result: str | None


@dataclass(frozen=True)
class Seen:
    """A published inspection."""

    header: sa.Row[Any]
    boards: tuple[Board, ...]

    @cached_property
    def order(self) -> tuple[Any, ...]:
        return self.header.inspected_at, self.header.arrived_at, self.header.file_id, self.header.ordinal

    @property
    def outcome(self) -> str:
        return self.header.verdict or self.header.result

    @cached_property
    def barcodes(self) -> set[str]:
        return {board.barcode for board in self.boards if board.barcode}

    @cached_property
    def panel(self) -> str | None:
        """Some machines give one board's barcode as the panel's. That names no panel."""
        return None if self.header.panel_barcode in self.barcodes else self.header.panel_barcode

    @cached_property
    def has_unread(self) -> bool:
        return not self.boards or any(board.barcode is None for board in self.boards)


@dataclass(frozen=True)
class Sighting:
    seen: Seen
    via: Via
    result: str | None
    """The board's own where it was told apart, otherwise that of all that was inspected."""


def _numbered(seen: Seen) -> bool:
    return any(board.position is not None for board in seen.boards)


def worst(results: Iterable[str | None]) -> str | None:
    return max(results, key=_SEVERITY.__getitem__, default=None)


def barcode_at(boards: Collection[Board], position: int | None) -> str | None:
    """Whose a row at this position is, if that can be told."""
    there = {b.barcode for b in boards if b.position == position or b.position is None or position is None}
    return there.pop() if len(there) == 1 else None


def step_name(station: str, side: str | None) -> str:
    return f"{station} {side}" if side else station


def within(source: sa.ColumnElement[str], allowed: Allowed) -> sa.ColumnElement[bool]:
    return sa.true() if allowed is None else source.in_(list(allowed))


def visible(allowed: Allowed) -> sa.ColumnElement[bool]:
    return (headers.c.state == PUBLISHED) & within(headers.c.source, allowed)


def load(connection: sa.Connection, ids: Iterable[int], allowed: Allowed = None) -> dict[int, Seen]:
    """Those of these inspections that are published."""
    cells = sa.func.json_array(*boards.c["ordinal", "position", "barcode", "result"])
    its = sa.select(sa.func.json_arrayagg(cells, type_=sa.JSON)).where(boards.c.inspection_id == headers.c.id)
    query: Any = sa.select(*headers.c[*_HEADER, *_NAMES], ledger.c.arrived_at, its.scalar_subquery().label("boards"))
    query = query.join(ledger, ledger.c.id == headers.c.file_id).where(visible(allowed))
    return {
        row.id: Seen(row, tuple(Board(*board[1:]) for board in sorted(row.boards or ())))
        for some in chunks(ids)
        for row in connection.execute(query.where(headers.c.id.in_(some)))
    }


def naming(connection: sa.Connection, codes: Iterable[str], *, parents: bool = True) -> set[int]:
    """The inspections, published or not, with one of these as a board's, a panel's or a parent's barcode."""
    found: set[int] = set()
    for some in chunks(codes):
        queries = [
            sa.select(boards.c.inspection_id).where(boards.c.barcode.in_(some)),
            sa.select(headers.c.id).where(headers.c.panel_barcode.in_(some)),
            sa.select(headers.c.id).where(headers.c.parent_barcode.in_(some)),
        ]
        found.update(connection.scalars(sa.union_all(*queries[: 3 if parents else 2])))
    return found


class Histories:
    """The inspections of these barcodes and of their kin, read in a few queries however many they are."""

    def __init__(self, connection: sa.Connection, barcodes: Collection[str], allowed: Allowed) -> None:
        self._as_board: dict[str, list[Seen]] = defaultdict(list)
        self._as_panel: dict[str, list[Seen]] = defaultdict(list)
        self._as_parent: dict[str, list[Seen]] = defaultdict(list)
        self._beside_unread: dict[str, list[Seen]] = defaultdict(list)
        asked: set[str] = set()
        known: set[int] = set()

        def fetch(codes: Iterable[str]) -> None:
            new = set(codes) - asked
            asked.update(new)
            for seen in load(connection, naming(connection, new) - known, allowed).values():
                known.add(seen.header.id)
                for code in seen.barcodes:
                    self._as_board[code].append(seen)
                    if seen.has_unread:
                        self._beside_unread[code].append(seen)
                for index, name in ((self._as_panel, seen.panel), (self._as_parent, seen.header.parent_barcode)):
                    if name:
                        index[name].append(seen)

        fetch(barcodes)
        members = {member for code in barcodes for member in self.members(code)}
        fetch(members)
        # The boards of a panel share their kin, so these go by inspection and by panel rather than by board.
        subjects = {*barcodes, *members}

        def theirs() -> Collection[Seen]:
            return {id(seen): seen for code in subjects for seen in self._as_board[code]}.values()

        fetch(kin for seen in theirs() for kin in (seen.panel, seen.header.parent_barcode) if kin)
        panels = {seen.panel for seen in theirs() if seen.panel} | set(filter(self._lent, subjects))
        fetch(set().union(*(seen.barcodes for seen in theirs()), *map(self.on_panel, panels)))

    def _lent(self, barcode: str) -> bool:
        """Whether this is one board's barcode that also names its panel, as on a panel with no label of its own."""
        if not self._as_panel.get(barcode):
            return False
        calling_it_a_panel = {seen.header.source for seen in self._as_panel[barcode]}
        return any(
            len(seen.barcodes) > 1 or (seen.header.source in calling_it_a_panel and _numbered(seen))
            for seen in self._as_board[barcode]
        )

    def _as_whole_panel(self, barcode: str) -> list[Seen]:
        return [] if self._lent(barcode) else self._as_panel.get(barcode, [])

    def is_of_panel(self, seen: Seen, panel: str) -> bool:
        """A machine that reads only the panel's barcode may report it as a board's."""
        return not self._lent(panel) or (seen.header.panel_barcode == panel and not _numbered(seen))

    def on_panel(self, panel: str) -> set[str]:
        read = {code for seen in self._as_panel[panel] for code in seen.barcodes}
        return read | {panel} if self._lent(panel) else read

    def panels(self, barcode: str) -> set[str]:
        named = {seen.panel for seen in self._as_board[barcode] if seen.panel}
        return named | {barcode} if self._lent(barcode) else named

    def parents(self, barcode: str) -> set[str]:
        return {seen.header.parent_barcode for seen in self._as_board[barcode]} - {None, barcode}

    def members(self, barcode: str) -> set[str]:
        """The boards of this panel or parent unit."""
        holding = (*self._as_whole_panel(barcode), *self._as_parent.get(barcode, ()))
        return {code for seen in holding for code in seen.barcodes} - {barcode}

    def siblings(self, barcode: str) -> set[str]:
        together = {code for seen in self._as_board[barcode] for code in seen.barcodes}
        return together.union(*map(self.on_panel, self.panels(barcode))) - {barcode}

    def names(self, barcode: str) -> set[str]:
        """The barcodes that a file about this one may carry."""
        own = {barcode, *self.members(barcode)}
        return own.union(*(self.panels(code) | self.parents(code) for code in own))

    def of(self, barcode: str) -> list[Sighting]:
        """In the order of attempts."""
        found = {sighting.seen.header.id: sighting for sighting in self._of_board(barcode)}
        for seen in self._as_whole_panel(barcode):
            found.setdefault(seen.header.id, Sighting(seen, "member" if seen.barcodes else "board", seen.outcome))
        held = [
            each.seen for member in self.members(barcode) for each in self._of_board(member) if each.via != "parent"
        ]
        for seen in (*self._as_parent.get(barcode, ()), *held):
            found.setdefault(seen.header.id, Sighting(seen, "member", seen.outcome))
        return sorted(found.values(), key=lambda sighting: sighting.seen.order)

    def _of_board(self, barcode: str) -> Iterator[Sighting]:
        for seen in self._as_board[barcode]:
            yield Sighting(seen, "board", worst(board.result for board in seen.boards if board.barcode == barcode))
        panels = self.panels(barcode)
        whole = [seen for panel in panels for seen in self._as_board[panel] if self.is_of_panel(seen, panel)]
        # Where every board was read and none is this one, only siblings were inspected.
        whole += [seen for panel in panels for seen in self._as_panel[panel] if seen.has_unread]
        siblings = self.siblings(barcode) if self._beside_unread else set()
        whole += [s for code in siblings for s in self._beside_unread.get(code, ()) if s.barcodes <= siblings]
        for seen in whole:
            if barcode not in seen.barcodes:
                unread = worst(board.result for board in seen.boards if board.barcode is None)
                yield Sighting(seen, "panel", unread or seen.outcome)
        for parent in self.parents(barcode):
            for seen in self._as_board[parent]:
                if barcode not in seen.barcodes:
                    yield Sighting(seen, "parent", worst(b.result for b in seen.boards if b.barcode == parent))


def attempts(sightings: Iterable[Sighting]) -> Iterator[int]:
    """Number each at its station and side. The boards of a panel or unit are counted apart."""
    counts: Counter[tuple[Any, ...]] = Counter()
    for each in sightings:
        subject = frozenset(each.seen.barcodes) if each.via in ("member", "parent") else None
        key = each.seen.header.station, each.seen.header.side, subject
        counts[key] += 1
        yield counts[key]
