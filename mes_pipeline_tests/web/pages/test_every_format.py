"""Formats differ in what they leave out, and a template refuses a name that it is not given."""

from pathlib import Path

from fastapi.testclient import TestClient

from mes_pipeline.web.app import create_app
from mes_pipeline_tests import formats
from mes_pipeline_tests.web.client import bearer

CASES = [folder for folder in Path(formats.__file__).parent.glob("**/cases/*") if folder.is_dir()]


def test_every_formats_reports_can_be_shown(factory):
    sources = (f'{each.name} = {{ line = "L", station = "{each.name}", format = "{each.name}" }}' for each in CASES)
    factory.configure('timezone = "UTC"\n[sources]\n' + "\n".join(sources))
    for folder in CASES:
        for file in folder.iterdir():
            factory.store.buckets.deliver(folder.name, file.name, file.read_bytes())
    factory.publish()
    client = TestClient(create_app(factory.store, factory.plant), headers=bearer(factory, "ada", "admin"))
    firsts = factory.rows(
        "SELECT source, file_id, MIN(ordinal), MIN(barcode), MIN(panel_barcode), MIN(parent_barcode)"
        " FROM inspections LEFT JOIN boards ON inspection_id = id GROUP BY source, file_id"
    )
    assert {source for source, *_ in firsts} == {folder.name for folder in CASES}
    for source, file_id, ordinal, *barcodes in firsts:
        for barcode in filter(None, barcodes):
            assert f"/files/{file_id}/lines" in client.get("/trace", params={"barcode": barcode}).text, barcode
        for path in ("", "/lines", f"/inspections/{ordinal}", f"/inspections/{ordinal}/map"):
            assert client.get(f"/files/{file_id}{path}").status_code == 200, (source, path)
    for folder in CASES:
        assert client.get("/control", params={"source": folder.name}).status_code == 200, folder.name
    for path in ("/yield?by=day,program", "/containment?line=L"):
        assert client.get(path).status_code == 200, path
