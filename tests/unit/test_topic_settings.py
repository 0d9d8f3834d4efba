"""What `setup` asks for, and what the settings that a broker reports mean."""

from math import inf

import pytest

from streams.config.load import load
from streams.errors import ConfigError
from streams.kafka import topic_settings, topology
from streams.operations.doctor import findings

DAY = 86_400_000


@pytest.fixture
def wanted(tmp_path):
    def wanted(text, **environment):
        (tmp_path / "retranslate.toml").write_text(text)
        return topic_settings.wanted(load(tmp_path / "retranslate.toml", environment), 3)

    return wanted


def test_a_month_can_be_closed_a_week_after_its_end_though_no_ledger_has_run(wanted):
    assert int(wanted("")["audit"]["retention.ms"]) >= (31 + 7) * DAY


def test_one_topic_wins_over_all_and_the_environment_over_the_file(wanted):
    found = wanted(
        '[topics.settings.all]\nretention.ms = "3d"\n"min.insync.replicas" = "default"\npreallocate = false\n'
        '[topics.settings.dlq]\n"retention.ms" = -1\n[topics.settings.timeout-evidence]\nretention.ms = "4d"',
        RETRANSLATE_TOPICS__SETTINGS__TIMEOUT_EVIDENCE__RETENTION_MS="5d",
        RETRANSLATE_TOPICS__SETTINGS__RETRY_5S__RETENTION_MS="default",
    )

    assert found["retry-5s"] == {"cleanup.policy": "delete", "retention.bytes": "-1", "preallocate": "false"}
    kept = [int(found[topic]["retention.ms"]) for topic in ("audit", "dlq", "timeout-evidence")]
    assert kept == [3 * DAY, -1, 5 * DAY]


@pytest.mark.parametrize(
    ("line", "sentence"),
    [
        ('all.cleanup.policy = "delete"', "settings.all: cleanup.policy of translation.dedupe-changelog cannot be"),
        ('dedupe-changelog.cleanup.policy = "compact,delete"', "paid for again"),
        ('dedupe-changelog.cleanup.policy = "default"', "cannot be left out"),
        ('success.cleanup.policy = "delete, compact"', "drops records"),
        ('all.retention.ms = "10m"', "translation.retry-10m cannot be 600000, because a record could be deleted"),
        ("failures.retention.ms = 0", "before it is read"),
        ('control.retention.bytes = " +1000000"', "a backlog"),
        ('all.delete.retention.ms = "1m"', "miss a deletion"),
        ("dlq.max.message.bytes = 1000", "32768 bytes"),
        ("all.min.insync.replicas = 1", "only the leader"),
        ("audit.min.insync.replicas = 4", "no write would succeed"),
        ('all.unclean.leader.election.enable = "TRUE"', "loses committed records"),
        ("changelog.segment.ms = 1", "the keys there are all, failures, retry-5s"),
        ('"retention.ms" = 1', "put retention.ms under [topics.settings.all]"),
    ],
)
def test_an_override_that_is_unsafe_or_misplaced_is_refused_with_the_reason(wanted, line, sentence):
    with pytest.raises(ConfigError) as refusal:
        wanted(f"[topics.settings]\n{line}")

    assert sentence in str(refusal.value)


@pytest.mark.parametrize(("told", "life_ms"), [("100", 100), ("0", 0), ("-1", inf), (str(2**63 - 1), inf), (None, DAY)])
def test_tombstones_that_are_kept_for_ever_never_make_a_local_table_too_old(told, life_ms):
    assert topology.tombstone_life_ms({"delete.retention.ms": told} if told else {}) == life_ms


@pytest.mark.parametrize(
    ("policy", "days", "life"),
    [
        ("delete", {"retention.ms": 30, "segment.ms": 7}, 37),
        ("delete", {"retention.ms": -1, "segment.ms": 7}, inf),
        ("delete", {"retention.ms": 30, "segment.ms": -1}, inf),
        ("delete", {"retention.ms": 30}, inf),
        ("compact", {"max.compaction.lag.ms": 7, "segment.ms": 1, "retention.ms": 2}, 7),
        ("compact", {"max.compaction.lag.ms": 7, "min.compaction.lag.ms": 3}, 10),
        ("compact", {"max.compaction.lag.ms": 106_751}, inf),  # about Redpanda's default
        ("compact", {"segment.ms": 1}, inf),
    ],
)
def test_a_purge_promises_no_date_that_the_settings_do_not_give(policy, days, life):
    config = {name: str(max(-1, value * DAY)) for name, value in days.items()}
    assert topology.record_life_ms(config | {"cleanup.policy": policy}) == life * DAY


def test_doctor_copes_with_a_cluster_that_tells_few_settings():
    settings = load(None, {"RETRANSLATE_CONFIG": "/dev/null"})
    topics = {"dlq": findings.Topic("t.dlq", 1, 3, 3, {"cleanup.policy": "delete"})}
    assert [*findings.retention(settings, topics), *findings.replication(topics, 3)] == []
