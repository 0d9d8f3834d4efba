"""Each command is a process of its own, and says what it covers, what has gone, and what is not done."""

import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile

import pytest
import tomli_w

from streams.cli.shared.output import plain
from streams.config.load import load
from streams.errors import Interrupted
from streams.ledger.ledger import Ledger
from streams.local.sandbox.pseudo import translate
from streams.operations.commands import plans, sending
from streams.operations.commands.targets import Target
from tests.console.support import serving
from tests.operations import commands
from tests.sink.shop import STATEMENTS, Shop, success
from tests.support.pipeline import COMMAND, environment, failure


def test_plans_receipts_and_corrections(pipeline, sandbox):
    pipeline.configure(retry={"tiers": ["200ms", "1h"]}, rules=[{"match": {"error_code": "later"}, "tier": "1h"}])
    sandbox.fail(match="job dead", status=400)
    sandbox.fail(match="Mended", status=400, times=1)
    roles = pipeline.start()
    pipeline.send(
        failure("42", tenant="acme"),
        failure("42", tenant="globex", language_to="fr"),
        failure("dead", language_to=["de", "fr"]),
        failure("stray", provider="deeple"),
        fix := failure("fix", source_text="Text of job dead."),
        failure("waits", tenant="gone", error_code="later"),
    )
    pipeline.expect("success", 2)
    pipeline.expect("dlq", 4)

    def cli(*arguments, status=0):
        done = pipeline.cli(*arguments, status=status)
        return done.stdout + done.stderr

    for command in ("purge", "rollback"):
        said = cli(command, "--id", "42", status=2)
        assert "Chosen by: id 42. Tenants: acme (1), globex (1). Into: es (1), fr (1)." in said
    with_sink = {"RETRANSLATE_SINK__URL": f"sqlite:///{pipeline.folder}/shop.db"}
    said = commands.run(pipeline, "purge", "--id", "42", status=2, env=with_sink).stderr
    assert "The sink deletes their rows from its table `translations`" in said
    for consent in (["--yes"], []):
        said = commands.run(pipeline, "purge", "--tenant", "acne", *consent, status=1, env=with_sink).stderr
        assert "No job matches tenant acne" in said
    with Shop(with_sink["RETRANSLATE_SINK__URL"]) as shop:  # a job that only the sink remembers
        shop.give(shop.sink(prefix=pipeline.prefix), success("7", "Oak", tenant="old"))
    assert "--yes" in commands.run(pipeline, "purge", "--tenant", "old", status=2, env=with_sink).stderr
    assert "Applied to 1 job" in cli("purge", "--tenant", "gone", "--yes")  # it is in its first tier for an hour
    assert pipeline.read("audit", kind="command", id="waits")[0]["state"] == "discarded"

    said = cli("dlq", "redrive", "--id", "dead", "--language-to", "es", "--yes", status=2)
    assert "dead would have several jobs into es (now de, fr)" in said
    assert "Nothing was sent." in said
    assert "dead, auto to de, dlq: permanent" in commands.run(pipeline, "trace", "dead").stdout
    assert "go to default, the only provider" in cli("dlq", "redrive", "--id", "stray", "--yes")

    cli("dlq", "redrive", "--id", "fix", "--text", "Mended.", "--operator", "ana", "--yes")
    pipeline.expect("dlq", id="fix", round=2)
    pipeline.send(fix)
    done = {each["id"]: each["translated_text"] for each in pipeline.expect("success", 4)}
    assert (done["fix"], "stray" in done) == (translate("Mended.", "es"), True)
    assert "ana corrected its text, and sent it to be translated again." in cli("trace", "fix")

    # With no worker, both plans are made from the same labels.
    roles.terminate()
    with ThreadPoolExecutor() as pool:
        label = ["dlq", "label", "--id", "dead", "--yes", "--wait", "0"]
        for said in pool.map(lambda name: cli(*label, name, status=1), ("legal", "urgent")):
            assert "Sent, but not done" in said
    said = commands.run(pipeline, "resume", "--wait", "0", status=1).stdout
    assert ("Sent, but not done" in said, "partition" in said) == (True, False)
    assert "Label 2 jobs, sent by" in commands.run(pipeline, "status").stdout
    with Ledger(load(pipeline.config_path, {})) as ledger, serving(ledger) as console:
        listed = console.client(console.token).get("/commands").text
        assert re.search("3 commands waiting.*Resume default.*Redrive 1 job.*Purge 1 job", listed, re.S)
        # A rollback that only has answers to take out of the memory.
        keys = [pipeline.read("success", id="stray")[0]["job_key"]]
        plan = plans.CommandPlan(command=plans.new_command("withdraw", ""), targets=[], summary="", also_forgotten=keys)
        assert sending.wait(ledger, sending.send(ledger, plan, "ana"), 0).unanswered == 2
    waiting = pipeline.spawn("dlq", "redrive", "--id", "dead", "--language", "de", "--yes", "--wait", "60")
    waiting.may_exit = True
    pipeline.wait_for(lambda: "Sent" in waiting.output())
    os.kill(waiting.pid, signal.SIGINT)
    assert waiting.wait() == 130
    assert "The redrive of 1 job was sent, and cannot be called back" in waiting.output()
    pipeline.start()
    pipeline.expect("dlq", id="dead", round=2)
    labelled = [each["command"]["labels"] for each in pipeline.read("audit", kind="command", id="dead")]
    assert sorted(labelled[-1]) == ["legal", "urgent"]


def test_ctrl_c_while_commands_are_sent_says_exactly_how_many_have_gone(pipeline, monkeypatch):
    def interrupted_at_the_fourth(records):
        for number, record in enumerate(records, 1):
            yield record
            if number == 3:
                signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(sending, "takewhile", lambda go_on, all_: takewhile(go_on, interrupted_at_the_fourth(all_)))
    pipeline.setup()
    targets = [Target(f"{number:064x}") for number in range(10)]
    plan = plans.CommandPlan(command=plans.new_command("redrive", ""), targets=targets, summary="")
    with Ledger(load(pipeline.config_path, {})) as ledger, pytest.raises(Interrupted, match="sent for 3 of 10 jobs"):
        sending.send(ledger, plan, "ana")
    assert len(pipeline.records("control")) == 3


def test_a_terminal_gets_the_joiners_of_persian_and_emoji_but_no_control():
    assert plain(text := "می\u200cخواهم 👩\u200d💻") == text
    assert plain("pay\u200cpal \u202e\x1b") == r"pay\u200cpal \u202e\x1b"


def test_a_plan_for_the_sinks_rows_names_its_filter_tenants_and_languages(tmp_path):
    config = tmp_path / "retranslate.toml"
    with Shop(f"sqlite:///{tmp_path}/shop.db") as shop:
        shop.list()
        rows = success("42", "Oak", tenant="acme"), success("42", "Elm", tenant="globex", language_to="fr")
        shop.give(shop.sink(**STATEMENTS), *rows)
    no_kafka = {"bootstrap.servers": "127.0.0.1:1"}
    config.write_text(tomli_w.dumps({"kafka": no_kafka, "sink": {"url": shop.url, **STATEMENTS}}))
    line = [*COMMAND, "--config", config, "sink", "dismiss", "--id", "42"]
    said = subprocess.run(line, input="", capture_output=True, text=True, env=environment()).stderr
    assert "Chosen by: id 42. Tenants: acme (1), globex (1). Into: es (1), fr (1)." in said
