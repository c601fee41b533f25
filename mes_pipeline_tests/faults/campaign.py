"""Feed a stack, strike it, let it settle, and judge it."""

import random
import shutil
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import cycle

from mes_pipeline.storage import ledger
from mes_pipeline.storage.outages import Outage
from mes_pipeline_tests.faults import tripwires, verdict
from mes_pipeline_tests.faults.feed import PLANT, Feed
from mes_pipeline_tests.faults.reader import Reader
from mes_pipeline_tests.faults.strikes import CHILDREN, STALL_SECONDS, Strikes, small_disk
from mes_pipeline_tests.live import started, wait_for

RECOVERY_SECONDS = 60


@dataclass
class Campaign:
    strikes: Strikes
    reader: Reader
    has_disk: bool
    problems: list = field(default_factory=list)
    recoveries: dict = field(default_factory=lambda: defaultdict(list))
    """By kind: seconds until a file sent after the fault was published, and until all before it were too."""
    outcomes: Counter = field(default_factory=Counter)
    quiet: threading.Event = field(default_factory=threading.Event)
    """Stops the feed."""

    def time_recovery(self, kind):
        feed, since = self.strikes.feed, self.strikes.last
        probe = feed.send("new")
        ids, times = [file.id for file in feed.sent], []

        def are_done(some):
            files = feed.stack.store.transact(lambda connection: ledger.get_many(connection, some))
            return sum(file.status not in ("received", "processing") for file in files) == len(set(some))

        for some in ([probe.id], ids):
            wait_for(lambda some=some: are_done(some), STALL_SECONDS, 0.5)
            times.append(round(time.monotonic() - since, 1))
        self.recoveries[kind].append(times)
        if times[0] > RECOVERY_SECONDS:
            self.problems.append(f"After the fault '{kind}', files flowed again only after {times[0]} s")

    def settle(self):
        """Waits until nothing is left to do. Returns what is, if that takes too long."""
        left = {"servers": 1}

        def is_settled():
            nonlocal left
            with suppress(Outage):
                left = verdict.unfinished(self.strikes.stack)
            return not left

        with suppress(AssertionError):
            wait_for(is_settled, STALL_SECONDS, 1)
        return left


@contextmanager
def campaign(folder, seed, calm):
    """Strike within the block. `calm` is an empty `Factory` for the undisturbed run."""
    (folder / "formats").mkdir(parents=True)
    shutil.copy(tripwires.__file__, folder / "formats")
    (folder / "plant.toml").write_text(PLANT)
    calm.configure(PLANT.replace("tripwires", "spi-block-zh"))
    with small_disk(folder / "home") as has_disk, started(folder) as stack, ThreadPoolExecutor() as threads:
        feed, over = Feed(stack, seed), threading.Event()
        it = Campaign(Strikes(stack, feed), Reader(stack, feed), has_disk)
        feeding, reading = threads.submit(feed.run, it.quiet), threads.submit(it.reader.run, over)
        try:
            yield it
            it.quiet.set()
            feeding.result()
            verdict.replay(feed, calm)
            if left := it.settle():
                it.problems.append(f"Left over or stuck: {left}")
        finally:
            it.quiet.set()
            over.set()
            for thread in (feeding, reading):
                thread.result()
        it.reader.look()
        it.problems += [*it.reader.complaints, *verdict.losses(stack, feed), *verdict.differences(stack, calm)]
        it.outcomes = Counter(status for (status,) in stack.sql("SELECT status FROM files"))


def strike(it, seed, faults, say):
    """First one fault of each kind alone, timed. Then a storm, in which no recovery is waited for."""
    chance, strikes = random.Random(seed), it.strikes

    def shuffled(things):
        return cycle(chance.sample(things, len(things)))

    # The worker is killed at every step in turn. The servers share a second round of the steps.
    own_steps = shuffled([*tripwires.RUN_STEPS, "importing", "exporting"])
    steps, commits = shuffled(tripwires.RUN_STEPS), cycle(("after", "before"))
    kinds = {
        "worker": lambda: strikes.kill_at("worker", next(own_steps)),
        **{kind: lambda kind=kind: strikes.kill_at(kind, next(steps)) for kind in (*CHILDREN, "everything")},
        "api": lambda: strikes.kill_at("api", "delivered"),
        "lost commit": lambda: strikes.lose_commit(next(commits)),
        "overwrite": strikes.overwrite,
        "backfill race": lambda: strikes.race(chance.uniform(0, 4)),
        "full disk": lambda: strikes.fill_disk(next(steps), chance.uniform(4, 10)),
    }
    if not it.has_disk:
        del kinds["full disk"]
    for kind in [*kinds][:faults]:
        kinds[kind]()
        it.time_recovery(kind)
        say(f"{kind}: flowing after {it.recoveries[kind][-1][0]} s, caught up after {it.recoveries[kind][-1][1]} s")
    light = ["lost commit", "overwrite", "api", "lost commit", "backfill race"]
    heavy = [kind for kind in kinds if kind not in ("worker", *light)]
    rounds = zip(cycle(["worker"]), shuffled(light), shuffled(heavy))
    at_random = shuffled(["daemon", "code server", "api", *["worker", "mysql", "minio", "postgres"] * 2])
    while strikes.kinds.total() < faults - 1:
        for kind in (aimed := next(rounds)):
            kinds[kind]()
        for _ in range(chance.randint(2, 6)):
            time.sleep(chance.uniform(0, 1.5))
            strikes.kill(next(at_random))
        say(f"{strikes.kinds.total()} faults, {len(strikes.feed.sent)} deliveries; aimed: {', '.join(aimed)}")
    kill_the_last_run(it)


def kill_the_last_run(it):
    """After its swap, when no further file will come to start another."""
    it.quiet.set()
    it.settle()
    with it.strikes.at("swapped", provoke=lambda: it.strikes.feed.send("overwrite")) as (pid, _):
        it.strikes.kill("worker", "swapped", pid)
