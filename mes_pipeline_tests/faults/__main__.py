"""`python -m mes_pipeline_tests.faults`: run the campaign and print its figures. Exits 1 if a promise was broken."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from mes_pipeline.model.settings import load_settings
from mes_pipeline.stack.servers import data_servers
from mes_pipeline.storage.migrate import prepare
from mes_pipeline.storage.store import open_store
from mes_pipeline_tests.factory import Factory
from mes_pipeline_tests.faults.campaign import campaign, strike


def listed(counts):
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())


def main():
    parser = argparse.ArgumentParser(prog="make faults ARGS=", description="Strike a private stack with faults.")
    parser.add_argument("--seed", type=int, default=1, help="chooses the files and the faults; timing still varies")
    parser.add_argument("--faults", type=int, default=200, help="at least this many")
    options, start = parser.parse_args(), time.monotonic()
    folder = Path(tempfile.mkdtemp(prefix="mes-faults-")).resolve()

    def say(message):
        print(f"{time.monotonic() - start:5.0f} s  {message}", flush=True)

    say(f"Starting in {folder}, where the logs stay if anything goes wrong.")
    for name in [
        name for name in os.environ if name.startswith("MES_") and name not in ("MES_PROGRAMS", "MES_CHANNEL")
    ]:
        del os.environ[name]
    with data_servers(folder / "calm") as servers:
        os.environ.update(servers.env, MES_HOME=str(folder / "calm"), MES_PLANT=str(folder / "calm" / "plant.toml"))
        prepare(load_settings())
        with campaign(folder / "plant", options.seed, Factory(open_store(), None)) as it:
            if not it.has_disk:
                say("No disk will be filled: mounting a small one takes root.")
            strike(it, options.seed, options.faults, say)
    strikes = it.strikes
    say(f"Seed {options.seed}, {strikes.kinds.total()} faults: {listed(strikes.kinds)}.")
    say(f"By step: {listed(strikes.steps)}.")
    say(f"{len(strikes.feed.sent)} deliveries: {listed(strikes.feed.mix)}.")
    say(
        f"Files: {listed(it.outcomes)}. {len(strikes.feed.corrections)} corrected, {len(strikes.feed.exports)} exports."
    )
    say(f"The reader looked {it.reader.looks} times.")
    if it.problems:
        sys.exit("\n".join(it.problems))
    say("Nothing was lost, doubled, partial or stuck. The data and the summaries equal the undisturbed run's.")
    shutil.rmtree(folder)


main()
