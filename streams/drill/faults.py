"""The faults, and their seeded schedule. Each function does its harm, lets it last, undoes it and names its target."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from random import Random

from confluent_kafka import KafkaException

from streams.drill import load
from streams.drill.cluster import Cluster
from streams.drill.fleet import SESSION_S, Fleet
from streams.drill.relay import Route
from streams.drill.topics import Topics
from streams.errors import RetranslateError
from streams.local.sandbox.server import Sandbox

_REWIND = {"classifier": 300, "worker": 1_000_000_000}  # offsets of each partition
_RESET_PATIENCE_S = 90


@dataclass
class Stage:
    cluster: Cluster
    fleet: Fleet
    topics: Topics
    sandbox: Sandbox
    to_sandbox: Route
    over: threading.Event

    def let_last(self, random: Random, least_s: float, most_s: float) -> None:
        self.over.wait(random.uniform(least_s, most_s))


def _kill(role: str, stage: Stage, random: Random, *, with_disk: bool = False) -> str:
    name = random.choice(stage.fleet.names(role))
    stage.fleet.kill(name)
    if with_disk:
        stage.fleet.lose_disk(name)
    stage.let_last(random, 0, 2)
    stage.fleet.start(name)
    return name


def _freeze(role: str, stage: Stage, random: Random) -> str:
    """Mostly for long enough to be replaced, so that it wakes as a zombie."""
    name = random.choice(stage.fleet.names(role))
    child = stage.fleet[name]
    child.freeze()
    stage.let_last(random, SESSION_S - 1, SESSION_S + 4)
    child.thaw()
    return name


def _scale_up(stage: Stage, random: Random) -> str:
    """One more worker. If an earlier one is still there, that one is replaced, as in a rolling deploy."""
    if "worker-extra" in stage.fleet.names("worker"):
        stage.fleet.stop("worker-extra")
    stage.fleet.start("worker-extra")
    stage.let_last(random, 1, 2)
    return "worker-extra"


def _scale_down(stage: Stage, random: Random) -> str:
    name = random.choice(stage.fleet.names("worker"))
    stage.fleet.stop(name)
    stage.let_last(random, 1, 3)
    if name != "worker-extra":
        stage.fleet.start(name)
    return name


def _reset_offsets(role: str, stage: Stage, random: Random) -> str:
    names = stage.fleet.names(role)
    stage.fleet.stop(*names)
    deadline = time.monotonic() + _RESET_PATIENCE_S
    while not stage.over.wait(0.2):
        with suppress(KafkaException):
            stage.topics.rewind(role, _REWIND[role])
            break
        if time.monotonic() > deadline:
            raise RetranslateError(f"Kafka did not let the drill reset the {role} group in {_RESET_PATIENCE_S} s.")
    stage.fleet.start(*names)
    return f"the {role} group"


def _kill_broker(stage: Stage, random: Random) -> str:
    node = random.choice(list(stage.cluster.routes))
    stage.cluster.broker.kill(node)
    stage.let_last(random, 1, 4)
    stage.cluster.broker.start(node)
    return f"broker {node}"


def _cut_kafka(stage: Stage, random: Random) -> str:
    routes = stage.cluster.routes
    nodes = sorted(random.sample(list(routes), random.randint(1, len(routes))))
    with ExitStack() as cuts:
        for node in nodes:
            cuts.enter_context(routes[node].cut())
        stage.let_last(random, 0.1, SESSION_S + 1)
    return f"broker {', '.join(map(str, nodes))}"


def _cut_provider(stage: Stage, random: Random) -> str:
    with stage.to_sandbox.cut():
        stage.let_last(random, 0.1, 2)
    return "the provider"


def _misbehave(least_s: float, stage: Stage, random: Random, **fault: object) -> str:
    stage.sandbox.fail(**fault)
    stage.let_last(random, least_s, least_s + 2)
    stage.sandbox.clear("")
    return "the provider"


def _poison(stage: Stage, random: Random) -> str:
    stage.topics.send(load.poison(random))
    return "failures"


# Faults of one lane follow each other; those of different lanes overlap.
KINDS: dict[str, tuple[str, Callable[[Stage, Random], str]]] = {
    "kill-worker": ("fleet", partial(_kill, "worker")),
    "kill-classifier": ("fleet", partial(_kill, "classifier")),
    "freeze-worker": ("fleet", partial(_freeze, "worker")),
    "freeze-classifier": ("fleet", partial(_freeze, "classifier")),
    "scale-up": ("fleet", _scale_up),
    "scale-down": ("fleet", _scale_down),
    "lose-disk": ("fleet", partial(_kill, "worker", with_disk=True)),
    "replay": ("fleet", partial(_reset_offsets, "classifier")),
    "reset-worker-offsets": ("fleet", partial(_reset_offsets, "worker")),
    "kill-broker": ("kafka", _kill_broker),
    "cut-kafka": ("kafka", _cut_kafka),
    "cut-provider": ("provider", _cut_provider),
    "outage": ("provider", partial(_misbehave, 1, status=503)),
    "quota": ("provider", partial(_misbehave, 1, status=402)),
    "429-storm": ("provider", partial(_misbehave, 1, status=429, retry_after=load.TERMS.retry_after_s)),
    "trickle": ("provider", partial(_misbehave, load.TERMS.timeout_s - 0.5, action="trickle")),
    "poison": ("input", _poison),
}


def schedule(seed: int, count: int, kinds: tuple[str, ...]) -> list[tuple[float, str]]:
    """When each fault strikes, as a share of the load, and its kind. Every kind comes once before any comes again."""
    random, deck = Random(f"faults {seed}"), list[str]()
    while len(deck) < count:
        deck += random.sample(kinds, len(kinds))
    return [((number + random.random()) / (count + 1), kind) for number, kind in enumerate(deck[:count])]
