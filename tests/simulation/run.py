"""One seeded run: the seed chooses the set-up, the load, every delay and every fault."""

from random import Random

from streams.core.engine.settings import Rates
from streams.drill.evidence import Injected
from tests.simulation import checks, faults, load
from tests.simulation.world import AMPLE_BUDGET, MIDNIGHT_S, NOON_S, Setup, World

_SECONDS_A_FAULT = 1.5
_PATIENCE_S = 90  # with no new outcome, after the faults have stopped. A held provider's probes are 30 s apart.


def simulate(seed, jobs, fault_count, only=()):
    """Returns the world at its end, for the checkers."""
    duration_s = max(1, fault_count) * _SECONDS_A_FAULT
    world = World(seed, _setup(Random(f"setup {seed}"), jobs, duration_s))
    random, clock = world.random, world.clock
    for _ in range(random.randint(1, 3)):
        world.start()
    for number in range(jobs):
        clock.after(duration_s * number / jobs, _send, world, number)
    # A few kinds a run, so that those meet each other far more often than they would among all.
    kinds = list(only) or random.sample(list(faults.KINDS), random.randint(2, 8))
    for _ in range(fault_count):
        clock.after(random.uniform(0.5, duration_s), _strike, world, random.choice(kinds))
    clock.run_for(duration_s)
    clock.run_for(max([clock.now_s, *(fault.ended for fault in world.evidence.faults)]) - clock.now_s)
    if any(daily < AMPLE_BUDGET for daily in world.setup.daily_characters.values()):
        _raise_budgets(world)
    wait_until_idle(world)
    return world


def wait_until_idle(world):
    """For as long as something is still being committed."""
    progress = None
    while progress != (progress := _progress(world)):
        if world.clock.run_until(lambda: checks.is_idle(world), _PATIENCE_S, step_s=0.5):
            return
        if world.clock.now_s - world.setup.start_s > 3000:
            return


def _progress(world):
    return sum(audit.kind not in ("held", "resumed") for audit in world.evidence.audits)


def _setup(random, jobs, duration_s):
    setup = Setup(
        partitions=random.choice([1, 2, 4, 6]),
        concurrency=random.choice([2, 8, 32] if jobs < 500 else [16, 64]),
        commit_s=random.choice([0.005, 0.02, 0.1]),
        drain_s=random.choice([0.3, 1, 8]),
        long_text_chars=random.choice([100, 20_000]),
        success_bytes=random.choice([700, 1_000_000, 1_000_000]),
        max_backlog=random.choice([10, 1_000_000, 1_000_000]),
    )
    if random.random() < 0.2:
        setup.rates = Rates(requests=max(20, 2 * jobs / duration_s))
    if random.random() < 0.2:
        setup.tenant_rates = Rates(characters=max(1000, 40 * jobs / duration_s))
    budget = random.random()
    if budget < 0.4:
        setup.daily_characters = dict.fromkeys(("single", "batch"), AMPLE_BUDGET)
    elif budget < 0.7:  # it runs out
        setup.daily_characters = {name: random.randint(2, 15) * jobs for name in ("single", "batch")}
    if 0.55 < budget < 0.7:
        setup.start_s = MIDNIGHT_S - random.uniform(0.3, 0.9) * duration_s
    setup.fallback = random.choice([{}, {}, {"single": ("batch",)}, {"single": ("batch",), "batch": ("single",)}])
    if setup.fallback and random.random() < 0.3:
        setup.lacks = {"single": "de"}
    setup.kind = random.choice(["http", "http", "openai"])
    return setup


def _send(world, number):
    world.send(event := load.random_job(world, number))
    if world.random.random() < 0.04:
        world.clock.after(world.random.uniform(0, 1), world.send, event)


def _strike(world, kind):
    host = world.random.choice(world.hosts)
    lasts_s = faults.KINDS[kind](world, host)
    world.evidence.faults.append(Injected(kind, host.name, world.clock.now_s, world.clock.now_s + lasts_s))


def _raise_budgets(world):
    jumped = any(fault.kind == "clock-jumps" for fault in world.evidence.faults)  # over midnight, and back
    days = 1 if world.setup.start_s == NOON_S else 2 + jumped
    for name, daily in world.setup.daily_characters.items():
        if (billed := world.providers.billed.get(name, 0)) > days * daily:
            world.overshoots.append(f"{name} billed {billed} characters in {days} days of {daily}")
    world.evidence.faults.append(Injected("budget", "", world.setup.start_s, world.clock.now_s))
    world.reload(daily_characters=dict.fromkeys(world.setup.daily_characters, AMPLE_BUDGET))
    world.clock.run_for(3.5)
