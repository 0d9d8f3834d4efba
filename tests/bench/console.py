"""`python -m tests.bench.console`: how fast each page answers over HTTP, on a ledger of a million jobs."""

import tempfile
from statistics import median
from time import perf_counter

import click

from streams.ledger.ledger import Ledger
from streams.ledger.queries import dead_letters, jobs
from tests.bench.ledger import fill
from tests.console.support import mark_current, no_broker, serving
from tests.ledger.world import settings_for

TARGET_MS = 300


def addresses(ledger):
    [job] = jobs.find(ledger, "job4-7")
    return {
        "Overview": "/",
        "Overview, 24 hours": "/?window=24h",
        "Overview, 30 days": "/?window=30d",
        "Dead letters": "/dead-letters",
        "  second page": f"/dead-letters?after={dead_letters.page(ledger).next}",
        "  of one cause": "/dead-letters?reason=review&error_code=unchanged",
        "  of one tenant": "/dead-letters?tenant=tenant-3",
        "  with a label": "/dead-letters?label=vendor",
        "  of the last week": "/dead-letters?within=7d",
        "  search that all match": "/dead-letters?search=warehouse",
        "  search that few match": "/dead-letters?search=job4-77",
        "  search that none match": "/dead-letters?search=refund",
        "  search beyond ASCII": "/dead-letters?search=größe",
        "  search in Chinese": "/dead-letters?search=订单",
        "Unfinished jobs": "/unfinished",
        "  of one provider": "/unfinished?provider=default",
        "Discarded jobs": "/discarded",
        "Job": f"/jobs/{job.job_key}",
        "  by its id": "/jobs?id=job4-7",
        "  by its id in capitals": "/jobs?id=JOB4-7",
        "Timeouts": "/timeouts",
        "  of one stage, page 100": "/timeouts?stage=translate&offset=5000",
        "API reference": "/docs",
        "JSON status": "/api/v1/status",
    }


def measure(client, address, runs):
    """In milliseconds. The first run counts like the others."""
    taken = []
    for _ in range(runs):
        started = perf_counter()
        client.get(address, follow_redirects=True).raise_for_status()
        taken.append(1000 * (perf_counter() - started))
    return taken


@click.command()
@click.option("--jobs", "size", default=1_000_000, show_default=True)
@click.option("--runs", default=7, show_default=True)
@click.option("--keep", metavar="FILE", help="Keep the ledger in this file, and use it again if it is there.")
def main(size, runs, keep):
    with tempfile.TemporaryDirectory() as folder, no_broker() as address:
        settings = settings_for(f"sqlite:///{keep or f'{folder}/ledger.db'}", kafka={"bootstrap.servers": address})
        with Ledger(settings) as ledger, serving(ledger) as console:
            if not dead_letters.count(ledger):
                fill(ledger, size)
            mark_current(ledger)
            client, slow = console.client(console.token), []
            for name, path in addresses(ledger).items():
                taken = measure(client, path, runs)
                click.echo(f"{name:<28}{median(taken):6.0f} ms  ({min(taken):.0f} to {max(taken):.0f})")
                if median(taken) >= TARGET_MS:
                    slow.append(name.strip())
    if slow:
        raise click.ClickException(f"Not under {TARGET_MS} ms: {'; '.join(slow)}.")


if __name__ == "__main__":
    main()
