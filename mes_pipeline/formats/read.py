"""Read one file with its format: the rules that hold whatever the format."""

import traceback
from collections.abc import Mapping
from datetime import datetime
from pathlib import PurePosixPath
from types import MappingProxyType
from zoneinfo import ZoneInfo

from mes_pipeline.formats.boards import with_board_results
from mes_pipeline.formats.format import Format
from mes_pipeline.formats.reading import Reading, Unreadable
from mes_pipeline.model.bounds import MAX_FILE_BYTES, MAX_INSPECTIONS, MAX_ROWS
from mes_pipeline.model.columns import KINDS
from mes_pipeline.model.layouts import ARROW_TYPES
from mes_pipeline.model.problems import Code, Problem
from mes_pipeline.model.reports import Inspection, Report

_FIELDS = {name: {c.name: ARROW_TYPES[c.type] for c in kind.columns} for name, kind in KINDS.items()}


class ReaderCrashed(Exception):
    """A fault in the reader, not in the file. The message says where, and holds nothing of the file."""


def too_large(size: int) -> Report | None:
    if size <= MAX_FILE_BYTES:
        return None
    message = f"the file has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}"
    return Report(errors=(Problem(Code.FILE_TOO_LARGE, message),), error_total=1)


def read_report(
    format: Format,
    path: str,
    data: bytes,
    zone: ZoneInfo,
    corrections: Mapping[str, str] = MappingProxyType({}),
    received_at: datetime | None = None,
) -> Report:
    """Whatever is wrong with the file comes back as errors. `checks.check_reports` has the last word."""
    if refusal := too_large(len(data)):
        return refusal
    reading = Reading(path.rpartition("/")[2], data, zone, corrections, received_at)
    inspections: list[Inspection] = []
    try:
        _read(format, reading, inspections)
    except Unreadable:
        inspections.clear()
    except UnicodeEncodeError:  # JSON can spell half of a surrogate pair, which neither Arrow nor MySQL takes.
        inspections.clear()
        reading.error(Code.WRONG_ENCODING, "the file holds a character that is not valid Unicode")
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{PurePosixPath(frame.filename).name} line {frame.lineno}"
        raise ReaderCrashed(f"the reader of {format.name} raised {type(error).__name__} at {place}") from error
    rows = sum(table.num_rows for each in inspections for table in each.tables.values()) if inspections else None
    return Report(
        inspections=() if reading.error_total else tuple(inspections),
        errors=tuple(sorted(reading.errors, key=lambda problem: problem.file_line or 0)),
        error_total=reading.error_total,
        warnings=tuple(reading.warnings),
        total_rows=rows if reading.total_rows is None else reading.total_rows,
        error_rows=len(reading.error_lines),
        headings=reading.headings,
        header_lines=reading.header_lines,
        drafts=tuple(inspections) if reading.error_total else (),
    )


def _read(format: Format, reading: Reading, inspections: list[Inspection]) -> None:
    if not format.takes(reading.name):
        expected = " or ".join(format.extensions)
        reading.stop(Code.WRONG_EXTENSION, f"the name of a {format.name} file ends in {expected}", value=reading.name)
    if not reading.data.lstrip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe"):
        reading.stop(Code.EMPTY_FILE, "the file is empty")
    for found in format.read(reading):
        if len(inspections) == MAX_INSPECTIONS:
            reading.stop(Code.FILE_TOO_LARGE, f"the file holds more than {MAX_INSPECTIONS:,} inspections")
        for kind, table in found.tables.items():
            if table.num_rows > MAX_ROWS:
                reading.stop(Code.FILE_TOO_LARGE, f"an inspection has more than {MAX_ROWS:,} {kind}", found.file_line)
            if not dict(zip(table.schema.names, table.schema.types, strict=True)).items() <= _FIELDS[kind].items():
                raise TypeError(f"a table of {kind} must have the columns and types of the model")
        if found.inspected_at is not None and found.inspected_at.tzinfo is None:
            raise TypeError("inspected_at must have a time zone")
        if not all(isinstance(text, str) for pair in found.extra.items() for text in pair):
            raise TypeError("extra must map text to text")
        inspections.append(found if reading.error_total else with_board_results(found))
    if not inspections and not reading.error_total:
        reading.stop(Code.EMPTY_FILE, "the file holds no inspection")
