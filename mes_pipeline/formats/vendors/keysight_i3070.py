"""Keysight i3070 in-circuit test logs: nested `{@TYPE|field|…}` records, one inspection per board test."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from mes_pipeline.formats.format import Format
from mes_pipeline.formats.reading import Reading
from mes_pipeline.formats.sheet import refuse_utf8
from mes_pipeline.formats.vendors import _rows
from mes_pipeline.formats.vendors._rows import Row
from mes_pipeline.model.bounds import MAX_DEPTH
from mes_pipeline.model.columns import Result
from mes_pipeline.model.problems import Code
from mes_pipeline.model.reports import Board, Inspection

_RECORD = re.compile(r"\{([^{}~]*)(\}*)|(\}+)")
"""A record's start, and the ends of records right after it."""
_FIELDS = re.compile(r"(?:~([0-9]{1,9})\||~)?([^{}~]*)")
_BOARD_PREFIX = re.compile(r"([0-9]{1,9})%(.+)")

# @A-MEA may be a voltage, a current or a frequency, and the log does not say which.
_UNITS = {
    **dict.fromkeys(("@A-RES", "@A-JUM", "@A-FUS", "@A-POT", "@A-SWI", "@A-NFE", "@A-PFE"), "ohm"),
    **{"@A-CAP": "F", "@A-IND": "H", "@A-DIO": "V", "@A-ZEN": "V"},
}
_LIMITS = {"@LIM2": ("high", "low"), "@LIM3": ("nominal", "high", "low")}
# The fields of the tests that measure nothing.
_TESTS = {
    "@PF": ("name", "status", "pins"),
    "@TS": ("status", "shorts", "opens", "phantoms", "name"),
    "@TJET": ("status", "pins", "name"),
    "@D-T": ("status", "substatus", "vector", "pins", "name"),
    "@BS-CON": ("name", "status", "shorts", "opens"),
    "@PCHK": ("status", "name"),
    "@CCHK": ("status", "pins", "name"),
    "@PRB": ("status", "pins", "name"),
    "@ARRAY": ("name", "status", "failures", "samples"),
}
_NOTES = ("@RPT", "@TS-", "@BS-", "@PIN", "@DPIN", "@NODE", "@INDICT", "@D-PLD", "@EXPRT", "@NOTE", "@RETEST")


@dataclass(slots=True)
class _Record:
    fields: list[str]
    """The record's type, then its fields, numbered as in Keysight's manual."""
    line: int
    children: list["_Record"]

    def word(self, at: int) -> str | None:
        return self.fields[at].strip() or None if at < len(self.fields) else None

    def cell(self, at: int, name: str) -> tuple[str | None, int, str]:
        return self.word(at), self.line, f"{self.fields[0]} {name}"

    def is_note(self) -> bool:
        """Detail on a failure: nodes, pins, or a line of the repair ticket."""
        return self.fields[0].startswith(_NOTES) and self.fields[0] not in _TESTS


def _records(reading: Reading) -> list[_Record]:
    refuse_utf8(reading, "windows-1252")
    text = reading.text("windows-1252")
    _rows.refuse_crowded(reading, text.count("{"), "records")
    top = _Record([], 1, [])
    opened, line, counted, at = [top], 1, 0, 0
    while found := _RECORD.search(text, at):
        start, at = found.span()
        line += text.count("\n", counted, start)
        counted = start
        body, ends, stray_ends = found.groups()
        if body is not None:
            if not ends and text.startswith("~", at):
                body, at = _with_literals(text, body, at)
            fields = body.split("|")
            fields[0] = fields[0].strip()
            record = _Record(fields, line, [])
            opened[-1].children.append(record)
            opened.append(record)
            if len(opened) > MAX_DEPTH + 1:
                reading.stop(Code.TOO_DEEP, f"records are nested more than {MAX_DEPTH} deep", line)
        if ends := ends or stray_ends:
            if len(ends) >= len(opened):
                reading.stop(Code.MALFORMED, 'this "}" closes no record', line + text.count("\n", start, at))
            del opened[-len(ends) :]
    if len(opened) > 1:
        reading.stop(Code.CUT_OFF, "the file ends inside this record", opened[-1].line, opened[-1].fields[0][:20])
    return top.children


def _with_literals(text: str, body: str, at: int) -> tuple[str, int]:
    """`~N|` opens a field of N characters, which may hold braces."""
    parts = [body]
    while text.startswith("~", at) and (found := _FIELDS.match(text, at)):
        if found[1]:
            at = min(found.start(2) + int(found[1]), len(text))
            parts.append("|" + text[found.start(2) : at].replace("|", "¦"))
            if text.startswith("~", at) or not (found := _FIELDS.match(text, at)):
                continue
        parts.append(found[0])
        at = found.end()
    return "".join(parts), at


def _status(reading: Reading, record: _Record, at: int, errors_from: int = 80) -> tuple[Result | None, str | None]:
    if (word := record.word(at)) in ("0", "00"):
        return "pass", word
    if word is None:
        reading.error(Code.MISSING_VALUE, "the record has no status", record.line, f"{record.fields[0]} status")
    if (status := reading.integer(*record.cell(at, "status"))) is None:
        return None, word
    return "pass" if status == 0 else "error" if status >= errors_from else "fail", word


def _notes(records: list[_Record]) -> Iterator[str]:
    for record in records:
        yield "|".join(record.fields[record.fields[0] == "@RPT" :]).rstrip()
        yield from _notes(record.children)


@dataclass
class _BoardTest:
    reading: Reading
    position: int | None
    rows: list[Row] = field(default_factory=list)
    site_records: dict[str, str | None] = field(default_factory=dict)
    tickets: list[tuple[Row, list[str]]] = field(default_factory=lambda: [({}, [])])
    """Each failed test and the notes that follow it. The first holds those that come before any failure."""

    def read(self, records: list[_Record], block: str | None = None) -> None:
        for record in records:
            kind = record.fields[0]
            if kind.startswith("@A-"):
                self.analog(record, block)
            elif kind == "@BLOCK":
                self.block(record)
            elif kind in _TESTS:
                self.test(record, block)
            elif record.is_note():
                self.tickets[-1][1].extend(_notes([record]))
            elif kind in ("@BTEST", "@BATCH") or kind in _LIMITS:
                self.reading.error(Code.MALFORMED, f"a {kind} record does not belong here", record.line, kind)
            else:
                name = re.split("[:=]", kind)[0][:60]
                if name not in self.site_records:
                    self.reading.warn(Code.UNKNOWN_COLUMN, "this kind of record is not known", record.line, name)
                self.site_records[name] = _rows.message("|".join(record.fields)[len(name) + 1 :].strip(), 200)
                self.read(record.children, block)

    def add(self, record: _Record, name: str | None, subtest: str | None, status: tuple[str | None, str | None]) -> Row:
        position = self.position
        if prefixed := name and _BOARD_PREFIX.fullmatch(name):
            position, name = int(prefixed[1]) if position is None else position, prefixed[2]
        kind = record.fields[0]
        row = {
            "file_line": record.line,
            "position": position,
            "name": _rows.path(name, subtest) or kind,
            "step_type": kind[1:],
            "component": name.partition("%")[0] if name and kind not in ("@PF", "@TS") else None,
            "result": status[0],
            "machine_result": status[1],
        }
        self.rows.append(row)
        if status[0] != "pass":
            self.tickets.append((row, []))
        return row

    def block(self, record: _Record) -> None:
        start = len(self.rows)
        self.read(record.children, record.word(1))
        if record.word(2) and _rows.unexplained((status := _status(self.reading, record, 2))[0], self.rows, start):
            self.add(record, record.word(1), None, status)

    def analog(self, record: _Record, block: str | None) -> None:
        # Status 11 is a test that the operator aborted.
        status = _status(self.reading, record, 1, errors_from=11)
        name = record.word(3)
        row = self.add(record, block or name, block and name, status)
        row["value"], row["text"] = _rows.measured(self.reading, *record.cell(2, "value"))
        row["unit"] = _UNITS.get(record.fields[0])
        others = []
        for child in record.children:
            if not (ends := _LIMITS.get(child.fields[0])):
                others.append(child)
            elif len(child.fields) <= len(ends):
                self.reading.error(Code.MALFORMED, f"expected {', '.join(ends)}", child.line, child.fields[0])
            else:
                for at, end in enumerate(ends, 1):
                    row[end] = _rows.limit(self.reading, child.fields[at], child.line, end)
        if others:
            self.read(others, block)

    def test(self, record: _Record, block: str | None) -> None:
        names = _TESTS[record.fields[0]]
        status = _status(self.reading, record, names.index("status") + 1)
        row = self.add(record, record.word(names.index("name") + 1) or block, None, status)
        if status[0] != "pass":
            counts = {name: record.word(at) for at, name in enumerate(names, 1) if name not in ("name", "status")}
            row["extra"] = _rows.extra_of(counts)
        self.read(record.children, block)


def _board(reading: Reading, batch: _Record, test: _Record) -> Iterator[Inspection]:
    board = _BoardTest(reading, reading.integer(*test.cell(12, "board number")))
    board.read(test.children)
    for row, notes in board.tickets:
        row["text"] = _rows.message("\n".join(filter(None, (row.get("text"), *notes))))
    result, word = _status(reading, test, 2)
    position = board.rows[0]["position"] if board.rows else board.position
    yield from _rows.inspection(
        reading.time(*test.cell(3, "start"), ("%y%m%d%H%M%S", "%Y%m%d%H%M%S")),
        result,
        {"measurements": board.rows},
        {"board_type": batch.word(1), "revision": batch.word(2), "fixture": batch.word(3)}
        | {"report": board.tickets[0][0]["text"], **board.site_records},
        machine_result=word,
        machine=batch.word(9),
        program=batch.word(10) or batch.word(1),
        lot=batch.word(7),
        operator=batch.word(8),
        panel_barcode=reading.barcode(*test.cell(13, "panel barcode")),
        file_line=test.line,
        boards=(Board(position, reading.barcode(*test.cell(1, "barcode")), result),),
    )


def _boards(reading: Reading, records: list[_Record], batch: _Record) -> Iterator[tuple[_Record, _Record]]:
    flat = None
    for record in records:
        kind = record.fields[0]
        if kind == "@BTEST":
            flat = None if record.children else record
            yield batch, record
        elif kind == "@BATCH":
            batch, flat = record, None
            yield from _boards(reading, record.children, batch)
        elif flat:  # A log that closes each @BTEST at once, and lists its tests after it.
            flat.children.append(record)
        elif record.children or kind.startswith("@A-") or kind in _TESTS:
            reading.error(Code.MALFORMED, "this record is outside any board test (@BTEST)", record.line, kind[:60])
        elif not record.is_note():
            reading.warn(Code.UNKNOWN_COLUMN, "this kind of record is not known", record.line, kind[:60])


def read(reading: Reading) -> Iterator[Inspection]:
    boards = list(_boards(reading, _records(reading), _Record(["@BATCH"], 1, [])))
    if not boards:
        reading.stop(Code.MALFORMED, "this is not an i3070 log: it has no {@BTEST record", 1)
    for batch, test in boards:
        yield from _board(reading, batch, test)


FORMAT = Format("keysight-i3070", "Keysight i3070 in-circuit test log", read, checked_against=_rows.REAL_OUTPUT)
