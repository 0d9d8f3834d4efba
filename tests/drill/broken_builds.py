"""Each checker catches the real product, broken on purpose by a launcher in broken/, on a real broker.

It takes over two minutes, so it runs only by name: `make test ARGS=tests/drill/broken_builds.py`.
With DRILL_RECORD=1 it also renews the evidence in recorded/, which test_checkers.py judges in every run.
"""

import os
import sys
from pathlib import Path

import pytest

from streams.drill.checks.judge import GUARANTEES
from streams.drill.cluster import running_cluster
from streams.drill.evidence import save
from streams.drill.report import report
from streams.drill.run import Drill, DrillPlan

HERE = Path(__file__).parent

pytestmark = pytest.mark.broker


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("kafka"), nodes=1) as running:
        yield running


def results(name, command, cluster, folder):
    plan = DrillPlan(
        1, 150, 1, 50, ("poison",), workers=1, classifiers=1, patience_s=12, prefix=f"{name}.", command=command
    )
    drill = Drill(plan, cluster, folder, print)
    drill.run()
    if os.environ.get("DRILL_RECORD"):
        save(drill.evidence, HERE / "recorded" / f"{name}.json.gz")
    assert drill.crashes == []
    return {name: each["result"] for name, each in report(drill.evidence, [])["guarantees"].items()}


def test_the_sound_build_passes_the_same_drill(cluster, tmp_path):
    assert results("sound", DrillPlan.command, cluster, tmp_path) == dict.fromkeys(GUARANTEES, "held")


@pytest.mark.parametrize("guarantee", GUARANTEES)
def test_a_broken_build_is_caught_by_its_checker(guarantee, cluster, tmp_path):
    name = guarantee.replace(" ", "_")
    command = (sys.executable, str(HERE / "broken" / f"{name}.py"))
    assert results(name, command, cluster, tmp_path)[guarantee] == "breached"
