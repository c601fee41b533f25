"""Writes `docs/data-dictionary.md` from the declared columns."""

import sys

from mes_pipeline.model.columns import BOARD_COLUMNS, INSPECTION_COLUMNS, INSPECTION_EXTRA, KINDS, Column

_INTRODUCTION = """\
# Data dictionary

The columns of the views that hold inspection data. `mes parse --json` uses the same names. This page is generated from
`mes_pipeline/model/columns.py` by `python -m mes_pipeline.model.dictionary > docs/data-dictionary.md`.

A value that the file doesn't give is NULL. A file with a value that breaks a rule below is rejected: nothing is clipped
or rounded. Numbers are finite doubles. Text compares exactly, letter case included.
"""
_INSPECTION_KEYS = (
    Column("id", "integer", "The inspection.", required=True),
    Column("file_id", "text", "The file that it was read from: `files.id`.", required=True, length=32),
    Column("ordinal", "integer", "Its place in that file, from 1.", required=True),
    Column("source", "text", "The source, as `plant.toml` names it.", required=True, length=64),
    Column("line", "text", "The source's line.", required=True, length=64),
    Column("station", "text", "The source's station.", required=True, length=32),
)
_OWNER = Column("inspection_id", "integer", "The inspection: `inspections.id`.", required=True)
_ROW_KEYS = (
    _OWNER,
    Column("layout_id", "integer", "The set of names, positions and limits that was in force.", required=True),
    Column("n", "integer", "The row's place in the inspection, from 0.", required=True),
)

VIEWS = {
    "inspections": ("One attempt at one panel or board.", (*_INSPECTION_KEYS, *INSPECTION_COLUMNS, INSPECTION_EXTRA)),
    "boards": ("One board of an inspection. Its detail rows have the same `position`.", (_OWNER, *BOARD_COLUMNS)),
} | {name: (kind.description, (*_ROW_KEYS, *kind.columns)) for name, kind in KINDS.items()}


def _row(column: Column) -> str:
    rules = ["never NULL"] if column.required else []
    if column.choices:
        rules.append(", ".join(f"`{choice}`" for choice in column.choices))
    elif column.type == "text":
        rules.append(f"up to {column.length:,} characters")
    if column.minimum is not None:
        rules.append(f"at least {column.minimum:g}")
    return f"| `{column.name}` | {column.type} | {column.unit or ''} | {'; '.join(rules)} | {column.description} |\n"


def markdown() -> str:
    head = "| column | type | unit | rules | meaning |\n|---|---|---|---|---|\n"
    views = (
        f"\n## `{name}`\n\n{about}\n\n{head}{''.join(map(_row, columns))}" for name, (about, columns) in VIEWS.items()
    )
    return _INTRODUCTION + "".join(views)


if __name__ == "__main__":
    sys.stdout.buffer.write(markdown().encode())
