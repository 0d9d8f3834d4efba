"""Telling the audit when a provider is held, and when it is called again."""

from msgspec.structs import replace

from streams.clock import now_ms
from streams.core import events
from streams.core.events import AuditEvent
from streams.worker.calls import new_call_id
from streams.worker.line import PAUSED, Line

REPEAT_S = 60.0  # a hold that is not repeated has ended with its worker

_WHY = {
    "auth": "The provider refuses the key or the address. Jobs wait until a probe passes.",
    "quota": "The provider's allowance is spent. Jobs wait until a probe passes.",
    "daily_budget": "The daily budget is spent. Jobs wait until midnight UTC, or for a higher budget.",
}
_OUTAGE = "The provider is down. Jobs wait until a probe passes."


class Holds:
    def __init__(self) -> None:
        self._told: dict[str, tuple[str, float]] = {}

    def news(self, line: Line, now_s: float) -> AuditEvent | None:
        name, held = line.provider.name, line.held
        if held is PAUSED:  # the command has its own audit event
            return None
        told = self._told.get(name)
        if held is None:
            return (
                told
                and self._told.pop(name)
                and replace(events.notice("resumed", new_call_id(), now_ms()), provider=name)
            )
        if told and told[0] == held.failure_class and now_s - told[1] < REPEAT_S:
            return None
        self._told[name] = held.failure_class, now_s
        detail = _WHY.get(held.code) or _WHY.get(held.failure_class, _OUTAGE)
        cause = {"failure_class": held.failure_class, "error_code": held.code, "detail": detail}
        return replace(events.notice("held", new_call_id(), now_ms()), provider=name, **cause)
