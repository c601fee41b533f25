"""OpenHTF test records, as its JSON output callback writes them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from mes_pipeline.formats.format import Format
from mes_pipeline.formats.reading import Reading
from mes_pipeline.formats.vendors import _json, _rows
from mes_pipeline.formats.vendors._rows import Row
from mes_pipeline.model.columns import Result
from mes_pipeline.model.problems import Code
from mes_pipeline.model.reports import Board, Inspection

_OUTCOMES = _rows.PASS_OR_FAIL | _rows.meaning("error", "error", "timeout", "aborted")
_STEP_OUTCOMES = _OUTCOMES | _rows.meaning(None, "unset", "partially_set", "skip", "skipped", "")

# Limits exist only as the text of a validator.
_N = r"[+-]?(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})(?:[eE][+-]?[0-9]{1,2})?"
_RANGE = re.compile(
    rf"(?:(?P<low>{_N}|-inf) <=? )?(?:Marginal:{_N} <= )?x(?: <= Marginal:{_N})?(?: <=? (?P<high>{_N}|inf))?"
)
_ONE_SIDED = re.compile(rf"x (==|>=|>) ({_N})")
_PERCENT = re.compile(rf"'x' is within ({_N})% of ({_N})(?:\. Marginal: .*)?")


def _limits(measurement: _json.Node) -> Row:
    validators = measurement.fields.get("validators")
    lows, highs, nominal, others = [], [], None, []
    for validator in validators if isinstance(validators, list) else ():
        text, low, high = validator if isinstance(validator, str) else "", None, None
        if found := _RANGE.fullmatch(text):
            low, high = (None if not end or "inf" in end else Decimal(end) for end in found.groups())
        elif found := _ONE_SIDED.fullmatch(text):
            low = Decimal(found[2])
            if found[1] == "==":
                high, nominal = low, float(low)
        elif found := _PERCENT.fullmatch(text):
            target = Decimal(found[2])
            reach = abs(target * Decimal(found[1]) / 100)
            low, high, nominal = target - reach, target + reach, float(target)
        if not found or "Marginal" in text:
            others.append(text.encode(errors="replace").decode())
        lows += [] if low is None else [float(low)]
        highs += [] if high is None else [float(high)]
    return {
        "low": max(lows, default=None),
        "high": min(highs, default=None),
        "nominal": nominal,
        "extra": _rows.extra_of({"validators": "; ".join(others)}),
    }


def _outcome(reading: Reading, node: _json.Node) -> Row:
    result: Result | None = reading.result(*node.cell("outcome"), _STEP_OUTCOMES)
    marginal = result == "pass" and node.fields.get("marginal") is True
    return {"file_line": node.line, "result": "warn" if marginal else result, "machine_result": node.word("outcome")}


def _measurement(reading: Reading, node: _json.Node) -> Row:
    row = _outcome(reading, node) | _limits(node)
    value = node.fields.get("measured_value")
    # An instrument's reply may be kept as text, and still be judged as a number.
    judged = (row["low"], row["high"]) != (None, None) and isinstance(value, str) and re.fullmatch(_N, value.strip())
    if judged or isinstance(value, _json.Number):
        row["value"], row["text"] = _rows.measured(reading, *node.cell("measured_value"))
    elif isinstance(value, list | _json.Node):
        row["text"] = _rows.message(node.printed("measured_value"))
    else:
        row["text"] = _rows.message(node.word("measured_value"))
    units = node.child("units")
    return row | {"unit": units.word("suffix") or (None if units.word("code") is None else units.word("name"))}


def _steps(reading: Reading, record: _json.Node) -> list[Row]:
    rows: list[Row] = []
    phases_of = defaultdict(set)
    for phase in record.each("phases"):
        start, title, measurements = len(rows), phase.word("name"), phase.child("measurements")
        for key in measurements.fields:
            node = measurements.child(key)
            name = node.word("name") or key.encode(errors="replace").decode()
            rows.append(_measurement(reading, node) | {"name": name, "step_type": title})
            phases_of[name].add(title)
        own = _outcome(reading, phase)
        if len(rows) == start or _rows.unexplained(own["result"], rows, start):
            rows.append(own | {"name": title, "step_type": title})
    for row in rows:
        if len(phases_of.get(row["name"], ())) > 1:
            row["name"] = _rows.path(row["step_type"], row["name"])
    return rows


def _started(reading: Reading, record: _json.Node) -> datetime | None:
    cell, line, column = record.cell("start_time_millis")
    errors, millis = reading.error_total, reading.number(cell, line, column)
    # Anything smaller is in seconds, and would date the test to 1970.
    if millis is not None and 1e11 < millis < 1e14:
        return (datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=millis)).astimezone(reading.zone)
    if reading.error_total == errors:
        reading.error(Code.NOT_A_TIME, f'"{cell or ""}" is not a time in milliseconds since 1970', line, column, cell)
    return None


def read(reading: Reading) -> Iterator[Inspection]:
    for record in _json.documents(reading):
        record.expect("an OpenHTF record", "phases")
        metadata = record.child("metadata")
        result = reading.result(*record.cell("outcome"), _OUTCOMES)
        # What OpenHTF puts there when nobody scanned the unit.
        barcode = None if record.word("dut_id") == "UNKNOWN_DUT" else reading.barcode(*record.cell("dut_id"))
        texts = {
            key: _rows.message(metadata.word(key), 200)
            for key, value in metadata.fields.items()
            if isinstance(value, str) and key.isprintable()
        }
        details = (detail.word("description") or detail.word("code") for detail in record.each("outcome_details"))
        yield from _rows.inspection(
            _started(reading, record),
            result,
            {"measurements": _steps(reading, record)},
            texts | {"outcome_details": _rows.message("; ".join(filter(None, details)), 500)},
            machine_result=record.word("outcome"),
            machine=record.word("station_id"),
            program=texts.get("procedure_name") or texts.get("test_name"),
            lot=texts.get("batch_number"),
            file_line=record.line,
            boards=(Board(None, barcode, result),),
        )


FORMAT = Format("openhtf", "OpenHTF JSON test record", read, (".json", ".jsonl"), checked_against="a demo run")
