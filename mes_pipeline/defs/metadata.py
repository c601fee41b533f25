"""What the Dagster UI shows of the assets and of each materialisation."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import dagster as dg

from mes_pipeline.model.columns import BOARD_COLUMNS, INSPECTION_COLUMNS, KINDS, Column

if TYPE_CHECKING:
    from mes_pipeline.ingest.stage import Staged
    from mes_pipeline.ingest.swap import Published

_FILE_COLUMNS = (
    Column("id", "text", "Derived from the source, the path and the SHA-256.", required=True),
    Column("source", "text", "The machine's stream of files, as plant.toml names it.", required=True),
    Column("path", "text", "The file's path under its source.", required=True),
    Column("sha256", "text", "Of the bytes as they arrived.", required=True),
    Column("arrived_at", "time", "When it reached the landing bucket.", "UTC", required=True),
    Column("raw_key", "text", "Where it is in the raw bucket."),
)


def _schema(views: dict[str, Iterable[Column]]) -> dict[str, Any]:
    columns = [
        dg.TableColumn(
            f"{view}.{column.name}",
            column.type,
            f"{column.description} ({column.unit})" if column.unit else column.description,
            dg.TableColumnConstraints(nullable=not column.required),
        )
        for view, its_columns in views.items()
        for column in its_columns
    ]
    return {"dagster/column_schema": dg.TableSchema(columns)}


FILE_SCHEMA = _schema({"files": _FILE_COLUMNS})
INSPECTION_SCHEMA = _schema(
    {"inspections": INSPECTION_COLUMNS, "boards": BOARD_COLUMNS} | {name: kind.columns for name, kind in KINDS.items()}
)


def _counts(files: Counter[str], always: Iterable[str], rows: int, milliseconds: Counter[str]) -> dict[str, Any]:
    outcomes = dict.fromkeys(always, 0) | files
    times = dict.fromkeys(("parse", "validate", "load"), 0) | milliseconds
    return (
        {f"files_{outcome}": count for outcome, count in outcomes.items()}
        | {"rows": rows}
        | {f"{name}_ms": spent for name, spent in times.items()}
    )


def _table(rows: list[dict[str, Any]]) -> dg.TableMetadataValue:
    columns = [dg.TableColumn(name) for name in rows[0]]
    return dg.MetadataValue.table([dg.TableRecord(row) for row in rows], dg.TableSchema(columns))


def of_staged(staged: "Staged") -> dict[str, Any]:
    metadata = _counts(staged.files, ("completed", "unchanged", "rejected", "failed"), staged.rows, staged.milliseconds)
    warnings = [
        {"source": source, "code": str(code), "column": column or "", "message": warning.message}
        for (source, code, column), warning in staged.warnings.items()
    ]
    return metadata | ({"warnings": _table(warnings[:100])} if warnings else {})


def of_published(staged: "Staged", published: "Published") -> dict[str, Any]:
    always = ("completed", "unchanged", "duplicate", "rejected", "failed", "kept")
    times = Counter(swap=0, **staged.milliseconds)
    times.update(published.milliseconds)
    refusals = [
        {
            "file": f"{each.source}/{each.path}",
            "outcome": "old rows kept" if each.outcome == "kept" else each.outcome,
            "code": str(each.error.code),
            "first error": each.error.describe("").removeprefix(",").removeprefix(":").strip(),
            "errors": each.error_total,
            "id": each.file_id,
        }
        for each in published.refusals
    ]
    counts = _counts(published.files, always, published.rows, times)
    return counts | ({"rejected_files": _table(refusals)} if refusals else {})
