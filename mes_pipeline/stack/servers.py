"""Private MySQL, MinIO and PostgreSQL servers: on loopback, with generated passwords, and fully durable."""

import os
import pwd
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pymysql

from mes_pipeline.stack.children import Child, answers, stop, stop_strays
from mes_pipeline.stack.home import LOOPBACK, Home, open_home, write_private
from mes_pipeline.stack.programs import installed_programs

_MYSQL_OPTIONS = """\
# Yours to tune. It is read at each start.
[mysqld]
innodb_buffer_pool_size = 1G
innodb_redo_log_capacity = 256M
max_connections = 400
skip_log_bin
"""


@dataclass(frozen=True)
class Server:
    child: Child
    env: dict[str, str]
    """The settings that lead to it."""
    admin_url: str = ""


def mysql(home: Home) -> Server:
    port, data, options = home.port("mysql", 3306), home.path / "mysql", home.path / "mysql.cnf"
    root_password, password = home.secret("mysql_root"), home.secret("mysql_pipeline")
    if not options.exists():
        write_private(options, _MYSQL_OPTIONS)
    accounts = write_private(
        home.folder("run") / "accounts.sql",
        f"ALTER USER root@localhost IDENTIFIED BY '{root_password}';\n"
        "CREATE DATABASE IF NOT EXISTS mes;\n"
        "CREATE USER IF NOT EXISTS mes;\n"
        f"ALTER USER mes IDENTIFIED BY '{password}';\n"
        "GRANT ALL ON mes.* TO mes;\n"
        # Room for a rebuild beside the live database.
        "GRANT ALL ON `mes\\_%`.* TO mes;\n",
    )
    mysqld: list[str | Path] = [installed_programs() / "mysqld", f"--defaults-file={options}"]
    mysqld += ["--character-set-server=utf8mb4", *(["--user=root"] if os.geteuid() == 0 else [])]

    def initialise(child: Child) -> None:
        if not data.exists():
            draft = _empty(home.path / "mysql.new")
            child.run(*mysqld, "--initialize-insecure", f"--datadir={draft}")
            draft.rename(data)

    def is_ready() -> bool:
        try:
            pymysql.connect(host=LOOPBACK, port=port, user="mes", password=password, read_timeout=5).close()
        except pymysql.MySQLError:
            return False
        return True

    listen = [f"--bind-address={LOOPBACK}", f"--port={port}", "--socket=", "--mysqlx=OFF"]
    command = [*mysqld, f"--datadir={data}", f"--init-file={accounts}", "--secure-file-priv=NULL", *listen]
    return Server(
        Child("mysql", home.path, command, is_ready, initialise),
        {"MES_DATABASE_URL": f"mysql+pymysql://mes:{password}@{LOOPBACK}:{port}/mes"},
        f"mysql+pymysql://root:{root_password}@{LOOPBACK}:{port}",
    )


def minio(home: Home) -> Server:
    """Its settings hold the root account."""
    address = f"{LOOPBACK}:{home.port('minio', 9000)}"
    console = f"{LOOPBACK}:{home.port('minio_console', 9001)}"
    password = home.secret("minio_root")
    command: list[str | Path] = [installed_programs() / "minio", "server", home.folder("minio"), "--quiet"]
    command += ["--address", address, "--console-address", console, "--certs-dir", home.folder("run") / "certs"]
    env = {"MINIO_ROOT_USER": "root", "MINIO_ROOT_PASSWORD": password, "MINIO_UPDATE": "off"}
    return Server(
        Child("minio", home.path, command, lambda: answers(f"http://{address}/minio/health/cluster"), env=env),
        {"MES_S3_URL": f"http://{address}", "MES_S3_ACCESS_KEY": "root", "MES_S3_SECRET_KEY": password},
    )


def postgres(home: Home) -> Server:
    programs, port, data = installed_programs(), home.port("postgres", 5432), home.path / "postgres"
    password = home.secret("postgres_dagster")
    user: dict[str, Any] = {}
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
        nobody = pwd.getpwnam("nobody")
        user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    # That user can't walk down to the data through a private home, but can stay in the folder it was started in.
    here = ["-D", "/proc/self/cwd"]
    server = programs / "postgres"

    def initialise(child: Child) -> None:
        if not data.exists():
            draft = _empty(home.path / "postgres.new")
            if user:
                os.chown(draft, user["user"], user["group"])
            child.run(
                programs / "initdb", *here, "-U", "postgres", "-A", "reject", "-E", "UTF8", "--no-locale", cwd=draft
            )
            (draft / "pg_hba.conf").write_text(f"host dagster dagster {LOOPBACK}/32 scram-sha-256\n")
            accounts = f"CREATE USER dagster PASSWORD '{password}'\nCREATE DATABASE dagster OWNER dagster\n"
            child.run(server, "--single", *here, "-c", "exit_on_error=on", "postgres", stdin=accounts, cwd=draft)
            draft.rename(data)
        # The last server is gone, but after a crash or a reboot its pid may be a zombie's or a stranger's.
        (data / "postmaster.pid").unlink(missing_ok=True)

    def is_ready() -> bool:
        check: list[str | Path] = [programs / "pg_isready", "-q", "-h", LOOPBACK, "-p", str(port), "-U", "dagster"]
        return subprocess.run(check, check=False).returncode == 0

    command: list[str | Path] = [server, *here, "-h", LOOPBACK, "-p", str(port), "-k", ""]
    return Server(
        Child("postgres", home.path, command, is_ready, initialise, {}, {"cwd": data, **user}, signal.SIGINT),
        {"MES_DAGSTER_DATABASE_URL": f"postgresql+psycopg2://dagster:{password}@{LOOPBACK}:{port}/dagster"},
    )


def _empty(folder: Path) -> Path:
    """A data folder is made under another name, so that a first start that is cut short leaves no half of one."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    return folder


@dataclass(frozen=True)
class DataServers:
    env: dict[str, str]
    mysql_admin_url: str
    children: dict[str, Child]

    def stop(self, name: str) -> None:
        stop([self.children[name]])

    def start(self, name: str) -> None:
        if not self.children[name].is_running:
            self.children[name].start()
        self.children[name].wait_ready()


@contextmanager
def data_servers(home: Path) -> Iterator[DataServers]:
    """MySQL and MinIO alone, unsupervised, for tests and benchmarks. The S3 keys may make any bucket."""
    with open_home(home) as opened:
        stop_strays(opened.path)
        database, buckets = mysql(opened), minio(opened)
        children = {"minio": buckets.child, "mysql": database.child}
        try:
            for child in children.values():
                child.start()
            for child in children.values():
                child.wait_ready()
            yield DataServers(database.env | buckets.env, database.admin_url, children)
        finally:
            stop(children.values())
