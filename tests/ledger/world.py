"""Jobs driven through the pure core on a fake clock, so that the ledger is fed real events without a broker."""

import json
from itertools import count

from msgspec.structs import replace

from streams.clock import now_ms
from streams.config.load import settings_of
from streams.core.calls import Failure, Timeout
from streams.core.events import OUTCOMES
from streams.core.intake.classify import classify
from streams.core.job import Command
from streams.core.lifecycle.inputs import Answered, CallRecorded, Failed
from streams.core.lifecycle.moves import StepContext
from streams.core.lifecycle.step import step
from streams.ledger.projecting.arrivals import arrival_of
from streams.ledger.projecting.projection import project
from streams.wire.outcomes import OutcomeEncoder
from tests.support.pipeline import failure

PROVIDERS = {
    "default": {"kind": "http", "url": "http://127.0.0.1:8089", "price_per_million_chars": 1_000_000.0},
    "cheap": {"kind": "http", "url": "http://127.0.0.1:8089", "price_per_million_chars": 1000.0},
}
BUSY = Failure("transient", "503", "Busy.")
REFUSED = Failure("permanent", "400", "The provider quotes the text.")
SUSPECT = Failure("review", "unchanged", "The answer is the text.", billed=True, answer="A suspect answer.")


def timed_out(stage="translate", confirmed=False):
    timeout = Timeout(stage=stage, deadline_s=30, elapsed_s=30, stop_requested=True, stop_confirmed=confirmed)
    return Failure("transient", "timeout", "Too slow.", possibly_billed=True, timeout=timeout)


def settings_for(url, **tables):
    return settings_of({"ledger": {"url": url}, "providers": PROVIDERS, **tables})


class World:
    """A character costs 1 on the default provider. The clock starts an hour ago, and each move takes a millisecond."""

    def __init__(self, settings, start_ms=None):
        self.settings, self.now_ms = settings, start_ms or now_ms() - 3_600_000
        self.rows, self.jobs = {}, {}
        self.records = []  # topic and value, in the order of their making
        self._policy, self._numbers = settings.policy(), count()
        self._encoder = OutcomeEncoder(settings.topics.format, dict.fromkeys(OUTCOMES, 1_000_000))
        self._fed = 0

    def classify(self, id, headers=(), **fields):
        event = failure(id, **fields)
        origin = {"topic": "translation.failures", "partition": 0, "offset": next(self._numbers)}
        original = {"key": None, "value": json.dumps(event).encode(), "headers": list(headers)}
        self.now_ms += 1
        [decision] = classify(event, origin, original, self._policy, self.settings.classifier_rules(), self.now_ms, 0)
        self.emit(decision.audit)
        return decision

    def report(self, id, *failures, **fields):
        """A failure event that reaches the worker, and then these failed calls. Returns the job's key."""
        decision = self.classify(id, **fields)
        self.step(decision.job.key, decision.record)
        for each in failures:
            self.call(decision.job.key, each)
        return decision.job.key

    def call(self, key, failure=None, fallback=""):
        """The job's next call, as soon as it is due."""
        self.now_ms = max(self.now_ms, self.rows[key].due_ms)
        call = {"call": f"call-{next(self._numbers)}", "elapsed_s": 0.5, "characters": len(self.jobs[key].text)}
        self.step(key, CallRecorded(call["call"], call["characters"], fallback))
        self.step(key, Failed(**call, failure=failure) if failure else Answered(**call, text="La traducción."))
        return key

    def reuse(self, key, characters=None):
        """The job ends with so many of its characters from the memory; by default all, and then with no call."""
        self.now_ms = max(self.now_ms, self.rows[key].due_ms)
        text, records = self.jobs[key].text, self.records
        paid, self.records = len(text) - (characters or len(text)), []
        self.step(key, CallRecorded(call := f"call-{next(self._numbers)}", paid))
        success, attempt = self.step(key, Answered(call=call, elapsed_s=0.5, characters=paid, text="La traducción."))
        self.records = records
        self.emit(replace(success, reused=len(text) - paid, attempts=success.attempts - (not paid)))
        self.emit(*[attempt] * bool(paid))
        return key

    def command(self, key, action, **fields):
        self.step(key, Command(id=f"c{next(self._numbers)}", action=action, operator="on-call", job_key=key, **fields))
        return key

    def step(self, key, input_):
        self.now_ms += 1
        result = step(
            self.rows.get(key), self.jobs.get(key), input_, StepContext(self._policy, self.now_ms, self.now_ms, 0)
        )
        self.rows[key], self.jobs[key] = result.row, result.job or self.jobs.get(key)
        self.emit(*result.events)
        return result.events

    def forget(self, key):
        del self.rows[key], self.jobs[key]

    def emit(self, *events):
        self.records += [(event.topic, self._encoder.encode(event)) for event in events]

    def feed(self, ledger):
        """Project what has happened since the last time."""
        feed(ledger, self.records[self._fed :])
        self._fed = len(self.records)


def feed(ledger, records, before_seed=False):
    arrivals = [arrival_of(topic, value) for topic, value in records]
    with ledger.write() as connection:
        project(connection, ledger.settings, arrivals, {a.event_id for a in arrivals if before_seed})
