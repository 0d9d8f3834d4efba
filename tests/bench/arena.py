"""One run of one contender: fresh topics and a fresh stub on the benchmark's broker."""

import contextlib
import itertools
import json
import sys
import tempfile
import time
from pathlib import Path

import httpx
import psutil
from confluent_kafka import Producer

from streams.local.process import LOOPBACK, Child, free_ports
from tests.support.pipeline import Pipeline, Process, environment
from tests.support.waiting import wait_for

HERE = Path(__file__).parent
US, TWO_OF_US = "retranslate run", "retranslate run --workers 2"  # which share the calls in flight
NO_MEMORY = "retranslate run, memory off"
REFERENCE, UNORDERED, SPRING = "Parallel Consumer, transactional", "Parallel Consumer", "Spring Kafka, 12 in flight"
# The reference commits every second and does without the JVM's optimising compiler. These two do otherwise.
EAGER, OPTIMISED = "the reference, commits every 100 ms", "the reference, optimising compiler"
PEERS = {
    REFERENCE: ("pc", {"MODE": "transactional"}),
    EAGER: ("pc", {"MODE": "transactional", "COMMIT_MS": "100"}),
    OPTIMISED: ("pc", {"MODE": "transactional", "JAVA_OPTS": "-XX:+UseParallelGC"}),
    UNORDERED: ("pc", {"MODE": "unordered"}),
    SPRING: ("spring", {}),  # one call a partition
}
PARTITIONS = 12
_arenas = itertools.count()


def text(number):
    return f"Order {number} has left the warehouse and will arrive on Monday."


def event(number):
    """150 bytes, for a number of five digits."""
    fields = {"id": str(number), "language_from": "en", "language_to": "es", "source_text": text(number)}
    return json.dumps(fields | {"error_code": 504}, separators=(",", ":"))


_EVENT = event("{0}").replace("{", "{{", 1) + "}"  # quicker, and the feed shares the cores with what is measured


def cpu_s(pid, children=True):
    """Of a process and all that it has started, living or not."""
    parent = psutil.Process(pid)
    if not children:
        return sum(parent.cpu_times()[:2])
    return sum(sum(each.cpu_times()[:4]) for each in (parent, *parent.children(recursive=True)))


class Arena(contextlib.ExitStack):
    def __init__(self, kafka, contender, *, latency_s=0.05, in_flight=256, batch=1, away_ms=0):
        super().__init__()
        self.contender, self.in_flight, self._batch = contender, in_flight, batch
        folder, [port] = Path(self.enter_context(tempfile.TemporaryDirectory())), free_ports(1)
        self._url = f"http://{LOOPBACK}:{port}"
        self.stub = Child([sys.executable, str(HERE / "stub_api.py"), str(port), str(latency_s)], folder / "stub.log")
        self.callback(self.stub.close)
        self._http = self.enter_context(httpx.Client(base_url=self._url, transport=httpx.HTTPTransport(retries=8)))
        self._bootstrap = self.enter_context(kafka.away(away_ms)) if away_ms else kafka.bootstrap
        self.pipeline = pipeline = self.enter_context(Pipeline(kafka.bootstrap, self._url, folder))
        pipeline.prefix = f"{next(_arenas):x}."  # short, since records name their topics and their bytes are counted
        self._workers = 2 if contender == TWO_OF_US else 1
        # The product's own defaults, in place of the quick ones that the tests use.
        pipeline.configure(
            kafka={name: None for name in pipeline.config["kafka"] if name != "bootstrap.servers"},
            topics={"prefix": pipeline.prefix, "partitions": PARTITIONS, "format": None},
            retry=None,
            memory={"enabled": False} if contender == NO_MEMORY else None,
            providers={"default": {"concurrency": in_flight // self._workers, "max_texts": batch}},
        )
        pipeline.setup()
        self._producer = Producer(pipeline.client | {"queue.buffering.max.messages": 0, "linger.ms": 5})
        self._producer.list_topics(timeout=10)
        self.sent, self.processes = 0, []
        self.meter()

    def __exit__(self, kind, error, traceback):
        """What went wrong carries the end of each process's log."""
        for name, output in self.pipeline.logs() if error else ():
            error.add_note(f"{name}\n{output[-1500:]}")
        return super().__exit__(kind, error, traceback)

    def send(self, count):
        topic = self.pipeline.topic("failures")
        for number in range(self.sent, self.sent + count):
            self._producer.produce(topic, _EVENT.format(number), str(number))
        self.sent += max(count, 0)
        assert not self._producer.flush(60), "The broker did not take the jobs"

    def start(self, *roles, **provider):
        """Starts the contender, or some of our roles. `provider` has further settings of ours."""
        pipeline = self.pipeline
        if self.contender not in PEERS:
            config = {
                "kafka": {"bootstrap.servers": self._bootstrap},
                "metrics": {"listen": f"{LOOPBACK}:{free_ports(1)[0]}"},
                "providers": {"default": provider},
            }
            arguments = [f"--workers={self._workers}"] if self._workers > 1 else []
            self.processes.append(pipeline.start(*roles, config=config, arguments=arguments))
            return self.processes[-1]
        peer, mode = PEERS[self.contender]
        variables = mode | {
            "BOOTSTRAP": self._bootstrap,
            "PREFIX": pipeline.prefix,
            "API_URL": self._url,
            "CONCURRENCY": str(PARTITIONS if peer == "spring" else self.in_flight),
            "BATCH": str(self._batch),
        }
        command = ["bash", str(HERE / "peers" / "run.sh"), peer]
        pipeline.processes.append(Process(command, pipeline.folder / "peer.log", env=environment(variables)))
        self.processes.append(pipeline.processes[-1])
        return self.processes[-1]

    def stop(self):
        for process in self.processes:
            process.terminate()

    def meter(self):
        return self._http.get("/meter", timeout=60).json()

    def arrivals(self):
        return self._http.get("/arrivals", timeout=60).json()

    def wait_for(self, condition, timeout_s=120, pause_s=0.2):
        """Looks seldom, since it shares the cores with what it measures."""
        return wait_for(lambda: condition() or time.sleep(pause_s), timeout_s, self.pipeline._require_no_crash)

    def await_calls(self, count):
        self.wait_for(lambda: self.meter()["distinct"] >= count)

    def successes(self, timeout_s=60):
        """Once every job has one."""
        self.await_calls(self.sent)
        self.wait_for(
            lambda: len({record.key() for record in self.pipeline.records("success")}) >= self.sent, timeout_s
        )
        return self.pipeline.records("success")

    def cpu_s(self):
        return sum(cpu_s(each.pid) for each in self.processes if each.running)
