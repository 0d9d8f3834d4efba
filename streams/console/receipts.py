"""What has become of the commands that were sent: the workers' answers, and what is true now."""

from collections import Counter
from typing import Literal

from msgspec import Struct

from streams.ledger import sent_commands
from streams.ledger.ledger import Ledger
from streams.ledger.queries import jobs
from streams.ledger.queries.overview import provider_states
from streams.ledger.records import Entry
from streams.ledger.sent_commands import SentCommand
from streams.operations.commands import sending

_NAMED_JOBS, _WATCHED_COMMANDS = 10, 1000
_MEANT_TO_TRANSLATE = ("redrive", "resolve", "accept", "hurry", "move")


class Receipt(Struct, frozen=True):
    command: SentCommand
    answers: sending.Receipt
    statuses: Counter[str]  # of the jobs that it changed, if it was meant to have them translated
    dead: list[Entry]  # some of those jobs that are dead again
    undone: bool  # a pause that has been resumed since, or the reverse

    @property
    def unfinished(self) -> int:
        return self.statuses["pending"] + self.statuses["retrying"]

    @property
    def tone(self) -> Literal["good", "busy", "warn", "bad", "plain"]:
        if self.dead:
            return "warn" if self.statuses["success"] > self.statuses["dlq"] else "bad"
        if self.answers.refused:
            return "warn"
        if self.answers.unanswered or self.unfinished:
            return "busy"
        return "plain" if self.undone or self.statuses["discarded"] else "good"


def receipt_of(ledger: Ledger, command: SentCommand) -> Receipt:
    answers = sending.receipt(ledger, sending.Sent(command.command_id, command.action, command.count))
    now = sent_commands.statuses(ledger, command.command_id) if command.action in _MEANT_TO_TRANSLATE else {}
    for refusal in answers.refused:
        now.pop(refusal.job_key or "", None)
    dead = [key for key, status in now.items() if status == "dlq"]
    undone = False
    if command.action in ("pause", "resume") and not answers.unanswered and not answers.refused:
        is_paused = any(each.name == command.provider and each.state == "paused" for each in provider_states(ledger))
        undone = is_paused != (command.action == "pause")
    return Receipt(command, answers, Counter(now.values()), jobs.previews_of(ledger, dead[:_NAMED_JOBS]), undone)


class WaitingCommands:
    """Every page asks for them, so a command that has all its answers is not counted again."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._answered: set[str] = set()

    def now(self) -> list[SentCommand]:
        """Those that a worker has yet to answer, newest first."""
        sent, answered = sent_commands.newest(self._ledger, _WATCHED_COMMANDS), self._answered
        unsure = [each for each in sent if each.command_id not in answered]
        counts = sent_commands.answer_counts(self._ledger, [each.command_id for each in unsure])
        waiting = [each for each in unsure if counts.get(each.command_id, 0) < each.count]
        self._answered = {each.command_id for each in sent} - {each.command_id for each in waiting}
        return waiting
