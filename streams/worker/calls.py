"""A call that was recorded, and the replies that it becomes for the jobs in it."""

from dataclasses import dataclass, field
from itertools import count
from secrets import token_hex
from typing import TYPE_CHECKING

from streams.core.calls import Failure, Item, Request, Translated
from streams.core.job import Job
from streams.core.lifecycle.inputs import Answered, Failed, Input, Released
from streams.core.row import Part
from streams.core.text.plan import Span
from streams.worker.planner import Plan
from streams.worker.shard import Shard

if TYPE_CHECKING:
    from streams.worker.line import Line

_PROCESS, _NUMBERS = token_hex(6), count()


def new_call_id() -> str:
    """Never the same twice in any process, so an answer that carries a row's call id is that row's answer."""
    return f"{_PROCESS}{next(_NUMBERS):x}"


@dataclass(slots=True)
class Reply:
    """An input that an effect has produced, on its way to `step`."""

    partition: int
    key: str
    input: Input
    job: Job | None = None
    line: "Line | None" = None  # set for a failure that may be the provider's
    started_s: float = 0.0


@dataclass(slots=True)
class Member:
    """One job's share of a call."""

    shard: Shard
    plan: Plan
    spans: list[Span]
    size: int  # of its largest segment, in the provider's unit
    characters: int


@dataclass(slots=True)
class Call:
    line: "Line"
    marked_s: float
    id: str = field(default_factory=new_call_id)
    members: list[Member] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    characters: int = 0

    def request(self) -> Request:
        job = self.members[0].plan.job
        return Request(job.language_from or None, job.language_to, job.format, self.items, job.traceparent or None)

    def is_wanted(self) -> bool:
        """False once a partition is leaving, or a verdict or a command has ended one of its jobs."""
        for member in self.members:
            row = member.shard.row(member.plan.job.key) if member.shard.active else None
            if row is None or row.state != "calling" or row.call != self.id:
                return False
        return True

    def released(self) -> list[Reply]:
        return [self._reply(member, Released(self.id)) for member in self.members]

    def replies(self, result: Translated | Failure, started_s: float, elapsed_s: float) -> list[Reply]:
        if isinstance(result, Failure):
            return [self._failed(member, result, started_s, elapsed_s) for member in self.members]
        replies, at = [], 0
        for member in self.members:
            plan, spans = member.plan, member.spans
            texts = result.texts[at : at + len(spans)]
            detected = result.detected[at] if result.detected and spans else None
            at += len(spans)
            part, suspect = plan.accept(spans, texts, detected)
            if suspect:
                replies.append(self._failed(member, suspect, started_s, elapsed_s, part))
                continue
            answer = Answered(
                call=self.id,
                elapsed_s=elapsed_s,
                characters=member.characters,
                text=None if plan.left else plan.prepared.join(plan.done),
                part=part,
                repairs=plan.prepared.repairs,
                detected=detected,
            )
            replies.append(self._reply(member, answer))
        return replies

    def _failed(
        self, member: Member, failure: Failure, started_s: float, elapsed_s: float, part: Part | None = None
    ) -> Reply:
        failed = Failed(
            call=self.id,
            elapsed_s=elapsed_s,
            characters=member.characters,
            failure=failure,
            jobs=len(self.members),
            segments=len(member.spans),
            size=member.size,
            part=part,
        )
        return Reply(member.shard.number, member.plan.job.key, failed, member.plan.job, self.line, started_s)

    def _reply(self, member: Member, input_: Input) -> Reply:
        return Reply(member.shard.number, member.plan.job.key, input_, member.plan.job)
