"""Erasing a tenant's or a job's text wherever this product keeps it, and saying where Kafka still has a copy."""

from math import inf
from pathlib import Path

from msgspec import Struct

from streams import progress
from streams.clock import now_ms
from streams.config.settings import Settings
from streams.config.sink import OWN_TABLE
from streams.core.table import JOB
from streams.documents.artifacts import erase as erase_artifacts
from streams.errors import ConfigError, RetranslateError
from streams.kafka import topology
from streams.kafka.changelog import Changelog
from streams.kafka.errors import explain_errors
from streams.ledger.bulk import chunks
from streams.ledger.database import Database
from streams.ledger.entries import Entries
from streams.ledger.filters import JobFilter
from streams.ledger.ledger import Ledger
from streams.ledger.location import default_files
from streams.ledger.projecting import fold
from streams.ledger.queries.jobs import conditions
from streams.operations.commands import purge_tables
from streams.operations.commands.plans import CommandPlan, new_command
from streams.operations.commands.sending import Receipt
from streams.operations.commands.targets import Target, find_targets, scope_of
from streams.operations.importing import snapshots
from streams.sink.sink import Sink
from streams.wire.internal import decode_job
from streams.wording import counted

_METADATA_ONLY = ("audit", "timeout-evidence")


class PurgePlan(Struct, frozen=True):
    plan: CommandPlan  # also for jobs that the table has forgotten: other ledgers erase on the audited refusal
    keys: frozenset[str]
    documents: frozenset[str]  # those that have no text of their own, and so may have artifacts
    in_tiers: frozenset[str]  # those that no worker has yet, and that it gets a copy of
    tenant: str | None
    ids: frozenset[str]


class TopicCopy(Struct, frozen=True):
    topic: str
    holds: str
    until_ms: int | None  # by the topic's settings; none if they set no limit


class Purged(Struct, frozen=True):
    table: Receipt
    ledger_entries: int
    artifacts: int
    snapshot_rows: int
    sink_rows: int
    on_the_way: int  # jobs that no worker has, and whose record was not found in their tier
    copies: list[TopicCopy]
    still_in: list[str]  # files and folders on this machine that may still hold the text


def plan(ledger: Ledger, tenant: str | None, ids: tuple[str, ...] = ()) -> PurgePlan:
    """Reads the whole dedupe table, which keeps a job's text for longer than the ledger may keep the job."""
    if not tenant and not ids:
        raise ConfigError("Say whose text to erase: a tenant, or ids.")
    named, in_table = set(ids), {}
    with explain_errors("read the dedupe table"):
        for change in Changelog(ledger.settings, ledger.admin).changes(JOB):
            key, job = change.name, decode_job(change.value) if change.value else None
            if job and tenant in (None, job.tenant or "") and (not named or key in named or job.id in named):
                in_table[key] = Target(
                    key, job.id, characters=len(job.text), tenant=job.tenant, language_to=job.language_to
                )
            else:
                in_table.pop(key, None)
    where = JobFilter(ids=ids, tenant=tenant)
    in_ledger = {target.job_key: target for target in find_targets(ledger, conditions(ledger, where), None)}
    targets = [target for _, target in sorted((in_ledger | in_table).items())]
    documents = frozenset(each.job_key for each in (*in_table.values(), *in_ledger.values()) if not each.characters)
    summary = (
        f"Erase the text of {counted(len(targets), 'job')} from the dedupe table, the ledger, translated documents and "
        f"import snapshots. Those that are unfinished or dead are discarded. {_about_the_sink(ledger.settings)}"
        f"That is final. {scope_of(where, targets)}"
    )
    commands = CommandPlan(command=new_command("purge", ""), targets=targets, summary=summary)
    in_tiers = frozenset(target.job_key for target in targets if target.round == 0)
    return PurgePlan(commands, frozenset(in_ledger | in_table), documents, in_tiers, tenant, frozenset(ids))


def _about_the_sink(settings: Settings) -> str:
    if settings.sink is None:
        return ""
    what = "erases its copy" if settings.sink.deliver else f"deletes their rows from its table `{OWN_TABLE}`"
    return f"The sink {what}, also for older jobs that match and that only it remembers. "


def may_match(settings: Settings, purge: PurgePlan) -> bool:
    """Snapshots and the sink remember a job for longer than the plan can see."""
    if purge.keys or snapshots.may_hold(settings, purge.tenant, purge.ids):
        return True
    if settings.sink is None:
        return False
    try:
        with Sink(settings) as sink:
            return bool(sink.remembered(purge.tenant, purge.ids))
    except RetranslateError:  # the purge will name it among what it could not erase
        return True


def finish(ledger: Ledger, purge: PurgePlan, receipt: Receipt, wait_s: float = 10.0) -> Purged:
    """Safe to repeat. The workers have had the plan first, so that none publishes an artifact after this."""
    settings = ledger.settings
    on_the_way = sum(refusal.job_key in purge.in_tiers for refusal in receipt.refused)
    entries, in_ledger = erase_from_ledger(ledger, purge.keys)
    scratches: list[Path | None] = list(settings.state_dir().glob("worker-*/scratch")) or [None]
    try:
        documents = progress.track(purge.documents, "Erasing translated documents", "jobs")
        artifacts = sum(erase_artifacts(settings.documents, key, at) for key in documents for at in scratches)
    except OSError as error:
        raise RetranslateError(f"Cannot delete {error.filename}: {error.strerror}. Run the purge again.") from None
    with progress.task("Erasing from import snapshots"):
        rows, in_snapshots = snapshots.erase(settings, set(purge.keys), purge.tenant, purge.ids)
    with progress.task("Erasing from the workers' tables"):
        in_tables = purge_tables.erase(settings.state_dir(), wait_s) if purge.keys else []
    sink_rows, in_sink = _erase_from_sink(settings, purge)
    still_in = [*in_tables, *in_ledger, *in_snapshots, *in_sink]
    return Purged(receipt, entries, artifacts, rows, sink_rows, on_the_way, copies(ledger), still_in)


def _erase_from_sink(settings: Settings, purge: PurgePlan) -> tuple[int, list[str]]:
    if settings.sink is None:
        return 0, []
    try:
        with progress.task("Erasing from the sink"), Sink(settings) as sink:
            return sink.purge(purge.keys, purge.tenant, purge.ids), []
    except RetranslateError as error:
        return 0, [f"The sink's tables. {error}"]


def erase_from_ledger(ledger: Database, keys: frozenset[str]) -> tuple[int, list[str]]:
    """Returns how many entries it erased, and the files that may still hold their text."""
    erased = 0
    for chunk in chunks(progress.track(keys, "Erasing from the ledger", "jobs")):
        with ledger.write() as connection:
            entries = Entries(connection, chunk)
            for entry in entries.by_key.values():
                fold.erase(entry)
            entries.save()
        erased += len(entries.by_key)
    still_in = ledger.erase_deleted_data()
    for default in dict.fromkeys(default_files(ledger.settings)):
        if ledger.file is None or ledger.file.resolve() != default.resolve():  # left from before `ledger.url` was set
            still_in += [str(file) for file in (default, Path(f"{default}-wal")) if file.exists()]
    return erased, still_in


def copies(ledger: Ledger) -> list[TopicCopy]:
    """By the settings that the brokers report, which need not be those that `setup` asked for."""
    names = {ledger.settings.topics.name(topic): topic for topic in topology.all_topics(ledger.settings)}
    with explain_errors("read the topics' retention"):
        configs = topology.topic_configs(ledger.admin, names)
    found, now = [], now_ms()
    for name, topic in names.items():
        life_ms = topology.record_life_ms(configs[name])
        holds = "metadata" if topic in _METADATA_ONLY else "text and metadata"
        found.append(TopicCopy(name, holds, now + int(life_ms) if life_ms < inf else None))
    return found
