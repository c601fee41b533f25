"""A command imports only what it needs."""

import os
import subprocess

from mes_pipeline.quality import summaries
from mes_pipeline.simulator.spi import spi_file
from mes_pipeline_tests.cli.imports import heavy_imports
from mes_pipeline_tests.live import MES
from mes_pipeline_tests.quality.line import at


def imported(*command):
    env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    return heavy_imports(subprocess.run([*MES, *command], env=env, capture_output=True, text=True, check=True).stderr)


def test_the_help_needs_only_what_prints_it():
    assert imported("--help") == {"rich"}


def test_parsing_needs_what_reads_and_validates_and_no_client_of_a_server(tmp_path):
    file = spi_file(at(0), ["A"])
    (tmp_path / file.path).write_bytes(file.data)
    needed = {"numpy", "pandas", "pandera", "pyarrow", "pydantic"}
    assert imported("parse", tmp_path / file.path, "--format", file.format) == needed


def test_an_answer_needs_the_database_and_a_look_at_the_landing_bucket(factory):
    factory.publish(spi_file(at(0), ["A"], {"U7": 45}))
    summaries.refresh(factory.store, factory.plant)
    assert imported("trace", "A") == imported("yield") == {"minio", "pydantic", "sqlalchemy"}
