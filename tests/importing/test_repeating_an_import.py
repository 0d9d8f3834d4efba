"""An import spends nothing unasked, and nothing twice, and says what has gone if it is interrupted."""

import json
import os
import signal
import subprocess

from streams.kafka import writing
from tests.operations import commands
from tests.support.pipeline import COMMAND, environment


def with_plain_kafka_settings(pipeline):
    """A consumer's setting leaves a warning in an admin client's queue, and with that the client counts as true."""
    pipeline.configure(kafka=dict.fromkeys(pipeline.config["kafka"].keys() - {"bootstrap.servers"}))
    pipeline.setup()


def at_its_prompt(pipeline, *arguments):
    """An import that has made its plan, and waits for an answer."""
    line = [*COMMAND, "--config", pipeline.config_path, "import", *arguments]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = subprocess.Popen(line, env=environment(), text=True, **pipes)
    assert any(line.startswith("About ") for line in process.stderr)
    return process


def test_an_import_needs_consent_and_reopens_the_dead_only_when_told(pipeline, sandbox, tmp_path):
    pipeline.configure(retry={"max_attempts": 1})
    with_plain_kafka_settings(pipeline)
    sandbox.fail(match="Fails once", status=500, times=1)
    source = tmp_path / "failures.csv"
    source.write_text("id,source_text,language_to\n1,Fails once,es\n")

    assert "--yes" in commands.run(pipeline, "import", source, status=2).stderr
    assert not list(tmp_path.glob("state/*/imports/*"))
    with at_its_prompt(pipeline, source) as at_once:
        assert "Sent 1 job as" in commands.run(pipeline, "import", source, "--yes").stdout
        # Nothing has read the first one yet.
        assert commands.document(pipeline, "import", source, "--yes")["left_out"] == {"unfinished": 1}
        assert len(pipeline.records("failures")) == 1

        pipeline.start()
        pipeline.expect("dlq", 1)
        assert "Sent 1 job as" in at_once.communicate("y\n")[0]
    pipeline.expect("audit", 1, kind="duplicate")
    assert commands.document(pipeline, "import", source, "--yes")["left_out"] == {"dead_reopenable": 1}

    plan = commands.run(pipeline, "import", source, "--reopen-dead", "--yes", "--wait")
    assert "1 of them are dead letters that get another round" in plan.stderr
    assert "Every row has ended: 1 translated." in plan.stdout
    pipeline.expect("success", 1, round=2)


def test_ctrl_c_says_what_has_gone_and_the_same_command_sends_the_rest(pipeline, tmp_path, monkeypatch):
    with_plain_kafka_settings(pipeline)
    source = tmp_path / "failures.jsonl"
    event = {"source_text": "Hello", "language_to": "es", "metadata": {"padding": "x" * 60_000}}
    source.write_text("".join(json.dumps(event | {"id": n}) + "\n" for n in range(100)))

    with at_its_prompt(pipeline, source) as asking:
        asking.send_signal(signal.SIGINT)
        assert ("Nothing was sent" in asking.stderr.read(), asking.wait()) == (True, 130)

    presses = [signal.SIGINT]

    def write(*arguments, on_confirmed, write=writing.write, **options):
        def on_delivery(message):
            on_confirmed(message)
            if presses:
                os.kill(os.getpid(), presses.pop())

        return write(*arguments, on_confirmed=on_delivery, **options)

    with monkeypatch.context() as patch:
        patch.setattr(writing, "write", write)
        said = commands.run(pipeline, "import", source, "--yes", status=130).stderr
    gone = len(pipeline.records("failures"))
    assert 0 < gone < 100
    assert f"{gone} of its 100 jobs were sent" in said

    rest = pipeline.spawn("import", source, "--yes", "--wait")
    pipeline.wait_for(lambda: "Waiting for the jobs to end" in rest.output())
    rest.may_exit = True
    os.kill(rest.pid, signal.SIGINT)
    assert rest.wait() == 130
    assert f"Sent {100 - gone} jobs" in rest.output()
    assert "its jobs go on" in rest.output()
    assert len(pipeline.records("failures")) == 100
