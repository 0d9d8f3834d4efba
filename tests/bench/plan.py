"""What is measured, of whom, at what size, and what each figure is compared with."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from tests.bench import ledger, measures
from tests.bench.arena import EAGER, NO_MEMORY, OPTIMISED, REFERENCE, SPRING, TWO_OF_US, UNORDERED, US
from tests.bench.kafka import DISTANCES_MS

SINGLE, BATCH = "1 text a call, 50 ms, 256 in flight", "50 texts a call, 50 ms, 64 in flight"
BATCHES = {"in_flight": 64, "batch": 50}
DEFAULT = ("single", "batch", "kill", "delay", "far", "ledger", "bytes")
EXTRA = ("peers", "backlog", "replay", "slow", "jobs", "table", "memory", "repeats", "idle", "reads", "console")


@dataclass
class Case:
    """`against` gives, for a figure of this case, the title, contender and figure that it is divided by."""

    names: tuple[str, ...]  # any of these asks for it
    title: str
    who: str
    run: Callable[[], dict[str, float]]
    against: dict[str, tuple[str, str, str]] = field(default_factory=dict)
    once: bool = False


def cases(kafka, scale, latest):
    """In the order of a round, in which a case is near what it is compared with. `latest` gives an earlier figure."""

    def scaled(size):
        return round(size * scale)

    window_s = max(3, 8 * scale)
    # Each of our jobs waits 5 s in its tier, so `open_jobs` must be over seven seconds' worth.
    reference = {"jobs/s": (SINGLE, REFERENCE, "jobs/s")}

    def single(who, *names, open_jobs=36_000):
        run = partial(measures.sustained, kafka, who, scaled(open_jobs), window_s)
        return Case(names, SINGLE, who, run, reference)

    def batch(who, *names, open_jobs=110_000):
        run = partial(measures.sustained, kafka, who, scaled(open_jobs), window_s, **BATCHES)
        return Case(names, BATCH, who, run, reference)

    def delay():
        rate = latest(SINGLE, US, "jobs/s")
        assert rate, f"Half the load is not known without a figure for {US}, {SINGLE}"
        return measures.delay(kafka, round(rate / 2), window_s)

    title = "The ledger, against our CPU with 50 texts a call"
    ways = ("following", "catching up", "a new ledger")
    against = {f"CPU µs/job, {way}": (BATCH, US, "CPU µs a job") for way in ways}
    yield Case(("ledger",), title, US, lambda: ledger.cost(kafka, scaled(20_000)), against)
    yield batch(US, "batch", "ledger", open_jobs=70_000)
    yield single(US, "single", "delay")
    yield single(REFERENCE, "single", "batch", "peers")
    yield single(TWO_OF_US, "single")
    yield batch(TWO_OF_US, "batch")
    yield from (single(who, "peers") for who in (OPTIMISED, UNORDERED, NO_MEMORY))
    yield single(SPRING, "peers", open_jobs=1500)
    yield from (batch(who, "peers") for who in (UNORDERED, NO_MEMORY))

    title = "kill -9 and a restart"
    for who in (US, REFERENCE):
        run = partial(measures.kill, kafka, who, scaled(15_000))
        yield Case(("kill",), title, who, run, {name: (title, REFERENCE, name) for name in ["working again after s"]})
    yield Case(("delay",), "From due to call, at half load", US, delay)
    for away_ms in DISTANCES_MS:
        run = partial(measures.provider_use, kafka, US, window_s, 0.1, away_ms)
        title = f"A provider of 100 ms, 64 in flight; the broker {away_ms} ms away, by ping"
        yield Case(("far",), title, US, run, once=away_ms > 20)
    for how, per_s in (("in a backlog", None), ("with a free slot", 1000)):
        run = partial(measures.broker_bytes, kafka, scaled(10_000), per_s)
        yield Case(("bytes",), f"Written for a 150-byte job, {how}", US, run, once=True)

    yield from _extras(kafka, scaled, window_s)


def _extras(kafka, scaled, window_s):
    title = f"A backlog: {SINGLE}"
    against = {name: (title, REFERENCE, name) for name in ("jobs/s from launch", "jobs/s in the middle")}
    for shape, jobs, label, contenders in (
        ({}, 30_000, title, (US, TWO_OF_US, REFERENCE)),
        (BATCHES, 100_000, f"A backlog: {BATCH}", (TWO_OF_US, US)),
    ):
        for who in contenders:
            yield Case(("backlog",), label, who, partial(measures.backlog, kafka, who, scaled(jobs), **shape), against)
    for who in (US, REFERENCE, EAGER, UNORDERED, SPRING):
        run = partial(measures.kill, kafka, who, scaled(1500 if who == SPRING else 20_000), replay=True)
        yield Case(("replay",), "kill -9, a restart, then a replay", who, run)
    for who in (US, REFERENCE):
        run = partial(measures.provider_use, kafka, who, window_s, 0.2)
        yield Case(("slow",), "A provider of 200 ms, 64 in flight", who, run)
    for jobs in map(scaled, (20_000, 200_000)):
        yield Case(("jobs",), f"A backlog of {jobs:,}", US, partial(measures.backlog, kafka, US, jobs, **BATCHES))
    for rows in map(scaled, (100_000, 1_000_000)):
        run = partial(measures.on_a_table, kafka, rows, scaled(40_000))
        yield Case(("table",), f"On a table of {rows:,} finished jobs", US, run)
    million, imported = scaled(1_000_000), scaled(50_000)
    for name, title, run in (
        ("memory", f"{million:,} queued jobs and as many finished", partial(measures.memory, kafka, million)),
        ("repeats", f"{imported:,} imported jobs, each text ten times", partial(measures.repeats, kafka, imported)),
        ("idle", "Idle", partial(measures.idle, kafka, 2 * window_s)),
        ("reads", f"Reading a ledger of {million:,} jobs", partial(_script, "ledger", f"--jobs={million}")),
        ("console", f"The console on {million:,} jobs", partial(_script, "console", f"--jobs={million}")),
    ):
        yield Case((name,), title, US, run, once=True)


def _script(name, *arguments):
    """These print their own figures."""
    subprocess.run([sys.executable, "-m", f"tests.bench.{name}", *arguments], check=True)
    return {}
