"""What a command would do, and cost. A plan fixes its jobs: one that matches later, or dies again, is left alone."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import select

from streams.config.settings import Settings
from streams.core import keys
from streams.core.job import MAX_LABELS, Action, Command
from streams.core.languages import tag_problem
from streams.errors import ConfigError
from streams.ledger.bulk import chunks
from streams.ledger.database import Database
from streams.ledger.descriptions import reason_words
from streams.ledger.filters import JobFilter
from streams.ledger.queries.jobs import conditions
from streams.ledger.tables import jobs
from streams.operations.commands.redrive_checks import for_unknown_providers, refuse_merged_languages
from streams.operations.commands.targets import Target, find_targets, scope_of
from streams.operations.cost import total_cost
from streams.operations.scope import tally
from streams.wording import counted, duration, priced

MAX_NOTE_CHARS = 1000
_LABEL = re.compile(r"[^\s,](?:[^,]{0,48}[^\s,])?")


class DamagedTranslation(ConfigError):
    """A typed translation has not kept the placeholders, tags or addresses of its source."""


class CommandPlan(Struct, frozen=True, kw_only=True):
    command: Command  # a template: sending adds the id, the operator and each target's own fields
    targets: list[Target]  # none for a pause or a resume
    summary: str  # for a person who is about to confirm
    characters: int = 0  # the most that it sends to be translated, if each job needs one call
    cost: float | None = None  # none unless every provider in it has a price
    repeated_characters: int = 0  # besides `characters`; each further worker may pay for them once
    rate: float | None = None  # jobs a second
    also_forgotten: list[str] = []  # of a rollback: jobs with nothing to withdraw, whose answers must leave the memory
    own_commands: dict[str, Command] = {}  # by job key, in place of the template
    name: str = ""  # if people know it by another than the template's action

    @property
    def action(self) -> str:
        return self.name or self.command.action


class Correction(Struct, frozen=True, kw_only=True):
    """What a redrive changes."""

    text: str | None = None
    language_from: str | None = None
    language_to: str | None = None
    provider: str | None = None
    fresh_key: bool = False


def redrive(
    ledger: Database,
    where: JobFilter,
    correction: Correction | None = None,
    *,
    limit: int | None = None,
    rate: float | None = None,
    note: str = "",
) -> CommandPlan:
    """With a limit, the oldest dead letters go first."""
    from streams.operations.commands.redrive_cost import redrive_bill  # the classifier would slow every command's start

    settings, fix = ledger.settings, correction or Correction()
    if fix.provider is not None:
        require_provider(settings, fix.provider)
    for tag, may_be_auto in ((fix.language_from, True), (fix.language_to, False)):
        keyed = keys.language(tag)
        if tag is None or (may_be_auto and not keyed) or keyed in settings.policy().mapped_tags:
            continue
        if problem := tag_problem(keyed):
            raise ConfigError(f"{tag[:50]!r} {problem}")
    targets = _dead(ledger, where, limit)
    if fix.text is not None:
        _require_one(targets, "A corrected text", fix.text)
        targets = [replace(target, characters=len(fix.text)) for target in targets]
    if rate is not None and not (0 < rate < math.inf and len(targets) / rate < settings.retry.max_age / 2):
        raise ConfigError("The rate must be above zero, and high enough to start every job in half of retry.max_age.")
    changes = {name: getattr(fix, name) for name in fix.__struct_fields__}
    command = replace(new_command("redrive", note, "dead"), **changes)
    language_to = keys.language(fix.language_to)
    refuse_merged_languages(ledger, targets, language_to)
    moved, about_providers = ({}, "") if fix.provider else for_unknown_providers(settings, targets)
    bill = redrive_bill(ledger, (target.job_key for target in targets), command, moved)
    cost = bill.cost if bill.characters else None
    notes = [f"Redrive {_described(targets)}: {priced(bill.characters, cost)}.", _causes_and_scope(where, targets)]
    notes += [bill.about_repeats(), about_providers, *[f"All go into {language_to}."] * bool(language_to)]
    if unsized := sum(not target.characters for target in targets):
        notes.append(f"That leaves out {counted(unsized, 'job')} of unknown size: documents, or events with no text.")
        notes.append("An event that could not be read as a job will be refused: send a corrected one.")
    if fix.fresh_key:
        notes.append("Under fresh keys, what was paid for before is paid again.")
    if rate:
        notes.append(f"At {rate:g} a second, the last starts in {duration(1000 * len(targets) / rate)}.")
    return CommandPlan(
        command=command,
        targets=targets,
        summary=" ".join(filter(None, notes)),
        characters=bill.characters,
        cost=cost,
        repeated_characters=bill.repeated_characters,
        rate=rate,
        own_commands={key: replace(command, provider=name) for key, name in moved.items()},
    )


def resolve(
    ledger: Database, where: JobFilter, translation: str, note: str = "", *, skip_checks: bool = False
) -> CommandPlan:
    """Raises DamagedTranslation unless the checks are skipped, which the plan and the audit then say."""
    from streams.core.text.judging.differences import explain_damage  # its patterns would slow every command's start

    targets = _dead(ledger, where)
    _require_one(targets, "A translation", translation)
    summary = f"Resolve {_described(targets)}: your translation becomes its success. "
    summary += _causes_and_scope(where, targets)
    with ledger.read() as connection:
        query = select(jobs.c.source_text, jobs.c.format, jobs.c.document_uri)
        job = connection.execute(query.where(jobs.c.job_key == targets[0].job_key)).first() if targets else None
    if job and not job.source_text and not job.document_uri:
        summary += " The ledger does not have its text, so placeholders and tags are not checked."
    elif job and job.source_text and (problem := explain_damage(job.source_text, translation, job.format)):
        if not skip_checks:
            raise DamagedTranslation(problem)
        summary += f" {problem} It is sent all the same."
        note = f"{note} (The checks of placeholders and tags were skipped.)".lstrip()
    return CommandPlan(
        command=replace(new_command("resolve", note, "dead"), text=translation), targets=targets, summary=summary
    )


def discard(ledger: Database, where: JobFilter, why: str, *, limit: int | None = None) -> CommandPlan:
    if not why.strip():
        raise ConfigError("Say why these are discarded: the reason goes on the audit.")
    targets = _dead(ledger, where, limit)
    summary = f"Discard {_described(targets)}. That is final: no redrive or replay translates a discarded job."
    summary += f" {_causes_and_scope(where, targets)}"
    return CommandPlan(command=new_command("discard", why, "dead"), targets=targets, summary=summary)


def label(ledger: Database, where: JobFilter, add: Sequence[str] = (), remove: Collection[str] = ()) -> CommandPlan:
    """Leaves out the dead letters that it would not change."""
    if not add and not remove:
        raise ConfigError("Name a label to add, or one to remove.")
    if bad := [name for name in add if not (_LABEL.fullmatch(name) and name.isprintable())]:
        raise ConfigError(f"{bad[0]!r} is not a label: use 1 to 50 characters, with no comma and no space at the ends.")
    targets = []
    for target in _dead(ledger, where):
        labels = tuple(name for name in dict.fromkeys([*target.labels, *add]) if name not in remove)
        if len(labels) > MAX_LABELS:
            raise ConfigError(f"A job can have at most {MAX_LABELS} labels.")
        if labels != target.labels:
            targets.append(target)
    # Not the whole list, which would undo what someone else has done since.
    command = replace(new_command("label", "", "dead"), add_labels=list(add), remove_labels=list(remove))
    summary = f"Label {_described(targets)}. {_causes_and_scope(where, targets)}"
    return CommandPlan(command=command, targets=targets, summary=summary)


def rollback(ledger: Database, where: JobFilter, why: str = "", given: Collection[str] = ()) -> CommandPlan:
    """A text that a person typed, or that was copied, is no part of a provider's bad run.

    `given` are the keys of jobs that had an answer of the run, whenever they ended and whoever finished them.
    """
    if not (where.ids or where.import_id or (where.provider and where.since_ms is not None)):
        raise ConfigError("Say which results: a provider with a start time, an import, or ids.")
    by_provider = [] if where.ids else [jobs.c.resolved_by.is_(None)]
    if where.provider and not where.ids:
        by_provider.append(jobs.c.copied.is_(None))
    targets = find_targets(ledger, [*conditions(ledger, where, "success"), *by_provider], None)
    at_any_time, others = replace(where, provider=None, since_ms=None, until_ms=None), list[str]()
    for chunk in chunks(sorted({*given} - {target.job_key for target in targets})):
        these = [*conditions(ledger, at_any_time), jobs.c.job_key.in_(chunk)]
        more = find_targets(ledger, [*these, jobs.c.status == "success", *by_provider], None)
        targets += more
        others += {target.job_key for target in find_targets(ledger, these, None)} - {each.job_key for each in more}
    if where.provider and not targets:  # one that has results may have left the configuration since
        require_provider(ledger.settings, where.provider)
    again = priced(*price(ledger.settings, targets, None))
    summary = (
        f"Withdraw {counted(len(targets), 'translation')}, each with a dead letter that says so. "
        f"That costs nothing; a later redrive of them all sends at most {again}. The memory forgets their answers. "
        f"{scope_of(where, targets)}"
    )
    return CommandPlan(
        command=new_command("withdraw", why, "succeeded"), targets=targets, summary=summary, also_forgotten=others
    )


def pause(settings: Settings, provider: str | None, why: str = "") -> CommandPlan:
    """No name means the provider that an event without one gets."""
    name = require_provider(settings, provider)
    summary = f"Pause {name}: no new call is made, and its jobs wait without growing older."
    return CommandPlan(command=replace(new_command("pause", why), provider=name), targets=[], summary=summary)


def resume(settings: Settings, provider: str | None, why: str = "") -> CommandPlan:
    name = require_provider(settings, provider)
    summary = f"Resume {name}: the jobs that wait for it are sent."
    return CommandPlan(command=replace(new_command("resume", why), provider=name), targets=[], summary=summary)


def new_command(action: Action, note: str, state: str | None = None) -> Command:
    if len(note) > MAX_NOTE_CHARS:
        raise ConfigError(f"A reason can have at most {MAX_NOTE_CHARS:,} characters.")
    return Command(id="", action=action, operator="", state=state, note=note)


def _dead(ledger: Database, where: JobFilter, limit: int | None = None) -> list[Target]:
    return find_targets(ledger, conditions(ledger, where, "dlq"), limit)


def _described(targets: list[Target]) -> str:
    return counted(len(targets), "dead letter")


def _causes_and_scope(where: JobFilter, targets: list[Target]) -> str:
    causes = tally(Counter(reason_words(target.reason) for target in targets))
    return f"Causes: {causes}. " * bool(causes) + scope_of(where, targets)


def price(settings: Settings, targets: list[Target], provider: str | None) -> tuple[int, float | None]:
    sizes: Counter[str] = Counter()
    for target in targets:
        if target.characters:
            sizes[provider or target.provider or ""] += target.characters
    return sizes.total(), total_cost(settings, sizes) if sizes else None


def _require_one(targets: list[Target], what: str, text: str) -> None:
    if len(targets) > 1:
        raise ConfigError(f"{what} is for one job, but {len(targets):,} dead letters match: name it by its job key.")
    if not text.strip():
        raise ConfigError(f"{what} cannot be blank.")


def require_provider(settings: Settings, name: str | None) -> str:
    known = list(settings.policy().providers)
    name = settings.policy().default_provider if name is None else name
    if name not in known:
        raise ConfigError(f"There is no provider {name!r}: name one of {', '.join(known)}.")
    return name
