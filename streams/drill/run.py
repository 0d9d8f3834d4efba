"""One drill: start the fleet, send the load while the faults strike, wait until all is quiet, and keep the evidence."""

import sys
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random

from confluent_kafka import KafkaException

from streams.drill import load
from streams.drill.checks.commands import unanswered
from streams.drill.checks.outcomes import balances
from streams.drill.cluster import Cluster
from streams.drill.collecting import WATCHED, collect
from streams.drill.evidence import Evidence, Injected
from streams.drill.faults import KINDS, schedule
from streams.drill.fleet import PARTITIONS, Fleet, configuration
from streams.drill.relay import Relay
from streams.drill.testbed import Testbed
from streams.errors import RetranslateError
from streams.local.process import LOOPBACK
from streams.local.sandbox.server import Sandbox
from streams.local.topics import Topics

_LATENCY_S = 0.05
_TICK_S = 0.05
_START_S = 120
_MOST_CRASHES = 20
_FETCH = {"fetch.min.bytes": 100_000, "fetch.wait.max.ms": 300}  # few, large fetches leave the CPU to the pipeline


@dataclass(frozen=True)
class DrillPlan:
    seed: int
    jobs: int
    faults: int
    rate: float  # jobs a second
    kinds: tuple[str, ...] = tuple(KINDS)
    documents: bool = True
    workers: int = 3
    classifiers: int = 2
    patience_s: float = 60  # without a new outcome, after which what is pending counts as lost
    prefix: str = "drill."
    command: tuple[str, ...] = (sys.executable, "-m", "streams")


class Drill:
    def __init__(self, plan: DrillPlan, cluster: Cluster, folder: Path, say: Callable[[str], None]) -> None:
        self.evidence = Evidence(terms=load.TERMS)
        self.crashes: list[str] = []
        self._plan, self._cluster, self._folder, self._say = plan, cluster, folder, say
        self._inbox = folder.absolute() / "inbox"
        self._lanes: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(1, "fault"))
        self._injecting: dict[str, list[Future[None]]] = defaultdict(list)

    def run(self) -> None:
        """However it ends, no process that it started is left."""
        with ExitStack() as stack:
            self._bed = bed = self._set_up(stack)
            self.crashes = bed.fleet.crashes
            stack.callback(self._call_off_faults)
            jobs = load.events(self._plan.seed, self._plan.jobs, self._inbox if self._plan.documents else None)
            self._warm_up(jobs)
            self._send_with_faults(jobs)
            self._await_endings()
            bed.fleet.stop(*bed.fleet.names(""))
            self._read_to_the_end()
            self.evidence.calls = bed.sandbox.calls()
            self.evidence.faults.sort(key=lambda fault: fault.began)

    def _set_up(self, stack: ExitStack) -> Testbed:
        # It ignores idempotency keys, as the big vendors do, so that nothing hides a repeated call from the meter.
        sandbox = stack.enter_context(Sandbox(latency_s=_LATENCY_S))
        sandbox.api.meter.calls = deque()  # every call is evidence, so the log has no limit
        for words, fault in load.SANDBOX_FAULTS.items():
            sandbox.fail(match=words, **fault)
        route = stack.enter_context(Relay()).to(sandbox.port)
        plan, cluster = self._plan, self._cluster
        settings = configuration(cluster.relayed_bootstrap, plan.prefix, f"http://{LOOPBACK}:{route.port}", self._inbox)
        fleet = stack.enter_context(closing(Fleet(self._folder, settings, plan.command)))
        fleet.set_up()
        topics = stack.enter_context(
            closing(Topics(cluster.broker.bootstrap, plan.prefix, PARTITIONS, WATCHED, _FETCH))
        )
        return Testbed(cluster, fleet, topics, sandbox, route, self.evidence, threading.Event())

    def _warm_up(self, jobs: Iterator[list[bytes]]) -> None:
        """A cold start stalls as a fault does, and `isolated` would take it for the work of a hung job."""
        topics, roles = self._bed.topics, {"classifier": self._plan.classifiers, "worker": self._plan.workers}
        self._bed.fleet.start(*(f"{role}-{n + 1}" for role, count in roles.items() for n in range(count)))
        self._require(
            "the fleet to share out its partitions", lambda: all(map(topics.is_shared_out, roles, roles.values()))
        )
        for records in islice(jobs, load.WARM_UP):
            topics.send(records)
        self._require("the first success", lambda: bool(self.evidence.successes))
        self._wait(self._has_all_ended, 10)

    def _send_with_faults(self, jobs: Iterator[list[bytes]]) -> None:
        plan, left = self._plan, self._plan.jobs - load.WARM_UP
        # No fault strikes before the first hung call has timed out, so that `isolated` always has a case to judge.
        calm = min(left // 4, round(plan.rate * (load.TERMS.timeout_s + 1)))
        self._say(f"Sending {plan.jobs:,} jobs, {plan.rate:g} a second.")
        self._send(jobs, calm, min(plan.rate, calm / (load.TERMS.timeout_s + 1)))
        self._wait(lambda: any(call.finished_at for call in self._bed.sandbox.calls(load.HANGS)), plan.patience_s)
        sent = 0
        for number, (share, kind) in enumerate(schedule(plan.seed, plan.faults, plan.kinds)):
            sent += self._send(jobs, round(share * (left - calm)) - sent, plan.rate)
            lane = KINDS[kind][0]
            # Rather than let its faults fall behind the load and strike an idle pipeline, the load waits for them.
            while len(self._injecting[lane]) > 1:
                self._tick()
            self._injecting[lane].append(self._lanes[lane].submit(self._inject, number, kind))
        self._send(jobs, left - calm - sent, plan.rate)
        while any(self._injecting.values()):
            self._tick()

    def _send(self, jobs: Iterator[list[bytes]], count: int, rate: float) -> int:
        began = time.monotonic()
        for number, records in enumerate(islice(jobs, count)):
            while time.monotonic() < began + number / rate:
                self._tick()
            self._bed.topics.send(records)
        return count

    def _inject(self, number: int, kind: str) -> None:
        began = time.time()
        target = KINDS[kind][1](self._bed, Random(f"fault {self._plan.seed} {number}"))
        self.evidence.faults.append(Injected(kind, target, began, time.time()))
        done, successes = len(self.evidence.faults), len(self.evidence.successes)
        self._say(f"Fault {done} of {self._plan.faults}: {kind}, {target}. {successes:,} successes so far.")

    def _call_off_faults(self) -> None:
        self._bed.over.set()
        for lane in self._lanes.values():
            lane.shutdown(cancel_futures=True)

    def _await_endings(self) -> None:
        """Wait for as long as records keep ending. What is pending after that is for `accounted` to report."""
        self._say("The faults are over. Waiting for every record to end.")
        fewest, progressed = None, time.monotonic()
        while time.monotonic() - progressed < self._plan.patience_s:
            if self._wait(self._bed.topics.is_classified, 1):
                self._read_to_the_end()
                if self._has_all_ended():
                    return
            pending = self._pending()
            if fewest is None or pending < fewest:
                fewest, progressed = pending, time.monotonic()
            self._wait(lambda: False, 0.5)

    def _has_all_ended(self) -> bool:
        return not self._pending()

    def _pending(self) -> int:
        """The records that have not ended and the commands that have no answer."""
        unread = max(0, self._bed.topics.sent - len(self.evidence.inputs))
        return unread + len(balances(self.evidence)) + len(unanswered(self.evidence))

    def _read_to_the_end(self) -> None:
        topics, ends = self._bed.topics, dict[tuple[str, int], int]()

        def has_read() -> bool:
            ends.update(ends or topics.ends())
            return topics.has_read(ends)

        self._require("Kafka to serve the topics to their ends", has_read)

    def _require(self, what: str, condition: Callable[[], bool]) -> None:
        if not self._wait(condition, _START_S):
            raise RetranslateError(f"The drill waited {_START_S} s for {what}.")

    def _wait(self, condition: Callable[[], bool], most_s: float) -> bool:
        deadline = time.monotonic() + most_s
        while time.monotonic() < deadline:
            with suppress(KafkaException):
                if condition():
                    return True
            self._tick(4 * _TICK_S)
        return False

    def _tick(self, wait_s: float = _TICK_S) -> None:
        for record in self._bed.topics.read(wait_s):
            collect(self.evidence, record)
        self._bed.fleet.supervise()
        if len(self.crashes) > _MOST_CRASHES:
            raise RetranslateError(f"The pipeline keeps crashing ({self.crashes[-1].rstrip('.')}).")
        for injecting in self._injecting.values():
            while injecting and injecting[0].done():
                injecting.pop(0).result()
