"""The process behind `mes up`: it holds the home, and runs the whole stack until it is told to stop."""

import os
import re
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from mes_pipeline.model.problems import MesError
from mes_pipeline.model.settings import home as home_path
from mes_pipeline.model.settings import load_settings, plant_path
from mes_pipeline.stack import control, servers
from mes_pipeline.stack.children import stop, stop_strays
from mes_pipeline.stack.doctor import HISTORY_URL, check_history, check_plant
from mes_pipeline.stack.home import LOOPBACK, Home, open_home
from mes_pipeline.stack.services import services
from mes_pipeline.stack.settings_file import chosen_settings, write_settings
from mes_pipeline.stack.supervisor import Supervisor, say
from mes_pipeline.storage.access import set_up

_SERVERS = {
    "MES_S3_URL": servers.minio,
    HISTORY_URL: servers.postgres,
    "MES_DATABASE_URL": servers.mysql,
}
_WHERE_THE_DATA_IS = re.compile("DATABASE_URL|_S3_|_BUCKET")


class _Stopped(Exception):
    pass


def _settings(home: Home, chosen: dict[str, str], own: dict[str, servers.Server]) -> dict[str, str]:
    settings = {"MES_ADMIN_TOKEN": home.secret("admin_token")}
    for name, usual in (("dagster", 3000), ("app", 8000)):
        if (setting := f"MES_{name.upper()}_URL") not in chosen:
            settings[setting] = f"http://{LOOPBACK}:{home.port(name, usual)}"
    settings |= chosen
    for server in own.values():
        settings |= server.env
    if "minio" in own:
        settings |= {"MES_S3_ACCESS_KEY": "mes-pipeline", "MES_S3_SECRET_KEY": home.secret("minio_pipeline")}
    if "mysql" in own:
        address = settings["MES_DATABASE_URL"].partition("@")[2]
        settings["MES_READER_DATABASE_URL"] = f"mysql+pymysql://mes_reader:{home.secret('mysql_reader')}@{address}"
    return settings


def _prepare(own: dict[str, servers.Server]) -> None:
    """The only use of the root accounts."""
    mysql, minio = own.get("mysql"), own.get("minio")
    set_up(load_settings(), mysql.admin_url if mysql else None, minio.env["MES_S3_SECRET_KEY"] if minio else None)


def _plant_stamp(plant: Path) -> dict[Path, int]:
    try:
        files = [plant, *(path for path in plant.with_name("formats").glob("[!._]*"))]
        return {path: path.stat().st_mtime_ns for path in files}
    except OSError:  # An editor is replacing one.
        return {}


def _reload(supervisor: Supervisor) -> None:
    try:
        check_plant()
    except Exception as error:  # It runs the plant's own code, which must not take the stack down.
        say(f"The edit was not loaded. {error}")
    else:
        say(f"Loading the edited {plant_path()}.")
        # The daemon too, or each of its ticks would fail until the code is back.
        supervisor.restart("daemon", "code", "web")


def _run(home: Home, stopping: threading.Event) -> None:
    check_plant()
    stop_strays(home.path, seconds=3)
    chosen = chosen_settings(home.path)
    if HISTORY_URL in chosen:
        check_history(chosen[HISTORY_URL])
    started = [server(home) for setting, server in _SERVERS.items() if setting not in chosen]
    own = {server.child.name: server for server in started}
    settings = _settings(home, chosen, own)
    write_settings(home.path, settings)
    os.environ.update(settings)
    load_settings()
    plant, ready = plant_path(), False
    supervisor = Supervisor(lambda supervisor: control.write_state(home, supervisor.pids, ready=ready))

    def tend_until(condition: Callable[[], bool], every: float = 0.1) -> None:
        while not condition():
            supervisor.tend()
            if stopping.wait(every):
                raise _Stopped

    stamp, (code, *others) = _plant_stamp(plant), services(home, settings)
    try:
        say(f"Starting {', '.join([*own, 'Dagster'])} and the web app in {home.path}")
        supervisor.add([*(server.child for server in started), code])
        tend_until(lambda: supervisor.are_ready("mysql", "minio"))
        _prepare(own)
        supervisor.add(others)
        tend_until(supervisor.are_ready)
        # They work, so a start from a shell that lacks them must not fall back on new, empty servers.
        write_settings(home.path, settings, keep=[name for name in chosen if _WHERE_THE_DATA_IS.search(name)])
        ready = True
        supervisor.on_start(supervisor)
        while True:
            tend_until(lambda: _plant_stamp(plant) != stamp, every=0.5)  # noqa: B023
            time.sleep(0.5)  # Let the editor finish.
            stamp = _plant_stamp(plant)
            _reload(supervisor)
    finally:
        ready = False
        supervisor.on_start(supervisor)
        # Runs first, while the servers are there to hear that they were interrupted.
        stop_strays(home.path, spare=[server.child for server in started])
        stop(server.child for server in started)


def main() -> None:
    stopping = threading.Event()
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop_signal, lambda *_: stopping.set())

    def follow_caller() -> None:
        """However `mes up` ends, the stack ends with it, unless it was let go."""
        if not os.read(0, 1):
            stopping.set()

    threading.Thread(target=follow_caller, daemon=True).start()
    try:
        with open_home(home_path()) as home:
            _run(home, stopping)
    except _Stopped:
        say("Stopped.")
    except (MesError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
