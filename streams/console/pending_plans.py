"""Plans between "see the cost" and "confirm". What is confirmed is what was shown, whatever has happened since."""

import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic

from starlette.exceptions import HTTPException

from streams.errors import ConfigError, RetranslateError
from streams.ledger import sent_commands
from streams.ledger.ledger import Ledger
from streams.ledger.sent_commands import SentCommand
from streams.operations.commands import sending
from streams.operations.commands.plans import CommandPlan

KEPT_S = 15 * 60
MAX_PLANS, MAX_BYTES = 1000, 100_000_000
_TARGET_BYTES = 400
_GONE = (
    f"This plan is no longer kept: one lasts {KEPT_S // 60} minutes, or until the console restarts. "
    "Nothing was sent just now. Make it again."
)


@dataclass
class _PendingPlan:
    plan: CommandPlan
    owner: str
    made_s: float
    sent: SentCommand | None = None
    partly_sent: str | None = None  # how far a try got before Kafka failed
    sending: threading.Lock = field(default_factory=threading.Lock)

    @property
    def size(self) -> int:
        texts = (command.text or "" for command in (self.plan.command, *self.plan.own_commands.values()))
        return _TARGET_BYTES * len(self.plan.targets) + 4 * sum(map(len, texts))


class PendingPlans:
    """In memory: a restart loses only plans that nobody has confirmed. Past its bounds the oldest go first."""

    def __init__(self, ledger: Ledger, clock: Callable[[], float] = monotonic) -> None:
        self._ledger, self._clock = ledger, clock
        self._kept: dict[str, _PendingPlan] = {}
        self._lock = threading.Lock()

    def keep(self, plan: CommandPlan, owner: str) -> str:
        if not plan.targets and plan.command.action not in ("pause", "resume"):
            raise ConfigError("There is nothing to do: no job matches now, or none would change.")
        plan_id = secrets.token_hex(16)
        with self._lock:
            self._kept[plan_id] = _PendingPlan(plan, owner, self._clock())
            size = sum(kept.size for kept in self._kept.values())
            for old_id, old in list(self._kept.items())[:-1]:
                if size > MAX_BYTES or len(self._kept) > MAX_PLANS or self._clock() - old.made_s > KEPT_S:
                    size -= self._kept.pop(old_id).size
        return plan_id

    def plan(self, plan_id: str, owner: str) -> CommandPlan:
        return self._find(plan_id, owner).plan

    def partly_sent(self, plan_id: str, owner: str) -> str | None:
        return self._find(plan_id, owner).partly_sent

    def sent(self, plan_id: str) -> SentCommand | None:
        """The ledger remembers it after the plan has expired, and through a restart."""
        kept = self._kept.get(plan_id)
        return (kept and kept.sent) or sent_commands.find(self._ledger, plan_id)

    def confirm(self, plan_id: str, owner: str, operator: str) -> tuple[SentCommand, bool]:
        """The command, and whether this call sent it. A second click, or a retried request, sends nothing."""
        if sent := self.sent(plan_id):
            return sent, False
        kept = self._find(plan_id, owner)
        with kept.sending:
            if kept.sent:
                return kept.sent, False
            try:
                kept.sent = sending.send(self._ledger, kept.plan, operator, plan_id=plan_id)
            except sending.AfterSending as error:
                kept.partly_sent = str(error)
                raise
        try:
            sent_commands.record(self._ledger, kept.sent)
        except RetranslateError as error:
            raise sending.AfterSending(f"The command was sent, but the console cannot follow it. {error}") from None
        return kept.sent, True

    def _find(self, plan_id: str, owner: str) -> _PendingPlan:
        kept = self._kept.get(plan_id)
        if kept is None or kept.owner != owner or self._clock() - kept.made_s > KEPT_S:
            raise HTTPException(404, _GONE)
        return kept
