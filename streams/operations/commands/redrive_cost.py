"""What a redrive would send, from the texts that the ledger has."""

from base64 import b64decode
from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import select

from streams import progress
from streams.core import keys
from streams.core.job import Command, Job, with_provider
from streams.ledger.bulk import chunks
from streams.ledger.database import Database
from streams.ledger.records import Letter
from streams.ledger.tables import jobs
from streams.operations.cost import Bill
from streams.operations.replay.dry_run import NO_ORIGIN, DryRunClassifier, usual_topology

_COLUMNS = (
    *("job_key", "tenant", "provider", "fallback_from", "language_from", "language_to", "format"),
    *("characters", "source_text", "letter"),
)


def redrive_bill(ledger: Database, job_keys: Iterable[str], command: Command, moved: Mapping[str, str]) -> Bill:
    """Of the dead letters as `command` corrects them. `moved` has, by job key, a provider in place of its own."""
    classifier = DryRunClassifier(replace(ledger.settings, registry=None), usual_topology())
    with closing(Bill(ledger.settings)) as bill, ledger.read() as connection:
        for chunk in chunks(progress.track(job_keys, "Working out the cost", "jobs"), 200):
            for row in connection.execute(select(*jobs.c[_COLUMNS]).where(jobs.c.job_key.in_(chunk))):
                provider, text = row.fallback_from or row.provider or "", command.text or row.source_text
                goes_to = command.provider or moved.get(row.job_key, provider)
                if not text or not row.language_to:
                    if row.characters:
                        bill.add_unknown(goes_to, row.characters)
                    continue
                language_from = row.language_from if command.language_from is None else command.language_from
                reported = _reported(classifier, row.job_key, row.letter)
                job = replace(
                    reported or Job(key=row.job_key, origin=NO_ORIGIN, original=None, provider=provider),
                    text=text,
                    tenant=row.tenant,
                    language_from=keys.language(language_from),
                    language_to=keys.language(command.language_to or row.language_to),
                    format=row.format,
                )
                fresh = command.fresh_key or reported is None  # one whose options are unknown may share nothing
                bill.add(with_provider(job, goes_to), fresh=fresh)
    return bill


def _reported(classifier: DryRunClassifier, job_key: str, letter: str | None) -> Job | None:
    """The job as its failure event has it: the ledger keeps its options nowhere else."""
    original: Any = letter and msgspec.json.decode(letter, type=Letter).original
    if not original:
        return None
    key, value = _bytes(original["key"]), _bytes(original["value"])
    headers = [(header["key"], _bytes(header["value"])) for header in original["headers"]]
    decisions = classifier.decide(NO_ORIGIN, key, value, headers)
    return next((decision.job for decision in decisions if decision.job.key == job_key), None)


def _bytes(value: str | None) -> bytes | None:
    return None if value is None else b64decode(value)
