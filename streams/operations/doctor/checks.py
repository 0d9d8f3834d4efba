"""Checking a set-up from end to end. No check raises: what stops one is its finding."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from confluent_kafka import KafkaException

from streams.config.providers import ProviderSettings
from streams.config.settings import Settings
from streams.core.calls import Failure
from streams.errors import RetranslateError
from streams.kafka import clients
from streams.operations.doctor import findings
from streams.operations.doctor.cluster import Cluster
from streams.operations.doctor.findings import MAX_SKEW_MS, Finding
from streams.wording import counted

_REACH = "Check that the brokers run, and bootstrap.servers and the security settings under [kafka]."
_PROVIDER_FIXES = {
    "auth": "Check its url and api_key.",
    "quota": "Raise its allowance with the vendor. Jobs wait until then.",
    "transient": "Check its url, and that it is up and can be reached from this host.",
    "rate_limited": "Set requests_per_second within the vendor's limit.",
}


def examine(settings: Settings, *, probe: bool) -> Iterator[Finding]:
    yield from _kafka(settings)
    if not settings.providers:
        fix = 'Add [providers.default] with a kind, such as kind = "http".'
        yield Finding("error", "providers", "No provider is configured.", fix)
    for name, provider in settings.providers.items():
        check, fix = f"provider {name}", f"Correct [providers.{name}]."
        if probe:
            yield from _checked(check, partial(_probe, name, provider), "It translated the probe.", fix)
        else:
            yield Finding("skipped", check, "It was not probed.")
    fix = "Set state.dir to a folder that this user may write to."
    yield from _checked("state", partial(_state, settings), f"{settings.state_dir()} is writable.", fix)
    if settings.ledger and settings.ledger.url:
        yield from _checked("ledger", partial(_ledger, settings), "The database answers.", "Check ledger.url.")
    if settings.documents.parsers:
        yield from _checked("parsers", partial(_parsers, settings), "Each program is installed.", "")


def _kafka(settings: Settings) -> Iterator[Finding]:
    try:
        cluster = Cluster(settings, clients.admin(settings))
    except (RetranslateError, KafkaException) as error:
        yield Finding("error", "kafka", _error_text(error), _REACH)
        return
    yield Finding("ok", "kafka", f"The cluster answers, with {counted(cluster.brokers, 'broker')}.")
    checks: list[tuple[str, Callable[[], Iterable[Finding]], str]] = [
        ("topics", cluster.existence, "All exist."),
        ("settings", lambda: findings.overrides(settings, cluster.topics, cluster.brokers), "Every override applies."),
        ("partitions", cluster.partitions, "The tiers, control and the table agree."),
        ("compaction", lambda: findings.compaction(settings, cluster.topics), "Only the table is compacted."),
        ("retention", cluster.retention, "Every topic keeps its records long enough."),
        ("sizes", lambda: findings.sizes(settings, cluster.topics), "No topic is smaller than it must be."),
        ("replication", lambda: findings.replication(cluster.topics, cluster.brokers), "It suits this cluster."),
        ("rights", cluster.rights, "This user may use the topics, the groups and transactions."),
        ("clock", cluster.clock, f"This host is within {MAX_SKEW_MS / 1000:g} s of a broker."),
    ]
    for check, run, fine in checks:
        if cluster.present or check in ("topics", "clock"):
            yield from _checked(check, run, fine, "See to the other findings first. " + _REACH)
        else:
            yield Finding("skipped", check, "None of the topics exists.")


def _checked(check: str, run: Callable[[], Iterable[Finding]], fine: str, fix: str) -> list[Finding]:
    """`fix` is for the case that the check itself cannot be made."""
    found: list[Finding] = []
    try:
        found += run()
    except (RetranslateError, KafkaException, OSError) as error:
        found.append(Finding("error", check, _error_text(error), fix))
    return found or [Finding("ok", check, fine)]


def _error_text(error: Exception) -> str:
    return f"Kafka answers: {clients.sentence(error)}." if isinstance(error, KafkaException) else str(error)


def _probe(name: str, settings: ProviderSettings) -> Iterator[Finding]:
    from streams.providers.client import Provider

    async def probe() -> object:
        provider = Provider(name, settings)
        try:
            return await provider.probe()
        finally:
            await provider.aclose()

    if isinstance(failure := asyncio.run(probe()), Failure):
        kind, check = failure.failure_class, f"provider {name}"
        detail = f"The probe failed as {kind} ({failure.code}). {failure.message[:200]}".strip()
        # Any other answer shows that it is up, and takes the key.
        broken = kind in ("auth", "quota", "transient")
        fix = _PROVIDER_FIXES.get(kind, "None is needed if it is not meant to translate English into Spanish.")
        yield Finding("error" if broken else "warning", check, detail, failure.advice or fix)


def _state(settings: Settings) -> list[Finding]:
    settings.state_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=settings.state_dir()):
        return []


def _ledger(settings: Settings) -> list[Finding]:
    from streams.ledger.database import Database

    with Database(settings):
        return []


def _parsers(settings: Settings) -> Iterator[Finding]:
    for suffix, (program, *_) in settings.documents.parsers.items():
        if not shutil.which(program):
            detail = f"{program}, the parser for {suffix}, is not on this host."
            yield Finding("error", "parsers", detail, "Install it, or give its full path in [documents.parsers].")
