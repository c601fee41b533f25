"""The children that run this package: Dagster's code server, daemon and webserver, and the web app."""

import os
import signal
import socket
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import urlsplit

import yaml

from mes_pipeline.model.problems import ConfigError
from mes_pipeline.model.settings import plant_path
from mes_pipeline.stack.children import PYTHON, Child, answers
from mes_pipeline.stack.home import LOOPBACK, Home, write_private
from mes_pipeline.stack.settings_file import chosen_settings, last_settings


def write_instance(home: Path, env: Mapping[str, str]) -> Path:
    """The `DAGSTER_HOME`: dagster.yaml on PostgreSQL, with any sections of the home's own dagster.yaml."""
    instance: dict[str, Any] = yaml.safe_load(Path(__file__).with_name("dagster.yaml").read_text())
    instance["storage"] = {"postgres": {"postgres_url": {"env": "MES_DAGSTER_DATABASE_URL"}}}
    if "MES_CELERY_URL" in env:
        if not find_spec("dagster_celery"):
            raise ConfigError('MES_CELERY_URL needs the celery extra: pip install ".[celery]"')
        broker = {"env": "MES_CELERY_URL"}
        instance["run_launcher"] = {
            "module": "dagster_celery.launcher",
            "class": "CeleryRunLauncher",
            "config": {"broker": broker, "backend": broker},
        }
        # Here a run also counts as starting while it waits for a free worker.
        instance["run_monitoring"]["start_timeout_seconds"] = 3600
    if (own := home / "dagster.yaml").exists():
        try:
            instance |= yaml.safe_load(own.read_text(encoding="utf-8")) or {}
        except (yaml.YAMLError, ValueError, TypeError) as error:
            raise ConfigError(f"{own} can't be read: {error}") from None
    (home / "dagster").mkdir(mode=0o700, parents=True, exist_ok=True)
    return write_private(home / "dagster" / "dagster.yaml", yaml.safe_dump(instance)).parent


def become_worker(home: Path, runs: int) -> NoReturn:
    """Replace this process with a Celery worker that takes the runs which `mes up` launches."""
    settings = {name: value for name, value in last_settings(home).items() if value} | chosen_settings(home)
    if missing := {"MES_CELERY_URL", "MES_DAGSTER_DATABASE_URL"} - settings.keys():
        raise ConfigError(f"Set {' and '.join(sorted(missing))} as on the machine that runs `mes up`.")
    folder, broker = write_instance(home, settings), settings["MES_CELERY_URL"]
    env = {**os.environ, **settings, "MES_HOME": str(home), "MES_PLANT": str(plant_path()), "DAGSTER_HOME": str(folder)}
    env |= {"CELERY_BROKER_URL": broker, "CELERY_RESULT_BACKEND": broker}
    options = [f"--concurrency={runs}", f"--hostname={os.getpid()}@%h", "--include=mes_pipeline.defs.preload"]
    # A process for each run, which reads plant.toml anew. No run is reserved, so none is stranded if this one dies.
    options += ["--max-tasks-per-child=1", "--disable-prefetch", "--without-mingle", "--without-gossip"]
    os.chdir(folder)
    os.execve(sys.executable, [*PYTHON, "celery", "--app=dagster_celery.app", "worker", *options], env)


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def services(home: Home, settings: Mapping[str, str]) -> list[Child]:
    folder, port = write_instance(home.path, settings), home.port("code", 4266)
    location = {"host": LOOPBACK, "port": port, "location_name": "mes_pipeline"}
    workspace = write_private(folder / "workspace.yaml", yaml.safe_dump({"load_from": [{"grpc_server": location}]}))
    env = {**settings, "DAGSTER_HOME": str(folder), "no_grpc_proxy": LOOPBACK, "PYTHONUNBUFFERED": "1"}
    ui = urlsplit(settings["MES_DAGSTER_URL"])
    app = settings.get("MES_APP_LISTEN") or urlsplit(settings["MES_APP_URL"]).netloc

    def child(name: str, *command: str | Path, **rest: Any) -> Child:
        return Child(name, home.path, [*PYTHON, *command], env=env, options={"cwd": folder}, **rest)

    return [
        # Killed outright, it leaves its runs to finish. Asked politely, it would refuse new ones until they have.
        child(
            "code",
            "mes_pipeline.defs.code_server",
            str(port),
            is_ready=lambda: _listens(port),
            needs=("postgres",),
            stop_signal=signal.SIGKILL,
        ),
        child("daemon", "dagster._daemon", "run", "-w", workspace, "--log-level=warning", needs=("code",)),
        child(
            "webserver",
            *("dagster_webserver", "-w", workspace, f"--host={ui.hostname}", f"--port={ui.port or 80}"),
            is_ready=lambda: answers(f"http://{ui.netloc}/server_info"),
            needs=("code",),
        ),
        child("web", "mes_pipeline.web", is_ready=lambda: answers(f"http://{app}/health/ready")),
    ]
