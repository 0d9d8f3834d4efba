"""The segments that a worker would send for a text, worked out by the worker's own planner."""

from msgspec.structs import replace

from streams.config.settings import Settings
from streams.core.calls import Failure
from streams.core.engine.planner import Allowance, Planner
from streams.core.engine.segments import SegmentPlan
from streams.core.engine.settings import ProviderRules
from streams.core.job import Job
from streams.core.lifecycle.moves import StepContext, new_round
from streams.providers.client import limits_of


class SegmentForecast:
    """It needs no provider's secret, which an operator's machine may not have."""

    def __init__(self, settings: Settings) -> None:
        policy, masker = settings.policy(), settings.masker()
        self._at = StepContext(policy, 0, 0, 0.0)
        self._planners = {}
        for name, own in settings.providers.items():
            rules = ProviderRules(
                limits=limits_of(own),
                concurrency=own.concurrency,
                timeout_s=own.timeout,
                protects_placeholders=own.protects_placeholders,
                reuse_producer_key=own.reuse_producer_key,
            )
            self._planners[name] = Planner(name, rules, policy, masker, Allowance(), has_memory=settings.memory.enabled)

    def plan(self, job: Job, *, fresh: bool = False) -> SegmentPlan | Failure:
        row = new_round(None, job, 0, 0, self._at)
        return self._planners[job.provider].plan_text(job, replace(row, key_epoch=1) if fresh else row, ())

    def segments(self, job: Job, *, fresh: bool) -> list[tuple[str, int]]:
        """Each one's name in the memory, and its length. A refused or copied job has none."""
        plan = self.plan(job, fresh=fresh)
        if isinstance(plan, Failure):
            return []
        return [(segment.named(plan.scope).digest, len(segment.text)) for segment in plan.left]
