import click

from streams.cli.output import settings


@click.command()
@click.option(
    "--role",
    "roles",
    multiple=True,
    type=click.Choice(["classifier", "worker"]),
    help="Run only this role; may be repeated.",
)
def run(roles: tuple[str, ...]) -> None:
    """Run the pipeline. SIGTERM drains the calls in flight and exits 0."""
    from streams.service import serve

    serve(settings(), list(dict.fromkeys(roles or ("classifier", "worker"))))
