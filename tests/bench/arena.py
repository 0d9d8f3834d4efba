"""One run of one contender: fresh topics and a fresh stub on the benchmark's broker."""

import contextlib
import json
import sys
import tempfile
import time
from pathlib import Path

import httpx
import psutil
from confluent_kafka import Producer

from streams.local.process import Child, free_ports
from tests.support.pipeline import Pipeline, environment
from tests.support.waiting import wait_for

HERE = Path(__file__).parent
US, TWO_OF_US = "retranslate", "retranslate, two workers"  # which share the calls in flight
NO_MEMORY = "retranslate, memory off"
REFERENCE, UNORDERED, SPRING = "Parallel Consumer, transactional", "Parallel Consumer", "Spring Kafka, 12 in flight"
# The reference commits every second and does without the JVM's optimising compiler. These two do otherwise.
EAGER, OPTIMISED = "the same, commits every 100 ms", "the same, optimising compiler"
PEERS = {
    REFERENCE: ("pc", {"MODE": "transactional"}),
    EAGER: ("pc", {"MODE": "transactional", "COMMIT_MS": "100"}),
    OPTIMISED: ("pc", {"MODE": "transactional", "JAVA_OPTS": "-XX:+UseParallelGC"}),
    UNORDERED: ("pc", {"MODE": "unordered"}),
    SPRING: ("spring", {}),  # one call a partition
}
PARTITIONS = 12


def text(number):
    return f"Order {number} has left the warehouse and will arrive on Monday."


class Arena(contextlib.ExitStack):
    def __init__(self, broker, contender, *, latency_s=0.05, in_flight=256, batch=1):
        super().__init__()
        self.contender, self._in_flight, self._batch = contender, in_flight, batch
        folder, [port] = Path(self.enter_context(tempfile.TemporaryDirectory())), free_ports(1)
        self._url = f"http://127.0.0.1:{port}"
        stub = Child([sys.executable, str(HERE / "stub_api.py"), str(port), str(latency_s)], folder / "stub.log")
        self.callback(stub.close)
        self._http = self.enter_context(httpx.Client(base_url=self._url, transport=httpx.HTTPTransport(retries=8)))
        self.pipeline = pipeline = self.enter_context(Pipeline(broker.bootstrap, self._url, folder))
        # The product's own defaults, in place of the quick ones that the tests use.
        pipeline.configure(
            kafka=dict.fromkeys(["session.timeout.ms", "heartbeat.interval.ms", "transaction.timeout.ms"]),
            topics={"partitions": PARTITIONS, "format": None},
            retry=None,
            metrics=None,
            memory={"enabled": contender != NO_MEMORY},
            providers={
                "default": {"concurrency": in_flight // (2 if contender == TWO_OF_US else 1), "max_texts": batch}
            },
        )
        pipeline.setup()
        self._producer = Producer(pipeline.client | {"queue.buffering.max.messages": 0, "linger.ms": 5})
        self._producer.list_topics(timeout=10)
        self.sent, self.processes = 0, []

    def send(self, count, **fields):
        topic = self.pipeline.topic("failures")
        for number in range(self.sent, self.sent + count):
            event = {"id": str(number), "language_from": "en", "language_to": "es", "source_text": text(number)}
            self._producer.produce(topic, json.dumps(event | {"error_code": 504} | fields), str(number))
        self.sent += count
        assert not self._producer.flush(60)

    def start(self, *roles, **options):
        """Starts the contender, or some of our roles, each in a process of its own. The last one makes the calls."""
        if self.contender not in PEERS:
            roles = roles or ["classifier", "worker", *["worker"] * (self.contender == TWO_OF_US)]
            started = [self.pipeline.start(role, state=role, **options) for role in roles]
        else:
            peer, mode = PEERS[self.contender]
            variables = mode | {
                "BOOTSTRAP": self.pipeline.client["bootstrap.servers"],
                "PREFIX": self.pipeline.prefix,
                "API_URL": self._url,
                "CONCURRENCY": str(PARTITIONS if peer == "spring" else self._in_flight),
                "BATCH": str(self._batch),
            }
            command = ["bash", str(HERE / "peers" / "run.sh"), peer]
            started = [Child(command, self.pipeline.folder / "peer.log", env=environment(variables))]
            self.callback(started[0].close)
        self.processes += started
        return started[-1]

    def get(self, path):
        return self._http.get(path, timeout=60).json()

    def wait_for(self, condition, timeout_s=180):
        """Looks seldom, since it shares the cores with what it measures."""
        return wait_for(lambda: condition() or time.sleep(0.2), timeout_s, self.pipeline._require_no_crash)

    def await_calls(self, count):
        self.wait_for(lambda: self.get("/meter")["distinct"] >= count)

    def successes(self, timeout_s=60):
        """Once every job has one."""
        self.await_calls(self.sent)
        self.wait_for(
            lambda: len({record.key() for record in self.pipeline.records("success")}) >= self.sent, timeout_s
        )
        return self.pipeline.records("success")

    def cpu_s(self):
        return sum(sum(psutil.Process(each.pid).cpu_times()[:2]) for each in self.processes if each.running)
