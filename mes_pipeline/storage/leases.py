"""Tell a live run from a dead one, and take back what a dead one held.

Dagster's default launcher can't see that a worker has died. So a run renews a lease in MySQL, and writes only while it
has one: a run that was wrongly taken for dead fails at its next write and harms nothing.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sa
from sqlalchemy.dialects.mysql import insert

from mes_pipeline.model.files import Status
from mes_pipeline.storage.outages import StorageError
from mes_pipeline.storage.staging import sweep_some, unstage
from mes_pipeline.storage.store import Store
from mes_pipeline.storage.tables.base import NOW
from mes_pipeline.storage.tables.files import beats, leases, ledger

LEASE_SECONDS = 25
_RENEW_SECONDS = 3

# A worker that was forked during a renewal would inherit whatever locks the driver held, and could wait for ever.
_renewing = threading.Lock()
os.register_at_fork(before=_renewing.acquire, after_in_parent=_renewing.release, after_in_child=_renewing.release)


class LeaseLost(StorageError):
    pass


def require(connection: sa.Connection, run_id: str) -> None:
    """Call first in each transaction of a run. The lease then can't be revoked until that transaction ends."""
    if not connection.scalar(sa.select(leases.c.run_id).where(leases.c.run_id == run_id).with_for_update(read=True)):
        raise LeaseLost("This run was taken for dead, and its files were handed to the next one.")


def release(connection: sa.Connection, run_id: str, *, crashed: bool) -> None:
    for table in (leases, beats):
        connection.execute(table.delete().where(table.c.run_id == run_id))
    unstage(connection, run_id)
    held = ledger.update().where(ledger.c.status == Status.PROCESSING.value, ledger.c.run_id == run_id)
    connection.execute(
        held.values(status=Status.RECEIVED.value, started_at=None, crashes=ledger.c.crashes + int(crashed))
    )


def sweep(store: Store) -> None:
    while store.transact(sweep_some):
        pass


@contextmanager
def lease(store: Store, run_id: str) -> Iterator[None]:
    """Hold a lease for the block. Whatever the run has not published by its end goes back to waiting."""

    def take(connection: sa.Connection) -> None:
        connection.execute(insert(leases).values(run_id=run_id).on_duplicate_key_update(run_id=run_id))
        connection.execute(insert(beats).values(run_id=run_id, at=NOW).on_duplicate_key_update(at=NOW))

    store.transact(take)
    done = threading.Event()

    def renew() -> None:
        while not done.wait(_RENEW_SECONDS):
            with _renewing, suppress(StorageError, sa.exc.SQLAlchemyError), store.engine.begin() as connection:
                connection.execute(beats.update().where(beats.c.run_id == run_id).values(at=NOW))

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        # If MySQL is away, the lease runs out and the sensor does this.
        with suppress(StorageError), store.engine.begin() as connection:
            release(connection, run_id, crashed=False)


def living(connection: sa.Connection) -> tuple[set[str], set[str]] | None:
    """The runs with a lease in force, and those whose lease ran out. None while MySQL is too newly started to tell."""
    if int(connection.exec_driver_sql("SHOW GLOBAL STATUS LIKE 'Uptime'").one()[1]) < 4 * _RENEW_SECONDS:
        return None
    age = sa.func.timestampdiff(sa.text("SECOND"), beats.c.at, NOW)
    ages = dict(connection.execute(sa.select(beats.c.run_id, age)).all())
    alive = {run_id for run_id, seconds in ages.items() if seconds < LEASE_SECONDS}
    return alive, ages.keys() - alive
