"""No call is made before it is due, whether the wait comes from a tier or from a hint that is longer than any."""

import time
from email.utils import formatdate

from tests.scenarios.helpers import seconds
from tests.support.pipeline import failure


def test_every_call_waits_for_its_tier_and_for_retry_after_in_either_form(pipeline, sandbox):
    sandbox.fail(match="told seconds", status=429, retry_after=2, times=1)
    sandbox.fail(match="told a date", status=503, retry_after=2, retry_after_form="date", times=1)
    pipeline.start()
    pipeline.send(failure("warm"))
    pipeline.expect("success", 1)

    sent = time.time()
    date = int(sent) + 3
    pipeline.send(
        *(failure(f"tier {n}", retry_count=n) for n in (0, 1, 2, 9)),
        failure("hint in seconds", error_code=429, retry_after=2),
        failure("hint as a date", error_code=429, retry_after=formatdate(date, usegmt=True)),
        failure("told seconds"),
        failure("told a date"),
    )
    pipeline.expect("success", 9)

    def called(job):
        return [call.arrived_at for call in sandbox.calls(f"job {job}.")]

    for job, wait_s in {"tier 0": 0.2, "tier 1": 0.4, "tier 2": 0.8, "tier 9": 0.8, "hint in seconds": 2}.items():
        assert called(job)[0] >= sent + wait_s
    assert called("hint as a date")[0] >= date
    assert called("told seconds")[1] - called("told seconds")[0] >= 2
    assert called("told a date")[1] - called("told a date")[0] >= 1  # a date has whole seconds
    for event in pipeline.read("audit", kind="scheduled"):
        assert called(event["id"])[0] >= seconds(event["due_at"])
    assert pipeline.read("success", id="told seconds")[0]["attempts"] == 1
