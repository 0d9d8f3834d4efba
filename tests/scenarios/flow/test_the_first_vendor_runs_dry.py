"""Its fallback takes over, it comes back, and SIGHUP changes the settings meanwhile: every job is translated once."""

import os
import signal
from collections import Counter

import tomli_w

from streams.local.sandbox.server import Sandbox
from tests.scenarios.helpers import job_calls
from tests.support.pipeline import failure, merge

NO_CREDIT = {"status": 400, "body": '{"error": {"message": "Something that no list of codes has."}}'}


def test_every_job_is_translated_once_and_both_meters_match_the_audit(pipeline, sandbox):
    def reload(text, expected):
        seen = process.output().count(expected)
        process.log.with_suffix(".toml").write_text(text)
        os.kill(process.pid, signal.SIGHUP)
        pipeline.wait_for(lambda: process.output().count(expected) > seen)

    def send(first, count):
        pipeline.send(*(failure(n) for n in range(first, first + count)))

    pipeline.configure(providers={"default": {"concurrency": 4}})
    process = pipeline.start()
    sandbox.fail(delay=0.02)
    send(0, 200)
    pipeline.expect("success", 20)
    with Sandbox() as second:
        spare = {"kind": "http", "url": second.url}
        first = {"concurrency": 8, "fallback": ["spare"], "fallback_after": "500ms"}
        changes = {"providers": {"default": first, "spare": spare}, "retry": {"max_attempts": 9}}
        reload(tomli_w.dumps(merge(pipeline.config, changes)), "some changes need a restart")
        reload("[providers.default\n", "is not valid TOML")
        pipeline.expect("success", 200)

        sandbox.clear()
        sandbox.fail(**NO_CREDIT)
        send(200, 100)
        pipeline.expect("success", 300)
        sandbox.clear()
        pipeline.expect("audit", 1, kind="resumed")
        send(300, 50)
        successes = pipeline.expect("success", 350)
        meters = {"default": job_calls(sandbox), "spare": job_calls(second)}

    assert Counter((each["provider"], each["fallback_from"]) for each in successes) == {
        ("default", None): 250,
        ("spare", "default"): 100,
    }
    billed = Counter(call.text for calls in meters.values() for call in calls if call.billed)
    assert (len(billed), set(billed.values()), pipeline.read("dlq")) == (350, {1}, [])
    for name, calls in meters.items():
        audited = pipeline.read("audit", kind="attempt", provider=name)
        assert sum(call.billed for call in calls) == sum(each["characters"] for each in audited)
