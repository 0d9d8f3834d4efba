"""Priority reaches across the backlog, tenants take turns, and a bad job in a batch costs the others nothing."""

from tests.scenarios.helpers import job_calls
from tests.support.pipeline import failure


def test_an_urgent_job_and_a_small_tenant_do_not_wait_behind_a_flood(pipeline, sandbox):
    pipeline.configure(providers={"default": {"concurrency": 1, "timeout": "2m"}})
    sandbox.fail(action="hang")
    pipeline.start()
    flood = [failure(n, tenant="flood") for n in range(3000)]
    late = [failure("urgent", tenant="flood", priority=5), *(failure(f"small {n}", tenant="small") for n in range(3))]
    pipeline.send(*flood, *late, *late, partition=0)
    pipeline.expect("audit", 4, kind="duplicate")  # so the table has them
    pipeline.send(failure("due", retry_count=1), failure("due", retry_count=1))
    pipeline.expect("audit", 5, kind="duplicate")  # and their jitter has passed

    sandbox.api.latency_s = 0.05
    sandbox.clear()
    pipeline.wait_for(lambda: len(job_calls(sandbox)) >= 10)
    order = [call.text for call in job_calls(sandbox)[:10]]
    assert order[1] == "Text of job urgent."
    assert sum("small" in text for text in order) == 3


def test_a_batch_is_of_one_lane_and_is_bisected_down_to_the_job_at_fault(pipeline, sandbox):
    pipeline.configure(providers={"default": {"max_texts": 16, "concurrency": 1}})
    sandbox.api.latency_s = 0.02
    sandbox.fail(match="job bad", status=400)
    pipeline.start()
    jobs = [failure(f"{n} {tenant}", tenant=tenant) for n in range(30) for tenant in ("ours", "theirs")]
    pipeline.send(*jobs[:30], failure("bad ours", tenant="ours"), *jobs[30:])

    assert {done["attempts"] for done in pipeline.expect("success", 60)} == {1}
    assert [(letter["id"], letter["reason"]) for letter in pipeline.expect("dlq", 1)] == [("bad ours", "permanent")]
    requests = {}
    for call in job_calls(sandbox):
        requests.setdefault(call.request, []).append(call.text.split()[-1])
    assert all(len(set(tenants)) == 1 and len(tenants) <= 16 for tenants in requests.values())
    assert len(requests) < 30
    assert sandbox.meter().billed_again == 0
