"""Containment with its exports, yield, and process control."""

import csv
import io
from zipfile import ZipFile

import openpyxl
from playwright.sync_api import expect

from mes_pipeline.simulator import spi
from mes_pipeline.web.signin import signin_link
from mes_pipeline_tests.web.pages.conftest import visiting
from mes_pipeline_tests.web.pages.story import BOARD, LOT, SIBLING, downloaded, later, link, press, reports


def test_containment_lists_the_matching_boards_and_exports_them_as_text(factory, page):
    factory.publish(*reports())
    page.goto("/containment")
    page.get_by_label("Component or step").fill("U7")
    press(page, "Find")
    expect(page.get_by_role("alert")).to_contain_text("needs a metric")
    page.get_by_label("Measurement").select_option("volume_pct")
    page.get_by_label("Under").fill("70")
    press(page, "Find")
    page.wait_for_url("**/containment?component=U7&metric=volume_pct&below=70")
    expect(page.locator("h2")).to_have_text("2 boards of which 1 had no readable barcode")
    expect(page.locator("tbody tr").first.locator("td")).to_contain_text(
        [BOARD, LOT, "52.5", "Warn", "Fail", "Pass attempt 2"]
    )

    link(page, "Clear").click()
    page.get_by_label("Lot").fill(LOT)
    press(page, "Find")
    rows = list(csv.DictReader(io.StringIO(downloaded(page, "Export CSV").decode("utf-8-sig"))))
    assert [row["barcode"] for row in rows[:3]] == [BOARD, f"'{SIBLING}", ""]
    sheet = openpyxl.load_workbook(io.BytesIO(downloaded(page, "Export xlsx"))).active
    assert [(cell.value, cell.data_type) for cell in sheet["A"][1:3]] == [(BOARD, "s"), (SIBLING, "s")]


def test_a_pasted_list_that_is_refused_stays_in_its_field(page):
    page.goto("/containment/list")
    page.get_by_label("Barcodes").fill(pasted := f"</textarea>{BOARD}\n{'9' * 129}")
    press(page, "Build the zip")
    expect(page.get_by_role("alert")).to_contain_text("1 to 128 characters")
    expect(page.get_by_label("Barcodes")).to_have_value(pasted)


def test_the_printed_link_signs_in_and_a_pasted_list_becomes_a_zip(live_stack, browser):
    ((barcode,),) = live_stack.sql("SELECT MIN(barcode) FROM boards WHERE barcode LIKE 'SIM%'")
    with visiting(browser, live_stack.info["app_url"]) as page:
        page.goto(signin_link(live_stack.settings))
        link(page, "Containment").click()
        expect(page.locator(".simulated")).to_contain_text("Simulated data")
        link(page, "Export a list").click()
        page.get_by_label("Barcodes").fill(f"{barcode}\n{BOARD}\n")
        press(page, "Build the zip")
        expect(link(page, "Download the zip")).to_be_visible()
        archive = ZipFile(io.BytesIO(downloaded(page, "Download the zip")))
    assert barcode in archive.read("inspections.csv").decode()
    assert BOARD in archive.read("gaps.csv").decode()


def test_yield_shows_each_ratio_with_its_parts(factory, page):
    factory.publish(*reports())
    page.goto("/yield")
    # Of two boards, one failed AOI, and the same one passed ICT only at its second attempt.
    expect(page.locator("#yields tbody tr").last.locator("td")).to_have_text(
        ["Line01", "ICT", "50.0% 1 / 2", "100.0% 2 / 2", "50.0% 1 / 2", "1", "0"]
    )
    expect(page.locator("#rolled tbody")).to_contain_text("25.0% SPI top 2 / 2 × AOI top 1 / 2 × ICT 1 / 2")
    expect(page.locator("section", has_text="False-call rate")).to_contain_text("50.0% 1 / 2")
    page.wait_for_load_state()
    drawn = page.evaluate("Object.values(Chart.instances).map(chart => chart.data.datasets.map(set => set.data))")
    assert drawn == [[[100], [50], [50]], [[50, 100], [1, 1]]]


def test_a_frozen_baseline_keeps_its_limits_while_the_pad_drifts(factory, page):
    def prints(volumes, start):
        return [
            spi.spi_file(later(start + n), [f"{BOARD}{start + n}"], {"U7": v, "R1": 100 + n % 2})
            for n, v in enumerate(volumes)
        ]

    factory.publish(*prints([96, 104] * 4, 0))
    page.goto("/control")
    expect(page.locator("#chart h2")).to_contain_text("Mean of each panel")
    link(page.locator("#ranking tbody tr").first, "U7").click()
    expect(page.locator("#chart")).to_contain_text("No signal in 8 points")
    press(page, "Freeze on these 8 points")
    expect(page.locator("main")).to_contain_text("Frozen by ada")

    factory.publish(*prints([84, 83, 70], 8))
    page.reload()  # Sigma is 8 / 1.128, so only 70 is beyond 3 sigma, and all three are beyond 2.
    expect(page.locator("#chart")).to_contain_text("1 signal in 11 points")
    page.get_by_label("5. Two of three").check()
    press(page, "Apply")
    expect(page.locator("#chart")).to_contain_text("2 signals in 11 points")
    page.wait_for_load_state()
    assert page.evaluate("Chart.instances[0].data.datasets[0].pointStyle.slice(-3)") == [
        "circle",
        "triangle",
        "triangle",
    ]
    press(page, "Unfreeze")
    expect(page.get_by_role("button", name="Freeze on these 11 points")).to_be_visible()
