"""Writes electrical test reports: `keysight-i3070`, `fct-table` and `spea-ict`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from mes_pipeline.simulator.spi import name_code
from mes_pipeline.simulator.written import SimulatedFile, crlf

_RECORDS = {"Ohm": "A-RES", "F": "A-CAP", "H": "A-IND", "V": "A-DIO"}


@dataclass(frozen=True)
class Step:
    """Numbers are printed to seven digits. A step fails outside its limits."""

    name: str
    value: float
    low: float = 90
    high: float = 110
    unit: str = "Ohm"

    @property
    def passed(self) -> bool:
        return self.low <= self.value <= self.high


def measure(plan: Sequence[Step], rng: np.random.Generator, defects: float = 0.03) -> list[Step]:
    """One board's readings of a test plan. `defects` is the mean number of steps that fail."""
    places = rng.normal(0.5, 0.075, len(plan)).clip(0.02, 0.98)
    places[rng.integers(len(plan), size=rng.poisson(defects))] = rng.uniform(1.1, 1.9)
    return [
        Step(step.name, float(f"{step.low + place * (step.high - step.low):.4e}"), step.low, step.high, step.unit)
        for step, place in zip(plan, places.tolist(), strict=True)
    ]


def circuit_plan(steps: int) -> list[Step]:
    """An in-circuit test of resistors, capacitors and the diodes at chips' pins, named as `paste.lay_out` does."""
    plan = []
    for n in range(steps):
        number, kind = divmod(n, 3)
        size = (1.0, 2.2, 4.7, 6.8)[number % 4] * 10 ** (number % 3)
        letter, target, unit = (("r", size * 100, "Ohm"), ("c", size * 1e-8, "F"), ("u", 0.65, "V"))[kind]
        low, high = (float(f"{target * share:.4e}") for share in (0.88, 1.12))
        plan.append(Step(f"{letter}{number + 1}", target, low, high, unit))
    return plan


def ict_file(
    at: datetime,
    boards: Mapping[str, Sequence[Step]],
    *,
    panel: str | None = None,
    program: str = "SIM100",
    lot: str = "SIM-LOT-1",
    machine: str = "SIM-ICT-1",
    first_position: int = 1,
) -> SimulatedFile:
    """A `keysight-i3070` log of some boards' steps, by barcode: `{"B1": [Step("r1", 100.2)]}`."""
    start, end = f"{at:%y%m%d%H%M%S}", f"{at + timedelta(seconds=24):%y%m%d%H%M%S}"
    lines = [f"{{@BATCH|{program}||1|1||btest|{lot}|simulated|{machine}|{program}|A|{program}||"]
    for position, (barcode, steps) in enumerate(boards.items(), first_position):
        status = "00" if all(step.passed for step in steps) else "06"
        parent = f"|{panel}" if panel else ""
        lines.append(f"{{@BTEST|{barcode}|{status}|{start}|000024|0|all||n|n|{end}||{position:03}{parent}")
        for step in steps:
            failed = int(not step.passed)
            limits = f"{{@LIM2|{step.high:+.6E}|{step.low:+.6E}}}"
            lines += [
                f"{{@BLOCK|{position}%{step.name}|0{failed}",
                f"{{@{_RECORDS[step.unit]}|{failed}|{step.value:+.6E}{limits}}}",
                "}",
            ]
        lines.append("}")
    path = f"{first_position}-{start}-{name_code(list(boards))}"
    every = [step for steps in boards.values() for step in steps]
    return _written(path, crlf([*lines, "}"], "utf-8"), "keysight-i3070", at, tuple(boards), every)


def fct_file(
    at: datetime,
    barcode: str,
    steps: Sequence[Step],
    *,
    program: str = "SIM100",
    machine: str = "SIM-FCT-1",
    parent: str = "",
) -> SimulatedFile:
    """A `fct-table` report, whose time has no seconds."""
    words = {True: "Passed", False: "Failed"}
    passed = all(step.passed for step in steps)
    lines = [
        f"SerialNumber;{barcode}",
        f"MainSerial;{parent}",
        f"Part Number;{program}",
        f"Part Type;{program}",
        f"Machine ID;{machine}",
        "MES;1",
        f"Start Time;{at:%Y.%m.%d. %H:%M}",
        "Testing time(sec);41",
        f"Result;{words[passed]}",
        f"Error Code;{0 if passed else 204}",
        "StepName;Min;Value;Max;Unit;Status",
        *(f"{s.name};{s.low:.7g};{s.value:.7g};{s.high:.7g};{s.unit};{words[s.passed]}" for s in steps),
    ]
    file = _written(
        f"{name_code([barcode])}_{at:%Y%m%d_%H%M%S}.csv", crlf(lines, "cp1252"), "fct-table", at, (barcode,), steps
    )
    return replace(file, inspected_at=at.replace(second=0))


def spea_file(at: datetime, barcode: str, steps: Sequence[Step], *, program: str = "SIM100") -> SimulatedFile:
    words = {True: "PASS", False: "FAIL"}
    outcome = words[all(step.passed for step in steps)]
    lines = [
        "FORMAT;mmdd",
        f"START;{program};{program};1.0;{program};simulated;{at:%m/%d/%Y;%H:%M:%S}",
        "LOT;SIM-LOT-1",
        *(
            f"ANL;1;{s.name.upper()};{n};1;{s.name};;{words[s.passed]};{s.value:e};{s.low:e};{s.high:e};{s.unit};;{n}"
            for n, s in enumerate(steps, 1)
        ),
        f"SN;{barcode}",
        f"BOARDRESULT;{outcome}",
        f"END;{outcome};{at + timedelta(seconds=17):%m/%d/%Y;%H:%M:%S}",
    ]
    path = f"{name_code([barcode])}_{at:%Y%m%d%H%M%S}.csv"
    return _written(path, crlf(lines, "cp1252"), "spea-ict", at, (barcode,), steps)


def _written(
    path: str, data: bytes, format: str, at: datetime, barcodes: tuple[str, ...], steps: Sequence[Step]
) -> SimulatedFile:
    values = {"value": np.array([float(f"{step.value:e}") for step in steps])}
    passed = all(step.passed for step in steps)
    return SimulatedFile(path, data, format, at, barcodes, "pass" if passed else "fail", len(steps), values)
