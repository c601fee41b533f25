"""Reads simulated files with the pipeline's own readers and checks."""

from zoneinfo import ZoneInfo

from mes_pipeline.formats.catalog import load_format
from mes_pipeline.formats.read import read_report
from mes_pipeline.model.checks import check_reports

ZONE = ZoneInfo("Asia/Taipei")


def read_all(files):
    """Each file is (format name, path, bytes)."""
    return check_reports([read_report(load_format(format), path, data, ZONE) for format, path, data in files])
