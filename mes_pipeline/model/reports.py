"""What a format makes of a file: inspections with their boards and detail rows, or errors."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import pyarrow as pa

from mes_pipeline.model.columns import KINDS, Result
from mes_pipeline.model.layouts import Details, split
from mes_pipeline.model.problems import Problem


@dataclass(frozen=True)
class Board:
    position: int | None
    barcode: str | None
    result: Result | None = None


@dataclass(frozen=True)
class Inspection:
    """The fields up to `file_line` are `columns.INSPECTION_COLUMNS`."""

    inspected_at: datetime
    result: Result
    machine_result: str | None = None
    verdict: str | None = None
    machine: str | None = None
    program: str | None = None
    lot: str | None = None
    side: str | None = None
    panel_barcode: str | None = None
    parent_barcode: str | None = None
    operator: str | None = None
    file_line: int = 1
    extra: Mapping[str, str] = field(default_factory=dict)
    """Header fields that have no column."""
    boards: tuple[Board, ...] = ()
    tables: Mapping[str, pa.Table] = field(default_factory=dict)
    """Detail rows by kind. A table has the columns that the file has, typed by `layouts.ARROW_TYPES`."""

    @cached_property
    def details(self) -> tuple[Details, ...]:
        """The same rows as they are checked and stored: a shared layout and this inspection's own values."""
        return tuple(split(KINDS[kind], table) for kind, table in sorted(self.tables.items()) if table.num_rows)


@dataclass(frozen=True)
class Report:
    """All or nothing: a report with errors has no inspections."""

    inspections: tuple[Inspection, ...] = ()
    errors: tuple[Problem, ...] = ()
    error_total: int = 0
    """`errors` is capped; this is not."""
    warnings: tuple[Problem, ...] = ()
    total_rows: int | None = None
    """Detail rows in the file, good or bad; None if it could not be read that far."""
    error_rows: int = 0
    """Lines of the file with at least one error."""
    headings: Mapping[str, str] = field(default_factory=dict)
    """The file's own names for the model's columns, for messages."""
    header_lines: Mapping[str, int] = field(default_factory=dict)
    """The line of each inspection or board field that has one of its own."""
    drafts: tuple[Inspection, ...] = ()
    """What could be read of a report with errors, so that the checks can add theirs. Never stored."""
