"""For tests that script one story in the simulation."""

from tests.simulation import checks
from tests.simulation.run import wait_until_idle
from tests.simulation.world import Setup, World


def fleet(workers=1, seed=1, **setup):
    """A world whose workers have shared out their partitions."""
    world = World(seed, Setup(**setup))
    for _ in range(workers):
        world.start()
    until(world, world.is_ready)
    return world


def until(world, condition, most_s=60):
    """Returns the virtual seconds that it took."""
    started_s = world.clock.now_s
    assert world.clock.run_until(condition, most_s, step_s=0.005), f"not true after {most_s} virtual seconds"
    return world.clock.now_s - started_s


def send(world, events):
    return [world.send(event) for event in events]


def finish(world):
    """Let every job end, and require every guarantee."""
    wait_until_idle(world)
    assert checks.breaches(world) == []


def status(world, host=0):
    process = world.hosts[host].process
    return process.engine.status(process.now)


def audits(world, kind, key=None):
    return [each for each in world.evidence.audits if each.kind == kind and key in (None, each.job_key)]


def calls(world, words):
    return [call for call in world.providers.meter if words in call.text]


def succeeded(world):
    return {success.job_key for success in world.evidence.successes}
