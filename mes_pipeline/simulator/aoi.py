"""Writes optical inspection reports as `viscom-repair`, which carries the operator's verdict on each call."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from lxml import etree
from lxml.builder import E

from mes_pipeline.simulator.spi import name_code
from mes_pipeline.simulator.written import SimulatedFile


@dataclass(frozen=True)
class Call:
    component: str
    position: int = 1
    """The board, counted from 1."""
    defect: str = "Insufficient solder"
    false_call: bool = False
    x_mm: float = 10
    y_mm: float = 10


def aoi_file(
    at: datetime,
    barcodes: Sequence[str | None],
    calls: Sequence[Call] = (),
    *,
    program: str = "SIM100_TOP",
    machine: str = "SIM-AOI-1",
) -> SimulatedFile:
    """A board fails if one of its calls is no false call."""
    failed = {call.position for call in calls if not call.false_call}
    reviewed = at + timedelta(seconds=50)
    report = E.ViscomData(
        E.GlobalInformation(
            E.Station(E.Name(machine), E.NameAOI(machine)),
            E.Program(E.InspectionPlanName(program)),
            E.Inspection(*_span(at, 28)),
            E.Repair(
                *_span(reviewed, 12),
                E.PCBCount(str(len(barcodes))),
                E.OperatorName("simulated"),
                E.Result("FAIL" if failed else "PASS"),
            ),
            E.Window(E.CountDefects(str(len(calls)))),
        ),
        E.PCBInformation(
            *(
                E.SinglePCB(
                    E.Barcode(barcode or ""),
                    E.Number(str(position)),
                    E.BadBoardStatus("0"),
                    E.Result("FAIL" if position in failed else "PASS"),
                    no=str(position),
                )
                for position, barcode in enumerate(barcodes, 1)
            )
        ),
        E.ComponentInformation(*(_window(call, barcodes[call.position - 1]) for call in calls)),
        version="1.0",
    )
    return SimulatedFile(
        f"{name_code(barcodes)}_{at:%Y%m%d%H%M%S}.xml",
        etree.tostring(report, encoding="UTF-8", xml_declaration=True, pretty_print=True),
        "viscom-repair",
        at,
        tuple(barcodes),
        "fail" if failed else "pass",
        len(calls),
        {},
    )


def _span(start: datetime, seconds: int) -> list[etree._Element]:
    end = start + timedelta(seconds=seconds)
    return [
        E.Date(E.Begin(f"{start:%Y%m%d}"), E.End(f"{end:%Y%m%d}")),
        E.Time(E.Begin(f"{start:%H%M%S}"), E.End(f"{end:%H%M%S}")),
        E.Duration(str(seconds)),
    ]


def _window(call: Call, barcode: str | None) -> etree._Element:
    package = "SOIC" if call.component.startswith("U") else "CHIP0603"
    return E.Window(
        E.WinID(f"{call.component}-{call.position}"),
        E.WinType(package),
        E.PartNumber(f"SIM_{package}"),
        E.PCBNumber(str(call.position)),
        E.SolderjointNumber("0"),
        E.Barcode(barcode or ""),
        E.Analysis(E.Mode(call.defect)),
        E.Result(
            E.Type("2" if call.false_call else "1"),
            E.ErrorDescription("False call" if call.false_call else call.defect),
        ),
        E.CADPosition(E.X(f"{call.x_mm * 100:.0f}"), E.Y(f"{call.y_mm * 100:.0f}")),
        id=f"{package}_{call.component}",
    )
