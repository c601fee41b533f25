"""`spi-block-zh`, with a tripwire after each step of a run. It is copied into the plant's formats.

A file `wires/<step>` arms one. The first process to get there renames it, writes its pid in it and waits until it is
gone, unless it names something else to do.
"""

import multiprocessing
import os
import socket
import sys
import time
from functools import wraps
from pathlib import Path

from mes_pipeline.formats.catalog import load_format

FORMAT = load_format("spi-block-zh")
RUN_STEPS = (
    *("fetched", "archived", "registered", "removed", "claimed", "read", "loading", "staged"),
    *("swapping", "swapped", "sweeping", "summarising"),
)
"""A name in -ing is inside that step's transaction."""

_WIRES = Path(__file__).parents[1] / "wires"


def _trip(step, detail=""):
    """Returns the order, if the wire was armed with one."""
    mine, tripped = _WIRES / f"{step}.{os.getpid()}", _WIRES / f"{step}.tripped"
    try:
        (_WIRES / step).rename(mine)
    except FileNotFoundError:
        return None
    order = mine.read_text()
    # Half the time, a batch's worker offers its run as the victim in its own place.
    is_forked_by_run = multiprocessing.current_process().name.startswith("ForkProcess")
    mine.write_text(f"{os.getppid() if is_forked_by_run and os.getpid() % 2 else os.getpid()} {detail}")
    mine.rename(tripped)
    while not order and tripped.exists():
        time.sleep(0.05)
    return order


def _after(owner, name, then):
    """`then` is a step's name, or takes the function's result and arguments."""
    function = getattr(owner, name)

    @wraps(function)
    def wired(*arguments, **options):
        result = function(*arguments, **options)
        _trip(then) if isinstance(then, str) else then(result, *arguments)
        return result

    setattr(owner, name, wired)


def _cut_at_commit(_, run_id, file_ids, connection):
    """The run can't tell whether MySQL got its COMMIT."""
    from pymysql.constants.COMMAND import COM_QUERY

    if order := _trip("swapping"):
        driver = connection.connection.dbapi_connection
        if order == "after":
            driver._execute_command(COM_QUERY, "COMMIT")
        driver._sock.shutdown(socket.SHUT_RDWR)


def _wire_a_run():
    from mes_pipeline.ingest import archive, read, run, stage, swap, workers
    from mes_pipeline.items import run as items
    from mes_pipeline.quality import exports, summaries
    from mes_pipeline.storage import leases, ledger, outcomes
    from mes_pipeline.storage.buckets import Buckets

    # So that these small days are spread over workers, as large ones are.
    run.BATCH_FILES, workers._WORTH_FORKING = 4, 2
    _after(archive, "fetch", lambda file, *_: file.source.startswith("line1") and _trip("fetched", file.path))
    _after(Buckets, "archive", "archived")
    _after(ledger, "register", "registered")
    _after(Buckets, "remove", "removed")
    _after(ledger, "claim", "claimed")
    _after(stage, "read_batch", "read")
    _after(stage, "insert_values", "loading")
    _after(outcomes, "staged_ids", lambda ids, *_: ids and _trip("staged"))
    _after(swap, "_swap", _cut_at_commit)
    _after(leases, "sweep_some", lambda swept, *_: swept and _trip("sweeping"))
    _after(summaries, "take_in", lambda taken, *_: taken and _trip("summarising"))
    _after(items, "apply_plan", "importing")
    _after(exports, "write_zip", "exporting")

    sweep = leases.sweep
    leases.sweep = lambda store: (_trip("swapped"), sweep(store))

    def reread(files, *_):
        # As after a change to the parser: the backfill rewrites every file.
        read.Read.changed = property(lambda self: self.rows is not None)
        _trip("rereading")

    _after(ledger, "finished", reread)


def _wire_the_api():
    from mes_pipeline.storage.buckets import Buckets

    _after(Buckets, "deliver", "delivered")


if "MES_STARTED_FOR" in os.environ:
    if multiprocessing.parent_process():
        _wire_a_run()
    elif "uvicorn" in sys.modules:
        _wire_the_api()
