"""Uploading, following and correcting a file, and importing items."""

from playwright.sync_api import expect

from mes_pipeline.items.run import import_waiting
from mes_pipeline.model.spreadsheets import spreadsheet
from mes_pipeline.simulator import spi
from mes_pipeline.web.pages.render import link as url
from mes_pipeline_tests.web.pages.story import AT, BOARD, downloaded, drop, later, link, press, reports


def test_dropped_files_are_followed_until_they_are_published(factory, page):
    good, bad = spi.spi_file(AT, ["B1"]), spi.spoil(spi.spi_file(later(1), ["B2"]))
    page.goto("/operations")
    page.get_by_label("From the source").select_option("line1-spi")
    drop(page, (good.path, good.data), (bad.path, bad.data), ("<i>照片.png", b"x"))
    expect(page.locator("#upload li")).to_contain_text(["Not stored <i>照片.png", "Rejected B2", "Stored B1"])
    row = page.locator("#listing tr", has_text=good.path)
    expect(row).to_contain_text("Received")
    factory.publish()
    expect(row).to_contain_text("Completed")
    expect(page.locator("#sources tr", has_text="line1-spi")).to_contain_text("Live")
    expect(page.locator("#sources tr", has_text="line1-aoi")).to_contain_text("Silent")


def test_a_rejected_file_is_corrected_among_its_lines_and_its_trace_says_so(factory, page):
    factory.publish(spi.spoil(spi.spi_file(AT, [BOARD], {"U7": 104.8})))
    page.goto(url("/trace", barcode=BOARD))
    link(page, "Open the file").click()
    expect(page.locator("main")).to_contain_text('Line 12, 体积(%): "10O.8" is not a number')
    expect(page.locator(".marked mark")).to_have_text("10O.8")
    page.get_by_label("Right value").fill("<b>一百")
    page.get_by_label("Reason").fill(reason := "看过屏幕 <script>alert(1)</script>")
    press(page, "Correct and retry")
    expect(page.get_by_role("alert")).to_contain_text('"<b>一百" is not a number')
    page.get_by_label("Right value").fill("104.8")
    press(page, "Correct and retry")
    expect(page.get_by_role("status")).to_contain_text("waits for a run")
    factory.publish()
    expect(page.get_by_role("status")).to_contain_text("It is published")
    assert factory.column("SELECT volume_pct FROM pads") == [104.8]

    page.goto(url("/trace", barcode=BOARD))
    link(page, "1 corrected cell").click()
    expect(page.locator("#corrections td")).to_contain_text(["10O.8", "104.8", "ada", reason])
    link(page.locator("#corrections"), "12").click()
    expect(page.locator("main")).to_contain_text("体积(%) is read as 104.8 in place of 10O.8")


def test_rejected_files_are_cancelled_one_by_one_and_retried_together(factory, page):
    factory.publish(*(spi.spoil(spi.spi_file(later(n), [f"B{n}"])) for n in range(3)))
    page.goto("/operations")
    link(page, "Rejected").click()
    link(page, "B0_").click()
    press(page, "Cancel the file")
    expect(page.get_by_role("status")).to_contain_text("Cancelled")
    page.goto("/operations?status=rejected")
    press(page, "Retry all 2")
    expect(link(page, "Received")).to_contain_text("2")
    assert factory.column("SELECT status FROM files ORDER BY path") == ["cancelled", "received", "received"]


def apply_workbooks(factory):
    with factory.running() as run:
        import_waiting(run)


def test_a_workbook_is_previewed_then_applied_and_ties_boards_to_their_product(factory, page):
    factory.publish(*reports())
    workbook = "code,name,programs,route,price\n007,电源<b>板,SIM100-T,spi; aoi; fct,\n008,Spare,,,cheap\n".encode()
    page.goto("/items")
    drop(page, ("items.csv", workbook))
    expect(page.locator("#changes td")).to_contain_text(["New", "007", "电源<b>板", "spi, aoi, fct"])
    expect(page.locator("#preview")).to_contain_text('"cheap" is not a number')
    assert factory.rows("SELECT code FROM items") == []
    press(page, "Apply 1 row")
    expect(page.get_by_role("status")).to_contain_text("a run will apply it")
    apply_workbooks(factory)
    expect(page.get_by_role("status")).to_contain_text("Applied 1 row")
    assert downloaded(page, "Download the rows with errors").startswith(b"PK")

    page.goto(url("/trace", barcode=BOARD))
    expect(page.locator("main .badge")).to_contain_text(["Route failed at AOI", "Yet to reach FCT"])
    link(page, "007", exact=True).click()
    expect(page.locator("#yields tbody tr")).to_contain_text(["SPI top 100.0% 2 / 2"])
    page.goto("/containment?product=007&route=failed")
    expect(page.locator("tbody td")).to_contain_text([BOARD, "007 ✕ failed aoi; yet to reach fct"])


def test_a_preview_that_is_out_of_date_is_not_applied(factory, page):
    page.goto("/items")
    drop(page, ("items.csv", b"code,name\n1,Mine\n"))
    expect(page.locator("#changes")).to_contain_text("Mine")
    factory.store.buckets.deliver("items", "other.csv", b"code,name\n1,Theirs\n")
    apply_workbooks(factory)
    press(page, "Apply 1 row")
    expect(page.locator("#preview")).to_contain_text("changed since the preview")
    press(page, "Preview again")
    expect(page.locator("#changes")).to_contain_text("Theirs → Mine")


def test_a_workbooks_cell_is_corrected_like_any_other(factory, page):
    factory.store.buckets.deliver(
        "items", "items.xlsx", spreadsheet("xlsx", ("code", "name", "price"), [("1", "A", "?")])
    )
    apply_workbooks(factory)
    page.goto("/items")
    link(page, "Earlier imports").click()
    link(page, "items.xlsx").click()
    page.get_by_label("Right value").fill("2.5")
    page.get_by_label("Reason").fill("from the quote")
    press(page, "Correct and retry")
    expect(page.get_by_role("status")).to_contain_text("waits for a run")
    apply_workbooks(factory)
    expect(page.get_by_role("status")).to_contain_text("Completed.")
    assert factory.column("SELECT price FROM items") == [2.5]
