"""A file's errors as a workbook."""

import io

import xlsxwriter

from mes_pipeline.ingest.status import ErrorPage

_WIDTHS = {"file_line": 10, "column": 22, "value": 22, "code": 22, "message": 70, "key": 36}


def error_sheet(found: ErrorPage) -> bytes:
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as book:
        sheet = book.add_worksheet("errors")
        # What a file holds stays text, even if it looks like a formula or a link.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.write_row(0, 0, list(_WIDTHS), book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        for column, width in enumerate(_WIDTHS.values()):
            sheet.set_column(column, column, width)
        for row, error in enumerate(found.errors, 1):
            sheet.write_row(row, 0, [getattr(error, name) for name in _WIDTHS])
        if (more := found.error_total - len(found.errors)) > 0:
            note = f"{more:,} more errors are not listed. They show once these are corrected."
            sheet.write(len(found.errors) + 1, list(_WIDTHS).index("message"), note)
    return output.getvalue()
