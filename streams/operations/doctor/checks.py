"""Checking a set-up from end to end. No check raises: what stops one is its finding."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from confluent_kafka import KafkaException

from streams.config.settings import Settings
from streams.errors import RetranslateError
from streams.kafka import clients
from streams.operations.doctor import findings
from streams.operations.doctor.cluster import Cluster
from streams.operations.doctor.findings import MAX_SKEW_MS, Finding
from streams.operations.doctor.pairs import Pair
from streams.wording import counted

_REACH = "Check that the brokers run, and bootstrap.servers and the security settings under [kafka]."


def examine(settings: Settings, *, probe: bool, pairs: Sequence[Pair] = ()) -> Iterator[Finding]:
    yield from _kafka(settings)
    if not settings.providers:
        fix = 'Add [providers.default] with a kind, such as kind = "http".'
        yield Finding("error", "providers", "No provider is configured.", fix)
    if probe:
        from streams.operations.doctor import providers  # the HTTP libraries are slow to import

        yield from providers.examine(settings, pairs)
    else:
        yield from (Finding("skipped", f"provider {name}", "It was not probed.") for name in settings.providers)
    fix = "Set state.dir to a folder that this user may write to."
    yield from _checked("state", partial(_state, settings), f"{settings.state_dir()} is writable.", fix)
    if settings.ledger and settings.ledger.url:
        yield from _checked("ledger", partial(_ledger, settings), "The database answers.", "Check ledger.url.")
    if settings.terms.file or settings.terms.keep:
        yield from _checked("terms", partial(_terms, settings), "All can be used.", "Correct the file, or [terms].")
    if settings.sink:
        from streams.operations.doctor import sink

        yield from _checked(
            "sink", partial(sink.examine, settings, settings.sink), "", "Check [sink] and its database."
        )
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


def _state(settings: Settings) -> list[Finding]:
    settings.state_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=settings.state_dir()):
        return []


def _ledger(settings: Settings) -> list[Finding]:
    from streams.ledger.database import Database

    with Database(settings):
        return []


def _terms(settings: Settings) -> list[Finding]:
    settings.masker()
    return []


def _parsers(settings: Settings) -> Iterator[Finding]:
    for suffix, (program, *_) in settings.documents.parsers.items():
        if not shutil.which(program):
            detail = f"{program}, the parser for {suffix}, is not on this host."
            yield Finding("error", "parsers", detail, "Install it, or give its full path in [documents.parsers].")
