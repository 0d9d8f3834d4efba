"""One job, as the topics and the meter tell it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from streams.drill.evidence import Event, Outcome, SentCommand
from streams.local.sandbox.meter import Call

# The reasons of the dead letters that a later failure event does not reopen.
FINAL_REASONS = ("unreadable", "invalid", "review", "quarantined", "withdrawn")


class Reopening(NamedTuple):
    """From `at_ms` on, a job that had ended waits for `due_ms`."""

    at_ms: int
    due_ms: int


@dataclass
class JobTimeline:
    event: Event  # the first that named the job
    successes: list[Outcome] = field(default_factory=list)
    dead_letters: list[Outcome] = field(default_factory=list)
    timeouts: list[Outcome] = field(default_factory=list)
    audits: list[Outcome] = field(default_factory=list)
    commands: dict[str, SentCommand] = field(default_factory=dict)  # by id
    calls: list[Call] = field(default_factory=list)  # one for each segment of each request

    def __str__(self) -> str:
        return f"job {self.event.id}"

    def audited(self, *kinds: str) -> list[Outcome]:
        return [audit for audit in self.audits if audit.kind in kinds]

    def applied(self, *actions: str) -> list[Outcome]:
        """The audits of the commands that took effect."""
        return [audit for audit in self.audits if is_applied(audit, *actions)]

    def command_of(self, audit: Outcome) -> SentCommand | None:
        return self.commands.get(audit.command.id) if audit.command else None

    @cached_property
    def requests(self) -> list[Call]:
        """One call of each request, in order of arrival."""
        return list({call.request: call for call in self.calls}.values())

    def sent(self) -> list[Outcome]:
        """The audits of the calls that may have reached the provider."""
        return [
            audit
            for audit in self.audited("attempt", "interrupted")
            if audit.possibly_billed
            or (audit.error_code not in ("connect_failed", "timeout") if audit.failure_class else audit.characters != 0)
        ]

    def answers_used(self) -> list[Outcome]:
        """An attempt of 0 characters made no call of its own: it put stored answers together."""
        return [audit for audit in self.audited("attempt") if audit.failure_class is None and audit.characters != 0]

    def translations(self) -> list[Outcome]:
        """The successes that no operator wrote, and that owe nothing to the memory."""
        resolved = {audit.round for audit in self.applied("resolve")}
        return [success for success in self.successes if success.round not in resolved and not success.reused]

    def endings(self) -> list[Outcome]:
        return [*self.successes, *self.dead_letters, *self.audited("discarded"), *self.applied("purge")]

    def scheduled_due_ms(self, after_ms: float) -> int | None:
        """The earliest due time among the job's events that were classified after this moment."""
        return min((a.due_at or 0 for a in self.audited("scheduled") if a.occurred_at > after_ms), default=None)

    def reopening(self, ending: Outcome) -> Reopening | None:
        """What let the job be called again after this ending: a redrive, or a later failure event."""
        round_ = ending.round or 0
        redrives = {
            audit.round: Reopening(audit.occurred_at, audit.due_at or 0)
            for audit in self.applied("redrive")
            if (audit.round or 0) > round_
        }
        if round_ + 1 in redrives:
            return redrives[round_ + 1]
        found = list(redrives.values())
        if ending.reason not in (None, *FINAL_REASONS) and (due_ms := self.scheduled_due_ms(ending.occurred_at)):
            found.append(Reopening(ending.occurred_at, due_ms))
        return min(found, key=max, default=None)

    def fresh_starts_ms(self) -> list[int]:
        """When an operator chose to pay again: by a rollback, or by a redrive with a correction or a fresh key."""
        changed = [
            audit
            for audit in self.applied("redrive")
            if (sent := self.command_of(audit))
            and (sent.fresh_key or (sent.text, sent.language_from, sent.language_to) != (None, None, None))
        ]
        return sorted(audit.occurred_at for audit in (*self.applied("withdraw"), *changed))

    def cut_offs_ms(self) -> list[int]:
        """When the job, or an attempt at its document, was ended without waiting for a call that had started."""
        found = self.applied("purge", "cancel")
        if self.audited("verdict"):
            found += [letter for letter in self.dead_letters if letter.reason == "review"]
        if self.event.document:
            found += [audit for audit in self.audits if audit.possibly_billed]
        return [each.occurred_at for each in found]


def is_applied(audit: Outcome, *actions: str) -> bool:
    return audit.command is not None and audit.command.applied and audit.command.action in actions
