from decimal import Decimal

from mes_pipeline.items.apply import close_opening
from mes_pipeline_tests.items.office import counts, csv, faults, xlsx

HEADER = "code,name,warehouse,opening_quantity,unit_cost"
FIRST = csv(HEADER, "A,Relay,MAIN,10,0.1", "A,Relay,LINE,3,0.1", "B,Fuse,MAIN,5,0.2", "C,Lid,MAIN,1,", "D,Box,MAIN,,")


def on_hand(office):
    return {(code, at): count for code, at, count in office.factory.rows("SELECT code, warehouse, on_hand FROM stock")}


def documents(office):
    return office.factory.rows(
        "SELECT warehouse, direction, COUNT(*), SUM(quantity) FROM stock_documents"
        " JOIN stock_movements ON document_id = id GROUP BY id ORDER BY id"
    )


def test_the_same_file_again_moves_nothing(office):
    office.load(FIRST)
    again = office.load(FIRST)
    assert (counts(again), again.warehouse_sync.documents) == ((0, 0, 5, 0), [])
    assert on_hand(office) == {("A", "MAIN"): 10, ("A", "LINE"): 3, ("B", "MAIN"): 5, ("C", "MAIN"): 1}
    assert documents(office) == [("LINE", "in", 1, 3), ("MAIN", "in", 3, 16)]
    assert office.factory.rows("SELECT debit, credit FROM opening_document") == [(Decimal("2.3"), Decimal("2.3"))]


def test_stock_moves_by_the_difference_and_other_lines_stay(office):
    office.load(FIRST)
    report = office.load(csv(HEADER, "A,Relay,MAIN,4,", "B,Fuse,MAIN,0,", "C,Lid,MAIN,,9", "E,Tray,MAIN,2.5,2"))
    assert documents(office)[2:] == [("MAIN", "in", 1, Decimal("2.5")), ("MAIN", "out", 2, -11)]
    assert on_hand(office) == {
        ("A", "MAIN"): 4,
        ("A", "LINE"): 3,
        ("B", "MAIN"): 0,
        ("C", "MAIN"): 1,
        ("E", "MAIN"): 2.5,
    }
    assert report.warehouse_sync.opening_total == "14.7"


def test_amounts_are_exact_at_the_limits_and_from_spreadsheet_floats(office):
    office.load(csv(HEADER, "A,Relay,MAIN,999999999999.999999,999999999999.999999"))
    office.load(xlsx(HEADER.split(","), ["B", "Fuse", "MAIN", 0.1 + 0.2, 1.1]))
    assert office.factory.value("SELECT debit FROM opening_document") == Decimal(
        "999999999999999998000000.330000000001"
    )


def test_a_file_without_quantities_or_costs_does_not_touch_the_document(office):
    assert office.load(csv(HEADER, "A,Relay,MAIN,,")).warehouse_sync is None
    assert office.factory.rows("SELECT * FROM opening_document") == []


def test_a_quantity_needs_a_warehouse_and_is_not_negative(office):
    report = office.preview(csv(HEADER, "A,Relay,,1,", "B,Fuse,MAIN,-1,", "C,Lid,MAIN,1,", "C,Lid,main,2,"))
    assert [code for _, _, code in faults(report)] == ["MISSING_VALUE", "OUT_OF_RANGE", "REPEATED_KEY", "REPEATED_KEY"]


def test_a_closed_document_refuses_only_the_rows_that_would_change_it(office):
    office.load(FIRST)
    close_opening(office.factory.store)
    report = office.load(csv(HEADER, "A,Relay 2,MAIN,10,0.1", "B,Fuse 2,MAIN,5,0.3", "E,Tray,MAIN,1,"))
    assert faults(report) == [(3, "unit_cost", "OPENING_CLOSED"), (4, "opening_quantity", "OPENING_CLOSED")]
    assert office.items("name") == [("Relay 2",), ("Fuse",), ("Lid",), ("Box",)]
    assert len(documents(office)) == 2


def test_closing_the_document_under_a_waiting_import_is_a_conflict(office):
    file_id = office.submit(FIRST, plan=office.preview(FIRST).plan)
    close_opening(office.factory.store)
    office.run()
    assert office.report(file_id).in_conflict
    assert office.items() == []
