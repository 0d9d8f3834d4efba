"""/metrics, /healthz and /readyz, without Kafka."""

import socket
from contextlib import ExitStack

import httpx
import pytest

from streams.config import monitoring
from streams.config.load import settings_of
from streams.config.monitoring import MetricsSettings
from streams.errors import ConfigError
from streams.monitoring import endpoint, ledger_gauges
from streams.monitoring.endpoint import Exporter, serving
from streams.monitoring.health import Health
from tests.monitoring.support import ANY_PORT, Endpoint
from tests.support.waiting import wait_for


def served(health=None, **settings):
    health = health or Health([])
    return serving(MetricsSettings(**settings), health, Exporter(["worker"], [health.samples]))


def test_health_follows_the_loop_and_readiness_follows_the_role():
    world = {"now": 1000.0, "ticked": 0.0, "ready": False}
    health = Health(["worker"], lambda: world["now"])
    with served(health, **ANY_PORT) as port:
        process = Endpoint(port)

        def statuses():
            return process.get("/healthz").status_code, process.get("/readyz").status_code

        assert statuses() == (200, 503)  # still connecting to Kafka
        health.watch("worker", lambda: world["ready"], lambda: world["ticked"])
        assert statuses() == (200, 503)  # a loop that has not turned yet has not stalled
        world.update(ready=True, now=1029.0)
        assert statuses() == (200, 200)
        world["now"] = 1030.0
        assert statuses() == (503, 503)
        assert process.get("/healthz").text == "stalled: worker\n"
        assert (process.value("ready"), process.value("loop_age_seconds")) == (0, 30)
        world["ticked"] = 1030.0
        assert statuses() == (200, 200)
        assert process.get("/").status_code == 404


def test_a_chosen_port_that_is_taken_is_one_sentence():
    with served(**ANY_PORT) as port, pytest.raises(ConfigError) as refusal, served(listen=f"127.0.0.1:{port}"):
        pass
    assert f"127.0.0.1:{port} (address already in use): change metrics.listen" in str(refusal.value)


def test_a_second_process_with_the_default_takes_a_later_port(monkeypatch):
    with served(**ANY_PORT) as taken:
        monkeypatch.setattr(monitoring, "DEFAULT_LISTEN", f"127.0.0.1:{taken}")
        with served() as port:
            assert taken < port < taken + endpoint.DEFAULT_PORTS
            assert Endpoint(port).value("build_info") == 1
        monkeypatch.setattr(endpoint, "DEFAULT_PORTS", 1)
        with served() as port:
            assert port is None  # the pipeline matters more than metrics that nobody asked for


def test_connections_past_the_limit_are_refused_until_others_close():
    def answers():
        try:
            return Endpoint(port).get("/healthz").is_success
        except httpx.TransportError:
            return False

    with served(**ANY_PORT) as port:
        with ExitStack() as silent:
            for _ in range(endpoint.MAX_CONNECTIONS):
                silent.enter_context(socket.create_connection(("127.0.0.1", port)))
            assert not answers()
        wait_for(answers)


def test_a_ledger_database_that_hangs_is_not_ready_and_holds_up_no_scrape(monkeypatch):
    monkeypatch.setattr(ledger_gauges, "_ANSWER_S", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://127.0.0.1:{silent.getsockname()[1]}/ledger?connect_timeout=600"
        gauges, health = ledger_gauges.LedgerGauges(settings_of({"ledger": {"url": url}})), Health(["ledger"])
        health.watch("ledger", gauges.is_current)
        exporter = Exporter(["ledger"], [health.samples, gauges.samples])
        with serving(MetricsSettings(**ANY_PORT), health, exporter) as port:
            assert (Endpoint(port).value("ready"), Endpoint(port).value("dlq_jobs")) == (0, None)
            assert Endpoint(port).get("/healthz").is_success
        silent.accept()[0].close()  # it did ask


@pytest.mark.parametrize(
    ("listen", "address"),
    [(None, ("127.0.0.1", 9464)), (":80", ("127.0.0.1", 80)), ("[::]:80", ("::", 80)), ("", None)],
)
def test_the_address_is_on_loopback_unless_it_says_otherwise(listen, address):
    assert MetricsSettings(listen=listen).address() == address


@pytest.mark.parametrize("listen", ["9464", "localhost", "host:70000", "http://host:1"])
def test_a_malformed_address_is_refused_when_the_configuration_is_read(listen):
    with pytest.raises(ConfigError, match="at metrics: listen takes HOST:PORT"):
        settings_of({"metrics": {"listen": listen}})
