"""From a scanned barcode to the line of the raw file."""

from dataclasses import replace

from playwright.sync_api import expect

from mes_pipeline.quality.trace import trace
from mes_pipeline.simulator import aoi, spi
from mes_pipeline.web.pages.render import link as url
from mes_pipeline_tests.web.pages.story import AT, BOARD, LOT, SIBLING, later, link, reports


def test_a_scan_leads_to_the_timeline_and_each_value_to_its_raw_line(factory, page):
    factory.publish(*reports())
    page.goto("/yield")
    page.keyboard.type("iMg SRC\n")  # As a scanner does: with no click first.
    link(page, BOARD).click()
    expect(page.locator("h1")).to_have_text(BOARD)
    cards = page.locator(".timeline header")
    expected = [
        "SPI top !Warn 2026-12-01 08:30:00 attempt 1",
        "AOI top ✕Fail",
        "ICT ✕Fail",
        "ICT ✓Pass 2026-12-01 09:20:00 attempt 2",
    ]
    expect(cards).to_contain_text(expected)
    expect(link(page, SIBLING, exact=True)).to_be_visible()
    expect(link(page, LOT)).to_be_visible()
    paste, call, step = (page.locator(".timeline tbody tr").nth(n) for n in range(3))
    expect(page.locator(".timeline tbody tr")).to_have_count(3)  # The sibling's false call is not this board's.
    expect(paste).to_contain_text("▼ 52.5 50 to 190 warn 65 to 165")
    expect(call.locator("td")).to_contain_text(["U7", "Insufficient solder", "▼ 52.5"])
    expect(step.locator("td")).to_contain_text(["▲ 440", "90 to 110"])
    expect(page.locator(".padmap")).to_have_attribute("data-drawn", "6")

    link(call, "52.5").click()
    expect(page.locator(".marked")).to_contain_text("52.5")
    expect(page.locator(".lines")).to_contain_text(f"条形码,{BOARD}")
    expect(page.locator(".facts")).to_contain_text(
        factory.value("SELECT format_version FROM files WHERE source = 'line1-spi'")
    )


def test_a_trace_names_its_gaps_and_the_revision_that_was_replaced(factory, page):
    first = spi.spi_file(AT, [BOARD], {"U7": 55})
    factory.publish(first)
    factory.publish(
        replace(spi.spi_file(AT, [BOARD], {"U7": 61}), path=first.path), spi.spoil(spi.spi_file(later(5), [BOARD]))
    )
    page.goto(url("/trace", barcode=BOARD))
    gaps = page.get_by_label("Gaps")
    expect(gaps).to_contain_text("is rejected")
    expect(gaps).to_contain_text("line1-aoi")
    expect(page.locator(".timeline .beyond")).to_have_text(["▼ 61"])
    link(page, "an earlier revision").click()
    expect(page.locator("main")).to_contain_text("A later revision exists")
    expect(page.locator(".lines")).to_contain_text("55.0")


def test_an_inspections_rows_come_failures_first_by_the_page_and_its_map_opens_a_pad(factory, page):
    factory.publish(spi.spi_file(AT, ["B1", "B2"], {f"R{n}": 100 for n in range(150)} | {"U7": [100, 31.5]}))
    page.goto("/trace?barcode=B2")
    link(page, "All pads").click()
    pads = page.locator("main > section tbody tr")
    expect(pads.first).to_contain_text("▼ 31.5")
    link(page, "Next").click()
    expect(pads).to_have_count(51)
    page.get_by_label("Component or step").fill("u7")
    page.keyboard.press("Enter")
    expect(pads).to_have_count(1)
    link(page, "all boards").click()
    expect(pads).to_contain_text(["board 1", "board 0"])

    expect(page.locator(".padmap")).to_have_attribute("data-drawn", "302")
    canvas = page.locator(".padmap > canvas")
    box = canvas.bounding_box()
    canvas.click(position={"x": box["width"] - 10, "y": box["height"] / 2 - 10})  # The last pad of the upper board.
    expect(page.locator(".marked")).to_contain_text("31.5")
    expect(page.locator(".marked")).to_be_in_viewport()


def test_the_few_pads_that_the_page_reads_tell_what_all_of_them_would(factory):
    volumes = {f"R{n}": 100 for n in range(20)} | {"u7": [99, 98], "C1": [40, 60], "C2": [60, 100]}
    factory.publish(spi.spi_file(AT, ["B1", "B2"], volumes), aoi.aoi_file(later(9), ["B1", "B2"], [aoi.Call("U7")]))
    told = []
    for every_pad, read in ((True, 46), (False, 6)):
        found = trace(factory.store, factory.plant, "B1", every_pad=every_pad)
        paste, optical = found.inspections
        assert len(paste.pads) == read
        told.append(paste.flagged("pads") + found.paste_under(optical, optical.components[0])[1])
    assert told[0] == told[1]
    assert [pad["volume_pct"] for pad in told[1]] == [40, 60, 99]
