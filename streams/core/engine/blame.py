"""Whose a failed call is, from what is known of its provider. No job ends for what its provider may yet explain."""

from msgspec import Struct

from streams.core.calls import REFUSALS
from streams.core.engine.provider import ProviderScheduler
from streams.core.engine.routes import Routes
from streams.core.job import Job
from streams.core.lifecycle.failures import counts_against_job
from streams.core.lifecycle.inputs import Blame, Failed
from streams.core.policy import Policy
from streams.core.row import Row

_WAITS_WHEN_FORBIDDEN = 3  # before that is taken for the job's own, since a new key or right takes time to spread


class FailedRequest(Struct, frozen=True, gc=False):
    """Where and when."""

    provider: ProviderScheduler
    sent_s: float
    ended_s: float
    is_forbidden_again: bool = False


def blame_of(
    failed: Failed, request: FailedRequest, row: Row, job: Job, policy: Policy, routes: Routes, now_s: float
) -> Blame | None:
    """None until a probe has told."""
    provider, failure = request.provider, failed.failure
    is_refusal = failure.failure_class in REFUSALS and not (failure.reason or failure.billed)
    is_refusal |= request.is_forbidden_again
    if is_refusal and (provider.changed_s > request.sent_s or provider.breaker.hold_since(request.ended_s)):
        return "provider"
    if request.is_forbidden_again:  # a firewall may forbid one text, or the key may not be for these languages
        lacks = provider.probes.lacks(row.lane, request.ended_s, now_s)
        waits = min(provider.times_forbidden(job.key) - 1, row.deferrals)  # the row's count starts anew with a redrive
        return None if lacks is None else "provider" if lacks or waits < _WAITS_WHEN_FORBIDDEN else "job"
    if failure.failure_class == "transient" and provider.breaker.held:
        return "provider"
    may_be_language = is_refusal and failure.failure_class == "permanent" and routes.has_other_than(provider.name, row)
    if not (may_be_language or counts_against_job(row, job, failed, policy)):
        return "job"
    blame = provider.probes.blame(failure, job.key, row.lane, request.ended_s, now_s)
    if blame != "job" or not may_be_language:
        return blame
    lacks = provider.probes.lacks(row.lane, request.ended_s, now_s)
    return None if lacks is None else "language" if lacks else "job"
