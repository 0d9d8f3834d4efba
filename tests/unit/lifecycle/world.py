"""One job on a fake clock, stepped as the worker steps it."""

from msgspec.structs import asdict

from streams.core.calls import Failure, Timeout
from streams.core.job import RESOLVED, Command, Job, Retry, Verdict
from streams.core.lifecycle.inputs import Answered, CallRecorded, Failed
from streams.core.lifecycle.moves import StepContext
from streams.core.lifecycle.step import step
from streams.core.policy import Policy, ProviderFacts, Tier
from streams.core.row import Part

POLICY = Policy(
    tiers=(Tier("retry-5s", 5_000), Tier("retry-1m", 60_000), Tier("retry-10m", 600_000)),
    max_attempts=3,
    max_interruptions=2,
    max_age_ms=86_400_000,
    dedupe_window_ms=3_600_000,
    document_budget_ms=100_000,
    providers={"default": ProviderFacts("http", price_per_million_chars=20.0), "other": ProviderFacts("http")},
)
TEXT = "The user's own words."


def timeout(stage="translate"):
    facts = Timeout(stage=stage, deadline_s=1.0, elapsed_s=1.0, stop_requested=True, stop_confirmed=False)
    return Failure("transient", "timeout", possibly_billed=True, timeout=facts)


class World:
    def __init__(self, **job_fields):
        self.now_ms, self.jitter = 1_000_000, 0.0
        self.row = self.job = None
        self.events, self.transitions = [], set()
        self.offset = self.calls = 0
        self._job_fields = job_fields

    def event(self, offset=None):
        self.offset += offset is None
        origin = {"topic": "failures", "partition": 0, "offset": self.offset if offset is None else offset}
        original = {"key": None, "value": b"{}", "headers": []}
        fields = {"id": "a1", "language_to": "es", "text": TEXT, "provider": "default"} | self._job_fields
        return Job(key="ab" * 32, origin=origin, original=original, **fields)

    def step(self, input_):
        result = step(self.row, self.job, input_, StepContext(POLICY, self.now_ms, self.now_ms, self.jitter))
        before, after = (row.state if row else "none" for row in (self.row, result.row))
        if before != after:
            self.transitions.add((before, getattr(input_, "action", type(input_).__name__), after))
        self.row, self.job = result.row, (result.job or self.job) if result.row else None
        self.events += result.events
        return result

    def arrive(self, wait_ms=0, classified_ago_ms=0, offset=None):
        self.now_ms += 1
        return self.step(Retry(self.event(offset), 0, self.now_ms + wait_ms, self.now_ms - classified_ago_ms))

    def verdict(self, reason, offset=None):
        self.now_ms += 1
        return self.step(Verdict(self.event(offset), reason, "permanent", "E1", "Said so.", self.now_ms))

    def resolved(self, offset=None):
        self.now_ms += 1
        return self.step(Verdict(self.event(offset), "discard", "permanent", None, RESOLVED, self.now_ms))

    def command(self, action, **fields):
        self.calls += 1
        self.step(Command(id=f"c{self.calls}", action=action, operator="ops", job_key="ab" * 32, **fields))
        return self.events[-1].command["applied"]

    def slot(self):
        self.calls += 1
        self.step(CallRecorded(f"call{self.calls}", len(TEXT)))
        return f"call{self.calls}"

    def call(self):
        self.now_ms = max(self.now_ms, self.row.due_ms)
        return self.slot()

    def answer(self, call, is_last=True):
        result = {"text": "Palabras." if is_last else None, "part": Part(["f:0:5"], ["Palabras."])}
        return self.step(Answered(call=call, elapsed_s=0.1, characters=len(TEXT), **result))

    def fail(self, failure, call=None, **fields):
        fields = {"elapsed_s": 0.1, "characters": len(TEXT), "size": len(TEXT)} | fields
        return self.step(Failed(call=call or self.call(), failure=failure, **fields))

    def on(self, topic, **where):
        return [
            asdict(e) for e in self.events if e.topic == topic and all(getattr(e, k) == v for k, v in where.items())
        ]
