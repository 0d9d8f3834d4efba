"""TLS, SCRAM and ACLs on a real broker, with only the rights that docs/operating/security.md lists."""

import json
import re

import httpx
import pytest

import streams
from streams.config.load import load
from streams.errors import RetranslateError
from streams.kafka import clients, groups, writing
from streams.operations.table.view import refuse_while_running
from tests.operations.commands import document, run
from tests.security.cluster import PASSWORD, Right, SecuredCluster, certificate, documented_rights
from tests.sink.shop import Shop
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
        pipeline.user = lambda *roles, without=None: cluster.user(
            pipeline.prefix, [right for role in roles for right in documented_rights(role) if right != without]
        )
        yield pipeline


@pytest.fixture(scope="module", autouse=True)
def strangers(cluster, tmp_path_factory):
    """Processes by their last words. Those with a wrong secret keep trying for seconds, so they start first."""
    folder = tmp_path_factory.mktemp("strangers")
    (folder / "wrong").write_text("wrong " + PASSWORD)
    mistakes = {
        "invalid credentials": {"RETRANSLATE_KAFKA__SASL_PASSWORD_FILE": str(folder / "wrong")},
        "certificate verify failed": {"RETRANSLATE_KAFKA__SSL_CA_LOCATION": str(certificate(folder / "tls")[0])},
    }
    with Pipeline(cluster.inside, "http://127.0.0.1:1", folder) as pipeline:
        worker = cluster.user(pipeline.prefix, documented_rights("worker"))
        started = {cause: pipeline.start("worker", env=worker | wrong) for cause, wrong in mistakes.items()}
        # In one group with another classifier, it would have to wait for a partition before it is refused.
        blind = [right for right in documented_rights("classifier") if right != Right("Topic", "failures", "Read")]
        cause = f"lacks Read on the topic {pipeline.topic('failures')}"
        yield started | {cause: pipeline.start("classifier", env=cluster.user(pipeline.prefix, blind))}


def redrive_from(console, pipeline, id):
    url, token = pipeline.wait_for(lambda: re.search(r"Console: +(\S+)/\?token=(\S+)\n", console.output())).groups()
    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=30) as api:
        pipeline.wait_for(lambda: f'"{id}"' in api.get("/api/v1/dead-letters").text)
        plan = api.post("/api/v1/plans/redrive", json={"where": {"reason": ["review"]}}).raise_for_status()
        api.post(plan.json()["confirm"], json={"operator": "test"}).raise_for_status()


def test_every_role_does_its_work_with_the_rights_listed_for_it(secured, sandbox):
    secured.configure(providers={"default": {"timeout": "1s"}}, log={"level": "debug"}, ledger={})
    sandbox.fail(match="job slow", action="hang", times=1)
    assert "created" in run(secured, "setup", env=secured.user("setup")).stdout
    secured.send(failure("slow"), failure("dead", error_code="unsupported_language"))
    secured.send(failure("flagged", error_code="content_filter"))
    running = [secured.start(role, env=secured.user(role)) for role in ("classifier", "worker", "ledger")]
    shop = Shop(f"sqlite:///{secured.folder}/shop.db")
    secured.start("sink", config={"sink": {"url": shop.url}}, env=secured.user("sink"))
    own_ledger = {"state": {"dir": str(secured.folder / "console")}}
    console = secured.spawn("console", "--listen=127.0.0.1:0", config=own_ledger, env=secured.user("console"))
    operator, rows = secured.user("operator"), secured.folder / "rows.jsonl"
    rows.write_text(json.dumps(failure("imported")))
    run(secured, "import", rows, "--yes", env=operator)
    secured.expect("dlq", id="dead")
    run(secured, "dlq", "redrive", "--id", "dead", "--yes", env=operator)
    redrive_from(console, secured, "flagged")

    assert {each["id"] for each in secured.expect("success", 4)} == {"slow", "dead", "flagged", "imported"}
    secured.expect("timeout-evidence", id="slow")
    run(secured, "reconcile", env=operator)
    assert "which roles are running" not in running[-1].output() + console.output()
    assert "Recovery is healthy" in run(secured, "status", env=operator).stdout
    secured.wait_for(lambda: len(shop.sql("SELECT id FROM translations")) == 4)
    assert [process.terminate() for process in running] == [0, 0, 0]
    run(secured, "replay", "--to-earliest", "--yes", env=operator)
    assert "cannot be kept current" not in running[-1].output()  # the ledger waits a refusal out
    assert not [process for process in running if PASSWORD in process.output()]


def test_the_faust_engine_and_the_api_need_only_the_rights_listed(secured, cluster):
    def config(*rights):
        settings = load(secured.config_path, cluster.user(secured.prefix, rights))
        return {"kafka": settings.kafka_properties(), "topics": {"prefix": secured.prefix}}

    secured.start("classifier", arguments=["--engine=faust"], env=secured.user("classifier"))
    reader = config(Right("Topic", "audit", "Read"), Right("Group", "reader", "Describe"))
    for refused in (reader, config(Right("Topic", "failures", "Read"))):
        with streams.Reporter(refused) as reporter:
            for _ in range(2):  # a refusal must not end the producer
                with pytest.raises(
                    streams.DeliveryError, match=f"lacks Write on the topic {secured.topic('failures')}"
                ):
                    reporter.report(**failure("refused"))
    with streams.Reporter(config(Right("Topic", "failures", "Write"))) as reporter:
        reporter.report(**failure("a1"))
    secured.expect("audit")
    assert [each.id for each in streams.outcomes("audit", reader)] == ["a1"]


def test_doctor_and_the_move_of_a_table_need_only_the_rights_listed(secured):
    secured.setup()
    assert document(secured, "doctor", env=secured.user("classifier", "worker"))["ok"]
    assert "lacks Write on the topic" in run(secured, "doctor", env=secured.user("classifier"), status=1).stdout
    run(secured, "table", "export", secured.folder / "table", env=secured.user("operator"))
    moved = document(secured, "table", "import", secured.folder / "table", "--yes", env=secured.user("table import"))
    assert moved["imported"]


def test_a_missing_right_or_a_wrong_secret_stops_the_process_with_one_sentence(secured, strangers):
    def without(role, *right):
        return role, secured.user(role, without=Right(*right))

    cases = {
        "lacks Write on a topic": without("classifier", "Topic", "audit", "Write"),
        "lacks DescribeConfigs": without("classifier", "Topic", "*", "DescribeConfigs"),
        "lacks Write on its transactional ids": without("worker", "TransactionalId", "worker-*", "Write"),
        "lacks Read on its consumer group": without("worker", "Group", "worker", "Read"),
    }
    secured.send(failure("a1"))
    started = {cause: secured.start(role, env=env) for cause, (role, env) in cases.items()}
    for cause, process in (started | strangers).items():
        assert process.wait() == 1, cause
        [sentence] = [line for line in process.output().splitlines() if not line.startswith("{")]
        assert cause in sentence
        assert "crashed" not in process.output()
        assert PASSWORD not in process.output()
    assert secured.read("audit") == []


@pytest.mark.parametrize("right", [Right("Topic", "*", "Describe"), Right("Topic", "dedupe-changelog", "Write")])
def test_setup_says_that_a_right_is_missing(secured, right):
    refusal = run(secured, "setup", env=secured.user("setup", without=right), status=1)
    assert refusal.stderr.startswith("Error: The Kafka user lacks ")


def test_an_import_and_a_command_name_the_right_that_they_lack(secured, cluster, tmp_path):
    (rows := tmp_path / "rows.jsonl").write_text(json.dumps(failure("a")))
    secured.setup()
    reader = cluster.user(secured.prefix, [r for r in documented_rights("operator") if r.operation != "Write"])

    for command, topic in [(["import", rows], "failures"), (["pause"], "control")]:
        refusal = run(secured, *command, "--yes", env=reader, status=1).stderr
        assert f"lacks Write on the topic {secured.topic(topic)}" in refusal
    assert not list(tmp_path.glob("state/*/imports/*"))

    # As if the right were taken away after the check: the producer's fatal error is no traceback either.
    records = [writing.Outgoing("key", "value")] * 3
    written = writing.write(clients.producer(load(secured.config_path, reader)), secured.topic("failures"), records)
    assert written.confirmed == 0
    assert "authorization failed" in written.problem


def test_a_group_that_the_user_may_not_see_is_not_taken_for_a_stopped_one(secured, monkeypatch):
    monkeypatch.setattr(groups, "_TIMEOUT_S", 2)  # which a denial waits out
    secured.setup()
    blind = secured.user("console", without=Right("Group", "worker", "Describe"))
    said = run(secured, "status", env=blind).stdout
    assert said.startswith("The state of recovery is not known\n  The Kafka user lacks Describe on the groups")
    blind = secured.user("table import", without=Right("Group", "worker", "Describe"))
    with pytest.raises(RetranslateError, match="lacks Describe on the groups"):
        refuse_while_running(settings := load(secured.config_path, blind), clients.admin(settings), "worker")


def test_doctor_names_the_rights_on_groups_that_its_user_lacks(secured, cluster, monkeypatch):
    monkeypatch.setattr(groups, "_TIMEOUT_S", 2)  # which a denial waits out
    secured.setup()
    rights = [each for role in ("classifier", "worker") for each in documented_rights(role) if each.resource != "Group"]
    rights += Right("Group", "classifier", "Read"), Right("Group", "worker", "Describe")
    user = cluster.user(secured.prefix, rights)
    lacking = re.findall(r"lacks (\w+) on the group (\S+)\.", run(secured, "doctor", env=user, status=1).stdout)
    assert lacking == [("Read", secured.topic("worker")), ("Describe", secured.topic("reader"))]
