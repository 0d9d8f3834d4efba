"""The segments that a worker would send for a text, worked out by the worker's own planner."""

from msgspec.structs import replace

from streams.config.settings import Settings
from streams.core.calls import Failure
from streams.core.engine.planner import Allowance, Planner
from streams.core.engine.settings import ProviderRules
from streams.core.job import Job
from streams.core.lifecycle.moves import StepContext, new_round
from streams.providers.client import limits_of
from streams.worker.settings import masker_of


class SegmentForecast:
    """It needs no provider's secret, which an operator's machine may not have."""

    def __init__(self, settings: Settings) -> None:
        policy, masker = settings.policy(), masker_of(settings)
        self._at = StepContext(policy, 0, 0, 0.0)
        self._planners = {}
        for name, own in settings.providers.items():
            rules = ProviderRules(
                limits=limits_of(own),
                concurrency=own.concurrency,
                timeout_s=own.timeout,
                protects_placeholders=own.protects_placeholders,
            )
            self._planners[name] = Planner(name, rules, policy, masker, Allowance())

    def segments(self, job: Job, *, fresh: bool) -> tuple[str, list[str]]:
        """What two jobs must have in common to share an answer, and the texts. A refused or copied job has none."""
        row = new_round(None, job, 0, 0, self._at)
        plan = self._planners[job.provider].plan_text(job, replace(row, key_epoch=1) if fresh else row, ())
        if isinstance(plan, Failure):
            return "", []
        return repr((tuple(row.lane), plan.chosen.options)), [segment.text for segment in plan.left]
