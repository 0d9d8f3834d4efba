"""Damage in the table's files, whenever a worker meets it, costs a restore and nothing else."""

from tests.scenarios.helpers import job_calls, logged
from tests.support.pipeline import failure


def test_zeros_in_a_data_file_repeat_no_call_and_stop_no_worker(pipeline, sandbox):
    pipeline.configure(providers={"default": {"max_texts": 50}})
    jobs = [failure(n) for n in range(1000)]
    run = pipeline.start()
    pipeline.send(*jobs)
    pipeline.expect("success", len(jobs))
    assert run.terminate() == 0
    largest = max(run.state.rglob("*.sst"), key=lambda path: path.stat().st_size)
    with largest.open("r+b") as file:
        for tenth in range(1, 8):  # so that some of it is among the rows, wherever those are
            file.seek(largest.stat().st_size * tenth // 10)
            file.write(bytes(4096))

    run = pipeline.start()
    pipeline.send(*jobs, failure("new"))

    pipeline.expect("audit", len(jobs), kind="duplicate")
    assert len(pipeline.expect("success", len(jobs) + 1)) == len(job_calls(sandbox)) == len(jobs) + 1
    assert "damaged" in logged(run, "the local store is rebuilt")[0]["why"]
