"""Keeps three loops going for each source: collect, send and heartbeat. None waits for another."""

import random
import socket
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

from .client import Client, ServerError, Unavailable
from .collector import Collector
from .config import Config, SetupError
from .folder import log
from .sender import Sender, Throttle
from .spool import Spool

_LONGEST_PAUSE = 30
_LONGEST_RETRY_AFTER = 600


def serve(config: Config, stop: threading.Event, *, once: bool = False) -> bool:
    """Run until `stop`. With `once`, until nothing waits or something is in the way; then True if all went well."""
    try:
        client = Client(str(config.url), config.token, config.ca_file)
    except OSError as error:
        raise SetupError(f"ca_file {config.ca_file} can't be used: {error}") from None
    with client, closing(Spool(config.state)) as spool:
        for source in spool.sources() - config.sources.keys():
            log.warning("%s is no longer configured. Its waiting files are kept until it is.", source)
        throttle = Throttle(config)
        pairs = [
            (Collector(config, source, spool), Sender(config, source, spool, client, throttle, stop))
            for source in config.sources
        ]
        if once:
            outcomes = [_drain(collector, sender, stop) for collector, sender in pairs]
            return all(outcomes)
        threads = []
        for collector, sender in pairs:
            log.info("%s: watching %s", collector.source, collector.watch.folder)
            steps = {
                "watching": partial(_collect, collector),
                "sending": partial(_send, sender),
                "heartbeat": partial(_beat, collector, client),
            }
            for name, step in steps.items():
                threads.append(
                    threading.Thread(target=_repeat, args=(f"{sender.source}: {name}", step, stop), daemon=True)
                )
                threads[-1].start()
        # Windows delivers Ctrl-C only between waits.
        while not stop.wait(0.5):
            pass
        # A request that hangs is not waited for: its copy is still in the spool.
        deadline = time.monotonic() + 5
        for thread in threads:
            thread.join(deadline - time.monotonic())
    return True


def _repeat(name: str, step: Callable[[], float], stop: threading.Event) -> None:
    """`step` returns the pause before its next turn. A fault is logged once, however long it lasts."""
    pause, back_off, fault = 0.0, 0.5, ""
    while not stop.wait(pause):
        try:
            pause = step()
        except Exception as error:
            if str(error) != fault and not stop.is_set():
                expected = isinstance(error, ServerError | OSError | sqlite3.OperationalError)
                log.warning("%s will be tried again: %s", name, error, exc_info=not expected)
            fault = str(error)
            if isinstance(error, Unavailable) and error.retry_after:
                pause = min(error.retry_after, _LONGEST_RETRY_AFTER)
            else:
                back_off = min(back_off * 2, _LONGEST_PAUSE)
                pause = back_off * random.uniform(0.5, 1)
        else:
            if fault:
                log.info("%s works again", name)
            back_off, fault = 0.5, ""


def _collect(collector: Collector) -> float:
    """A large folder is scanned less often, to leave the machine's PC four fifths of a core."""
    started = time.thread_time()
    collector.scan(time.monotonic())
    return max(collector.config.scan_seconds, min(4 * (time.thread_time() - started), 10))


def _send(sender: Sender) -> float:
    return 0 if sender.send() else sender.config.scan_seconds / 4


def _beat(collector: Collector, client: Client) -> float:
    """There is none while the folder can't be seen, so that the server reports the source as silent."""
    if not (waiting := collector.waiting):
        return collector.config.scan_seconds
    unsettled, longest = waiting
    ready, since = collector.spool.backlog(collector.source)
    oldest = max(longest, time.time() - since if since else 0)
    client.heartbeat(
        collector.source, unsettled + ready, round(oldest) if unsettled + ready else None, socket.gethostname()
    )
    return collector.config.heartbeat_seconds


def _drain(collector: Collector, sender: Sender, stop: threading.Event) -> bool:
    try:
        while not stop.is_set():
            collector.scan(time.monotonic())
            sent = sender.send()
            if not sent and collector.changing.keys() <= collector.troubles.keys():
                _beat(collector, sender.client)
                return not collector.troubles and not sender.turned_down
            stop.wait(0 if sent else collector.config.scan_seconds)
    except (ServerError, OSError, sqlite3.OperationalError) as error:
        log.error("%s: %s", sender.source, error)
    return False
