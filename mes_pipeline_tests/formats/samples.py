"""The look-alike sample of each declared format, and reading one as the pipeline does."""

from dataclasses import dataclass, replace
from pathlib import Path
from zoneinfo import ZoneInfo

from mes_pipeline.formats.catalog import load_format
from mes_pipeline.formats.plain_data import plain_report
from mes_pipeline.formats.read import read_report
from mes_pipeline.model.checks import check_reports

CASES = Path(__file__).parent / "cases"
ZONE = ZoneInfo("Asia/Taipei")
ENCODINGS = {"spi-block-zh": "gbk", "fct-table": "cp1252"}
SEPARATORS = {"fct-table": ";", "hipot-block": "\t"}
DECLARED = sorted(path.parent.name for path in CASES.glob("*/golden.json"))


@dataclass(frozen=True)
class Sample:
    format: str
    name: str
    data: bytes
    folder: Path | None = None

    @property
    def text(self):
        return self.data.decode(ENCODINGS.get(self.format, "utf-8"))

    def saved(self, text, encoding=None):
        return replace(self, data=text.encode(encoding or ENCODINGS.get(self.format, "utf-8")))

    def edited(self, old, new, count=1):
        assert old in self.text
        return self.saved(self.text.replace(old, new, count))

    def read(self, corrections=None):
        report = read_report(load_format(self.format, self.folder), self.name, self.data, ZONE, corrections or {})
        return check_reports([report], [corrections or {}])[0]

    def inspections(self, corrections=None, without=()):
        report = self.read(corrections)
        assert not report.errors
        return filled(plain_report(report, ZONE)["inspections"], without)

    def errors(self):
        report = self.read()
        assert not report.inspections
        return [(error.code, error.file_line, error.column, error.value) for error in report.errors]


def sample(format):
    (path,) = (path for path in (CASES / format).iterdir() if path.suffix != ".json")
    return Sample(format, path.name, path.read_bytes())


def filled(data, without=()):
    """Leaves out what is NULL or empty, and the keys in `without`."""
    if isinstance(data, dict):
        return {k: filled(v, without) for k, v in data.items() if v not in (None, [], {}) and k not in without}
    return [filled(each, without) for each in data] if isinstance(data, list) else data
