"""`doctor` names each thing that is wrong, with its fix, however much else is."""

import json

import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions

from streams.config.load import load, settings_of
from streams.kafka import topology
from streams.operations.doctor import findings
from streams.operations.doctor.checks import examine
from streams.operations.doctor.findings import Topic
from tests.operations import commands


def alter(pipeline, topic, setting, value):
    name = pipeline.topic(topic)
    change = ConfigEntry(setting, value, incremental_operation=AlterConfigOpType.SET)
    [done] = pipeline.admin.incremental_alter_configs(
        [ConfigResource("topic", name, incremental_configs=[change])]
    ).values()
    done.result()
    pipeline.wait_for(lambda: topology.topic_configs(pipeline.admin, [name])[name][setting] == value)


def test_doctor_passes_a_sound_set_up_and_finds_every_fault_of_a_broken_one(pipeline, sandbox):
    settings = load(pipeline.config_path, {})
    assert [each.fix for each in examine(settings, probe=False) if each.level == "error"] == [
        "Run `retranslate setup`, or check topics.prefix."
    ]
    pipeline.setup()
    assert {each.level for each in examine(settings, probe=True)} == {"ok"}
    assert len(sandbox.calls()) == 1

    for changed in (
        pipeline.admin.create_partitions([NewPartitions(pipeline.topic("control"), 3)]),
        pipeline.admin.delete_topics([pipeline.topic("timeout-evidence")]),
    ):
        next(iter(changed.values())).result()
    alter(pipeline, "dedupe-changelog", "cleanup.policy", "delete")
    alter(pipeline, "retry-800ms", "retention.ms", "500")
    alter(pipeline, "success", "max.message.bytes", "1000")
    sandbox.api.api_key = "another"
    pipeline.configure(
        providers={"default": {"api_key": "secret-key-1"}}, documents={"parsers": {".rtf": ["no-such", "{input}"]}}
    )
    pipeline.configure(topics={"settings": {"audit": {"retention.ms": "20d"}}})

    done = commands.run(pipeline, "doctor", "--json", status=1)

    errors = {each["check"]: each for each in json.loads(done.stdout)["findings"] if each["level"] == "error"}
    assert errors.keys() == {"topics", "partitions", "compaction", "retention", "sizes", "provider default", "parsers"}
    assert all(each["fix"] for each in errors.values())
    assert errors["compaction"]["fix"].endswith("dedupe-changelog --add-config cleanup.policy=compact")
    assert "audit --add-config retention.ms=1728000000" in done.stdout
    assert "secret-key-1" not in done.stdout + done.stderr
    assert not [name for name in pipeline.admin.list_topics(timeout=10).topics if pipeline.topic("doctor") in name]


def test_doctor_goes_on_to_the_providers_when_kafka_cannot_be_used(sandbox, tmp_path):
    path = tmp_path / "retranslate.toml"
    path.write_text(
        f'kafka."no.such.property" = 1\nstate.dir = "{path}"\n'
        f'providers.default = {{kind = "http", url = "{sandbox.url}"}}'
    )
    found = [(each.check, each.level) for each in examine(load(path, {}), probe=True)]
    assert found == [("kafka", "error"), ("provider default", "ok"), ("state", "error")]


@pytest.mark.parametrize(("stamped", "said"), [(12_500, None), (14_000, "3.0 s behind"), (5000, "5.0 s ahead of")])
def test_skew_is_what_the_round_trip_cannot_explain(stamped, said):
    found = [each.detail for each in findings.skew(10_000, stamped, 11_000)]
    assert [said in detail for detail in found] == ([True] if said else [])


@pytest.mark.parametrize(
    ("replicas", "in_sync", "needed", "levels"),
    [
        (3, 3, "2", []),
        (3, 2, "2", ["warning"]),
        (3, 1, "2", ["error"]),
        (3, 3, "1", ["warning"]),
        (1, 1, "1", ["warning"]),
    ],
)
def test_replication_is_judged_against_a_cluster_of_three(replicas, in_sync, needed, levels):
    topics = {"dlq": Topic("t.dlq", 1, replicas, in_sync, {"min.insync.replicas": needed})}
    assert [each.level for each in findings.replication(topics, 3)] == levels


@pytest.mark.parametrize(
    ("timeout", "worker", "said"),
    [
        ("40s", {}, []),
        ("2m", {}, ["A worker may take 140 s to drain and stop, but worker.grace_period is 60 s"]),
        ("2m", {"grace_period": "140s"}, []),
        ("2m", {"drain": "20s"}, ["worker.drain is 20 s, but a call may take 120 s"]),
    ],
)
def test_doctor_says_when_a_deploy_would_cut_calls_off(timeout, worker, said):
    provider = {"kind": "http", "url": "http://127.0.0.1:1", "timeout": timeout}
    found = findings.shutdown(settings_of({"providers": {"default": provider}, "worker": worker}))
    assert [each.detail.partition(". ")[0] for each in found] == said
