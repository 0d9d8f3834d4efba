"""The files for hosted clusters are only loaded. Nothing here connects to one."""

import socket

import pytest

from streams.config.load import load
from streams.kafka import clients, topic_settings
from tests.deploy.tools import DEPLOY


@pytest.mark.parametrize("name", ["confluent-cloud", "msk", "msk-express", "redpanda"])
def test_librdkafka_accepts_the_properties_and_they_ask_for_tls(name):
    path = DEPLOY / "clusters" / f"{name}.toml"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        here = f"127.0.0.1:{silent.getsockname()[1]}"
        settings = load(path, {"RETRANSLATE_KAFKA__BOOTSTRAP_SERVERS": here, "RETRANSLATE_KAFKA__SASL_PASSWORD": "x"})
        clients.producer(settings)  # raises for a property or a value that it does not know
    assert settings.kafka_properties()["security.protocol"] == "SASL_SSL"
    assert "Untried" in path.read_text()
    assert topic_settings.wanted(settings, 3)["dedupe-changelog"]["cleanup.policy"] == "compact"


def test_msk_express_is_asked_only_for_the_topic_settings_that_its_guide_lists():
    wanted = topic_settings.wanted(load(DEPLOY / "clusters" / "msk-express.toml", {}), 3)

    asked = {name for config in wanted.values() for name in config}
    assert asked == {
        "cleanup.policy",
        "delete.retention.ms",
        "max.compaction.lag.ms",
        "retention.bytes",
        "retention.ms",
    }
    assert int(wanted["dedupe-changelog"]["max.compaction.lag.ms"]) >= 7 * 86_400_000
