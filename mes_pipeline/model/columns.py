"""Every column of inspection data, declared once. Dtypes, checks, tables, views and the data dictionary follow."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Result = Literal["pass", "warn", "fail", "error"]
RESULTS: tuple[Result, ...] = ("pass", "warn", "fail", "error")
VERDICTS = ("pass", "fail")
SIDES = ("top", "bottom")


@dataclass(frozen=True)
class Column:
    name: str
    type: Literal["text", "integer", "number", "time"]
    description: str
    unit: str | None = None
    required: bool = False
    length: int = 128
    """The most characters a text may have. Longer text is an error, never cut."""
    choices: tuple[str, ...] = ()
    minimum: float | None = None
    shared: bool = False
    """The same for every panel of a program, so stored once, in a layout."""


@dataclass(frozen=True)
class Kind:
    """One kind of detail row. Its name is its view's name."""

    name: str
    description: str
    columns: tuple[Column, ...]

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def shared(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.shared)

    @cached_property
    def measured(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if not column.shared)


def _with_limits(name: str, description: str, unit: str, minimum: float | None = None) -> tuple[Column, ...]:
    limits = {"low": "Lower fail", "high": "Upper fail", "warn_low": "Lower warning", "warn_high": "Upper warning"}
    return (
        Column(name, "number", description, unit, minimum=minimum),
        *(
            Column(f"{name}_{end}", "number", f"{which} limit of `{name}`.", unit, shared=True)
            for end, which in limits.items()
        ),
    )


_FILE_LINE = Column("file_line", "integer", "Line of the raw file, counted from 1.", required=True, minimum=1)
_POSITION = Column(
    "position", "integer", "The board's place on the panel, as the machine numbers it.", minimum=0, shared=True
)
_RESULT = Column("result", "text", "The machine's call; NULL if it made none.", length=5, choices=RESULTS)
_MACHINE_RESULT = Column("machine_result", "text", "The machine's own word for the result.")
_VERDICT = Column("verdict", "text", "The operator's verdict, if one was given.", length=4, choices=VERDICTS)
_COMPONENT = Column("component", "text", "Reference designator, such as U7.", shared=True)
_PIN = Column("pin", "text", "Pin of the component.", shared=True)
_PACKAGE = Column("package", "text", "Package, part or library name.", shared=True)
_X = Column("x_mm", "number", "X position on the panel.", "mm", shared=True)
_Y = Column("y_mm", "number", "Y position on the panel.", "mm", shared=True)
_EXTRA = Column("extra", "text", "Further cells of the row, as a JSON object.", length=4000)

INSPECTION_COLUMNS = (
    Column("inspected_at", "time", "Start of the inspection.", "UTC", required=True),
    Column("result", "text", "The outcome that the file states.", required=True, length=5, choices=RESULTS),
    _MACHINE_RESULT,
    _VERDICT,
    Column("machine", "text", "The machine's name, as the file gives it."),
    Column("program", "text", "Inspection or test program.", length=255),
    Column("lot", "text", "Lot or work order."),
    Column("side", "text", "Side of the panel.", length=6, choices=SIDES),
    Column("panel_barcode", "text", "The panel's own barcode; NULL if it has none or it was unread."),
    Column("parent_barcode", "text", "Barcode of the unit that the board is built into."),
    Column("operator", "text", "The operator, as the file gives it."),
    _FILE_LINE,
)

INSPECTION_EXTRA = Column("extra", "text", "Header fields that have no column, as a JSON object.", length=1_000_000)

BOARD_COLUMNS = (
    _POSITION,
    Column("barcode", "text", "The board's barcode; NULL if it was unread."),
    Column("result", "text", "This board's own outcome.", length=5, choices=RESULTS),
)

PADS = Kind(
    "pads",
    "One solder paste deposit.",
    (
        _FILE_LINE,
        _POSITION,
        Column("program_block", "text", "Block of the inspection program.", shared=True),
        Column("pad", "text", "The machine's pad number.", shared=True),
        _COMPONENT,
        _PIN,
        _PACKAGE,
        _X,
        _Y,
        _RESULT,
        _MACHINE_RESULT,
        *_with_limits("volume_pct", "Paste volume, of the nominal.", "%", minimum=0),
        *_with_limits("height_um", "Paste height.", "µm"),
        *_with_limits("area_pct", "Paste area, of the nominal.", "%", minimum=0),
        *_with_limits("offset_x_mm", "Offset in X.", "mm"),
        *_with_limits("offset_y_mm", "Offset in Y.", "mm"),
        *_with_limits("coverage_pct", "The no-paste check: share of the pad that is covered.", "%"),
        *_with_limits("bridge_um", "Height of a bridge to a neighbouring pad.", "µm"),
        *_with_limits("peak_um", "Height of a peak on the deposit.", "µm"),
        *_with_limits("shape_pct", "Shape deviation.", "%"),
        Column("shape_um", "number", "Shape deviation, where the machine gives a length.", "µm"),
        Column("offset_x_pct", "number", "Offset in X, of the pad's size. Not comparable with limits in mm.", "%"),
        Column("offset_y_pct", "number", "Offset in Y, of the pad's size. Not comparable with limits in mm.", "%"),
        Column("volume_um3", "number", "Paste volume.", "µm³", minimum=0),
        Column("area_um2", "number", "Paste area.", "µm²", minimum=0),
        _EXTRA,
    ),
)

PAD_METRICS = ("volume_pct", "height_um", "area_pct", "offset_x_mm", "offset_y_mm")
"""What process control follows on a pad. On a test step it is `value`."""

COMPONENTS = Kind(
    "components",
    "One optical call on a component or pin.",
    (
        _FILE_LINE,
        _POSITION,
        _COMPONENT,
        _PIN,
        _PACKAGE,
        _X,
        _Y,
        _RESULT,
        _MACHINE_RESULT,
        Column("defect", "text", "The defect that the machine called.", length=255),
        _VERDICT,
        Column("operator_result", "text", "The operator's own word for the verdict.", length=255),
        Column("offset_x_mm", "number", "Offset in X.", "mm"),
        Column("offset_y_mm", "number", "Offset in Y.", "mm"),
        Column("angle_deg", "number", "Rotation from the nominal.", "°"),
        _EXTRA,
    ),
)

MEASUREMENTS = Kind(
    "measurements",
    "One test step.",
    (
        _FILE_LINE,
        _POSITION,
        Column("name", "text", "Name of the step.", required=True, length=500, shared=True),
        Column("step_type", "text", "The machine's kind of step.", shared=True),
        _COMPONENT,
        Column("value", "number", "Measured value, in `unit`."),
        Column("low", "number", "Lower limit, in `unit`.", shared=True),
        Column("high", "number", "Upper limit, in `unit`.", shared=True),
        Column("nominal", "number", "Target value, in `unit`.", shared=True),
        Column("unit", "text", "Unit of the value and its limits.", length=64, shared=True),
        Column("text", "text", "A value that is not a number, or the step's message.", length=16000),
        _RESULT,
        _MACHINE_RESULT,
        _EXTRA,
    ),
)

KINDS = {kind.name: kind for kind in (PADS, COMPONENTS, MEASUREMENTS)}
