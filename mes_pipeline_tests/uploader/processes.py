"""The API and an uploader as processes that a test or the benchmark can kill."""

import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mes_pipeline.stack.children import answers
from mes_pipeline.stack.home import LOOPBACK, open_home
from mes_pipeline_tests.live import wait_for


@dataclass
class Process:
    arguments: list
    env: dict
    log: Path
    running: subprocess.Popen | None = None

    def start(self, *more):
        with self.log.open("a") as log:
            command = [sys.executable, "-m", *self.arguments, *more]
            self.running = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        return self.running

    def kill(self):
        if self.running:
            self.running.kill()
            self.running.wait()


@dataclass
class Line:
    home: Path
    url: str
    api: Process
    uploader: Process

    def start_api(self):
        self.api.start()
        wait_for(lambda: self.api.running.poll() is not None or answers(f"{self.url}/health/live"))
        assert self.api.running.poll() is None, self.api.log.read_text()

    def configure(self, token, source="line1-spi", general="", watch="settle_seconds = 0.3"):
        (self.home / "uploader.toml").write_text(
            f'url = "{self.url}"\ntoken = "{token}"\nmin_free_mb = 0\n{general}\n'
            f'[sources.{source}]\nfolder = "reports"\n{watch}\n'
        )

    @property
    def folder(self):
        return self.home / "reports"

    def write(self, *files):
        for file in files:
            (self.folder / file.path).parent.mkdir(exist_ok=True)
            (self.folder / file.path).write_bytes(file.data)

    @property
    def said(self):
        return self.uploader.log.read_text()


@contextmanager
def line_in(home, env):
    """`env` leads the API to its database and buckets. Neither process is started."""
    (home / "reports").mkdir(parents=True)
    with open_home(home / "ports") as ports:
        address = f"{LOOPBACK}:{ports.port('api', 18_400)}"
        api = Process(["mes_pipeline.web"], env | {"MES_APP_LISTEN": address}, home / "api.log")
        uploader = Process(["mes_pipeline.uploader", home / "uploader.toml"], env, home / "uploader.log")
        try:
            yield Line(home, f"http://{address}", api, uploader)
        finally:
            uploader.kill()
            api.kill()
