"""Adding what the topics hold to the evidence."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from streams.drill import decoding
from streams.drill.evidence import Evidence, File, Input, Origin
from streams.local.topics import Received

_OUTCOMES = {"success": "successes", "dlq": "dead_letters", "timeout-evidence": "timeouts", "audit": "audits"}
WATCHED = ("failures", "control", *_OUTCOMES)


def collect(evidence: Evidence, record: Received) -> None:
    if record.topic == "failures":
        event = decoding.event(record.value)
        evidence.inputs.append(Input(Origin(record.partition, record.offset), event))
        _keep_text(evidence, event.document if event else None)
    elif record.topic == "control":
        if command := decoding.command(record.partition, record.value):
            evidence.commands.append(command)
    else:
        outcome = decoding.outcome(record.topic, record.partition, record.value)
        getattr(evidence, _OUTCOMES[record.topic]).append(outcome)
        _keep_text(evidence, outcome.artifact)


def _keep_text(evidence: Evidence, file: File | None) -> None:
    """At once, because a purge deletes artifacts. One that is missing is for `accounted` to judge."""
    if file:
        with suppress(FileNotFoundError):
            evidence.files[file.uri] = Path(url2pathname(urlsplit(file.uri).path)).read_text("utf-8", "replace")
