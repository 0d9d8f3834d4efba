"""`python -m tests.bench.ledger`: what a job costs the ledger, and how fast a million-job ledger answers."""

import subprocess
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter, process_time

import click
import psutil
from msgspec.structs import replace
from sqlalchemy import select

from streams.clock import now_ms
from streams.config.ledger import LedgerSettings
from streams.config.load import load
from streams.ledger import tables
from streams.ledger.filters import JobFilter
from streams.ledger.ledger import Ledger
from streams.ledger.queries import dead_letters, jobs, timeouts
from streams.ledger.queries.overview import overview, series
from streams.ledger.queries.timeline import timeline_of
from streams.ledger.records import TEXT_FIELDS
from streams.ledger.tallies import HOUR_MS, MINUTE_MS, MINUTES_KEPT_MS, counts
from streams.local.broker import Broker
from tests.bench.arena import US, Arena
from tests.ledger.world import BUSY, PROVIDERS, REFUSED, SUSPECT, World, timed_out
from tests.support.pipeline import COMMAND, Pipeline, environment

MIX = 100
_SPREAD_MS = 29 * 24 * HOUR_MS  # within the time that finished jobs are kept
_TEXT = "Your order has left our warehouse and should reach you within three working days. Item "


def live(world, number):
    """Of every 100 jobs, 5 are dead, 5 unfinished and 90 translated, 20 of those at the second try."""
    kind = number % MIX
    dead = [[REFUSED], [REFUSED], [SUSPECT], [BUSY] * 3, [timed_out()] * 3]
    failures = dead[kind] if kind < 5 else [timed_out()] if kind < 8 else [BUSY] if kind < 30 else []
    about = {"tenant": f"tenant-{kind % 7}", "metadata": {"page": number}, "source_text": f"{_TEXT}{number}."}
    key = world.report(f"job{number}", *failures, **about)
    if kind >= 10:
        world.call(key)
    if kind == 0:
        world.command(key, "label", labels=["vendor"])


def fill(ledger, jobs=1_000_000):
    """Fill an empty SQLite ledger: 100 jobs go through the core and the projection, and SQL copies their rows.

    Copy N of `job7` has the id `job7-N`; `job0` to `job4` are dead. The copies are spread over the last 29 days.
    """
    world, copies = World(ledger.settings), jobs // MIX
    for number in range(MIX):
        live(world, number)
    world.feed(ledger)
    back = f"({copies} - n) * {_SPREAD_MS // copies}"
    key = "printf('%016x', n) || substr(job_key, 17)"  # in ascending order, which is what makes this quick
    with ledger.write() as connection:
        run = connection.exec_driver_sql

        def copy(table, count, **changed):
            columns = ", ".join(changed.get(name, f'"{name}"') for name in table.c.keys())  # noqa: SIM118
            numbers = f"WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {count})"
            names = ", ".join(f'"{column.name}"' for column in table.c)  # migrations have added theirs at the end
            run(f"{numbers} INSERT INTO {table.name} ({names}) SELECT {columns} FROM copies CROSS JOIN temp.model")

        def take(table, where="1"):
            run("DROP TABLE IF EXISTS temp.model")
            run(f"CREATE TEMP TABLE model AS SELECT * FROM {table.name} WHERE {where} ORDER BY 1, 2")
            run(f"DELETE FROM {table.name} WHERE {where}")

        take(tables.jobs)
        times = {name: f"{name} - {back}" for name in tables.jobs.c.keys() if name.endswith("_ms")}  # noqa: SIM118
        copy(tables.jobs, copies, job_key=key, id="id || '-' || n", **times)
        take(tables.events)
        copy(tables.events, copies, job_key=key, at_ms=f"at_ms - {back}", unsent_ms="NULL", command_id="NULL")
        run("DELETE FROM ledger_tallies WHERE span_ms > 0")
        for span_ms, count in ((MINUTE_MS, MINUTES_KEPT_MS // MINUTE_MS), (HOUR_MS, _SPREAD_MS // HOUR_MS)):
            run("DROP TABLE temp.model")
            metrics = "span_ms = 0 AND metric NOT IN ('status', 'tier', 'cause', 'label')"
            run(f"CREATE TEMP TABLE model AS SELECT * FROM ledger_tallies WHERE {metrics}")
            start, share = f"({now_ms() // span_ms + 1} - n) * {span_ms}", copies * span_ms / _SPREAD_MS
            copy(tables.tallies, count, span_ms=str(span_ms), start_ms=start, value=f"value * {share}")
        run(f"UPDATE ledger_tallies SET value = value * {copies} WHERE span_ms = 0")
    ledger.truncate_log()


def timed(name, work, runs):
    seconds = []
    for _ in range(runs):
        started = perf_counter()
        work()
        seconds.append(perf_counter() - started)
    click.echo(f"{name:<44}{median(seconds):8.3f} s  ({min(seconds):.3f} to {max(seconds):.3f})")


def cost(broker, jobs=50_000, postgres=None):
    """CPU and room for each job that the real pipeline translates at its first call, in batches of 50.

    Three ledgers read the same topics: one follows them as they are written, one catches up afterwards, and one is
    new, and so reads the dedupe table too. `postgres` is the URL of an empty database for the second.
    """
    with Arena(broker, US, in_flight=64, batch=50) as arena:
        pipeline, settings = arena.pipeline, load(arena.pipeline.config_path, {})
        urls = [f"sqlite:///{pipeline.folder}/{name}.db" for name in ("following", "behind", "new")]
        following, behind, new = (
            arena.enter_context(Ledger(replace(settings, ledger=LedgerSettings(url=url))))
            for url in (urls[0], postgres or urls[1], urls[2])
        )
        behind.catch_up()
        empty_bytes = _stored_bytes(behind)
        role = psutil.Process(pipeline.start("ledger", state="ledger", config={"ledger": {"url": urls[0]}}).pid)
        arena.wait_for(lambda: not following.freshness().stale)
        arena.send(jobs)
        idle_s = sum(role.cpu_times()[:2])
        arena.start()
        arena.await_calls(jobs)
        arena.wait_for(lambda: _is_whole(following, jobs))
        seconds = {"the pipeline": arena.cpu_s(), "following": sum(role.cpu_times()[:2]) - idle_s}
        for process in pipeline.processes:
            process.terminate()
        for name, ledger in {"catching up": behind, "a new ledger": new}.items():
            started_s = process_time()  # of every thread, so with the Kafka client's
            ledger.catch_up()
            seconds[name] = process_time() - started_s
            assert _is_whole(ledger, jobs)
        return {f"CPU µs/job, {name}": each / jobs * 1e6 for name, each in seconds.items()} | {
            f"bytes/job besides text, {name}": (_stored_bytes(ledger) - empty - _text_bytes(ledger)) / jobs
            for name, ledger, empty in (("following", following, 0), ("catching up", behind, empty_bytes))
        }


def _is_whole(ledger, jobs):
    with ledger.read() as connection:
        events = counts(connection, "events")
    return [events.get(kind) for kind in ("scheduled", "attempt", "success")] == [jobs] * 3


def _stored_bytes(ledger):
    """Tables and indexes, with their free room."""
    if ledger.is_sqlite:
        assert ledger.truncate_log()
        return ledger.file.stat().st_size
    with ledger.read() as connection:
        return connection.exec_driver_sql("SELECT pg_database_size(current_database())").scalar()


def _text_bytes(ledger):
    with ledger.read() as connection:
        rows = connection.execute(select(*tables.jobs.c[TEXT_FIELDS]))
        return sum(len(text.encode()) for row in rows for text in row if text)


def reads(ledger, runs):
    for name, read in {
        "overview": lambda: overview(ledger),
        "series, 24 hours": lambda: series(ledger, "events", 24 * HOUR_MS),
        "dead letters, first page": lambda: dead_letters.page(ledger),
        "dead letters, groups": lambda: dead_letters.groups(ledger),
        "dead letters of a tenant, groups": lambda: dead_letters.groups(ledger, JobFilter(tenant="tenant-3")),
        "dead letters with a label": lambda: dead_letters.page(ledger, JobFilter(label="vendor")),
        "dead letters, search with no match": lambda: dead_letters.page(ledger, JobFilter(search="refund")),
        "dead letters, search beyond ASCII": lambda: dead_letters.page(ledger, JobFilter(search="größe")),
        "one job's story": lambda: timeline_of(ledger, *jobs.find(ledger, "job4-7")),
        "timeouts and their stages": lambda: (timeouts.timeouts(ledger), timeouts.stages(ledger)),
    }.items():
        timed(name, read, runs)


@click.command()
@click.option("--jobs", "size", default=1_000_000, show_default=True, help="In the ledger that is read; 0 to skip.")
@click.option("--translated", default=0, help="Also measure the cost of this many jobs, as `make bench` does.")
@click.option("--postgres", metavar="URL", help="Catch up in this empty database instead of SQLite.")
@click.option("--runs", default=5, show_default=True)
def main(size, translated, postgres, runs):
    with (
        tempfile.TemporaryDirectory() as name,
        Broker((folder := Path(name)) / "kafka") as broker,
        Pipeline(broker.bootstrap, PROVIDERS["default"]["url"], folder) as pipeline,
    ):
        tables_ = {"topics": {"partitions": 12, "format": "avro"}, "retry": {"tiers": None}, "providers": PROVIDERS}
        pipeline.configure(tables_, ledger={"url": f"sqlite:///{folder}/large.db"})
        pipeline.setup()
        settings = load(pipeline.config_path, {})
        if size:
            with Ledger(settings) as ledger:
                ledger.catch_up()
                timed(f"fill with {size:,} jobs", lambda: fill(ledger, size), 1)
                click.echo(f"The file has {(folder / 'large.db').stat().st_size / 1e9:.1f} GB.")
                reads(ledger, runs)
            for words in ("status", "trace job4-7", "dlq list", "dlq list --json"):
                line = [*COMMAND, "--config", pipeline.config_path, *words.split()]
                options = {"env": environment(), "stdout": subprocess.DEVNULL, "check": True}
                timed(f"retranslate {words}", lambda line=line, options=options: subprocess.run(line, **options), runs)
        if translated:
            for name, figure in cost(broker, translated, postgres).items():
                click.echo(f"{name:<44}{figure:8,.0f}")


if __name__ == "__main__":
    main()
