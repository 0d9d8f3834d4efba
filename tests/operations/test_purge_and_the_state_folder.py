"""When `purge` exits 0, no file of the state folder holds the text. Otherwise it names what may."""

from hashlib import sha256

from tests.operations import commands
from tests.scenarios.helpers import await_log
from tests.support.pipeline import failure

# Random letters, so that the table's compression leaves them as they are.
SECRETS = [sha256(str(n).encode()).hexdigest().translate(str.maketrans("0123456789", "ghijklmnop")) for n in range(300)]


def found_in(folder):
    stored = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return sum(secret.encode() in stored for secret in SECRETS)


def test_the_tables_of_a_stopped_worker_and_a_running_one_are_erased_and_a_frozen_one_is_named(pipeline):
    pipeline.configure(providers={"default": {"max_texts": 50}}, kafka={"session.timeout.ms": 20_000})
    stopped = pipeline.start(state="state")
    pipeline.send(*(failure(n, tenant="gone", source_text=f"Dear {secret}.") for n, secret in enumerate(SECRETS)))
    pipeline.expect("success", len(SECRETS))
    running = pipeline.start("worker", state="state")
    await_log(pipeline, running, "working")
    assert stopped.terminate() == 0
    await_log(pipeline, running, "working", 2)
    first, second = sorted(running.state.glob("*/worker-*"))
    assert min(found_in(first), found_in(second)) > len(SECRETS) // 2

    commands.run(pipeline, "purge", "--tenant", "gone", "--yes")
    running.freeze()
    assert found_in(running.state) == 0

    report = commands.document(pipeline, "purge", "--tenant", "gone", "--yes", "--wait", "0.5", status=1)
    assert report["still_in"] == [str(second / "table")]
