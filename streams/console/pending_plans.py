"""Plans between "see the cost" and "confirm". What is confirmed is what was shown, whatever has happened since."""

import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic

from starlette.exceptions import HTTPException

from streams.errors import ConfigError
from streams.ledger.ledger import Ledger
from streams.operations import sending
from streams.operations.plans import CommandPlan
from streams.operations.sending import Sent

KEPT_S = 15 * 60
MAX_PLANS, MAX_BYTES = 1000, 100_000_000
_TARGET_BYTES = 400


@dataclass
class _PendingPlan:
    plan: CommandPlan
    owner: str
    made_s: float
    sent: Sent | None = None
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

    def confirm(self, plan_id: str, owner: str, operator: str) -> Sent:
        """A second click, or a retried request, gets the first one's answer."""
        kept = self._find(plan_id, owner)
        with kept.sending:
            kept.sent = kept.sent or sending.send(self._ledger, kept.plan, operator)
            return kept.sent

    def _find(self, plan_id: str, owner: str) -> _PendingPlan:
        kept = self._kept.get(plan_id)
        if kept is None or kept.owner != owner or self._clock() - kept.made_s > KEPT_S:
            raise HTTPException(404, f"There is no such plan: one is kept for {KEPT_S // 60} minutes. Make it again.")
        return kept
