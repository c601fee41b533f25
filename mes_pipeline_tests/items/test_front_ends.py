import json

import pytest

from mes_pipeline.cli import items as commands
from mes_pipeline.items import imports
from mes_pipeline.model.problems import MesError
from mes_pipeline_tests.items.office import csv
from mes_pipeline_tests.web.client import Api, bearer, refusal

MIXED = csv("code,name,price", "007,Relay,1.5", "008,Fuse,x")


def post(api, data, headers=None, **form):
    return api.post("/items/imports", files={"file": ("料号.csv", data)}, data={"wait": 0} | form, headers=headers)


def test_the_api_previews_applies_and_serves_the_failed_rows_and_their_correction(office):
    api = Api(office.factory)
    preview = post(api, MIXED, dry_run=True).json()
    assert preview["summary"] == {"inserted": 1, "updated": 0, "skipped": 0, "errors": 1}
    accepted = post(api, MIXED, plan=preview["plan"])
    assert accepted.status_code == 202
    office.run()
    done = api.get(accepted.headers["Location"].removeprefix("/api/v1")).json()
    assert (done["status"], done["preview"]) == ("completed_with_errors", preview["preview"])
    status = api.status(done["id"])
    assert (status["total_rows"], status["published_rows"], status["error_rows"]) == (2, 1, 1)
    assert (
        post(api, api.get(f"/items/imports/{done['id']}/errors.xlsx").content, dry_run=True).json()["error_total"] == 1
    )
    assert api.correct(done["id"], {api.errors(done["id"])[0]["key"]: "2"}).is_success
    office.run()
    assert api.status(done["id"])["status"] == "completed"
    page = api.get("/items", params={"limit": 1}).json()
    assert (page["total"], page["next"], page["items"][0]["price"]) == (2, "007", "1.5")
    assert [item["code"] for item in api.get("/items", params={"text": "FUS"}).json()["items"]] == ["008"]
    assert post(api, api.get("/items/export").content, dry_run=True).json()["summary"]["skipped"] == 2


def test_the_api_answers_409_to_a_stale_preview_and_to_a_concurrent_import(office):
    api = Api(office.factory)
    plan = post(api, MIXED, dry_run=True).json()["plan"]
    _, second = (post(api, MIXED, plan=plan).json()["id"] for _ in range(2))
    office.run()
    assert refusal(api.get(f"/items/imports/{second}")) == (409, "IMPORT_WRITE_CONFLICT")
    assert refusal(post(api, MIXED, plan=plan)) == (409, "IMPORT_WRITE_CONFLICT")


def test_the_api_stores_nothing_for_a_line_pc_a_misspelt_dry_run_or_a_bad_preview(office):
    api = Api(office.factory)
    line_pc = bearer(office.factory, "pc", "upload", "read", sources=["line1-spi"])
    assert refusal(post(api, MIXED, line_pc)) == (403, "FORBIDDEN")
    assert refusal(post(api, MIXED, dryrun=True)) == (400, "BAD_REQUEST")
    assert refusal(post(api, b"code\nA\n", dry_run=True)) == (422, "MISSING_COLUMN")
    assert office.factory.store.buckets.landing_entries() == []


def test_the_commands_preview_import_and_export(office, tmp_path, capsys, monkeypatch):
    waits = imports.outcome
    monkeypatch.setattr(imports, "outcome", lambda *arguments: office.run() and waits(*arguments))
    (file := tmp_path / "items.csv").write_bytes(MIXED)
    with pytest.raises(SystemExit):
        commands.import_items(file, dry_run=True)
    said = capsys.readouterr().out
    assert (
        'items.csv line 3, price: "x" is not a number\nDry run: 1 inserted, 0 updated, 0 skipped, 1 with errors' in said
    )
    with pytest.raises(SystemExit):
        commands.import_items(file, plan=said.split()[-1], errors=tmp_path / "errors.xlsx", json=True)
    assert json.loads(capsys.readouterr().out)["status"] == "completed_with_errors"
    assert office.preview((tmp_path / "errors.xlsx").read_bytes()).summary.errors == 1
    with pytest.raises(MesError, match="exists"):
        commands.export_items(file)
    commands.export_items(tmp_path / "all.xlsx")
    commands.import_items(tmp_path / "all.xlsx")
    assert capsys.readouterr().out.endswith("Imported: 0 inserted, 0 updated, 1 skipped, 0 with errors.\n")
