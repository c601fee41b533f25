"""Write rows as xlsx or CSV, so that text stays text: no formula runs, and 00123 or 1E5 becomes no number."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from mes_pipeline.model.problems import MesError

Kind = Literal["xlsx", "csv"]
MEDIA_TYPES = {
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "csv": "text/csv; charset=utf-8",
}

_AT_RISK = re.compile(
    r"""'*(?: \s*[=+\-@＝＋－＠] | [\t\r]
    | (?: 0\d+ | \d{12,} | \d*[.,]\d+ | [\d.]+[eE][+-]?\d+ | \d+[-/:]\d+(?:[-/:]\d+)? ) $ )""",
    re.VERBOSE,
)
"""What a spreadsheet would run, or change into a number or a date, on opening a CSV file."""
_EXCEL_DIGITS = 15


def guarded(text: str) -> str:
    return f"'{text}" if _AT_RISK.match(text) else text


def unguarded(cell: str) -> str:
    """The text that `guarded` was given."""
    return cell[1:] if cell.startswith("'") and _AT_RISK.match(cell) else cell


def spreadsheet(kind: Kind, header: Sequence[str], rows: Iterable[Sequence[Any]], sheet: str = "Sheet1") -> bytes:
    """A cell is text, a number, a time or None. A time is written as its own zone's clock shows it."""
    return _csv(header, rows) if kind == "csv" else _xlsx(header, rows, sheet)


def _csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> bytes:
    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return guarded(value)
        return f"{value:f}" if isinstance(value, Decimal) else value

    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(map(cell, header))
    writer.writerows(map(cell, row) for row in rows)
    # Without the byte-order mark, Excel takes the file for the local code page.
    return out.getvalue().encode("utf-8-sig")


def _xlsx(header: Sequence[str], rows: Iterable[Sequence[Any]], name: str) -> bytes:
    import xlsxwriter

    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"constant_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet(name)
        general, bold = book.add_format(), book.add_format({"bold": True})
        text, time = book.add_format({"num_format": "@"}), book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        # What someone then types into an empty cell stays text too.
        sheet.set_column(0, len(header) - 1, 20, text)
        sheet.freeze_panes(1, 0)

        def write_text(line: int, column: int, value: str, style: Any) -> None:
            if value.startswith("<r>") and value.endswith("</r>"):  # XlsxWriter would take it for its own markup.
                sheet.write_rich_string(line, column, value[:1], value[1:2], value[2:], style)
            else:
                sheet.write_string(line, column, value, style)

        for column, heading in enumerate(header):
            write_text(0, column, heading, bold)
        for line, row in enumerate(rows, 1):
            if line == sheet.xls_rowmax:
                raise MesError(f"An xlsx sheet holds {line - 1:,} rows at most. Ask for fewer, or for CSV.")
            for column, value in enumerate(row):
                if isinstance(value, Decimal) and len(value.as_tuple().digits) > _EXCEL_DIGITS:
                    value = f"{value:f}"
                if isinstance(value, str):
                    if value:
                        write_text(line, column, value, text)
                elif isinstance(value, datetime):
                    sheet.write_datetime(line, column, value.replace(tzinfo=None), time)
                elif isinstance(value, int | float | Decimal):
                    sheet.write(line, column, value, general)
                elif value is not None:
                    write_text(line, column, str(value), text)
    return out.getvalue()
