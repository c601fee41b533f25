"""A file that can't be read still names its barcodes."""

import pytest

from mes_pipeline.formats.mentions import mentions
from mes_pipeline.model.bounds import MAX_MENTIONS
from mes_pipeline_tests.formats.samples import DECLARED, sample


@pytest.mark.parametrize("format", DECLARED)
def test_every_barcode_of_a_sample_is_mentioned_in_any_encoding(format):
    good = sample(format)
    barcodes = {board.barcode for each in good.read().inspections for board in each.boards} - {None}
    for data in (good.data, *(good.text.encode(name) for name in ("utf-8", "utf-16", "utf-16-be"))):
        assert barcodes <= mentions("a", data)


@pytest.mark.parametrize(
    ("data", "barcode"),
    [
        (b"{@BTEST|AB 12/7|00|", "AB 12/7"),
        (b'<Board Barcode="A&amp;B-1001"/>', "A&B-1001"),
        (b'{"dut_id": "A\\/1001"}', "A/1001"),
        (b"     QX1001 24 03/01/2026", "QX1001"),
        ("条形码,板卡1001,".encode("gbk"), "板卡1001"),
    ],
)
def test_a_barcode_is_found_in_any_syntax_far_into_a_file(data, barcode):
    assert barcode in mentions("a", b"0.5,\n" * 1000 + data)


def test_the_name_is_searched_too():
    assert "PX_0001" in mentions("march/PX_0001_20260301080000_OK.csv", b"")
    assert "QX1001" in mentions("QX100120260301080000.csv", b"")


def test_measured_whole_numbers_do_not_crowd_out_a_barcode_at_the_end():
    found = mentions("a", b"".join(b"%d," % n for n in range(10**6, 10**6 + 2 * MAX_MENTIONS)) + b"\nSN;QX1001")
    assert "QX1001" in found
    assert len(found) < MAX_MENTIONS


@pytest.mark.parametrize("data", ["条形码,主板<b>|7,\r\n".encode("gbk"), "<SN>主板&lt;b&gt;|7</SN>".encode()])
def test_a_barcode_may_hold_the_separators_of_other_formats(data):
    assert "主板<b>|7" in mentions("a", data)
