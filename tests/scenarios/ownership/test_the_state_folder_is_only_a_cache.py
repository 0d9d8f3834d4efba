"""Whatever has happened to the local store, or to the worker group's offsets, a finished job stays finished."""

import shutil

import pytest

from tests.scenarios.helpers import command, job_calls, logged, reset_offsets, set_topic_config
from tests.support.pipeline import Pipeline, failure


def run_once(pipeline, *jobs, state="kept"):
    """Run until each job has been seen once more, and return the process."""

    def seen():
        return len(pipeline.read("success")) + len(pipeline.read("audit", kind="duplicate"))

    before, run = seen(), pipeline.start(state=state)
    pipeline.send(*map(failure, jobs))
    pipeline.wait_for(lambda: seen() == before + len(jobs))
    assert run.terminate() == 0
    return run


@pytest.fixture(scope="module")
def pipeline(shared):
    shared.configure(topics={"partitions": 1})
    run_once(shared, "old")
    shutil.copytree(shared.folder / "kept", shared.folder / "stale")
    run_once(shared, "new")
    return shared


def test_a_kept_folder_reads_only_the_tail_and_reset_worker_offsets_change_nothing(pipeline):
    run = pipeline.start(state="kept")
    command(pipeline, "label", pipeline.read("success", id="old")[0]["job_key"], labels=["once"])
    pipeline.expect("audit", 1, kind="command")
    assert run.terminate() == 0
    reset_offsets(pipeline, "worker", "control", "retry-200ms")

    run = run_once(pipeline, "old")
    assert logged(run, "restored")[0]["records"] == 0
    assert len(pipeline.read("audit", kind="command")) == 1


@pytest.mark.parametrize("state", ["stale", "deleted"])
def test_a_stale_or_deleted_folder_is_brought_up_to_date(pipeline, state):
    [restored] = logged(run_once(pipeline, "old", "new", state=state), "restored")

    assert (restored["start"] > 0) == (state == "stale")
    assert (len(job_calls(pipeline.sandbox)), len(pipeline.read("success"))) == (2, 2)


def test_a_folder_that_may_have_missed_tombstones_is_rebuilt(pipeline):
    set_topic_config(pipeline, ["dedupe-changelog"], "delete.retention.ms", 100)

    run = run_once(pipeline, "new")
    assert "missed deletions" in logged(run, "the local store is rebuilt")[0]["why"]
    assert len(job_calls(pipeline.sandbox)) == 2


def test_a_folder_of_another_table_is_not_believed(pipeline, kafka, sandbox, tmp_path):
    with Pipeline(kafka.bootstrap, sandbox.url, tmp_path) as other:
        other.configure(topics={"partitions": 1})
        run_once(other, *range(40), state="elsewhere")  # so that its changelog is the longer one
        shutil.copytree(pipeline.folder / "kept" / pipeline.prefix[:-1], tmp_path / "kept" / other.prefix[:-1])

        run_once(other, "old")
        assert other.read("success", id="old")
