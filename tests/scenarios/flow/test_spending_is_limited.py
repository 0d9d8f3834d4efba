"""The daily budget is in the table, so it outlasts a worker and its disk."""

from tests.support.pipeline import failure


def test_the_daily_budget_holds_jobs_survives_a_lost_disk_and_stops_their_age(pipeline, sandbox):
    priced = {"price_per_million_chars": 1_000_000.0, "daily_cost": 100.0}
    pipeline.configure(providers={"default": priced}, retry={"max_age": "1500ms"})
    run = pipeline.start()
    pipeline.send(*(failure(n) for n in range(10)))  # of 14 characters each
    assert pipeline.expect("audit", 1, kind="held")[0]["error_code"] == "daily_budget"
    assert run.terminate() == 0

    run = pipeline.start(state="new disk")
    pipeline.expect("audit", 2, kind="held")
    assert run.terminate() == 0
    assert sandbox.meter().billed_characters == 98

    pipeline.start(config={"providers": {"default": {"daily_cost": 200.0}}})
    assert sum(done["cost"] for done in pipeline.expect("success", 10)) == 140
    assert not pipeline.read("dlq")
