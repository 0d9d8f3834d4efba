"""TLS, SCRAM and ACLs on a real broker, with only the rights that docs/security.md lists."""

import json

import pytest

from tests.security.cluster import PASSWORD, Right, SecuredCluster, certificate, documented_rights
from tests.support.pipeline import Pipeline, failure

pytestmark = pytest.mark.broker


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    secured = SecuredCluster(tmp_path_factory.mktemp("secured"))
    with secured.broker:
        yield secured


@pytest.fixture
def secured(cluster, sandbox, tmp_path):
    with Pipeline(cluster.inside, sandbox.url, tmp_path) as pipeline:
        pipeline.user = lambda role, without=None: cluster.user(
            pipeline.prefix, [right for right in documented_rights(role) if right != without]
        )
        yield pipeline


def test_every_role_does_its_work_with_the_rights_listed_for_it(secured, sandbox):
    secured.configure(providers={"default": {"timeout": "1s"}}, log={"level": "debug"}, ledger={})
    sandbox.fail(match="job slow", action="hang", times=1)
    assert "created" in secured.cli("setup", env=secured.user("setup")).stdout
    secured.send(failure("slow"), failure("dead", error_code="unsupported_language"))
    running = [secured.start(role, env=secured.user(role)) for role in ("classifier", "worker", "ledger")]
    operator, rows = secured.user("operator"), secured.folder / "rows.jsonl"
    rows.write_text(json.dumps(failure("imported")))
    secured.cli("import", rows, "--yes", env=operator)
    secured.expect("dlq", id="dead")
    secured.cli("dlq", "redrive", "--id", "dead", "--yes", env=operator)

    assert {each["id"] for each in secured.expect("success", 3)} == {"slow", "dead", "imported"}
    secured.expect("timeout-evidence", id="slow")
    secured.cli("reconcile", env=operator)
    assert [process.terminate() for process in running] == [0, 0, 0]
    secured.cli("replay", "--to-earliest", "--yes", env=operator)
    assert "cannot be kept current" not in running[-1].output()  # the ledger waits a refusal out
    assert not [process for process in running if PASSWORD in process.output()]


def test_a_missing_right_or_a_wrong_secret_stops_the_process_with_one_sentence(secured, tmp_path):
    def without(role, *right):
        return role, secured.user(role, without=Right(*right))

    (tmp_path / "wrong").write_text("wrong " + PASSWORD)
    stranger, _ = certificate(tmp_path / "stranger")
    worker = secured.user("worker")
    cases = {
        f"lacks Read on the topic {secured.topic('failures')}": without("classifier", "Topic", "failures", "Read"),
        "lacks Write on a topic": without("classifier", "Topic", "audit", "Write"),
        "lacks DescribeConfigs": without("classifier", "Topic", "*", "DescribeConfigs"),
        "lacks Write on its transactional ids": without("worker", "TransactionalId", "worker-*", "Write"),
        "lacks Read on its consumer group": without("worker", "Group", "worker", "Read"),
        "invalid credentials": ("worker", worker | {"RETRANSLATE_KAFKA__SASL_PASSWORD_FILE": str(tmp_path / "wrong")}),
        "certificate verify failed": ("worker", worker | {"RETRANSLATE_KAFKA__SSL_CA_LOCATION": str(stranger)}),
    }
    secured.send(failure("a1"))
    started = {cause: secured.start(role, env=env) for cause, (role, env) in cases.items()}
    for cause, process in started.items():
        assert process.wait() == 1, cause
        [sentence] = [line for line in process.output().splitlines() if not line.startswith("{")]
        assert cause in sentence
        assert "crashed" not in process.output()
        assert PASSWORD not in process.output()
    assert secured.read("audit") == []


@pytest.mark.parametrize("right", [Right("Topic", "*", "Describe"), Right("Topic", "dedupe-changelog", "Write")])
def test_setup_says_that_a_right_is_missing(secured, right):
    refusal = secured.cli("setup", env=secured.user("setup", without=right), status=1)
    assert refusal.stderr.startswith("Error: The Kafka user lacks ")
