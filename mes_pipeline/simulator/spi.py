"""Writes paste inspection reports: `spi-block-zh` and `koh-young-spi`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache, lru_cache

import numpy as np

from mes_pipeline.model.columns import Result
from mes_pipeline.model.problems import Code
from mes_pipeline.simulator import paste
from mes_pipeline.simulator.paste import MEASURES, Pad, Program
from mes_pipeline.simulator.written import SimulatedFile, crlf

_NAME_WORDS = {"pass": "OK", "warn": "WN", "fail": "NG"}
_CALLS = np.array([b"OK", b"WN", b"NG"])
_COLUMNS = ",".join(
    ["判定结果,程序块编号,MOUNT块编号,焊盘编号,部品名,X坐标,Y坐标"]
    + [f"{measure.heading},NG上限,NG下限,WARN上限,WARN下限" for measure in MEASURES]
)
_WIDTH = 7
_TICKS = range(-2000, 10000)
"""What a cell can hold, in units of its last digit."""
FAULTS = (Code.NOT_A_NUMBER, Code.COUNT_MISMATCH, Code.BAD_BARCODE_BLOCK, Code.EMPTY_FILE)


def spi_file(
    at: datetime,
    barcodes: Sequence[str | None],
    volumes: Mapping[str, float | Sequence[float]] | None = None,
    *,
    program: str = "SIM100-T",
    volume_limits: paste.Limits = MEASURES[0].limits,
    **header: str,
) -> SimulatedFile:
    """A small `spi-block-zh` report with one pad per board for each component of `volumes`.

    `{"U7": 45, "R1": [100, 60]}` gives U7 45% on every board, and R1 a value per board. By default, under 65 warns
    and under 50 fails. `header` takes `lot`, `machine`, `line` and `stated`, as `block_report` does.
    """
    volumes = volumes or {"U7": 100, "R1": 100, "C1": 100}
    pads = [Pad(b, part, 5 + 4 * n, 5 + 20 * b) for b in range(len(barcodes)) for n, part in enumerate(volumes)]
    values = paste.nominal(len(pads)).astype(float)
    values[:, paste.VOLUME] = np.column_stack([np.broadcast_to(v, len(barcodes)) for v in volumes.values()]).ravel()
    limits = (volume_limits, *(measure.limits for measure in MEASURES[1:]))
    return block_report(at, barcodes, Program(program, tuple(pads), limits), values, **header)


def block_report(
    at: datetime,
    barcodes: Sequence[str | None],
    program: Program,
    values: np.ndarray,
    lot: str = "SIM-LOT-1",
    machine: str = "SIM-SPI-1",
    line: str = "Line01",
    stated: str | None = None,
) -> SimulatedFile:
    """`stated` is the result in the name (OK, WN, NG or Judge); by default it is the worst pad's."""
    values = paste.as_printed(values)
    calls = paste.judge(program, values)
    stated = stated or _NAME_WORDS[paste.worst(calls)]
    results: dict[str, Result] = {"OK": "pass", "Judge": "pass", "WN": "warn", "NG": "fail"}
    head = [
        f"生产线名,{line}",
        f"机器名称,{machine}",
        "操作员姓名,simulated",
        f"检查程序名,{program.name}",
        f"批号,{lot}",
        "MOUNT块编号," + "".join(f"{block}," for block in range(len(barcodes))),
        "条形码," + "".join(f"{_quoted(barcode or '')}," for barcode in barcodes),
        f"检查焊盘数,{len(values)}",
        f"Ng数,{np.count_nonzero(calls == 2)}",
        f"WARN数,{np.count_nonzero(calls == 1)}",
        _COLUMNS,
    ]
    return SimulatedFile(
        f"{name_code(barcodes)}_{at:%Y%m%d%H%M%S}_{stated}.csv",
        crlf(head, "gbk") + _table(program, values, calls),
        "spi-block-zh",
        at,
        tuple(barcodes),
        results[stated],
        len(values),
        {measure.column: values[:, n] for n, measure in enumerate(MEASURES)},
    )


def name_code(barcodes: Sequence[str | None]) -> str:
    """The first barcode, as far as a file name can hold it."""
    return "".join(c if c.isalnum() else "-" for c in next(filter(None, barcodes), "NOREAD"))


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if "," in cell or '"' in cell else cell


def _table(program: Program, values: np.ndarray, calls: np.ndarray) -> bytes:
    """Formatting 12,000 numbers a file would be the benchmark's slowest step, so ready cells fill a blank table."""
    blank, row_starts, cell_starts = _blank_table(program)
    ticks = np.rint(values * paste.SCALE)
    if ((ticks < _TICKS.start) | (ticks >= _TICKS.stop)).any():
        raise ValueError("A value is too large for its cell.")
    index = np.nan_to_num(ticks - _TICKS.start, nan=len(_TICKS)).astype(int)
    table = bytearray(blank)
    for starts, cells in ((row_starts, _CALLS[calls]), (cell_starts, _cells()[np.arange(len(MEASURES)), index])):
        np.ndarray(len(table) - _WIDTH, cells.dtype, table, strides=(1,))[starts] = cells
    # A missing value is a bare dash, which numpy fills up with NULs.
    return bytes(table).replace(b"\0", b"")


@cache
def _cells() -> np.ndarray:
    texts = {d: np.array([*(b"%*.*f" % (_WIDTH, d, tick / 10**d) for tick in _TICKS), b"-"]) for d in (1, 3)}
    return np.stack([texts[measure.decimals] for measure in MEASURES])


@lru_cache(maxsize=8)
def _blank_table(program: Program) -> tuple[bytes, np.ndarray, np.ndarray]:
    """The table with its values left open, where each row starts, and where each value does."""
    groups = [
        "," + " " * _WIDTH + "".join(",-" if limit is None else f",{limit:g}" for limit in limits)
        for limits in program.limits
    ]
    tail = ("".join(groups) + "\r\n").encode()
    heads = [
        f"OK,0,{pad.block},{number},{_quoted(pad.component)},{pad.x_mm:.3f},{pad.y_mm:.3f}".encode("gbk")
        for number, pad in enumerate(program.pads, 1)
    ]
    head_sizes = np.array([len(head) for head in heads])
    row_starts = np.cumsum(head_sizes + len(tail)) - head_sizes - len(tail)
    within = np.cumsum([1, *map(len, groups[:-1])])
    return tail.join([*heads, b""]), row_starts, (row_starts + head_sizes)[:, None] + within


def spoil(file: SimulatedFile, fault: Code = Code.NOT_A_NUMBER) -> SimulatedFile:
    """A `spi-block-zh` file with one of `FAULTS`. The default, a letter O in line 12's volume, can be corrected."""
    lines = file.data.splitlines(keepends=True)
    match fault:
        case Code.NOT_A_NUMBER:
            cells = lines[11].split(b",")
            cells[7] = cells[7][:-3] + b"O" + cells[7][-2:]
            lines[11] = b",".join(cells)
        case Code.COUNT_MISMATCH:
            del lines[-max(1, file.rows // 3) :]
        case Code.BAD_BARCODE_BLOCK:
            lines[6] = lines[6].rstrip() + b"STRAY,\r\n"
        case Code.EMPTY_FILE:
            lines = []
        case _:
            raise ValueError(f"{fault} is not one of {', '.join(FAULTS)}")
    return replace(file, data=b"".join(lines), fault=fault)


def koh_young_report(
    at: datetime, barcode: str, program: Program, values: np.ndarray, lot: str = "SIM-LOT-1"
) -> SimulatedFile:
    """This machine judges volume, height and area, and has no warning limits."""
    values = paste.as_printed(values)[:, :3]
    limits = np.array([limits[:2] for limits in program.limits[:3]], dtype=float)
    failed = (values > limits[:, 0]) | (values < limits[:, 1])
    end = at + timedelta(seconds=9)
    printed_limits = ",".join(f"{low:g},{high:g}" for high, low in limits)
    lines = [
        "             BARCODE  INDEX     DATE     S.TIME    E.TIME   CYCLE             JOB        RESULT"
        "       USER          LOTINFO        MACHINE        ",
        f"{barcode:>24} {at:1%H%M %m/%d/%Y   %H:%M:%S}  {end:%H:%M:%S}      9   {program.name}"
        f"     {'FAIL' if failed.any() else 'PASS'}    simulated    {lot}    SIM-SPI-2",
        "Component ID,Volume(%),Height(um),Area(%),OffsetX(%),OffsetY(%),Volume(um3),Area(um2),Result,PinNumber,"
        "Pad Verification,Shape,Library_Name,Vol_Min(%),Vol_Max(%),Height_Low(um),Height_High(um),Area_Min(%),"
        "Area_Max(%),OffsetX_Error(mm),OffsetY_Error(mm),",
    ]
    pins: dict[str, int] = {}
    for pad, (volume, height, area), bad in zip(program.pads, values, failed, strict=True):
        pin = pins[pad.component] = pins.get(pad.component, 0) + 1
        word = "GOOD" if not bad.any() else "E.Insuffi." if volume < limits[0, 1] else "E.Excessive"
        lines.append(
            f"1:{pad.component},{volume:.3f},{height:.3f},{area:.3f},{(area - 99) / 3:.3f},{(height - 128) / 5:.3f},"
            f"{volume * 336_000:.0f},{area * 2800:.0f},{word},{pin},,{height / 4:.1f}um,SIM{pad.component[0]},"
            f"{printed_limits},0.16,0.16,"
        )
    return SimulatedFile(
        f"{barcode}{end:%Y%m%d%H%M%S}.csv",
        crlf(lines, "ascii"),
        "koh-young-spi",
        at,
        (barcode,),
        "fail" if failed.any() else "pass",
        len(values),
        {measure.column: values[:, n] for n, measure in enumerate(MEASURES[:3])},
    )
