"""The files for hosted clusters are only loaded. Nothing here connects to one."""

import socket

import pytest

from streams.config.load import load
from streams.kafka import clients
from tests.deploy.tools import DEPLOY


@pytest.mark.parametrize("name", ["confluent-cloud", "msk", "redpanda"])
def test_librdkafka_accepts_the_properties_and_they_ask_for_tls(name):
    path = DEPLOY / "clusters" / f"{name}.toml"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        here = f"127.0.0.1:{silent.getsockname()[1]}"
        settings = load(path, {"RETRANSLATE_KAFKA__BOOTSTRAP_SERVERS": here, "RETRANSLATE_KAFKA__SASL_PASSWORD": "x"})
        clients.producer(settings)  # raises for a property or a value that it does not know
    assert settings.kafka_properties()["security.protocol"] == "SASL_SSL"
    assert "Untried" in path.read_text()
