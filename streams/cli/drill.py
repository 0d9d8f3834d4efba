"""`retranslate drill`."""

import secrets
import shutil
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streams.cli.shared.output import json_option, plain, print_json, print_table
from streams.errors import ConfigError, RetranslateError

if TYPE_CHECKING:
    from streams.drill.evidence import Evidence


@click.command()
@click.option("--seed", type=int, help="Fixes the load and the schedule of faults. Default: a new one.")
@click.option("--jobs", type=click.IntRange(100, 500_000), default=6000, show_default=True, help="Jobs to send.")
@click.option("--faults", type=click.IntRange(0, 10_000), default=24, show_default=True, help="Faults to inject.")
@click.option("--rate", type=click.IntRange(1, 10_000), default=100, show_default=True, help="Jobs a second.")
@click.option("--only", multiple=True, metavar="KIND", help="Inject only faults of this kind. May be repeated.")
@click.option("--documents/--no-documents", default=True, show_default=True, help="Make one job in 150 a document.")
@click.option("--keep", is_flag=True, help="Keep the logs and the evidence even if every guarantee holds.")
@json_option
def drill(
    seed: int | None,
    jobs: int,
    faults: int,
    rate: int,
    only: tuple[str, ...],
    documents: bool,
    keep: bool,
    as_json: bool,
) -> None:
    """Break a local pipeline of three brokers and three workers under load, and check the six guarantees.

    It needs Java 17 or later, reads no configuration and calls no real translation API. Exits 1 on a breach.
    """
    from streams.drill.cluster import running_cluster
    from streams.drill.faults import KINDS
    from streams.drill.run import Drill, DrillPlan
    from streams.local.process import exit_on_signals

    if unknown := [kind for kind in only if kind not in KINDS]:
        raise ConfigError(f"There is no fault called {plain(unknown[0])}: choose from {', '.join(KINDS)}.")
    seed = secrets.randbelow(1_000_000) if seed is None else seed
    plan = DrillPlan(seed, jobs, faults, rate, tuple(dict.fromkeys(only or KINDS)), documents)
    began, folder = time.monotonic(), Path(tempfile.mkdtemp(prefix="retranslate-drill-"))

    def say(line: str) -> None:
        click.echo(f"{time.monotonic() - began:5.0f} s  {line}", err=True)

    exit_on_signals(1)
    say(f"Seed {plan.seed}. Starting three brokers, with logs in {folder}.")
    try:
        with running_cluster(folder / "kafka", nodes=3) as cluster:
            run = Drill(plan, cluster, folder, say)
            run.run()
    except SystemExit:
        if not keep:
            shutil.rmtree(folder)
        raise
    except RetranslateError:
        if not any(path.suffix == ".log" for path in folder.rglob("*")):  # such as when there is no Java
            shutil.rmtree(folder)
        raise
    facts = {"seed": plan.seed, "seconds": round(time.monotonic() - began)}
    conclude(run.evidence, run.crashes, facts, folder, keep=keep, as_json=as_json)


def conclude(
    evidence: "Evidence", crashes: list[str], facts: dict[str, int], folder: Path, *, keep: bool, as_json: bool
) -> None:
    """Judge and print. The folder stays if it is asked for, or needed to find the cause of a failure."""
    from streams.drill.evidence import save
    from streams.drill.report import report

    found = report(evidence, crashes) | facts | {"kept": None}
    if keep or not found["passed"]:
        save(evidence, folder / "evidence.json.gz")
        found["kept"] = str(folder)
    else:
        shutil.rmtree(folder)
    (print_json if as_json else _show)(found)
    if not found["passed"]:
        raise RetranslateError(f"The drill failed with seed {found['seed']}: its logs and evidence are in {folder}.")


def _show(found: dict[str, Any]) -> None:
    guarantees = found["guarantees"]
    print_table(
        ["Guarantee", "Result", "Examined", "Breaches"],
        [(name, g["result"], f"{g['examined']:,} {g['unit']}", g["breaches"]) for name, g in guarantees.items()],
    )
    for line in [*(f"{name}: {each}" for name, g in guarantees.items() for each in g["examples"]), *found["crashes"]]:
        click.echo(plain(line))
    click.echo(
        f"\nSeed {found['seed']}: {found['jobs']:,} jobs through {sum(found['faults'].values())} faults "
        f"in {found['seconds']} s.\n"
        f"{found['successes']:,} successes, {sum(found['dead_letters'].values()):,} dead letters, "
        f"{found['duplicates']:,} duplicates.\n"
        f"{found['documents']:,} jobs were documents, and {sum(found['commands'].values()):,} commands were applied.\n"
        f"{found['billed_again_characters']:,} characters were billed again; "
        f"{found['possibly_billed_characters']:,} were audited as possibly billed."
    )
    if found["kept"]:
        click.echo(f"The logs and the evidence are in {found['kept']}.")
