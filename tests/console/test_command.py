"""`retranslate console` as a process, with no Kafka to reach."""

import re
import socket
from contextlib import closing

import httpx
import pytest

from streams import console
from streams.console.server import serve
from streams.errors import ConfigError
from streams.local.process import Child
from tests.console.support import no_broker
from tests.ledger.world import settings_for
from tests.support.pipeline import COMMAND, environment
from tests.support.waiting import wait_for


def test_it_starts_without_kafka_says_so_and_logs_no_token(tmp_path):
    token = "a-configured-token-for-years"
    with no_broker() as address:
        settings = {"KAFKA__BOOTSTRAP_SERVERS": address, "STATE__DIR": str(tmp_path), "CONSOLE__TOKEN": token}
        env = environment({f"RETRANSLATE_{name}": value for name, value in settings.items()})
        command = [*COMMAND, "console", "--listen", "127.0.0.1:0"]
        with closing(Child(command, tmp_path / "log", env=env, cwd=tmp_path)) as process:
            link, url, made = wait_for(lambda: re.search(r"((http://\S+)\?token=(\S+))\n", process.output())).groups()
            with httpx.Client(trust_env=False, follow_redirects=True, timeout=30) as client:
                assert "Read-only" in client.get(link).text
                assert "Read-only" not in client.get(url, params={"token": token}).text
                wait_for(lambda: f"Cannot reach Kafka at {address}" in client.get(url).text)
            assert process.terminate() == 0
            assert (process.output().count(made), process.output().count(token)) == (1, 0)


def test_a_port_that_is_taken_gets_a_sentence(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"127.0.0.1:{taken.getsockname()[1]}"
        with pytest.raises(ConfigError, match=f"Cannot listen on {listen}: Address already in use"):
            serve(settings_for(f"sqlite:///{tmp_path}/ledger.db", console={"listen": listen}), print)


def test_a_missing_extra_gets_a_sentence(monkeypatch):
    monkeypatch.setattr(console, "find_spec", lambda name: name != "uvicorn")
    with pytest.raises(ConfigError, match=r"pip install 'retranslate\[console\]'"):
        console.require_extra()
