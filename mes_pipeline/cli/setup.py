"""`mes init`, `mes migrate`, `mes grants` and `mes doctor`."""

import json as jsonlib
import os
import sys
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from zoneinfo import available_timezones

from mes_pipeline.cli.stack import Flag
from mes_pipeline.model.problems import MesError
from mes_pipeline.model.settings import load_settings


def init(folder: Path = Path(), *, timezone: str | None = None) -> None:
    """Write a starter plant.toml.

    Parameters
    ----------
    folder
        Where to write it.
    timezone
        The zone of the machines' clocks, such as Europe/Berlin. By default, this computer's.
    """
    zones = available_timezones()
    local = os.environ.get("TZ") or str(Path("/etc/localtime").resolve()).partition("zoneinfo/")[2]
    timezone = timezone or (local if local in zones else "UTC")
    if timezone not in zones:
        raise MesError(f'"{timezone}" is not a time zone. Write one like Europe/Berlin or Asia/Taipei.')
    path = folder / "plant.toml"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as plant:
            plant.write((files("mes_pipeline.stack") / "starter.toml").read_text().format(timezone=timezone))
    except OSError as error:
        raise MesError(f"{path} was not written: {error.strerror}.") from None
    print(f"Wrote {path}, in the time zone {timezone}. List your machines in it, then run `mes up` in its folder.")


def migrate() -> None:
    """Create or upgrade the tables, the views and the buckets. `mes up` does this by itself.

    With MYSQL_ADMIN_URL set, it also makes the account of MES_READER_DATABASE_URL. With MINIO_ROOT_USER and
    MINIO_ROOT_PASSWORD, it makes that of MES_S3_ACCESS_KEY.
    """
    from mes_pipeline.storage.access import set_up

    env = os.environ.get
    set_up(load_settings(), env("MYSQL_ADMIN_URL"), env("MINIO_ROOT_PASSWORD"), env("MINIO_ROOT_USER", "root"))
    print("The database and the buckets are up to date.")


def grants(*, database: str = "mes", reader: str = "mes_reader", s3: Flag = False) -> None:
    """Print the rights to give on servers of your own. Needs no connection.

    Parameters
    ----------
    database
        The MySQL database, which the pipeline's account is named after.
    reader
        The account for BI tools, which may only read the views.
    s3
        Print the S3 policy for the pipeline's keys instead.
    """
    from mes_pipeline.storage import access

    if s3:
        buckets = (os.environ.get(f"MES_{name.upper()}_BUCKET") or name for name in ("landing", "raw"))
        print(jsonlib.dumps(access.s3_policy(*buckets), indent=2))
    else:
        print(
            *access.pipeline_grants(database, database), *access.reader_grants(database, reader), sep=";\n", end=";\n"
        )


def doctor(*, json: Flag = False) -> None:
    """Check the configuration and the connections, and say how to mend them. Exits with 1 if a check fails.

    Parameters
    ----------
    json
        Print one JSON object.
    """
    from mes_pipeline.stack.doctor import examine

    findings = []
    for finding in examine():
        findings.append(finding)
        if not json:
            print(f"{finding.result:5} {finding.check:9} {finding.message}", flush=True)
    if json:
        print(jsonlib.dumps({"checks": [asdict(finding) for finding in findings]}, indent=2))
    if any(finding.result == "fail" for finding in findings):
        sys.exit(1)
