"""The demo runs, leaves nothing behind, and would say so if its accounts did not add up."""

import contextlib
import re
import time

import psutil
import pytest

from streams.local.demo.accounts import Pass, discrepancies
from streams.local.demo.batch import Record
from streams.local.demo.failover import Failover
from streams.local.demo.translations import Translations
from streams.local.process import Child
from streams.local.sandbox.meter import Call
from streams.local.sandbox.pseudo import translate
from tests.support.pipeline import COMMAND, environment
from tests.support.processes import alive
from tests.support.waiting import wait_for


@pytest.mark.broker
def test_the_demo_adds_up_ignores_the_users_settings_and_leaves_nothing_behind(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    env = environment({"TMPDIR": str(scratch), "RETRANSLATE_TOPICS__PREFIX": "mine.", "NO_COLOR": "1"})
    family = set()

    def ended():
        with contextlib.suppress(psutil.NoSuchProcess):
            family.update(psutil.Process(demo.pid).children(recursive=True))
        time.sleep(0.2)  # listing processes is costly
        return not demo.running

    with contextlib.closing(Child([*COMMAND, "demo"], tmp_path / "log", env=env, cwd=tmp_path)) as demo:
        wait_for(ended, timeout_s=200)
        output = demo.output()
        assert demo.returncode == 0, output
        assert len(family) >= 5  # at least the broker, two classifiers and two workers
        assert alive(family) == []
    assert list(scratch.iterdir()) == []
    assert re.search(r"Total +200 +164 +16 +20", output)
    assert re.search(r"A stuck document +1 +1 +quarantined", output)
    assert re.search(r"Characters billed for jobs +[1-9][\d,]+ +0\b", output)
    assert re.search(r"Jobs translated +40 +20\b", output)
    assert re.search(r"vendor's meter +([1-9][\d,]+) +([1-9][\d,]+)\s+Characters in the audit +\1 +\2\b", output)
    assert re.search(r"table: 3 of its 224 rows.* job-1000 +pt-BR +Order 1000", output, re.DOTALL)
    assert all(word in output for word in ("pseudo-translates", "shortened", "SIGKILL", "It adds up"))


def outcome(offset=0, **fields):
    return {"origin": {"partition": 0, "offset": offset}, "job_key": "job", **fields}


def paid_call():
    return Call(
        request=1, key="k", text="Hi", source=None, target="es", format="text", idempotency_key=None, arrived_at=0,
        billed=2,
    )  # fmt: skip


SENT = {(0, 0): Record("Timeout", "success", "job-1", b"")}
SUCCESS = outcome(characters=2, translated_text=translate("Hi", "es"))
UNSTOPPED = outcome(stage="parse", stop_confirmed=False)


@pytest.fixture
def passes():
    first, replay = Pass(calls=[paid_call()]), Pass()
    first.outcomes["success"].append(SUCCESS)
    replay.outcomes["audit"].append(outcome(kind="duplicate"))
    assert discrepancies(SENT, first, replay) == []
    return first, replay


@pytest.mark.parametrize(
    ("spoil", "sentence"),
    [
        (lambda first, replay: first.outcomes["success"].clear(), "as one success, not nothing"),
        (lambda first, replay: first.outcomes["success"].append(SUCCESS), "not success and success"),
        (lambda first, replay: replay.outcomes["success"].append(SUCCESS), "in the replay as one duplicate"),
        (lambda first, replay: first.outcomes["dlq"].append(outcome(7, reason="invalid")), "never sent"),
        (lambda first, replay: first.outcomes["timeout-evidence"].append(UNSTOPPED), "not known to have stopped"),
        (lambda first, replay: first.calls.append(paid_call()), "billed again with no lost answer"),
        (lambda first, replay: first.calls.clear(), "billed 0 characters for the first time"),
        (lambda first, replay: replay.calls.append(paid_call()), "replay was billed 2 characters"),
    ],
)
def test_accounts_that_do_not_add_up_are_caught(passes, spoil, sentence):
    spoil(*passes)
    assert sentence in " ".join(discrepancies(SENT, *passes))


def test_a_second_charge_is_accepted_for_a_call_that_was_audited_as_interrupted(passes):
    first, replay = passes
    first.calls.append(paid_call())
    first.outcomes["audit"].append(outcome(kind="interrupted"))
    assert discrepancies(SENT, first, replay) == []


@pytest.mark.parametrize(
    ("spoil", "sentence"),
    [
        (lambda failover: failover.seen.outcomes["success"].clear(), "did not end as one success"),
        (lambda failover: failover.meant_for.update({(0, 0): "first"}), "by the wrong vendor"),
        (lambda failover: failover.meters["first"].calls.append(paid_call()), "billed more than once"),
        (lambda failover: failover.seen.outcomes["audit"].clear(), "billed 2 characters, but the audit has 0"),
    ],
)
def test_a_failover_that_does_not_add_up_is_caught(spoil, sentence):
    failover = Failover(meters={"first": Pass(), "second": Pass(calls=[paid_call()])}, meant_for={(0, 0): "second"})
    failover.seen.outcomes["success"].append(SUCCESS | {"provider": "second"})
    failover.seen.outcomes["audit"].append(outcome(kind="attempt", provider="second", characters=2))
    assert failover.discrepancies() == []
    spoil(failover)
    assert sentence in " ".join(failover.discrepancies())


def test_a_table_that_differs_from_the_successes_is_caught(tmp_path):
    table = Translations(tmp_path, [{"id": "a", "locale": "es", "source_text": "Hi", "translated_text": "Hola"}])
    table.rows = [("a", "es", "Hi", "Hola")]
    assert table.discrepancies() == []
    table.rows = [("a", "es", "Hi", "Adiós")]
    assert table.discrepancies()
