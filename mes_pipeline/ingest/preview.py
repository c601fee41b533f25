"""Tell what reading archived files again would change, and publish nothing."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from mes_pipeline.ingest.read import Read, failed, in_batches, isolated, read_batch
from mes_pipeline.ingest.rows import Row
from mes_pipeline.model.columns import BOARD_COLUMNS, INSPECTION_COLUMNS, KINDS
from mes_pipeline.model.files import DROPPED
from mes_pipeline.model.plant import Plant
from mes_pipeline.storage import ledger
from mes_pipeline.storage.details import read_details
from mes_pipeline.storage.ledger import File
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables.inspections import boards, headers

EFFECTS = ("newly_accepted", "newly_rejected", "changed", "unchanged", "still_rejected")
_FILE_EXAMPLES = 20
_FIELD_EXAMPLES = 3
_HEADER = ("line", "station", *(column.name for column in INSPECTION_COLUMNS), "extra")


@dataclass(frozen=True)
class Difference:
    file: str
    file_line: int | None
    before: Any
    after: Any


@dataclass
class FieldChange:
    files: int = 0
    examples: list[Difference] = field(default_factory=list)


@dataclass
class Preview:
    files: dict[str, int] = field(default_factory=lambda: dict.fromkeys(EFFECTS, 0))
    examples: dict[str, list[str]] = field(default_factory=lambda: {effect: [] for effect in EFFECTS[:3]})
    """The first files of each effect. A newly rejected one comes with its first error, and would keep its rows."""
    fields: dict[str, FieldChange] = field(default_factory=dict)
    """By `view.column`."""

    def text(self) -> str:
        lines = [f"{count:>8,} {effect.replace('_', ' ')}" for effect, count in self.files.items()]
        for name, change in self.fields.items():
            lines += ["", f"{name} changes in {change.files:,} of the files"]
            for each in change.examples:
                line = f" line {each.file_line}" if each.file_line else ""
                lines.append(f"  {each.file}{line}: {_shown(each.before)} -> {_shown(each.after)}")
        titles = {"newly_accepted": "Newly accepted", "newly_rejected": "Newly rejected; their old rows would stay"}
        for effect, title in titles.items():
            if self.examples[effect]:
                lines += ["", title, *(f"  {example}" for example in self.examples[effect])]
        return "\n".join(lines)


_Effect = tuple[str, str, dict[str, Difference]]


def _shown(value: Any) -> str:
    return "NULL" if value is None else str(value)


def preview(store: Store, plant: Plant, first: date, last: date, sources: Collection[str]) -> Preview:
    def compare(files: Sequence[File]) -> list[_Effect]:
        reads = isolated(
            files,
            lambda some: read_batch(store, plant, some, Counter()),
            lambda file, why: [failed(store, plant, file, why)],
        )
        return store.transact(partial(_effects, [read for part in reads for read in part]))

    result = Preview()
    for day in store.transact(lambda connection: ledger.days_with_files(connection, first, last, sources)):
        files = store.transact(partial(ledger.finished, day=day, sources=sources))
        for effects in in_batches(store, compare, files):
            for effect, example, differences in effects:
                result.files[effect] += 1
                if effect in result.examples and len(result.examples[effect]) < _FILE_EXAMPLES:
                    result.examples[effect].append(example)
                for name, difference in differences.items():
                    change = result.fields.setdefault(name, FieldChange())
                    change.files += 1
                    change.examples = [*change.examples, difference][:_FIELD_EXAMPLES]
    return result


def _effects(reads: list[Read], connection: sa.Connection) -> list[_Effect]:
    changed = [read.file.id for read in reads if read.differs and read.file.digest]
    stored = defaultdict(list)
    query = headers.select().where(headers.c.file_id.in_(changed)).order_by(headers.c.ordinal)
    for header in connection.execute(query).mappings():
        stored[header["file_id"]].append(dict(header))
    ids = [header["id"] for found in stored.values() for header in found]
    its_boards = defaultdict(list)
    for board in connection.execute(boards.select().where(boards.c.inspection_id.in_(ids)).order_by(boards.c.ordinal)):
        its_boards[board.inspection_id].append(board._asdict())
    details = {name: read_details(connection, kind, ids) for name, kind in KINDS.items()}
    effects: list[_Effect] = []
    for read in reads:
        name = f"{read.file.source}/{read.file.path}"
        if not read.rows:
            effect = "newly_rejected" if read.file.digest else "still_rejected"
            effects.append((effect, read.report.errors[0].describe(name), {}))
        elif not read.file.digest:
            effects.append(("newly_accepted", name, {}))
        elif not read.differs:
            effects.append(("unchanged", name, {}))
        else:
            differences: dict[str, Difference] = {}
            for column, line, before, after in _compared(read, stored[read.file.id], its_boards, details):
                if before != after:
                    differences.setdefault(column, Difference(name, line, before, after))
            effects.append(("changed", name, differences))
    return effects


def _compared(
    read: Read, stored: list[Row], its_boards: dict[int, list[Row]], details: dict[str, dict[int, pa.Table]]
) -> Iterator[tuple[str, int | None, Any, Any]]:
    """A field's name, a line, and the value before and after. Of a detail column, only its first difference."""
    assert read.rows
    yield "inspections (count)", None, len(stored), len(read.rows.inspections)
    for old, new, inspection in zip(stored, read.rows.inspections, read.report.inspections, strict=False):
        line = inspection.file_line
        yield from ((f"inspections.{name}", line, old[name], new.header[name]) for name in _HEADER)
        yield "boards (count)", line, len(its_boards[old["id"]]), len(new.boards)
        for before, after in zip(its_boards[old["id"]], new.boards, strict=False):
            yield from ((f"boards.{c.name}", line, before[c.name], after[c.name]) for c in BOARD_COLUMNS)
        for kind in () if read.file.digest.startswith(DROPPED) else KINDS:
            was, now = details[kind].get(old["id"]), inspection.tables.get(kind)
            yield f"{kind} (count)", line, was.num_rows if was else 0, now.num_rows if now else 0
            if was and now:
                yield from _compared_rows(kind, was, now)


def _compared_rows(kind: str, was: pa.Table, now: pa.Table) -> Iterator[tuple[str, int | None, Any, Any]]:
    for name in was.schema.names:
        cells = now[name] if name in now.schema.names else pa.chunked_array([pa.nulls(now.num_rows, was[name].type)])
        if not was[name].equals(cells):
            pairs = enumerate(zip(was[name].to_pylist(), cells.to_pylist(), strict=False))
            if found := next(((n, before, after) for n, (before, after) in pairs if before != after), None):
                yield f"{kind}.{name}", now["file_line"][found[0]].as_py(), found[1], found[2]
