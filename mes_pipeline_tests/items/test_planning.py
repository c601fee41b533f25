import json
from decimal import Decimal

import pytest
import sqlalchemy as sa
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mes_pipeline.items import export
from mes_pipeline.items.cells import FIELDS
from mes_pipeline.storage.items import CHUNK
from mes_pipeline_tests.items.office import counts, csv, faults


def test_a_dry_run_shows_each_field_before_and_after_and_writes_nothing(office):
    office.load(csv("code,name,price,unit", "007,Relay,1.5,pcs", "008,Fuse,2,pcs"))
    before = office.everything()
    data = csv(
        "code,name,price,category,attributes", "007,Relay,1.75,Parts,volts=12", "008,Fuse,2.00,,", ",Lid,,parts,"
    )
    report = office.preview(data)
    assert counts(report) == (1, 1, 1, 0)
    assert report.preview[0]["changes"] == {
        "category": {"before": None, "after": "Parts"},
        "attributes": {"before": None, "after": {"volts": "12"}},
        "price": {"before": "1.5", "after": "1.75"},
    }
    assert (report.reference_summary.new_categories, report.reference_summary.new_attributes) == (["Parts"], ["volts"])
    assert office.everything() == before
    assert office.factory.value("SELECT COUNT(*) FROM files") == 1
    office.load(data, plan=report.plan)
    assert office.items("code, category, unit, price") == [
        ("007", "Parts", "pcs", Decimal("1.75")),
        ("008", None, "pcs", 2),
        ("ITEM-000001", "Parts", None, None),
    ]


def test_an_empty_cell_keeps_a_value_and_clear_removes_it(office):
    office.load(csv("code,name,unit,barcode,programs", "A,Relay,pcs,4001,P1"))
    office.load(csv("code,name,unit,barcode,programs", "A,Relay,,(clear),(Clear)"))
    assert office.items("unit, barcode, programs") == [("pcs", None, None)]
    assert office.factory.rows("SELECT * FROM products") == []


def test_a_generated_code_is_neither_a_stored_one_nor_one_in_the_file(office):
    office.load(csv("code,name", "ITEM-000002,Old"))
    office.load(csv("code,name,price", ",First,", "ITEM-000003,Bad,x", ",Second,"))
    assert office.items() == [("ITEM-000002", "Old"), ("ITEM-000004", "First"), ("ITEM-000005", "Second")]


def test_names_match_whatever_their_case_spacing_digits_or_arabic_letters(office):
    office.load(csv("code,name", "A,Relay 12 V", "B,کلید یک", "C,Fuse", "D,FUSE"))
    report = office.load(csv("name,unit", "ＲＥＬＡＹ  ۱۲ v,pcs", "كليد يك,pcs", "fuse,pcs"), match="name")
    assert counts(report) == (0, 2, 0, 1)
    assert faults(report) == [(4, "name", "AMBIGUOUS")]
    assert office.items("code, unit") == [("A", "pcs"), ("B", "pcs"), ("C", None), ("D", None)]


def test_matching_by_name_can_give_a_free_code_but_not_a_taken_one(office):
    office.load(csv("code,name", "A,Relay", "B,Fuse"))
    assert faults(office.load(csv("code,name", "Z,Relay", "B,Lid"), match="name")) == [(3, "code", "ALREADY_TAKEN")]
    assert office.items() == [("B", "Fuse"), ("Z", "Relay")]


def test_every_row_of_a_repeated_key_fails(office):
    lines = ["A,Relay,,", "A,Fuse,,", "B,Lid,40,", "C,Box,40,", ",Tray,,", ",tray,,", "D,Top,,P1", "E,Base,,P2;P1"]
    report = office.load(csv("code,name,barcode,programs", *lines, "F,Good,,"))
    assert {code for _, _, code in faults(report)} == {"REPEATED_KEY"}
    assert counts(report) == (1, 0, 0, 8)


def test_two_items_can_swap_barcodes_but_not_if_one_of_them_fails(office):
    office.load(csv("code,name,barcode,programs", "A,Relay,1,", "B,Fuse,2,", "C,Lid,3,P"))
    report = office.load(csv("code,name,barcode,programs", "A,Relay,2,", "B,Fuse,1,P"))
    assert faults(report) == [(2, "barcode", "ALREADY_TAKEN"), (3, "programs", "ALREADY_TAKEN")]
    assert counts(office.load(csv("code,name,barcode", "A,Relay,2", "B,Fuse,1"))) == (0, 2, 0, 0)
    assert office.items("code, barcode") == [("A", "2"), ("B", "1"), ("C", "3")]


def test_references_must_be_declared_and_take_the_declared_spelling(office):
    header = "code,name,currency,tax_type,tax_unit,route,warehouse"
    report = office.load(csv(header, "A,Relay,usd,STANDARD,piece,SPI > aoi,main", "B,Fuse,GBP,luxury,ton,spi;xray,Far"))
    assert report.reference_summary.unknown == {
        "currency": ["GBP"],
        "tax_type": ["luxury"],
        "tax_unit": ["ton"],
        "route": ["spi;xray"],
        "warehouse": ["Far"],
    }
    ((currency, tax_type, route),) = office.items("currency, tax_type, route")
    assert (currency, tax_type, json.loads(route)) == ("USD", "standard", ["spi", "aoi"])


@pytest.mark.parametrize("kind", ["xlsx", "csv"])
def test_the_export_imports_back_unchanged_and_into_an_empty_database(office, kind):
    lines = [
        '00123,"=HYPERLINK(""x"")",Parts,pcs,a=1; b=x:y,00000000000000000042,999999999999.999999,USD,standard,piece,'
        '"P,1;",spi;ict,MAIN,1.125,0.000001',
        '00123,"=HYPERLINK(""x"")",,,,,,,,,,,LINE,7,',
        "1E5,<r>电阻</r>,-,_x0041_,bare,,0,,,,A;B,,,,",
        "''=x,\"two\nlines\",,,,,,,,,,,,,",
    ]
    assert counts(office.load(csv(",".join(FIELDS), *lines))) == (3, 1, 0, 0)
    columns = ", ".join(FIELDS[:12])
    before, data = (
        (office.items(columns), office.factory.rows("SELECT * FROM stock")),
        export.export(office.factory.store, kind),
    )
    assert counts(office.load(data)) == (0, 0, 4, 0)
    office.clear()
    office.load(data)
    assert (office.items(columns), office.factory.rows("SELECT * FROM stock")) == before
    assert office.load(export.template(kind)).status == "completed"


def test_queries_grow_with_chunks_and_not_with_rows(office):
    def queries(rows, price):
        lines = (f"C{n},Item {n},Cat {n % 7},B{n},{price},USD,P{n},MAIN,{price}" for n in range(rows))
        office.submit(csv("code,name,category,barcode,price,currency,programs,warehouse,opening_quantity", *lines))
        seen = []
        sa.event.listen(office.factory.store.engine, "before_cursor_execute", note := lambda *a: seen.append(a[2]))
        (report,) = office.run()
        sa.event.remove(office.factory.store.engine, "before_cursor_execute", note)
        assert report.summary.inserted + report.summary.updated == rows
        return sum("run_heartbeats" not in statement for statement in seen)

    small = queries(500, 1), queries(500, 2)
    office.clear()
    large = queries(5000, 1), queries(5000, 2)
    assert max(small) < 70
    assert all(0 < more - few <= 10 * (5000 // CHUNK) for few, more in zip(small, large, strict=True))


# Few values, so that rows collide with each other and with what is stored.
CELLS = {
    "code": ["", "", "A", "B", "C", "D", "ITEM-000001"],
    "name": ["Relay", "relay", "Fuse", "Lid", "Box", "Tray", ""],
    "category": ["", "Parts", "PARTS", "(clear)"],
    "attributes": ["", "", "a=1", "A=2; b"],
    "barcode": ["", "", "", "1", "2", "(clear)"],
    "price": ["", "", "1", "2.50", "2.5", "2", "x"],
    "programs": ["", "", "", "P", "Q", "P;Q", "(clear)"],
    "warehouse": ["MAIN", "MAIN", "line", "LINE", ""],
    "opening_quantity": ["", "", "0", "0.1", "7", "(clear)"],
    "unit_cost": ["", "", "0.3"],
}
ROWS = st.lists(st.tuples(*map(st.sampled_from, CELLS.values())).map(",".join), min_size=1, max_size=5)
WORKBOOKS = st.tuples(ROWS.map(lambda rows: csv(",".join(CELLS), *rows)), st.sampled_from(["code", "code", "name"]))


@settings(max_examples=15, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(WORKBOOKS, min_size=2, max_size=3))
def test_the_import_does_what_the_dry_run_said_and_a_second_import_changes_nothing(office, workbooks):
    office.clear()
    for data, match in workbooks:
        preview = office.preview(data, match)
        done = office.load(data, match, preview.plan)
        own = {"id", "dry_run", "plan", "performance"}
        assert done.model_dump(exclude=own) == preview.model_dump(exclude=own)
        stored = {item["code"]: item for item in export.list_items(office.factory.store)["items"]}
        for row in preview.preview:
            promised = {name: change["after"] for name, change in row["changes"].items() if name in FIELDS[:12]}
            assert promised.items() <= stored[row["code"]].items()
        once = office.everything()
        assert counts(office.load(data, match))[:2] == (0, 0)
        assert office.everything() == once
        assert not office.factory.rows("SELECT * FROM stock WHERE on_hand <> COALESCE(opening_quantity, 0)")
        total = "SELECT COALESCE(SUM(opening_quantity * unit_cost), 0) FROM stock"
        assert not office.factory.rows(f"SELECT * FROM opening_document WHERE debit <> credit OR debit <> ({total})")
