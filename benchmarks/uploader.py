"""An uploader delivers a backlog to the running stack while the API, and the uploader itself, are killed."""

import math
import tempfile
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from benchmarks.rig import rig
from mes_pipeline.model.access import Action
from mes_pipeline.simulator.days import spi_day
from mes_pipeline.storage import tokens
from mes_pipeline_tests.live import wait_for
from mes_pipeline_tests.uploader.processes import line_in

_SOURCE = "line1-spi-block-zh"
_KILLS = ((0.2, "api"), (0.4, "uploader"), (0.6, "api"), (0.8, "api"))
"""The share of the files that has arrived, and who is then killed without warning."""


def uploader(files: int = 5000, pads: int = 100) -> Iterator[str]:
    """Files through mes-uploader while the API is killed and restarted: each must be published once."""
    day, written = date.today() - timedelta(days=2), 0.0
    with rig(sensor=True) as running, tempfile.TemporaryDirectory(prefix="mes-bench-") as folder:
        stack = running.stack

        def count(where: str) -> int:
            return stack.sql(f"SELECT COUNT(*) FROM files WHERE {where}")[0][0]

        # An API of its own beside the stack's, which would be restarted before the outage was felt.
        with line_in(Path(folder), stack.env) as line:
            token = tokens.create(stack.store, "benchmark", [Action.UPLOAD], [_SOURCE])
            line.configure(token, _SOURCE, "max_files_per_second = 1000\nmax_kb_per_second = 1e6", watch="")
            for file in spi_day(day, files, pads):
                line.write(file)
                written += file.total("volume_pct")
            line.start_api()
            started = time.monotonic()
            line.uploader.start()
            for share, victim in _KILLS:
                wait_for(lambda share=share: count("TRUE") >= share * files, seconds=1800, every=0.5)
                getattr(line, victim).kill()
                time.sleep(3)
                line.start_api() if victim == "api" else line.uploader.start()
            wait_for(lambda: count("status = 'completed'") >= files, seconds=1800, every=1)
            seconds = time.monotonic() - started
            assert count("TRUE") == stack.sql("SELECT COUNT(*) FROM inspections")[0][0] == files
            ((rows, total),) = stack.sql("SELECT COUNT(*), SUM(volume_pct) FROM pads")
            assert rows == files * pads and math.isclose(total, written, rel_tol=1e-9), (rows, total, written)
    yield f"{files:,} files of {pads:,} pads, each published once, with the API killed 3 times and the uploader once"
    yield f"{seconds:,.0f} s from the uploader's start to the last one published, outages included"
