"""Log lines about jobs, from the events of committed transactions. Only the fields named here reach a log."""

from collections.abc import Callable, Iterable
from time import monotonic

from streams.core.events import AuditEvent, Event
from streams.logs import log

MAX_LINES_PER_S = 100  # an outage fails thousands of jobs a second, and the audit topic has them all

# Not `id`, `tenant`, `detail` or any message: people wrote those. A dead letter's code is as its producer sent it.
_ABOUT = ("job_key", "round", "origin")
_FIELDS = {
    "audit": ("provider", "attempt", "failure_class", "error_code", "possibly_billed", "state", "tier"),
    "success": ("provider", "attempts"),
    "dlq": ("reason", "failure_class", "attempts"),
    "timeout-evidence": ("provider", "attempt", "stage", "deadline_s", "stop_confirmed", "next"),
}
_CLASSIFIED = ("failure_class", "tier")  # not its code or provider, which the producer wrote


class JobLogs:
    """Used by one thread. At the level `debug` every event has a line, however many there are."""

    def __init__(self, level: str, clock: Callable[[], float] = monotonic) -> None:
        self._everything, self._clock = level == "debug", clock
        self._second, self._room = 0, MAX_LINES_PER_S

    def observe(self, events: Iterable[Event]) -> None:
        left_out = 0
        for event in events:
            if isinstance(event, AuditEvent):
                kind = event.kind
                if kind == "attempt" and event.failure_class:
                    write, text = log.info, "attempt failed"
                elif kind == "interrupted":
                    write, text = log.warning, "call interrupted"
                elif event.command:
                    write, text = log.info, "command applied" if event.command["applied"] else "command refused"
                elif self._everything:
                    write, text = log.debug, kind
                else:
                    continue
            elif event.topic != "success":
                write, text = log.warning, "dead letter" if event.topic == "dlq" else "attempt timed out"
            elif self._everything:
                write, text = log.debug, "recovered"
            else:
                continue
            if self._everything or self._take_room():
                write(text, **_safe(event))
            else:
                left_out += 1
        if left_out:
            log.warning("lines about jobs left out; the outcome topics have them all", count=left_out)

    def _take_room(self) -> bool:
        if (second := int(self._clock())) != self._second:
            self._second, self._room = second, MAX_LINES_PER_S
        self._room -= 1
        return self._room >= 0


def _safe(event: Event) -> dict[str, object]:
    names: tuple[str, ...] = _FIELDS[event.topic]
    if isinstance(event, AuditEvent):
        if command := event.command:
            return {"job_key": event.job_key, "action": command["action"], "command_id": command["id"]}
        if event.kind in ("scheduled", "verdict", "duplicate", "discarded"):
            names = _CLASSIFIED
    return {name: value for name in (*_ABOUT, *names) if (value := getattr(event, name)) is not None}
