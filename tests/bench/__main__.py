"""`make bench`: retranslate beside the Java peers, on one broker and one stub, several times each."""

import json
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

import click

from streams.local.broker import Broker
from tests.bench import measures
from tests.bench.arena import EAGER, HERE, NO_MEMORY, OPTIMISED, PEERS, REFERENCE, SPRING, TWO_OF_US, UNORDERED, US
from tests.bench.chart import draw

SINGLE, BATCH = "1 text a call, 50 ms, 256 in flight", "50 texts a call, 50 ms, 64 in flight"
EVERYONE = [US, REFERENCE, UNORDERED, SPRING]


def plan(broker, results):
    """By name: a title, who takes part, and one run."""

    def single(who):
        return measures.throughput(broker, who, 1500 if who == SPRING else 30_000)

    def batch(who, jobs=100_000):
        return measures.throughput(broker, who, jobs, in_flight=64, batch=50)

    def half_load():
        return round(median(results.get(SINGLE, {}).get(US, {}).get("jobs/s") or [single(US)["jobs/s"]]) / 2)

    return {
        "single": (SINGLE, [US, NO_MEMORY, TWO_OF_US, REFERENCE, OPTIMISED, UNORDERED, SPRING], single),
        "batch": (BATCH, [US, NO_MEMORY, TWO_OF_US, UNORDERED], batch),
        "slow": (
            "Use of a slow provider: 200 ms, 64 in flight",
            EVERYONE,
            lambda who: measures.slow_provider(broker, who),
        ),
        "delay": ("From due to call, at half load", [US], lambda _: measures.delay(broker, half_load())),
        "kill": (
            "One kill -9, then a replay",
            [US, REFERENCE, EAGER, UNORDERED, SPRING],
            lambda who: measures.kill_and_replay(broker, who),
        ),
        "jobs": ("Ten times the jobs", [20_000, 200_000], lambda jobs: batch(US, jobs)),
        "table": ("Ten times the table", [100_000, 1_000_000], lambda rows: measures.on_a_table(broker, rows)),
        "memory": ("A million queued jobs and a million finished ones", [US], lambda _: measures.memory(broker)),
        "repeats": ("50,000 imported jobs of 5,000 texts", [US], lambda _: measures.repeats(broker)),
        "idle": ("Idle, both roles in one process", [US], lambda _: measures.idle(broker)),
    }


def spread(values):
    digits = 0 if max(map(abs, values)) >= 100 or all(isinstance(value, int) for value in values) else 1
    return "{:,.{d}f} ({:,.{d}f} to {:,.{d}f})".format(median(values), min(values), max(values), d=digits)


@click.command()
@click.argument("names", nargs=-1)
@click.option("--runs", default=3, show_default=True)
@click.option("--alone", is_flag=True, help="Leave the peers out.")
@click.option("--output", type=Path, default=Path("build/bench"), show_default=True)
def main(names, runs, alone, output):
    """Run the measures NAMES, or all: single, batch, slow, delay, kill, jobs, table, memory, repeats, idle."""
    if not alone:
        subprocess.run(["bash", HERE / "peers" / "build.sh"], check=True)
    output.mkdir(parents=True, exist_ok=True)
    results = {}
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
        measures.throughput(broker, US, 3000)  # warms the broker up
        known = plan(broker, results)
        for title, contenders, run in (known[name] for name in names or known):
            contenders = [who for who in contenders if not (alone and who in PEERS)]
            figures = {who: defaultdict(list) for who in contenders}
            for who in contenders * runs:  # in turn, so that a slow minute of the machine's hits everyone
                measured = run(who)
                click.echo(f"{who}: { {name: round(value, 1) for name, value in measured.items()} }", err=True)
                for name, value in measured.items():
                    figures[who][name].append(value)
            results[title] = figures
            click.echo(f"\n{title}: median (least to most) of {runs}")
            for who, by_name in figures.items():
                click.echo(f"  {who}: " + "; ".join(f"{name} {spread(values)}" for name, values in by_name.items()))
            (output / "results.json").write_text(json.dumps(results, indent=2))
    if SINGLE in results and BATCH in results:
        (output / "performance.svg").write_text(draw({title: results[title] for title in (SINGLE, BATCH)}))


main()
