"""What a redrive must look at besides its own jobs: their other languages, and the providers that there are."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import func, select

from streams import progress
from streams.config.settings import Settings
from streams.core import keys
from streams.errors import ConfigError
from streams.ledger import sent_commands
from streams.ledger.bulk import chunks
from streams.ledger.database import Database
from streams.ledger.tables import jobs
from streams.operations.commands.targets import Target
from streams.wording import counted


def refuse_merged_languages(ledger: Database, targets: Sequence[Target], tag: str | None) -> None:
    """An id's German job must not become a second Spanish one: both would be paid for, and German never be done."""
    language_to = keys.language(tag)
    changing = {target.job_key for target in targets if language_to and target.language_to != language_to}
    if not changing:
        return
    _refuse_while_another_waits(ledger, language_to)
    ids = {target.id for target in targets if target.id and target.job_key in changing}
    chosen, by_id = {target.job_key for target in targets}, defaultdict(list)
    size = func.coalesce(func.length(jobs.c.reported_text), jobs.c.characters).label("size")  # before any correction
    query = select(*jobs.c["job_key", "tenant", "id", "version", "language_to"], size)
    with ledger.read() as connection:
        for chunk in chunks(progress.track(sorted(ids), "Comparing the languages", "ids")):
            for job in connection.execute(query.where(jobs.c.id.in_(chunk), jobs.c.status != "discarded")):
                by_id[job.tenant, job.id].append(job)
    merged = []
    for (_, id_), of_id in by_id.items():
        # Another version or text of the id, such as an older one, may well have the language already.
        texts = {(job.version, job.size) for job in of_id if job.job_key in changing}
        languages = {job.language_to for job in of_id if job.job_key in chosen}
        others = (job for job in of_id if (job.version, job.size) in texts)
        if any(job.language_to == language_to for job in others):
            languages.add(language_to)
        if len(languages - {None}) > 1:
            merged.append(
                f"{id_} would have several jobs into {language_to} (now {', '.join(sorted(languages - {None}))})"
            )
    if merged:
        more = f", and so would {counted(len(merged) - 1, 'other id')}" if merged[1:] else ""
        raise ConfigError(
            f"The id {merged[0]}{more}. Choose only the jobs whose language is wrong, and discard those that "
            "another job covers."
        )


def _refuse_while_another_waits(ledger: Database, language_to: str) -> None:
    unanswered, _ = sent_commands.unanswered_and_answered(ledger)
    for command in unanswered:
        if command.language_to == language_to:
            raise ConfigError(
                f"A redrive into {language_to} by {command.operator} is waiting for a worker, and may cover the same "
                "ids. Try again once a worker has taken it up."
            )


def for_unknown_providers(settings: Settings, targets: Collection[Target]) -> tuple[dict[str, str], str]:
    """The provider that each job gets whose event named an unknown one, and a note on all such jobs."""
    known = list(settings.policy().providers)
    unknown = [target for target in targets if target.provider and target.provider not in known]
    # Only `invalid` shows that the pipeline does not know it either: this configuration may just lack it.
    moved = {target.job_key: known[0] for target in unknown if len(known) == 1 and target.reason == "invalid"}
    notes = []
    if moved:
        notes.append(f"Those that name an unknown provider ({len(moved):,}) go to {known[0]}, the only provider.")
    if names := sorted({target.provider or "" for target in unknown if target.job_key not in moved}):
        notes.append(
            f"There is no provider {', '.join(names[:5])} here. Unless the workers have it, its jobs are refused: "
            "choose another provider for them."
        )
    return moved, " ".join(notes)
