"""The pipeline does not start where it could not keep its guarantees, and says why in one line."""

import json
import subprocess
import time

from confluent_kafka.admin import NewPartitions

from streams.kafka.topology import topic_configs
from streams.local.process import free_ports
from tests.operations import commands
from tests.scenarios.helpers import reset_offsets, seconds, set_topic_config
from tests.support.pipeline import COMMAND, environment, failure


def refusal(pipeline, **env):
    [line] = pipeline.cli("run", status=2, env=env).stderr.splitlines()
    return line


def test_an_unreachable_broker(tmp_path):
    address = f"127.0.0.1:{free_ports(1)[0]}"
    (tmp_path / "retranslate.toml").write_text(
        f'kafka."bootstrap.servers" = "{address}"\nmetrics.listen = ""\n'
        f'providers.default = {{kind = "http", url = "http://{address}"}}'
    )

    done = subprocess.run([*COMMAND, "run"], cwd=tmp_path, env=environment(), capture_output=True, text=True)

    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert f"Cannot reach Kafka at {address}" in line


def test_missing_topics_then_a_changelog_that_deletes_then_added_partitions(pipeline):
    assert "retranslate setup" in refusal(pipeline)

    topics = json.loads(pipeline.cli("setup", "--json").stdout)["topics"]
    assert {topic["name"]: topic["retention"] for topic in topics}[pipeline.topic("dlq")] == "until deleted"
    assert not any(topic["created"] for topic in json.loads(pipeline.cli("setup", "--json").stdout)["topics"])

    set_topic_config(pipeline, ["dedupe-changelog"], "cleanup.policy", "compact,delete")
    assert "cleanup.policy" in refusal(pipeline)

    keyed = ["retry-200ms", "retry-400ms", "retry-800ms", "control", "dedupe-changelog"]
    for future in pipeline.admin.create_partitions([NewPartitions(pipeline.topic(t), 3) for t in keyed]).values():
        future.result()
    pipeline.wait_for(lambda: len(pipeline.admin.list_topics().topics[pipeline.topic(keyed[0])].partitions) == 3)
    assert "has 3 partitions, but the table was set up for 2" in refusal(pipeline)


def test_a_setting_that_the_broker_refuses_is_named_and_can_be_overridden(pipeline):
    table = pipeline.topic("dedupe-changelog")
    pipeline.configure(topics={"settings": {"dedupe-changelog": {"delete.retention.ms": -1, "segment.bytes": 1}}})

    said = commands.run(pipeline, "setup", status=2).stderr

    assert f"refuses delete.retention.ms=-1 and segment.bytes=1 for {table} (Invalid value" in said
    assert "[topics.settings.dedupe-changelog]" in said
    assert not [name for name in pipeline.admin.list_topics(timeout=10).topics if name.startswith(pipeline.prefix)]

    lag = {"delete.retention.ms": None, "segment.bytes": "default", "max.compaction.lag.ms": "7d"}
    pipeline.configure(topics={"settings": {"all": {"segment.ms": "1d"}, "dedupe-changelog": lag}})
    commands.run(pipeline, "setup")
    assert topic_configs(pipeline.admin, [table])[table]["segment.bytes"] == str(1 << 30)

    later = {"RETRANSLATE_TOPICS__SETTINGS__DLQ__RETENTION_MS": "90d"}
    assert "dlq does not have retention.ms=7776000000" in commands.run(pipeline, "setup", env=later).stdout
    copies = commands.document(pipeline, "purge", "--id", "a1", "--yes", env=later, status=1)["copies"]
    days = {copy["topic"]: copy["until"] and round((seconds(copy["until"]) - time.time()) / 86_400) for copy in copies}
    assert (days[table], days[pipeline.topic("success")], days[pipeline.topic("dlq")]) == (7, 31, None)


def test_a_tier_can_be_retired_only_once_it_is_read(pipeline):
    fewer = {"RETRANSLATE_RETRY__TIERS": "200ms,400ms"}
    classifier = pipeline.start("classifier")
    pipeline.send(failure("a1", retry_count=2))
    pipeline.expect("audit", 1, kind="scheduled")
    assert classifier.terminate() == 0
    assert "retry-800ms is not in retry.tiers but has unread jobs" in refusal(pipeline, **fewer)

    worker = pipeline.start("worker")
    pipeline.expect("success", 1)
    assert worker.terminate() == 0
    reset_offsets(pipeline, "worker", "retry-800ms")  # as when they expire
    pipeline.cli("setup", env=fewer)
