"""`retranslate broker` and `retranslate sandbox`, as a person runs them."""

import contextlib
import re
import socket
import subprocess

import httpx
import psutil
import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from streams.local.process import Child, free_ports
from tests.support.pipeline import COMMAND
from tests.support.processes import alive
from tests.support.topics import CLIENT, Reader
from tests.support.waiting import wait_for


@contextlib.contextmanager
def serving(folder, *arguments):
    with contextlib.closing(Child([*COMMAND, *map(str, arguments)], folder / "log")) as command:
        wait_for(lambda: "is ready" in command.output() or not command.running, timeout_s=200)
        assert command.running, command.output()
        yield command


@pytest.mark.broker
def test_the_broker_keeps_its_data_listens_on_loopback_and_dies_with_its_command(tmp_path):
    [port] = free_ports(1)
    arguments = ["broker", "--port", port, "--data", tmp_path / "données 1", "--set", "num.partitions=3"]
    client = {"bootstrap.servers": f"127.0.0.1:{port}", **CLIENT}
    with serving(tmp_path, *arguments) as command:
        admin, producer = AdminClient(client), Producer(client)
        admin.create_topics([NewTopic("kept")])["kept"].result()
        producer.produce("kept", b"value")
        assert producer.flush(30) == 0
        assert command.terminate() == 0
    with serving(tmp_path, *arguments) as command:
        with contextlib.closing(Reader(client, admin)) as reader:
            assert [record.value() for record in reader.records("kept")] == [b"value"]
        assert len(admin.list_topics(timeout=30).topics["kept"].partitions) == 3
        family = psutil.Process(command.pid).children(recursive=True)
        listening = [each for process in family for each in process.net_connections() if each.status == "LISTEN"]
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
        command.kill()
        wait_for(lambda: not alive(family), timeout_s=10)


def test_the_sandbox_takes_its_faults_from_a_file(tmp_path):
    (tmp_path / "faults.toml").write_text("[[faults]]\nstatus = 429\nretry_after = 3\ntimes = 1\n")
    order = {"target": "es", "items": [{"key": "k", "text": "Hi"}]}
    with serving(tmp_path, "sandbox", "--listen", ":0", "--faults", tmp_path / "faults.toml") as command:
        url = re.search(r"http://127\.0\.0\.1:\d+", command.output())[0]
        assert [httpx.post(url, json=order, trust_env=False).status_code for _ in range(2)] == [429, 200]
        assert command.terminate() == 0
        assert "pseudo-translates" in command.output()
        assert "Characters billed: 2." in command.output()


@pytest.mark.parametrize(
    ("arguments", "sentence"),
    [
        (["broker", "--set", "nothing"], "--set takes NAME=VALUE"),
        (["broker", "--port", "{taken}"], "address already in use"),
        (["sandbox", "--listen", "8089"], "--listen takes HOST:PORT"),
        (["sandbox", "--latency", "5"], "not a duration"),
        (["sandbox", "--faults", "absent.toml"], "Cannot read absent.toml"),
    ],
)
def test_a_mistake_gets_a_sentence(arguments, sentence):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [*COMMAND, *(each.format(taken=taken.getsockname()[1]) for each in arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert sentence in done.stderr
