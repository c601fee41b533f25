"""The language in which a format is declared, and loading a declaration with those that it extends."""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import webencodings
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from mes_pipeline.formats.declared.units import factor
from mes_pipeline.model.columns import KINDS
from mes_pipeline.model.plant import Section, explain, read_toml
from mes_pipeline.model.problems import ConfigError

TEXT_FIELDS = ("machine", "program", "lot", "operator")
BARCODE_FIELDS = ("panel_barcode", "parent_barcode", "barcode")
FIELDS = ("inspected_at", "date", "time", "result", "side", *TEXT_FIELDS, *BARCODE_FIELDS)
"""What a file's name, its header or a column can say about a whole inspection."""
_DERIVED = ("file_line", "machine_result", "operator_result", "extra")
_BLOCK_COLUMNS = ("name", "step_type", "component", "value", "low", "high", "nominal", "unit", "text", "result")


def _pattern(text: str) -> str:
    try:
        re.compile(f"(?:{text})")
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return text


def _encoding(label: str) -> str:
    if not webencodings.lookup(label):
        raise ValueError("not a known encoding; try utf-8, gb18030, big5, shift_jis or windows-1252")
    return label


Pattern = Annotated[str, AfterValidator(_pattern)]
Words = Annotated[tuple[str, ...], BeforeValidator(lambda words: [words] if isinstance(words, str) else words)]


class Place(Section):
    """Where a value is: under a heading or key with one of these names, or, with no headings, in a numbered cell."""

    name: Words = ()
    cell: int | None = Field(default=None, ge=1, le=2000)
    optional: bool = False
    unit: str | None = None
    prefix: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"cell" if type(given) is int else "name": given}

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.name) == bool(self.cell):
            raise ValueError("give either a name or a cell number")
        return self


class Step(Section):
    """A measurement of a wide table: the headings of its value, and of what goes with it."""

    value: Place
    low: Place | None = None
    high: Place | None = None
    result: Place | None = None
    unit: str | None = None


class Table(Section):
    kind: Literal["pads", "components", "measurements"]
    shape: Literal["rows", "blocks", "wide"] = "rows"
    columns: dict[str, Place] = Field(default_factory=dict)
    limits: dict[Literal["low", "high", "warn_low", "warn_high"], Words] = Field(default_factory=dict)
    """Headings that repeat, each for the measurement on its left."""
    inspection: dict[str, Place] = Field(default_factory=dict)
    steps: dict[str, Step] = Field(default_factory=dict)
    extra: Words = ()
    ignore: Words = ()
    text_values: Words = ()
    """Words such as OVER that a tester prints in place of a value."""


class Results(Section):
    pass_: Words = Field(default=(), alias="pass")
    warn: Words = ()
    fail: Words = ()
    error: Words = ()
    operator_pass: Words = ()
    none: Words = ()


class Side(Section):
    field: str = "side"
    top: Pattern = "^(t|top)$"
    bottom: Pattern = "^(b|bot|bottom)$"


class BarcodeRows(Section):
    positions: Words
    barcodes: Words


class FileName(Section):
    pattern: Pattern
    example: str


class Declaration(Section):
    description: str = ""
    checked_against: str = ""
    encoding: Annotated[str, AfterValidator(_encoding)] = "utf-8"
    separator: Literal[",", ";", "\t", "|"] = ","
    extensions: Words = ()
    missing: Words = ()
    unread: Words = ()
    time_formats: Words = ()
    file_name: FileName | None = None
    results: Results
    verdicts: dict[Literal["pass", "fail", "none"], Words] = Field(default_factory=dict)
    side: Side = Side()
    header: dict[str, Place] = Field(default_factory=dict)
    counts: dict[Literal["rows", "fail", "warn"], Place] = Field(default_factory=dict)
    barcode_rows: BarcodeRows | None = None
    extra: dict[str, Place] = Field(default_factory=dict)
    table: Table

    @cached_property
    def meanings(self) -> dict[str, Any]:
        """Result word to result. A panel that the operator passed has passed."""
        groups = self.results.model_dump(by_alias=True)
        same = {"operator_pass": "pass", "none": None}
        return {word.casefold(): same.get(group, group) for group, words in groups.items() for word in words}

    @cached_property
    def verdict_meanings(self) -> dict[str, str | None]:
        groups = (self.verdicts | {"none": ("", *self.verdicts.get("none", ()))}).items()
        return {word.casefold(): None if group == "none" else group for group, words in groups for word in words}

    @cached_property
    def name_pattern(self) -> re.Pattern[str] | None:
        return re.compile(rf"\A(?:{self.file_name.pattern})(?:\.\w+)?\Z", re.IGNORECASE) if self.file_name else None

    @cached_property
    def numbered(self) -> bool:
        """The table has no headings."""
        return any(place.cell for place in self.table.columns.values())


def _faults(it: Declaration) -> dict[str, str]:
    """What no single key's type rules out."""
    table, kind = it.table, KINDS[it.table.kind]
    valid = [name for name in kind.by_name if name not in _DERIVED] + ["barcode"]
    valid = list(_BLOCK_COLUMNS) if table.shape == "blocks" else valid
    faults = {f"table.columns.{c}": f"not one of {', '.join(valid)}" for c in table.columns if c not in valid}
    for section, places in (("header", it.header), ("table.inspection", table.inspection)):
        faults |= {f"{section}.{name}": f"not one of {', '.join(FIELDS)}" for name in places if name not in FIELDS}
    for name, place in table.columns.items():
        if bool(place.cell) != it.numbered or (place.cell and table.shape != "rows"):
            faults[f"table.columns.{name}"] = "give every column a name, or, in a table of rows, every one a number"
        target = kind.by_name[name].unit if name in kind.by_name else None
        if place.unit and name != "value" and not (target and factor(place.unit, target)):
            faults[f"table.columns.{name}.unit"] = f"can't be converted to {target or 'a column with no fixed unit'}"
    faults |= {
        f"table.inspection.{n}": "needs a name" for n, p in table.inspection.items() if p.cell and not it.numbered
    }
    in_name = it.name_pattern.groupindex if it.name_pattern else {}
    given = {*it.header, *table.inspection, *in_name}
    words = [word.casefold() for group in it.results.model_dump().values() for word in group]
    has_barcode = given & {"barcode", "panel_barcode"} or it.barcode_rows or "barcode" in table.columns
    has_result = "result" in given or "result" in table.columns or any(step.result for step in table.steps.values())
    steps, example = table.kind == "measurements", it.file_name.example if it.file_name else ""
    needs = {
        "header.inspected_at": ("inspected_at" in given or given >= {"date", "time"}, "say where the time is"),
        "header.result": (has_result, "say where the result is"),
        "header.barcode": (has_barcode, "say where the barcode is"),
        "side.field": (it.side.field in given | {"side"}, f"not one of {', '.join(sorted(given))}"),
        "results": (len(set(words)) == len(words), "a word has two meanings"),
        "verdicts": (it.verdicts or "verdict" not in table.columns, "the verdict column needs its words"),
        "table.kind": (steps or table.shape == "rows", f"a table of shape {table.shape} holds measurements"),
        "table.steps": (bool(table.steps) == (table.shape == "wide"), 'goes with shape = "wide", which needs it'),
        "table.columns": (bool(table.columns) != (table.shape == "wide"), "is needed, except in a wide table"),
        "table.columns.name": ("name" in table.columns or not steps or table.steps, "a measurement needs a name"),
        "extensions": (all(each.startswith(".") for each in it.extensions), 'each starts with a dot, as ".csv" does'),
        "file_name.example": (not it.name_pattern or it.name_pattern.match(example), "does not fit the pattern"),
    }
    return faults | {key: message for key, (met, message) in needs.items() if not met}


def _merged(base: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Tables merge key by key, and `false` takes a key away."""
    merged = dict(base)
    for key, value in own.items():
        if isinstance(value, dict):
            merged[key] = _merged(base[key] if isinstance(base.get(key), dict) else {}, value)
        else:
            merged[key] = value
    return {key: value for key, value in merged.items() if value is not False}


def _keys(path: Path, plants: Mapping[str, Path], built_in: Mapping[str, Path]) -> dict[str, Any]:
    keys = read_toml(path)
    if (name := keys.pop("extends", None)) is None:
        return _merged({}, keys)
    # Leaving this one out lets it extend the built-in format of its own name, and ends any circle.
    plants = {each: other for each, other in plants.items() if other != path}
    bases = {each: other for each, other in {**built_in, **plants}.items() if other.suffix == ".toml"}
    if not isinstance(name, str) or name not in bases:
        raise ConfigError(f"{path}: extends: not one of {', '.join(sorted(bases))}")
    return _merged(_keys(bases[name], plants, built_in) | {"checked_against": ""}, keys)


def load_declaration(path: Path, plants: Mapping[str, Path], built_in: Mapping[str, Path]) -> Declaration:
    try:
        declaration = Declaration.model_validate(_keys(path, plants, built_in))
    except ValidationError as error:
        raise explain(path, error) from None
    if faults := _faults(declaration):
        raise ConfigError("\n".join(f"{path}: {key}: {message}" for key, message in faults.items()))
    return declaration
