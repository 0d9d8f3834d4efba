"""Erasing a tenant's or a job's text wherever this product keeps it, and saying where Kafka still has a copy."""

from math import inf
from pathlib import Path
from typing import Any

from msgspec import Struct
from sqlalchemy import select

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core.table import JOB
from streams.documents.artifacts import erase as erase_artifacts
from streams.errors import ConfigError, RetranslateError
from streams.kafka import topology
from streams.kafka.changelog import Changelog
from streams.kafka.errors import explain_errors
from streams.ledger import fold
from streams.ledger.bulk import chunks
from streams.ledger.database import Database
from streams.ledger.entries import Entries
from streams.ledger.filters import JobFilter
from streams.ledger.jobs import conditions
from streams.ledger.ledger import Ledger
from streams.ledger.location import default_files
from streams.ledger.tables import jobs
from streams.operations import purge_tables, sending
from streams.operations.importing import snapshots
from streams.operations.plans import CommandPlan, Target, new_command
from streams.operations.sending import Receipt
from streams.sink.sink import Sink
from streams.wire.internal import decode_job
from streams.wording import counted

_METADATA_ONLY = ("audit", "timeout-evidence")


class PurgePlan(Struct, frozen=True):
    plan: CommandPlan  # also for jobs that the table has forgotten: other ledgers erase on the audited refusal
    keys: frozenset[str]
    documents: frozenset[str]  # those that have no text of their own, and so may have artifacts
    on_the_way: int  # jobs that no worker has taken from their tier yet, which a command cannot reach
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
    on_the_way: int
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
                in_table[key] = Target(key, characters=len(job.text))
            else:
                in_table.pop(key, None)
    query = select(jobs.c.job_key, jobs.c.round, jobs.c.characters)
    with ledger.read() as connection:
        in_ledger = connection.execute(query.where(*conditions(ledger, JobFilter(ids=ids, tenant=tenant)))).all()
    found: list[Any] = [*in_table.values(), *in_ledger]
    keys, documents = frozenset(j.job_key for j in found), frozenset(j.job_key for j in found if not j.characters)
    summary = (
        f"Erase the text of {counted(len(keys), 'job')} from the dedupe table, the ledger, translated documents and "
        "import snapshots. Those that are unfinished or dead are discarded. That is final."
    )
    on_the_way = sum(not entry.round and entry.job_key not in in_table for entry in in_ledger)
    commands = CommandPlan(
        command=new_command("purge", ""), targets=[Target(key) for key in sorted(keys)], summary=summary
    )
    return PurgePlan(commands, keys, documents, on_the_way, tenant, frozenset(ids))


def run(ledger: Ledger, purge: PurgePlan, operator: str, wait_s: float = 10.0) -> Purged:
    """Safe to repeat. The workers go first, so that none publishes an artifact after the others are deleted."""
    settings = ledger.settings
    receipt = sending.wait(ledger, sending.send(ledger, purge.plan, operator), wait_s)
    entries, in_ledger = erase_from_ledger(ledger, purge.keys)
    scratches: list[Path | None] = list(settings.state_dir().glob("worker-*/scratch")) or [None]
    try:
        artifacts = sum(erase_artifacts(settings.documents, key, at) for key in purge.documents for at in scratches)
    except OSError as error:
        raise RetranslateError(f"Cannot delete {error.filename}: {error.strerror}. Run the purge again.") from None
    rows, in_snapshots = snapshots.erase(settings, set(purge.keys), purge.tenant, purge.ids)
    in_tables = purge_tables.erase(settings.state_dir(), wait_s) if purge.keys else []
    sink_rows, in_sink = _erase_from_sink(settings, purge)
    still_in = [*in_tables, *in_ledger, *in_snapshots, *in_sink]
    return Purged(receipt, entries, artifacts, rows, sink_rows, purge.on_the_way, copies(ledger), still_in)


def _erase_from_sink(settings: Settings, purge: PurgePlan) -> tuple[int, list[str]]:
    if settings.sink is None:
        return 0, []
    try:
        with Sink(settings) as sink:
            return sink.purge(purge.keys, purge.tenant, purge.ids), []
    except RetranslateError as error:
        return 0, [f"The sink's tables. {error}"]


def erase_from_ledger(ledger: Database, keys: frozenset[str]) -> tuple[int, list[str]]:
    """Returns how many entries it erased, and the files that may still hold their text."""
    erased = 0
    for chunk in chunks(keys):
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
