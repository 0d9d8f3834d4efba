"""The faults, and their seeded schedule. Each function does its harm, lets it last, undoes it and names its target."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from random import Random

from confluent_kafka import KafkaException

from streams.drill import commands, load
from streams.drill.fleet import SESSION_S
from streams.drill.testbed import Testbed
from streams.errors import RetranslateError

# Each group's topics, and by how many offsets of each partition it is moved back; None is to the beginning.
_REWIND = {"classifier": (["failures"], 300), "worker": (["control", *load.TERMS.tiers_ms], None)}
_RESET_PATIENCE_S = 90


def _kill(role: str, bed: Testbed, random: Random, *, with_disk: bool = False) -> str:
    name = random.choice(bed.fleet.names(role))
    bed.fleet.kill(name)
    if with_disk:
        bed.fleet.lose_disk(name)
    bed.let_last(random, 0, 2)
    bed.fleet.start(name)
    return name


def _freeze(role: str, bed: Testbed, random: Random) -> str:
    """Mostly for long enough to be replaced, so that it wakes as a zombie."""
    name = random.choice(bed.fleet.names(role))
    child = bed.fleet[name]
    child.freeze()
    bed.let_last(random, SESSION_S - 1, SESSION_S + 4)
    child.thaw()
    return name


def _scale_up(bed: Testbed, random: Random) -> str:
    """One more worker. If an earlier one is still there, that one is replaced, as in a rolling deploy."""
    if "worker-extra" in bed.fleet.names("worker"):
        bed.fleet.stop("worker-extra")
    bed.fleet.start("worker-extra")
    bed.let_last(random, 1, 2)
    return "worker-extra"


def _scale_down(bed: Testbed, random: Random) -> str:
    name = random.choice(bed.fleet.names("worker"))
    bed.fleet.stop(name)
    bed.let_last(random, 1, 3)
    if name != "worker-extra":
        bed.fleet.start(name)
    return name


def _reset_offsets(role: str, bed: Testbed, random: Random) -> str:
    def is_reset() -> bool:
        try:
            return bed.topics.rewind(role, *_REWIND[role])
        except KafkaException:
            return False

    names = bed.fleet.names(role)
    bed.fleet.stop(*names)
    if not bed.wait_for(is_reset, _RESET_PATIENCE_S):
        raise RetranslateError(f"Kafka did not let the drill reset the {role} group in {_RESET_PATIENCE_S} s.")
    bed.fleet.start(*names)
    return f"the {role} group"


def _kill_broker(bed: Testbed, random: Random) -> str:
    node = random.choice(list(bed.cluster.routes))
    bed.cluster.broker.kill(node)
    bed.let_last(random, 1, 4)
    bed.cluster.broker.start(node)
    return f"broker {node}"


def _cut_kafka(bed: Testbed, random: Random) -> str:
    routes = bed.cluster.routes
    nodes = sorted(random.sample(list(routes), random.randint(1, len(routes))))
    with ExitStack() as cuts:
        for node in nodes:
            cuts.enter_context(routes[node].cut())
        bed.let_last(random, 0.1, SESSION_S + 1)
    return f"broker {', '.join(map(str, nodes))}"


def _cut_provider(bed: Testbed, random: Random) -> str:
    with bed.to_sandbox.cut():
        bed.let_last(random, 0.1, 2)
    return "the provider"


def _misbehave(least_s: float, bed: Testbed, random: Random, **fault: object) -> str:
    bed.sandbox.fail(**fault)
    bed.let_last(random, least_s, least_s + 2)
    bed.sandbox.clear("")
    return "the provider"


def _poison(bed: Testbed, random: Random) -> str:
    bed.topics.send(load.poison(random))
    return "failures"


# Faults of one lane follow each other; those of different lanes overlap.
KINDS: dict[str, tuple[str, Callable[[Testbed, Random], str]]] = {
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
    "redrive": ("operator", commands.redrive),
    "rollback": ("operator", commands.roll_back),
    "resolve": ("operator", commands.resolve),
    "discard": ("operator", commands.discard),
    "purge": ("operator", commands.purge),
    "pause": ("operator", commands.pause),
    "review": ("operator", commands.review),
}


def schedule(seed: int, count: int, kinds: tuple[str, ...]) -> list[tuple[float, str]]:
    """When each fault strikes, as a share of the load, and its kind. Every kind comes once before any comes again."""
    random, deck = Random(f"faults {seed}"), list[str]()
    while len(deck) < count:
        deck += random.sample(kinds, len(kinds))
    return [((number + random.random()) / (count + 1), kind) for number, kind in enumerate(deck[:count])]
