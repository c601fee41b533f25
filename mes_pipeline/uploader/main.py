"""The `mes-uploader` command."""

import argparse
import logging
import signal
import sys
import threading
from logging.handlers import RotatingFileHandler
from pathlib import Path

from . import __version__
from .config import SetupError, load_config
from .folder import log
from .service import serve


def main() -> None:
    parser = argparse.ArgumentParser(prog="mes-uploader", description="Deliver a machine's reports to mes-pipeline.")
    parser.add_argument("config", type=Path, help="the configuration file, such as uploader.toml")
    parser.add_argument(
        "--once", action="store_true", help="send what is there and exit, with 1 if anything went wrong"
    )
    parser.add_argument("--version", action="version", version=__version__)
    arguments = parser.parse_args()
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # In a thread, since the handler may interrupt a wait on the same event, which holds its lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    try:
        config = load_config(arguments.config)
        _log_to(config.state)
        sys.exit(0 if serve(config, stop, once=arguments.once) else 1)
    except SetupError as error:
        sys.exit(str(error))


def _log_to(state: Path) -> None:
    """A Windows service has no console, so the log is also a file."""
    try:
        state.mkdir(parents=True, exist_ok=True, mode=0o700)
        file = RotatingFileHandler(
            state / "uploader.log", maxBytes=5_000_000, backupCount=3, encoding="utf-8", errors="backslashreplace"
        )
    except OSError as error:
        raise SetupError(f"{state} can't be used: {error.strerror}") from None
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", handlers=[file, logging.StreamHandler()])
    log.setLevel(logging.INFO)
