"""The zip of listed boards: what it holds, who may fetch it, and for how long."""

import csv
import io
from dataclasses import replace
from zipfile import ZipFile

import httpx
import pytest

from mes_pipeline.model.access import Caller
from mes_pipeline.quality import exports
from mes_pipeline.quality.filters import BadQuestion
from mes_pipeline.simulator.spi import spi_file, spoil
from mes_pipeline.simulator.testers import ict_file
from mes_pipeline_tests.live import wait_for
from mes_pipeline_tests.quality.line import BAD, GOOD, at, mes
from mes_pipeline_tests.web.client import Api, bearer


def table(archive, name):
    return list(csv.DictReader(io.StringIO(archive.read(name).decode("utf-8-sig"))))


def raw_files(archive):
    return {name.rpartition("/")[2]: archive.read(name) for name in archive.namelist() if name.startswith("files/")}


@pytest.mark.parametrize(
    "pasted", ["A\r\n\r\n 007 \nA\n", "A, 007", "A;007;", "A\t007\nA", "A\n'007", ["A", "007", ""]]
)
def test_a_list_may_be_pasted_as_it_comes(pasted):
    assert exports.parse_barcodes(pasted) == ["A", "007"]


def test_a_list_is_refused_past_its_limit():
    most = [str(n) for n in range(exports.MAX_BARCODES)]
    assert exports.parse_barcodes(most) == most
    for pasted in ([*most, "one more"], "\n", "x" * 129):
        with pytest.raises(BadQuestion):
            exports.parse_barcodes(pasted)


def test_the_zip_holds_results_raw_files_and_gaps(factory, capsys, tmp_path):
    printed, tested = spi_file(at(0), ["A1", "B1"]), replace(ict_file(at(9), {"A1": BAD}), path="x/a\\b:c")
    factory.publish(printed, tested, ict_file(at(10), {"C1": GOOD}), spoil(spi_file(at(1), ["LOST1"])))
    (tmp_path / "list.txt").write_text("A1\nB1\nLOST1\n", "utf-16")
    mes(capsys, "contain", "--barcodes", tmp_path / "list.txt", "--output", tmp_path / "boards.zip")
    with ZipFile(tmp_path / "boards.zip") as archive:
        assert raw_files(archive) == {printed.path: printed.data, "a_b_c": tested.data}
        assert [tuple(row.values()) for row in table(archive, "boards.csv")] == [
            ("A1", "2", "pass", "fail"),
            ("B1", "1", "pass", ""),
            ("LOST1", "0", "", ""),
        ]
        assert archive.read(table(archive, "inspections.csv")[1]["file"]) == tested.data
        assert [row["kind"] for row in table(archive, "gaps.csv")][:2] == ["unknown_barcodes", "rejected"]


def test_a_zip_holds_only_its_owners_sources_and_is_theirs_until_it_expires(factory):
    store, api, tested = factory.store, Api(factory), ict_file(at(9), {"A": GOOD})
    factory.publish(spi_file(at(0), ["A"]), tested)
    owner, other = (bearer(factory, name, "read", sources=["line1-ict"]) for name in ("tess", "otto"))
    id_ = exports.request(store, ["A"], Caller("tess", sources=frozenset({"line1-ict"})), lambda _: "run")
    url = f"/exports/{id_}/download"
    assert api.get(url, headers=owner).status_code == 409
    exports.build(store, factory.plant, id_, "run")
    assert raw_files(ZipFile(io.BytesIO(api.get(url, headers=owner).content))) == {tested.path: tested.data}
    lesser_admin = bearer(factory, "adam", "admin", sources=["line1-spi"])
    assert [api.get(url, headers=who).status_code for who in (other, lesser_admin, {})] == [404, 404, 200]
    assert exports.remove_expired(store) == 0
    factory.rows("UPDATE exports SET expires_at = UTC_TIMESTAMP()")
    assert (api.get(f"/exports/{id_}").json()["state"], api.get(url).status_code) == ("expired", 404)
    assert exports.remove_expired(store) == 1
    assert list(store.buckets.keys(store.buckets.raw, exports.PREFIX)) == []


def test_dagster_builds_the_zip_and_keeps_the_summaries_current(live_stack):
    info = live_stack.info
    barcodes = [
        row.barcode for row in live_stack.sql("SELECT DISTINCT barcode FROM boards WHERE barcode > '' LIMIT 20")
    ]
    with httpx.Client(
        base_url=info["app_url"], headers={"Authorization": f"Bearer {info['admin_token']}"}, timeout=120
    ) as api:
        accepted = api.post("/api/v1/exports", json={"barcodes": "\n".join(barcodes)})
        assert accepted.status_code == 202
        url = accepted.json()["status_url"]
        wait_for(lambda: api.get(url).json()["state"] not in ("queued", "running"), every=0.5)
        export = api.get(url).json()
        assert (export["state"], export["done"]) == ("done", export["total"])
        assert len(raw_files(ZipFile(io.BytesIO(api.get(export["download_url"]).content)))) == export["total"] > 0
    wait_for(lambda: not live_stack.sql("SELECT id FROM inspection_changes LIMIT 1"))
    assert live_stack.sql("SELECT SUM(boards) FROM summary_yields")[0][0] > 1000
