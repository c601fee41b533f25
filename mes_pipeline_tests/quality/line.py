"""A morning on a small line, and the commands that ask about it."""

from datetime import datetime, timedelta

from mes_pipeline.cli.main import app
from mes_pipeline.simulator import paste
from mes_pipeline.simulator.spi import koh_young_report
from mes_pipeline.simulator.testers import Step

AT = datetime(2025, 3, 1, 8)
GOOD, BAD = [Step("r1", 100)], [Step("r1", 120)]


def at(minutes):
    return AT + timedelta(minutes=minutes)


def panel_paste(when, barcode):
    program = paste.lay_out("SIM100-T", 4, 2)
    return koh_young_report(when, barcode, program, paste.nominal(4))


def mes(capsys, *arguments):
    app([*map(str, arguments)], result_action="return_value")
    return capsys.readouterr().out
