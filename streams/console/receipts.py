"""What has become of the commands that were sent: the workers' answers, and what is true now."""

from collections import Counter
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from streams.ledger import sent_commands
from streams.ledger.ledger import Ledger
from streams.ledger.queries import jobs
from streams.ledger.queries.overview import provider_states
from streams.ledger.records import Entry
from streams.ledger.sent_commands import SentCommand
from streams.operations.commands import sending

_NAMED_JOBS = 10
_MEANT_TO_TRANSLATE = ("redrive", "resolve", "accept", "apply", "hurry", "move")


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
    answers = sending.receipt(ledger, command.command_id, command.action, command.count)
    if command.action == "purge":  # it is refused only where there is nothing to erase
        answers = replace(answers, applied=answers.applied + len(answers.refused), refused=[])
    if sent_commands.was_answered(ledger, command.plan_id):  # an answer is pruned with its job
        answers = replace(answers, applied=answers.applied + answers.unanswered, unanswered=0)
    now = sent_commands.statuses(ledger, command.command_id) if command.action in _MEANT_TO_TRANSLATE else {}
    for refusal in answers.refused:
        now.pop(refusal.job_key or "", None)
    dead = [key for key, status in now.items() if status == "dlq"]
    undone = False
    if command.action in ("pause", "resume") and not answers.unanswered and not answers.refused:
        is_paused = any(each.name == command.provider and each.state == "paused" for each in provider_states(ledger))
        undone = is_paused != (command.action == "pause")
    return Receipt(command, answers, Counter(now.values()), jobs.previews_of(ledger, dead[:_NAMED_JOBS]), undone)
