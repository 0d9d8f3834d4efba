"""Taking from the dedupe table what the outcome topics may no longer say: states, labels, purges and pauses."""

from msgspec.structs import asdict
from sqlalchemy import Connection, select

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core.job import Job, without_payload
from streams.core.table import JOB, PROVIDER, ROW
from streams.kafka.changelog import Changelog
from streams.ledger.bulk import chunks, upsert
from streams.ledger.current import CurrentChanges
from streams.ledger.entries import Entries, remove
from streams.ledger.projecting.fold import seed
from streams.ledger.records import Entry, ProviderFlag
from streams.ledger.tables import jobs, providers
from streams.wire import internal


def seed_from_table(connection: Connection, settings: Settings, changelog: Changelog) -> None:
    """Only the rows are held in memory. The payloads, which are far larger, are read in a second pass."""
    rows: dict[str, bytes] = {}
    pauses: dict[tuple[str, int], ProviderFlag] = {}
    for change in changelog.changes(ROW, PROVIDER):
        name, partition, is_row = change.name, change.partition, change.key.startswith(ROW)
        if is_row and change.value:
            rows[name] = change.value
        elif is_row:
            rows.pop(name, None)
        elif change.value:
            state = internal.decode_provider(change.value)
            flag = ProviderFlag(provider=name, kind="pause", partition=partition, active=state.paused)
            flag.operator, flag.detail, flag.since_ms = (
                state.operator or None,
                state.note or None,
                state.stopped_since_ms,
            )
            pauses[name, partition] = flag
    upsert(connection, providers, [asdict(flag) for flag in pauses.values()])

    reported = connection.scalars(select(jobs.c.job_key).where(jobs.c.round > 0))
    remove(connection, [key for key in reported if key not in rows])
    if not rows:
        return
    tiers, now = settings.retry.tier_names, now_ms()
    redriven: dict[str, Job] = {}
    payloads = ((job.name, job.value) for job in changelog.changes(JOB) if job.value and job.name in rows)
    for chunk in chunks(payloads, 500):
        entries, current = Entries(connection, {key for key, _ in chunk}), CurrentChanges()
        for key, payload in chunk:
            entry = entries.by_key.get(key) or Entry(job_key=key)
            row, job = internal.decode_row(rows[key]), internal.decode_job(payload)
            entries.by_key[key] = seed(entry, row, job, tiers, now)
            if row.round == 1:
                current.add_row(row, job)
            else:  # a redrive may have changed its language, so only its last payload counts
                redriven[key] = without_payload(job)
        entries.save()
        current.save(connection)
    current = CurrentChanges()
    for key, job in redriven.items():
        current.add_row(internal.decode_row(rows[key]), job)
    current.save(connection)
