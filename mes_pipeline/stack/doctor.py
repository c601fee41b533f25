"""Check the configuration and each connection, and say how to mend what is wrong."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from ipaddress import ip_address
from typing import Literal
from urllib.parse import urlsplit

import sqlalchemy as sa

from mes_pipeline.formats.catalog import load_format
from mes_pipeline.ingest.inbox import survey, undeleted
from mes_pipeline.model.plant import load_plant
from mes_pipeline.model.problems import ConfigError, MesError
from mes_pipeline.model.settings import SETTINGS_FILE, home, plant_path
from mes_pipeline.stack.children import answers
from mes_pipeline.stack.settings_file import chosen_settings, last_settings
from mes_pipeline.storage.store import Store, open_store

HISTORY_URL = "MES_DAGSTER_DATABASE_URL"
_LOW_DISK_BYTES = 5 * 1024**3


@dataclass(frozen=True)
class Finding:
    check: str
    result: Literal["ok", "warn", "fail"]
    message: str


class _Risk(MesError):
    """It works, but should be mended."""


def check_plant() -> str:
    plant = load_plant()
    for name, source in plant.sources.items():
        try:
            load_format(source.format, plant.folder)
        except ConfigError as error:
            raise ConfigError(f"{plant_path()}, source {name}: {error}") from None
    return f"{plant_path()}: {len(plant.sources)} sources, {plant.timezone}"


def _is_local(host: str | None) -> bool:
    try:
        return ip_address(host or "").is_loopback
    except ValueError:
        return host in (None, "localhost")


def _home() -> str:
    file = home() / SETTINGS_FILE
    if file.exists() and stat.S_IMODE(file.stat().st_mode) & 0o077:
        raise _Risk(f"Other users can read the passwords. Run `chmod 600 {file}`.")
    if home().exists() and (free := shutil.disk_usage(home()).free) < _LOW_DISK_BYTES:
        raise _Risk(f"Only {free / 1024**3:.1f} GB is free under {home()}. Make room, or move MES_HOME.")
    return str(home())


def _settings() -> str:
    open_store()  # Reads the URL, and connects to nothing.
    return "complete"


def _mysql(store: Store) -> str:
    with store.engine.connect() as connection:
        ask = connection.exec_driver_sql
        version, flush = ask("SELECT VERSION(), @@innodb_flush_log_at_trx_commit").one()
        cipher = ask("SHOW SESSION STATUS LIKE 'Ssl_cipher'").one()[1]
        grants = ask("SHOW GRANTS").scalars().all()
    if "MariaDB" in version or int(version.partition(".")[0]) < 8:
        raise MesError(f"The server is version {version}. Use MySQL 8.4.")
    url = store.engine.url
    if not url.database:
        raise MesError("The URL names no database. End it with one, such as /mes.")
    risks = []
    if flush != 1:
        risks.append("A power cut can lose commits. Set innodb_flush_log_at_trx_commit = 1.")
    if any(" ON *.* " in grant and not grant.startswith("GRANT USAGE") for grant in grants):
        risks.append(f"{url.username} has rights on the whole server. Use an account as `mes grants` prints it.")
    if not _is_local(url.host) and not (cipher and "ssl_ca" in url.query):
        risks.append("The server's identity is not checked. Add ?ssl_ca=/path/ca.pem to MES_DATABASE_URL.")
    if risks:
        raise _Risk(" ".join(risks))
    return f"MySQL {version} at {url.host}:{url.port or 3306}{', over TLS' if cipher else ''}"


def _schema(store: Store) -> str:
    from mes_pipeline.storage.migrate import is_current

    with store.engine.connect() as connection:
        if not is_current(connection):
            raise MesError("The tables are not those of this release.")
    return "up to date"


def _s3(store: Store) -> str:
    if not store.buckets.landing_is_versioned():
        raise MesError("The landing bucket is not versioned, so an overwritten file could be lost.")
    next(store.buckets.keys(store.buckets.raw, ""), None)
    url = urlsplit(store.settings.s3_url)
    if url.scheme != "https" and not _is_local(url.hostname):
        raise _Risk("Files cross the network in the clear. Use https:// in MES_S3_URL.")
    return f"{store.settings.s3_url}: {store.buckets.landing}, {store.buckets.raw}"


def _landing(store: Store) -> str:
    if strays := undeleted(store.buckets, survey(store.buckets, load_plant())[1]):
        raise _Risk(f"No source reads {', '.join(strays[:10])}. Add it to plant.toml, or move the files.")
    return "every folder belongs to a source"


def check_history(url: str) -> str:
    """Dagster itself would say only that it has tried too often."""
    try:
        engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args={"connect_timeout": 10})
        engine.connect().close()
    except (sa.exc.SQLAlchemyError, ValueError) as error:
        cause = " ".join(str(getattr(error, "orig", "it is not a URL")).split())
        raise ConfigError(f"{HISTORY_URL} can't be used: {cause}") from None
    return f"PostgreSQL at {engine.url.host}:{engine.url.port or 5432}"


def _dagster(url: str) -> str:
    import httpx

    query = """{ instance { daemonHealth { allDaemonStatuses { required healthy } } }
        repositoriesOrError { ... on RepositoryConnection { nodes { sensors { name sensorState { status } } } } } }"""
    try:
        answer = httpx.post(f"{url.rstrip('/')}/graphql", json={"query": query}, timeout=30, trust_env=False)
        data = answer.raise_for_status().json()["data"]
    except (httpx.HTTPError, ValueError) as error:
        raise MesError(f"{url} does not answer: {error}.") from None
    if not (repositories := data["repositoriesOrError"].get("nodes")):
        raise MesError("Dagster has not loaded the definitions.")
    if any(one["required"] and not one["healthy"] for one in data["instance"]["daemonHealth"]["allDaemonStatuses"]):
        raise MesError("Dagster's daemon is not running, so no file is picked up.")
    sensors = (sensor for repository in repositories for sensor in repository["sensors"])
    if off := [sensor["name"] for sensor in sensors if sensor["sensorState"]["status"] != "RUNNING"]:
        raise _Risk(f"Switched off: {', '.join(off)}. Switch it on under Automation in the Dagster UI.")
    return url


def _web(url: str) -> str:
    if not answers(f"{url.rstrip('/')}/health/ready"):
        raise MesError(f"{url} is not ready.")
    return url


def _try(name: str, check: Callable[[], str], advice: str = "") -> Finding:
    try:
        return Finding(name, "ok", check())
    except _Risk as risk:
        return Finding(name, "warn", str(risk))
    except (MesError, OSError, ValueError, sa.exc.SQLAlchemyError) as error:
        message = str(error).replace(" `mes doctor` checks the set-up.", "").rstrip(".")
        return Finding(name, "fail", f"{message}. {advice}".strip())


def examine() -> Iterator[Finding]:
    """A check is left out when one that it rests on has failed."""
    yield (plant := _try("plant", check_plant))
    yield _try("home", _home)
    yield (settings := _try("settings", _settings))
    if settings.result == "fail":
        return
    store = open_store()
    advice = "Start the servers with `mes up`, or check"
    yield (mysql := _try("mysql", partial(_mysql, store), f"{advice} MES_DATABASE_URL."))
    if mysql.result != "fail":
        yield _try("schema", partial(_schema, store), "Run `mes migrate`.")
    keys = "MES_S3_URL, its keys and MES_S3_CA_FILE; `mes migrate` sets up the buckets."
    yield (s3 := _try("s3", partial(_s3, store), f"{advice} {keys}"))
    if "fail" not in (s3.result, plant.result):
        yield _try("landing", partial(_landing, store))
    if url := chosen_settings(home()).get(HISTORY_URL) or last_settings(home()).get(HISTORY_URL):
        yield _try("postgres", partial(check_history, url), f"{advice} that setting.")
    logs = f"Run `mes up`, or see {home() / 'logs'}{os.sep}"
    if store.settings.dagster_url:
        yield _try("dagster", partial(_dagster, store.settings.dagster_url), logs)
    if store.settings.app_url:
        yield _try("web", partial(_web, store.settings.app_url), logs)
