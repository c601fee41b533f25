"""A report as the rows that are stored, with the digests that tell whether anything has changed."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC
from typing import Any

from mes_pipeline.model.columns import BOARD_COLUMNS, INSPECTION_COLUMNS
from mes_pipeline.model.files import digest_of
from mes_pipeline.model.layouts import Layout
from mes_pipeline.model.plant import Source
from mes_pipeline.model.reports import Report
from mes_pipeline.storage.ledger import File
from mes_pipeline.storage.packing import pack

Row = dict[str, Any]


@dataclass(frozen=True)
class InspectionRows:
    header: Row
    boards: list[Row]
    values: list[tuple[Layout, Row]]


@dataclass(frozen=True)
class FileRows:
    inspections: list[InspectionRows]
    digest: str
    barcode_count: int


def rows_of(file: File, source: Source, report: Report) -> FileRows:
    inspections = []
    runs: Counter[str] = Counter()
    barcodes: set[str] = set()
    for ordinal, inspection in enumerate(report.inspections, 1):
        header = {column.name: getattr(inspection, column.name) for column in INSPECTION_COLUMNS}
        header["inspected_at"] = inspection.inspected_at.astimezone(UTC)
        its = {code for code in (inspection.panel_barcode, *(board.barcode for board in inspection.boards)) if code}
        barcodes |= its
        subject = digest_of(file.source, header["inspected_at"], sorted(its))
        runs[subject] += 1
        header |= {
            "file_id": file.id,
            "ordinal": ordinal,
            "identity": digest_of(subject, runs[subject]),
            "source": file.source,
            "line": source.line,
            "station": source.station,
            "extra": dict(inspection.extra) or None,
        }
        boards = [{column.name: getattr(board, column.name) for column in BOARD_COLUMNS} for board in inspection.boards]
        values = [(details.layout, pack(details)) for details in inspection.details]
        inspections.append(InspectionRows(header, boards, values))
    # Equal bytes are not enough: some machines state the time, the result or the side only in the file's name.
    stated = [[each.header[name] for name in ("identity", "result", "verdict", "side")] for each in inspections]
    twin = digest_of(file.sha256, stated)
    for each in inspections:
        each.header["twin"] = twin
    digest = content_digest(
        (each.header, each.boards, [(layout.digest, packed) for layout, packed in each.values]) for each in inspections
    )
    return FileRows(inspections, digest, len(barcodes))


def content_digest(inspections: Iterable[tuple[Row, list[Row], Sequence[tuple[str | None, Row]]]]) -> str:
    """Of each header, its boards, and its packed values with their layouts' digests: the same when read back."""
    content = hashlib.sha256()
    for header, boards, values in inspections:
        stated = {name: value for name, value in header.items() if name not in ("id", "state", "twin")}
        shape = [(layout, packed | {"cells": None}) for layout, packed in values]
        content.update(digest_of(stated, boards, shape).encode())
        for _, packed in values:
            content.update(packed["cells"].encode())
    return content.hexdigest()[:32]
