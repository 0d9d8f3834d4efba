"""Log lines about jobs, from the events of committed transactions. Only the fields named here reach a log."""

from collections.abc import Callable, Iterable
from time import monotonic

from streams.core.events import Event, Fields
from streams.monitoring.logs import log

MAX_LINES_PER_S = 100  # an outage fails thousands of jobs a second, and the audit topic has them all

# Not `id`, `tenant`, `detail` or any message: people wrote those. A dead letter's code is as its producer sent it.
_ABOUT = ("job_key", "round", "origin")
_FIELDS = {
    "audit": ("provider", "attempt", "failure_class", "error_code", "possibly_billed", "state", "tier"),
    "success": ("provider", "attempts"),
    "dlq": ("reason", "failure_class", "attempts"),
    "timeout-evidence": ("provider", "attempt", "stage", "deadline_s", "stop_confirmed", "next"),
}
_CLASSIFIED = ("failure_class", "tier")  # its code and provider are the producer's words


class Journal:
    """Used by one thread. At the level `debug` every event has a line, however many there are."""

    def __init__(self, level: str, clock: Callable[[], float] = monotonic) -> None:
        self._everything, self._clock = level == "debug", clock
        self._second, self._room = 0, MAX_LINES_PER_S

    def observe(self, events: Iterable[Event]) -> None:
        left_out = 0
        for topic, fields in events:
            if topic == "audit":
                kind = fields["kind"]
                if kind == "attempt" and fields.get("failure_class"):
                    write, text = log.info, "attempt failed"
                elif kind == "interrupted":
                    write, text = log.warning, "call interrupted"
                elif kind == "command":
                    write, text = log.info, "command applied" if fields["command"]["applied"] else "command refused"
                elif self._everything:
                    write, text = log.debug, kind
                else:
                    continue
            elif topic != "success":
                write, text = log.warning, "dead letter" if topic == "dlq" else "attempt timed out"
            elif self._everything:
                write, text = log.debug, "recovered"
            else:
                continue
            if self._everything or self._take_room():
                write(text, **_safe(topic, fields))
            else:
                left_out += 1
        if left_out:
            log.warning("lines about jobs left out; the outcome topics have them all", count=left_out)

    def _take_room(self) -> bool:
        if (second := int(self._clock())) != self._second:
            self._second, self._room = second, MAX_LINES_PER_S
        self._room -= 1
        return self._room >= 0


def _safe(topic: str, fields: Fields) -> Fields:
    if command := fields.get("command"):
        return {"job_key": fields.get("job_key"), "action": command["action"], "command_id": command["id"]}
    names = _CLASSIFIED if fields.get("kind") in ("scheduled", "verdict", "duplicate", "discarded") else _FIELDS[topic]
    return {name: fields[name] for name in (*_ABOUT, *names) if fields.get(name) is not None}
