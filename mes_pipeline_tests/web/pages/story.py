"""One panel whose first board has too little paste at U7, and a few things that people do on a page."""

from codecs import BOM_UTF8
from dataclasses import replace
from datetime import datetime, timedelta

from mes_pipeline.simulator import aoi, spi, testers

AT = datetime(2026, 12, 1, 8, 30)
BOARD = "主板<img src=x onerror=alert(1)>&#7"
SIBLING = "=1+1"
LOT = "批次<b>7"


def later(minutes):
    return AT + timedelta(minutes=minutes)


def reports():
    def tested(at, values):
        file = testers.ict_file(at, {code: [testers.Step("u7", value, 90, 110)] for code, value in values.items()})
        return replace(file, data=BOM_UTF8 + file.data)  # This tester's own encoding has no Chinese.

    return [
        spi.spi_file(AT, [BOARD, SIBLING, None], {"U7": [52.5, 100, 67], "R1": 101}, lot=LOT),
        aoi.aoi_file(later(10), [BOARD, SIBLING], [aoi.Call("U7"), aoi.Call("R1", position=2, false_call=True)]),
        tested(later(20), {BOARD: 440, SIBLING: 100}),
        tested(later(50), {BOARD: 101}),
    ]


def link(within, name, exact=False):
    return within.get_by_role("link", name=name, exact=exact)


def press(page, name):
    page.get_by_role("button", name=name).click()


def downloaded(page, name):
    with page.expect_download() as started:
        link(page, name).click()
    return started.value.path().read_bytes()


def drop(page, *files):
    """Pairs of a name and bytes, as if dragged from a folder."""
    make = """files => {
        const dragged = new DataTransfer();
        for (const [name, bytes] of files) dragged.items.add(new File([new Uint8Array(bytes)], name));
        return dragged;
    }"""
    dragged = page.evaluate_handle(make, [[name, list(data)] for name, data in files])
    page.dispatch_event(".drop", "drop", {"dataTransfer": dragged})
