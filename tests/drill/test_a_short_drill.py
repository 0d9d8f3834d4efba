"""`retranslate drill` as a user runs it, on three brokers."""

import json
import os
import subprocess

import psutil
import pytest

from streams.drill.checks.judge import GUARANTEES
from tests.support.pipeline import COMMAND, environment

FAULTS = ["kill-worker", "freeze-worker", "replay", "kill-broker", "cut-kafka", "cut-provider", "429-storm", "poison"]
FAULTS += ["rollback", "pause"]


def drill(*arguments, folder):
    # The drill must not follow a user's settings to their own cluster; this one would stop it at once.
    env = environment({"TMPDIR": str(folder), "RETRANSLATE_TOPICS__PARTITIONS": "0"})
    return subprocess.run([*COMMAND, "drill", *arguments], capture_output=True, text=True, env=env)


def processes_that_use(folder):
    found = psutil.process_iter(["cmdline", "cwd"])
    return [each for each in found if each.pid != os.getpid() and str(folder) in str(each.info)]


@pytest.mark.broker
def test_the_guarantees_hold_through_faults_and_nothing_is_left_behind(tmp_path):
    options = [f"--only={kind}" for kind in FAULTS]
    done = drill("--seed=1", "--jobs=1200", "--rate=80", f"--faults={len(FAULTS)}", *options, "--json", folder=tmp_path)

    assert done.returncode == 0, done.stdout + done.stderr
    found = json.loads(done.stdout)
    assert {name: each["result"] for name, each in found["guarantees"].items()} == dict.fromkeys(GUARANTEES, "held")
    assert (found["seed"], found["jobs"], found["faults"]) == (1, 1200, dict.fromkeys(FAULTS, 1))
    assert found["duplicates"] > found["records"] - found["jobs"], "the replay read nothing again"
    assert found["dead_letters"]["unreadable"] > 0
    assert found["documents"] == 8
    assert found["commands"].keys() == {"forget", "withdraw", "redrive", "pause", "resume"}
    assert processes_that_use(tmp_path) == []
    assert list(tmp_path.glob("retranslate-drill-*")) == []


def test_an_unknown_fault_gets_a_sentence_before_anything_starts(tmp_path):
    done = drill("--only=meteor", folder=tmp_path)

    assert done.returncode == 2
    assert "There is no fault called meteor: choose from kill-worker," in done.stderr
    assert list(tmp_path.iterdir()) == []
