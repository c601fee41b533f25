"""A simulated file, with what was written in it, so that whatever reads it can be checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from mes_pipeline.model.columns import Result
from mes_pipeline.model.problems import Code


@dataclass(frozen=True, eq=False)
class SimulatedFile:
    path: str
    """Relative to its source."""
    data: bytes
    format: str
    inspected_at: datetime
    """As the machine printed it: local time, with no zone."""
    barcodes: tuple[str | None, ...]
    result: Result
    rows: int
    values: Mapping[str, np.ndarray]
    """By view column, row by row, exactly as printed. NaN is a missing value."""
    fault: Code | None = None
    """Why the file must be rejected; None for a good one."""

    def total(self, column: str) -> float:
        return float(np.nansum(self.values[column]))

    def __repr__(self) -> str:
        return f"<{self.format} {self.path}: {self.fault or self.result}, {self.rows} rows>"


def crlf(lines: list[str], encoding: str) -> bytes:
    return "".join(f"{line}\r\n" for line in lines).encode(encoding)
