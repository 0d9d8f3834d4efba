"""`retranslate doctor`."""

import sys
from collections.abc import Iterable
from dataclasses import asdict

import click

from streams.cli.shared.output import json_option, plain, print_json, settings
from streams.errors import ConfigError
from streams.operations.doctor import pairs
from streams.operations.doctor.checks import examine
from streams.operations.doctor.findings import Finding

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


@click.command()
@click.option("--no-probe", is_flag=True, help="Do not have each provider translate a sentence.")
@click.option("--pair", "named", multiple=True, metavar="FROM:TO", help="Probe with these languages; may be repeated.")
@json_option
def doctor(no_probe: bool, named: tuple[str, ...], as_json: bool) -> None:
    """Check the topics, rights, clock and providers, and say how to fix what is wrong. Exits 1 on an error."""
    if no_probe and named:
        raise ConfigError("--pair is for the probe, which --no-probe leaves out.")
    languages = [pairs.parse(text) for text in named]
    findings: Iterable[Finding]
    try:
        findings, failed = examine(settings(), probe=not no_probe, pairs=languages), 1
    except ConfigError as error:
        findings = [
            Finding("error", "configuration", str(error), "Correct it; nothing else can be checked until then.")
        ]
        failed = error.exit_status
    seen = []
    for finding in findings:
        seen.append(finding)
        if not as_json:
            level = click.style(f"{finding.level:<8}", fg=_COLOURS.get(finding.level))
            click.echo(f"{level} {plain(finding.check):<17} {plain(finding.detail)}")
            if finding.fix:
                click.echo(f"{'':<26} Fix: {plain(finding.fix)}")
    ok = all(finding.level != "error" for finding in seen)
    if as_json:
        print_json({"ok": ok, "findings": [asdict(finding) for finding in seen]})
    if not ok:
        sys.exit(failed)
