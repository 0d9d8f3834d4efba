"""`make bench`: retranslate beside the Java peers, on one broker and one stub, in several rounds."""

import os
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

import click

from streams.local.process import exit_on_signals
from tests.bench import measures, plan
from tests.bench.arena import HERE, PEERS, REFERENCE, US
from tests.bench.chart import draw
from tests.bench.kafka import Kafka
from tests.bench.report import Report


def attempt(report, label, work):
    """Returns None if it failed, which is noted and stops nothing else."""
    click.echo(f"{label} ...", err=True)
    try:
        return work()
    except Exception as error:
        traceback.print_exception(error, limit=-3)
        report.failures.append(f"{label}: {type(error).__name__}: {error}")
        return None


def build(peer):
    return subprocess.run(["bash", HERE / "peers" / "build.sh", peer], check=True)


@click.command(
    help=f"Run the measures NAMES. By default: {', '.join(plan.DEFAULT)}. The others: {', '.join(plan.EXTRA)}."
)
@click.argument("names", nargs=-1, type=click.Choice(plan.DEFAULT + plan.EXTRA), metavar="[NAMES]...")
@click.option("--all", "everything", is_flag=True, help="Every measure.")
@click.option("--runs", type=click.IntRange(1), default=3, show_default=True, help="Rounds.")
@click.option("--scale", type=click.FloatRange(0.05), default=1.0, help="Times the sizes. Below 1 it is only a trial.")
@click.option("--alone", is_flag=True, help="Leave the peers out.")
@click.option("--output", type=Path, default=Path("build/bench"), show_default=True)
def main(names, everything, runs, scale, alone, output):
    exit_on_signals(130)
    names = set(plan.DEFAULT + plan.EXTRA if everything else names or plan.DEFAULT)
    output.mkdir(parents=True, exist_ok=True)
    started_s = time.monotonic()
    with tempfile.TemporaryDirectory() as folder, Kafka(Path(folder)) as kafka:
        known = plan.cases(kafka, scale, lambda *figure: report.latest(*figure))
        cases = [case for case in known if names.intersection(case.names) and not (alone and case.who in PEERS)]
        report = Report(cases)
        for peer in sorted({PEERS[case.who][0] for case in cases if case.who in PEERS}):
            if not attempt(report, f"Building the peer {peer}, with Maven", lambda peer=peer: build(peer)):
                cases = [case for case in cases if case.who not in PEERS or PEERS[case.who][0] != peer]
        attempt(report, "Warming the broker up", lambda: measures.backlog(kafka, US, 3000))
        todo = [(number, case) for number in range(runs) for case in cases if not (number and case.once)]
        for done, (number, case) in enumerate(todo, 1):
            label = f"[{done}/{len(todo)}] {case.title}: {case.who}"
            # Starting does nothing unless the broker has died.
            if figures := attempt(report, label, lambda case=case: kafka.start() or case.run()):
                report.add(case, number, figures)
                shown = "; ".join(f"{name} {value:,.1f}" for name, value in [*figures.items()][:4])
                click.echo(f"  {shown} (at {time.monotonic() - started_s:.0f} s)", err=True)
            (output / "results.json").write_text(report.as_json(scale=scale, cores=os.cpu_count()))
    rates = [row for row in report.rows() if row["measure"] in (plan.SINGLE, plan.BATCH) and row["figure"] == "jobs/s"]
    if rates:
        (output / "performance.svg").write_text(draw(rates))
    click.echo(f"\n{report.as_table()}\n")
    click.echo(f"Unless a measure says otherwise, a ratio is to the reference's figure in the same round: {REFERENCE}.")
    click.echo(f"That took {(time.monotonic() - started_s) / 60:.1f} minutes. The figures are in {output}.")
    if scale < 1:
        click.echo("This was a trial: at this scale too few jobs are open to keep retranslate busy.")
    for failure in report.failures:
        click.echo(f"FAILED: {failure}")
    sys.exit(bool(report.failures))


main()
