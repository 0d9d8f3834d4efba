"""Plans for jobs that have not ended. With a limit, the oldest go first."""

from collections import Counter
from collections.abc import Collection

from msgspec.structs import replace

from streams.errors import ConfigError
from streams.ledger.database import Database
from streams.ledger.filters import UNFINISHED, JobFilter
from streams.ledger.queries.jobs import conditions
from streams.ledger.queries.overview import provider_states
from streams.ledger.tables import jobs
from streams.operations.commands.plans import CommandPlan, new_command, price, require_provider
from streams.operations.commands.targets import Target, find_targets, scope_of
from streams.wording import counted, priced


def move(
    ledger: Database,
    where: JobFilter,
    provider: str,
    *,
    upload_again: bool = False,
    limit: int | None = None,
    note: str = "",
) -> CommandPlan:
    """Leaves out the jobs that the provider has already."""
    require_provider(ledger.settings, provider)
    elsewhere = jobs.c.provider.is_distinct_from(provider)
    targets = find_targets(ledger, [*conditions(ledger, where, *UNFINISHED), elsewhere], limit)
    characters, cost = price(ledger.settings, targets, provider)
    notes = [
        f"Move {_described(targets)} to {provider}: at most {priced(characters, cost, _documents(targets))}.",
        scope_of(where, targets),
        "Each is due at once, or when its present call has failed.",
        *_stopped(ledger, [provider]),
    ]
    if upload_again:
        notes.append("A document that its provider has already is paid for again.")
    command = replace(new_command("move", note), provider=provider, fresh_key=upload_again)
    return CommandPlan(command=command, targets=targets, summary=" ".join(notes), characters=characters, cost=cost)


def hurry(ledger: Database, where: JobFilter, *, limit: int | None = None, note: str = "") -> CommandPlan:
    targets = find_targets(ledger, conditions(ledger, where, *UNFINISHED), limit)
    characters, cost = price(ledger.settings, targets, None)
    notes = [
        f"Make {_described(targets)} due now: at most {priced(characters, cost, _documents(targets))}.",
        scope_of(where, targets),
        *_stopped(ledger, {target.provider for target in targets}),
    ]
    command = new_command("hurry", note)
    return CommandPlan(command=command, targets=targets, summary=" ".join(notes), characters=characters, cost=cost)


def cancel(ledger: Database, where: JobFilter, why: str, *, limit: int | None = None) -> CommandPlan:
    if not why.strip():
        raise ConfigError("Say why these are cancelled: the reason goes on the audit.")
    targets = find_targets(ledger, conditions(ledger, where, *UNFINISHED), limit)
    summary = (
        f"Cancel {_described(targets)}. That is final: no redrive or replay translates a cancelled job. "
        f"A call that has started is still billed. {scope_of(where, targets)}"
    )
    return CommandPlan(command=new_command("cancel", why), targets=targets, summary=summary)


def _described(targets: list[Target]) -> str:
    owners = ", ".join(f"{count:,} of {name}" for name, count in Counter(t.provider for t in targets).most_common())
    return counted(len(targets), "unfinished job") + (f" ({owners})" if owners else "")


def _documents(targets: list[Target]) -> int:
    return sum(not target.characters for target in targets)


def _stopped(ledger: Database, names: Collection[str | None]) -> list[str]:
    return [
        f"The provider {each.name} is {each.state}, and this does not end that: it gets no call meanwhile."
        for each in provider_states(ledger)
        if each.name in names and each.state in ("paused", "held")
    ]
