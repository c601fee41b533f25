"""Koh Young and SPEA files, as other sites write them and as spreadsheets save them."""

import csv
import io

import pytest

from mes_pipeline.model.reports import Board
from mes_pipeline_tests.formats.vendors.reports import KOH_YOUNG, SPEA, content, edited, errors, read, records, rows

TWO_SITES = "spea-ict/two_sites.csv"
VALUES = content(KOH_YOUNG).splitlines()[1]


def _saved(case, separator, new_separator, mark):
    """With every row padded to the widest, as a spreadsheet does."""
    table = [line.split(separator) for line in content(case).decode("cp1252").splitlines()]
    width, saved = max(map(len, table)), io.StringIO()
    for cells in table:
        cells = [
            cell.replace(".", mark) if cell.lstrip("-")[:1].isdigit() and cell != "2.4" else cell for cell in cells
        ]
        csv.writer(saved, delimiter=new_separator).writerow(cells + [""] * (width - len(cells)))
    return saved.getvalue().encode("utf-8-sig")


@pytest.mark.parametrize(("new_separator", "mark"), [(",", "."), (";", ","), ("\t", ".")])
@pytest.mark.parametrize(("case", "separator"), [(KOH_YOUNG, ","), (SPEA, ";"), (TWO_SITES, ";")])
def test_a_copy_that_a_spreadsheet_saved_reads_the_same(case, separator, new_separator, mark):
    assert records(read(case, _saved(case, separator, new_separator, mark))) == records(read(case))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("   7 12/01/2026  08:30:05  08:30:14  9  J  NG  ENG  SPI-2", (None, "J", "ENG", None, "SPI-2")),
        (
            "A 1 7 12/01/2026  08:30:05  08:30:14  9  J OK 2  NG  M Kim  W 4  S 2",
            ("A 1", "J OK 2", "M Kim", "W 4", "S 2"),
        ),
        ("0012 7 2026-12-01 08:30:05 08:30:14 9 J FAIL ENG W4 SPI-2", ("0012", "J", "ENG", "W4", "SPI-2")),
        ("B1 7 12/1/2026  8:30:05 AM  8:30:14 AM  9  J  NG  SPI-2", ("B1", "J", None, None, None)),
    ],
)
def test_koh_young_header_values_may_be_blank_or_hold_spaces(values, expected):
    (panel,) = edited(KOH_YOUNG, (VALUES, values.encode())).inspections
    assert (panel.panel_barcode, panel.program, panel.operator, panel.lot, panel.machine) == expected
    assert panel.inspected_at.isoformat() == "2026-12-01T08:30:05+08:00"


def test_a_koh_young_file_goes_by_its_content_whatever_its_name():
    assert records(read("koh-young-spi/copy of report.CSV", content(KOH_YOUNG))) == records(read(KOH_YOUNG))


@pytest.mark.parametrize(
    ("case", "old", "new", "error"),
    [
        (KOH_YOUNG, b"97.260", b"97.2G0", ("NOT_A_NUMBER", 5)),
        (KOH_YOUNG, b"12.9um", b"12.9mm", ("NOT_A_NUMBER", 6)),
        (KOH_YOUNG, b"W.Insuffi.", b"Maybe", ("UNKNOWN_WORD", 6)),
        (KOH_YOUNG, b"FAIL", b"FALE", ("UNKNOWN_WORD", 2)),
        (KOH_YOUNG, b"12/01/2026", b"12/41/2026", ("NOT_A_TIME", 2)),
        (KOH_YOUNG, b"PX771204", b"2.63E+19", ("DAMAGED_BARCODE", 2)),
        (KOH_YOUNG, b",Result,", b",Outcome,", ("MISSING_COLUMN", 3)),
        (SPEA, b"4.712345e+03", b"4.7I2345e+03", ("NOT_A_NUMBER", 6)),
        (SPEA, b"SN;PC2648000117", b"SN;2.63E+19", ("DAMAGED_BARCODE", 8)),
        (SPEA, b"SN;PC2648000117\n", b"", ("BAD_BARCODE_BLOCK", 9)),
        (SPEA, b"END;FAIL;12/01/2026;08:41:25\n", b"", ("CUT_OFF", 2)),
        (SPEA, "ß".encode("cp1252"), b"\x81", ("WRONG_ENCODING", 4)),
    ],
)
def test_a_fault_is_an_error_at_its_line(case, old, new, error):
    assert errors(edited(case, (old, new))) == [error]


def test_a_koh_young_board_number_is_not_guessed_from_some_of_the_names():
    (panel,) = edited(KOH_YOUNG, (b"1:U9_02", b"1:U9")).inspections
    assert [row.get("position") for row in rows(panel, "pads")] == [None] * 4


def test_a_failed_koh_young_panel_with_only_good_pads_gets_a_warning():
    report = read(KOH_YOUNG, b"".join(content(KOH_YOUNG).splitlines(keepends=True)[:5]))
    assert [warning.code for warning in report.warnings] == ["COUNT_MISMATCH"]


@pytest.mark.parametrize(
    ("serials", "panel", "barcodes"),
    [(b"SN;2;B2\nSN;1;B1", None, ("B1", "B2")), (b"SN;B1\nSN;", None, ("B1", None)), (b"SN;P1", "P1", (None, None))],
)
def test_spea_barcodes_pair_with_their_sites(serials, panel, barcodes):
    (run,) = edited(TWO_SITES, (b"SN;PC2648000131;NOREAD", serials)).inspections
    assert (run.panel_barcode, run.boards) == (panel, (Board(1, barcodes[0], "pass"), Board(2, barcodes[1], "fail")))


def test_titles_above_the_koh_young_header_and_table_are_passed_over():
    report = edited(KOH_YOUNG, (b"   ", b"Pads by barcode\r\n"), (b"Component ID", b"Pads,,\r\n,,\r\nComponent ID"))
    assert [row["file_line"] for row in rows(report.inspections[0], "pads")] == [7, 8, 9, 10]
