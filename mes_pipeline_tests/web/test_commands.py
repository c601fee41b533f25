"""`mes upload`, `status`, `retry`, `cancel` and `token`."""

import json
import socket
import sys
import time
from itertools import count
from types import SimpleNamespace

import pytest

from mes_pipeline.cli import upload
from mes_pipeline.cli.main import app, main
from mes_pipeline.model.problems import MesError
from mes_pipeline.simulator import spi
from mes_pipeline_tests.web.client import Api, report
from mes_pipeline_tests.web.serving import serving


@pytest.fixture
def mes(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            app(list(map(str, arguments)))
        printed = capsys.readouterr().out
        return ended.value.code, json.loads(printed) if "--json" in arguments else printed

    return run


@pytest.fixture(params=["through the API", "straight to the bucket"])
def either_way(request, factory, monkeypatch):
    """The pipeline runs whenever the command sleeps."""
    monkeypatch.setattr(upload, "time", SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: factory.publish()))
    if request.param == "straight to the bucket":
        yield
        return
    api = Api(factory)
    with serving(api.app) as url:
        monkeypatch.setenv("MES_APP_URL", url)
        monkeypatch.setenv("MES_TOKEN", api.headers["Authorization"].split()[1])
        monkeypatch.delenv("MES_DATABASE_URL")
        yield


def test_upload_sends_folders_waits_and_exits_1_unless_all_is_published(factory, mes, either_way, tmp_path):
    folder, good, bad = tmp_path / "reports", report(), spi.spoil(report(1))
    (folder / "夜班").mkdir(parents=True)
    (folder / "夜班" / good.path).write_bytes(good.data)
    (folder / ".DS_Store").write_bytes(b"x")
    code, printed = mes("upload", folder, "--source", "line1-spi", "--wait")
    assert (code, printed[:17]) == (0, "1 file: completed")
    assert factory.column("SELECT path FROM files") == [f"夜班/{good.path}"]

    (folder / bad.path).write_bytes(bad.data)
    (folder / "notes.txt").write_bytes(b"x")
    code, answer = mes("upload", folder, "--source", "line1-spi", "--wait", "--json")
    assert (code, [file["status"] for file in answer["files"]]) == (1, ["rejected", "refused", "completed"])
    assert "line 12" in answer["files"][0]["reason"]
    with pytest.raises(MesError, match='no source "oven"'):
        mes("upload", folder, "--source", "oven")
    with pytest.raises(MesError, match="No such file"):
        mes("upload", folder / "missing", "--source", "line1-spi")


def test_status_sums_up_names_what_waits_and_shows_one_files_errors(factory, mes):
    factory.publish(report(), spi.spoil(report(1)))
    factory.land(report(2))
    factory.land(report(3), source="line9")
    _, answer = mes("status", "--json")
    assert answer["counts"] == {"completed": 1, "rejected": 1}
    assert (answer["landing"]["line1-spi"]["files"], answer["strays"]) == (1, ["line9/"])
    _, printed = mes("status")
    assert all(part in printed for part in ("2 files: 1 completed, 1 rejected", "1 of line1-spi", "source: line9/"))
    (rejected,) = mes("status", "--status", "rejected", "--json")[1]["files"]
    assert mes("status", rejected["id"], "--json")[1]["errors"][0]["file_line"] == 12
    _, details = mes("status", rejected["id"])
    assert f"error NOT_A_NUMBER: {rejected['path']} line 12" in details
    assert ["day", rejected["day"]] in map(str.split, details.splitlines())


def test_retry_and_cancel_say_what_they_did(factory, mes):
    factory.publish(report(), spi.spoil(report(1)), spi.spoil(report(2)))
    published, first, _ = factory.column("SELECT id FROM files ORDER BY path")
    with pytest.raises(MesError, match="either ids"):
        mes("retry")
    assert mes("retry", first, "--json") == (0, {"retried": 1})
    assert mes("cancel", first, "--reason", "test print")[0] == 0
    assert mes("cancel", published) == (1, "Too late: it is published, and stays so.\n")
    assert mes("retry", "--all", "--json") == (0, {"retried": 1})
    assert factory.column("SELECT status FROM files ORDER BY path") == ["completed", "cancelled", "received"]
    assert "test print" in mes("status", first)[1]


def test_a_token_works_within_its_scope_until_it_is_revoked(factory, mes):
    api = Api(factory)
    token = mes("token", "create", "spi pc", "--action", "upload", "--source", "line1-spi")[1].strip()
    headers = {"Authorization": f"Bearer {token}"}
    assert api.upload(report(), "line1-spi", headers=headers).status_code == 202
    assert api.upload(report(), "line3-spi", headers=headers).status_code == 403
    for wrong in (["spi pc"], ["admin"], ["a\nb"], ["other", "--source", "oven"]):
        with pytest.raises(MesError):
            mes("token", "create", *wrong, "--action", "read")
    mes("token", "revoke", "spi pc")
    assert api.upload(report(), headers=headers).status_code == 401
    listed = mes("token", "list", "--json")[1]
    assert [(each["name"], bool(each["revoked_at"])) for each in listed] == [("ada", False), ("spi pc", True)]
    assert token not in mes("token", "list")[1]


@pytest.mark.filterwarnings("ignore:Cyclopts application invoked without tokens")
def test_commands_say_what_to_do_when_the_servers_are_stopped(factory, mes, monkeypatch, capsys):
    with socket.socket() as ours:  # Bound and not listening, so it refuses connections.
        ours.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        monkeypatch.setenv("MES_DATABASE_URL", f"mysql+pymysql://mes@{address}/mes")
        monkeypatch.setattr(sys, "argv", ["mes", "status"])
        with pytest.raises(SystemExit, match="`mes up` starts the servers"):
            main()
        monkeypatch.setenv("MES_APP_URL", f"http://{address}")
        monkeypatch.setenv("MES_TOKEN", "any")
        monkeypatch.setattr(upload, "time", SimpleNamespace(monotonic=count(step=10).__next__, sleep=lambda _: None))
        with pytest.raises(MesError):
            mes("upload", __file__, "--source", "line1-spi")
    assert capsys.readouterr().err.count("Trying again") == 1
