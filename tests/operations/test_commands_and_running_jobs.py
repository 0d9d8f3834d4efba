"""Commands meet jobs that are moving: each is applied or refused by the one worker that owns the job."""

from datetime import datetime

from streams.config.load import load
from streams.ledger.filters import JobFilter
from streams.ledger.ledger import Ledger
from streams.ledger.queries import jobs
from streams.operations.commands import plans, sending
from tests.operations import commands
from tests.support.pipeline import failure


def test_a_command_that_races_a_running_job_is_refused_and_the_job_ends_once(pipeline, sandbox):
    sandbox.fail(match="job a", status=400, times=1)
    sandbox.fail(match="job a", action="hang")
    pipeline.start()
    pipeline.send(failure("a"))
    pipeline.expect("dlq")
    with Ledger(load(pipeline.config_path, {})) as ledger:
        ledger.catch_up()
        every = JobFilter()
        redrive = plans.redrive(ledger, every)
        late = [redrive, plans.resolve(ledger, every, "A mano."), plans.discard(ledger, every, "Not wanted.")]
        assert sending.wait(ledger, sending.send(ledger, redrive, "first")).applied == 1
        pipeline.wait_for(lambda: len(sandbox.calls("job a")) == 2)

        for plan in late:
            receipt = sending.wait(ledger, sending.send(ledger, plan, "second"))
            assert receipt.applied == 0
            assert [(r.id, r.why) for r in receipt.refused] == [
                ("a", "The job has changed since the plan was made, and was left as it is: it is being translated.")
            ]

        sandbox.clear()
        pipeline.expect("success")
        ledger.catch_up()
        assert [entry.status for entry in jobs.find(ledger, "a")] == ["success"]
    assert (len(pipeline.read("success")), len(sandbox.calls("job a"))) == (1, 2)


def test_a_bad_run_is_paused_rolled_back_and_redriven_at_a_rate_under_new_keys(pipeline, sandbox):
    def cli(*arguments):
        return commands.document(pipeline, *arguments)

    pipeline.setup()
    unheard = commands.run(pipeline, "resume", "--wait", "0", status=1)
    assert "No worker has taken it up yet." in unheard.stdout
    pipeline.start()
    pipeline.send(*(failure(str(number)) for number in range(3)))
    bad = pipeline.expect("success", 3)

    (broken := pipeline.folder / "broken.db").write_text("This is not a database.")
    blind = commands.run(pipeline, "pause", env={"RETRANSLATE_LEDGER__URL": f"sqlite:///{broken}"}, status=1)
    assert "The pause was sent" in blind.stderr
    taken_up = [each["command"]["action"] for each in pipeline.expect("audit", 4, kind="command")]
    assert sorted(taken_up) == ["pause", "pause", "resume", "resume"]

    assert cli("rollback", "--provider", "default", "--since", "1h", "--yes")["applied"] == 3
    withdrawn = pipeline.expect("dlq", 3, reason="withdrawn")
    assert {each["withdrawn_event_id"] for each in withdrawn} == {each["event_id"] for each in bad}

    redriven = cli("dlq", "redrive", "--reason", "withdrawn", "--rate", "4", "--yes")
    answers = [
        each for each in pipeline.read("audit", kind="command") if each["command"]["id"] == redriven["command_id"]
    ]
    due = sorted(datetime.fromisoformat(each["due_at"]).timestamp() for each in answers)
    assert [round(at - due[0], 2) for at in due] == [0, 0.25, 0.5]
    status = pipeline.wait_for(lambda: (now := cli("status"))["tiers"][-1]["paused"] == 3 and now)
    assert (status["tiers"][-1]["overdue"], status["oldest_overdue"], status["health_state"]) == (0, None, "paused")
    assert (status["providers"][0]["state"], len(sandbox.calls("job"))) == ("paused", 3)

    assert cli("resume", "--reason", "Mended.", "--yes")["applied"] == 2
    pipeline.expect("success", 3, round=2)
    assert len({call.key for call in sandbox.calls("job")}) == 6
