"""`make simulate`: many seeds, or one again. Exits 1 at a breach, and prints the command that replays it."""

import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import click

from tests.simulation import checks, faults
from tests.simulation.run import simulate


def judge(seed, **size):
    try:
        world = simulate(seed, **size)
    except Exception:
        return Counter(), [f"crashed: {traceback.format_exc()}"]
    evidence = world.evidence
    totals = Counter(jobs=len({record.event.id for record in evidence.inputs}), faults=len(evidence.faults))
    totals.update(successes=len(evidence.successes), commands=len(evidence.commands))
    totals["dead letters"] = len(evidence.dead_letters)
    totals["interrupted calls"] = sum(audit.kind == "interrupted" for audit in evidence.audits)
    return totals, checks.breaches(world)


@click.command()
@click.option("--seed", default=0, show_default=True, help="The first one.")
@click.option("--seeds", default=1000, show_default=True)
@click.option("--jobs", default=1000, show_default=True, help="For each seed.")
@click.option("--faults", "fault_count", default=12, show_default=True, help="For each seed.")
@click.option("--only", multiple=True, type=click.Choice(list(faults.KINDS)), help="A kind of fault; may be repeated.")
@click.option("--processes", type=int, help="By default, one for each core.")
def main(seed, seeds, jobs, fault_count, only, processes):
    """Run real engines on a virtual clock through seeded faults, and check the guarantees."""
    totals, failed, started_s, numbers = Counter(), 0, time.monotonic(), range(seed, seed + seeds)
    size = " ".join([f"--seeds 1 --jobs {jobs} --faults {fault_count}", *(f"--only {kind}" for kind in only)])
    with ProcessPoolExecutor(processes) as pool:
        results = pool.map(partial(judge, jobs=jobs, fault_count=fault_count, only=only), numbers)
        for done, (number, (counted, breaches)) in enumerate(zip(numbers, results, strict=True), 1):
            totals += counted
            if breaches:
                failed += 1
                click.echo("\n  ".join([f"make simulate ARGS='--seed {number} {size}'", *breaches[:5]]))
            if done % 50 == 0:
                click.echo(f"{done} of {seeds} seeds, {failed} with a breach", err=True)
    click.echo(", ".join(f"{count:,} {name}" for name, count in totals.items()))
    click.echo(f"{failed} of {seeds} seeds had a breach, in {time.monotonic() - started_s:.0f} s.")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
