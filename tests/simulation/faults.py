"""The faults. Each does its harm, arranges for it to be undone, and returns for how many seconds it lasts."""

from functools import partial

from msgspec.structs import replace

from streams.core.engine.events import EraseWanted
from streams.core.text.protection.mask import Masker
from streams.drill.checks.case import job_key
from tests.simulation import load, provider
from tests.simulation.kafka import SESSION_S
from tests.simulation.world import SENSITIVE

_MOST_HOSTS = 4


def _restart(world, host, stop, after_s):
    process = host.process

    def start():
        if host.process is not process:
            return  # another fault has restarted it
        if process.is_running:
            world.clock.after(0.1, start)
        else:
            world.start(host)

    stop()
    world.clock.after(after_s, start)
    return after_s + SESSION_S


def kill(world, host):
    return _restart(world, host, host.process.kill, world.random.uniform(0, 2))


def lose_disk(world, host):
    lasts_s = kill(world, host)
    host.disk.reset()
    return lasts_s


def deploy(world, host):
    return _restart(world, host, partial(world.stop, host), world.random.uniform(0, 3))


def scale_out(world, host):
    if len(world.hosts) >= _MOST_HOSTS:
        return deploy(world, host)
    world.start()
    return 1


def freeze(world, host):
    host.process.freeze(lasts_s := world.random.uniform(0.1, SESSION_S + 3))
    return lasts_s


def cut_kafka(world, host):
    lasts_s = world.random.uniform(0.1, SESSION_S + 2)
    for each in world.hosts if world.random.random() < 0.5 else [host]:
        each.process.cut_off(lasts_s)
    return lasts_s


def _for_a_while(world, target, name, value, least_s=0.5, most_s=3):
    before, lasts_s = getattr(target, name), world.random.uniform(least_s, most_s)
    if not before:  # else a fault of this kind is under way
        setattr(target, name, value)
        world.clock.after(lasts_s, setattr, target, name, before)
    return lasts_s


def commits_abort(world, host):
    return _for_a_while(world, host, "commit_troubles", {"aborted": 0.7})


def commits_go_unanswered(world, host):
    return _for_a_while(world, host, "commit_troubles", {"unanswered": 0.2})


def commits_outlast_a_drain(world, host):
    """They land, but are heard of late. A partition goes to a new worker, comes back, and has a replay."""
    late_s = world.setup.drain_s + 1.5
    _for_a_while(world, host, "late_answer_s", late_s, 0.2, 0.4)
    others = [each for each in world.hosts if each is not host]
    visitor = world.random.choice(others) if len(world.hosts) >= _MOST_HOSTS else world.start()
    world.clock.after(late_s - 0.4, lambda: host.process.post(EraseWanted()))
    world.clock.after(late_s + 0.5, deploy, world, visitor)
    for record in world.evidence.inputs[-20:]:
        world.clock.after(late_s + world.random.uniform(1, 3), world.classify, record)
    return late_s + SESSION_S


def damage_disk(world, host):
    if host.disk.uses_until_damage is None:
        host.disk.uses_until_damage = world.random.randint(1, 30)
    return 1


def clock_jumps(world, host):
    host.was_ahead = True
    return _for_a_while(world, host, "ahead_ms", world.random.choice([5_000, 600_000, 3_600_000]))


def _provider_fails(trouble, world, _):
    name, faults = world.random.choice(["single", "batch"]), world.providers.faults
    faults[name] = trouble
    world.clock.after(lasts_s := world.random.uniform(0.5, 3), faults.pop, name, None)
    return lasts_s


def document_quota(world, _):
    faults, name = world.providers.faults, "single's uploads"
    faults[name] = "quota"
    world.clock.after(lasts_s := world.random.uniform(0.5, 3), faults.pop, name, None)
    return lasts_s


def reload(world, _):
    """With a new masker too, which hides nothing, since the checkers know a segment by its text."""
    random = world.random
    if random.random() < 0.3:
        world.reload(fallback=random.choice([{}, world.first_fallback]), identity=str(random.random()))
    world.reload(max_texts=random.choice([3, 10]), fallback_after_s=random.choice([0.2, 1]), masker=Masker())
    return 0


def replay(world, _):
    for record in world.evidence.inputs[-world.random.randint(1, 40) :]:
        world.classify(record)
    return 0


def pause(world, _):
    name, lasts_s = world.random.choice(["single", "batch"]), world.random.uniform(0.1, 3)
    world.command("pause", provider=name)
    world.clock.after(lasts_s, partial(world.command, "resume", provider=name))
    return lasts_s


def _decide(world, event):
    """Whatever an operator may do about a dead letter. It is refused if the job is none."""
    key, random = job_key(event), world.random
    action = random.choice(["redrive"] * 4 + ["resolve", "discard", "purge", "label"])
    fields = {"text": "Dicho por una persona."} if action == "resolve" else {}
    if action == "redrive":
        fields = random.choice([{}, {}, {}, {"fresh_key": True}, {"text": load.text(event.id, "is corrected")}])
    world.command(action, key, **fields)


def work_dead_letters(world, _):
    for letter in world.evidence.dead_letters[-5:]:
        _decide(world, world.evidence.inputs[letter.origin.offset].event)
    return 0


def work_unfinished_jobs(world, _):
    for record in world.evidence.inputs[-30:]:
        action = world.random.choice(["move", "move", "hurry", "cancel"])
        stays = record.event.document and action == "move"  # the check of the budget needs documents at `single`
        fields = {"provider": world.random.choice(["single", "batch"])} if action == "move" else {}
        if not stays:
            work(world, action, job_key(record.event), **fields)
    return 0


def work(world, action, key, **fields):
    """As the command line does: a copy of the job's record in its first tier, and then the command."""
    number, name = world.partition_of(key), key.encode()
    tiers = [log for (topic, at), log in world.logs.inputs.items() if at == number and topic != "control"]
    if records := [each for log in tiers for each in log if each and each.key == name]:
        first = min(records, key=lambda each: each.timestamp_ms)
        world.logs.append("control", number, name, first.value, world.clock.now_ms)
    world.command(action, key, **fields)


def roll_back(world, _):
    reused = [success for success in world.evidence.successes[:-3] if success.reused]
    for success in *reused[-1:], *world.evidence.successes[-3:]:
        world.command("withdraw", success.job_key)
        world.clock.after(world.random.uniform(0, 1), world.command, "redrive", success.job_key)
    return 1


def purge(world, _):
    for record in world.evidence.inputs[-25::4]:
        world.command("purge", job_key(record.event))
    for process in world.running():
        process.after(0.2, process.post, EraseWanted())
    return 0


def verdict_during_a_call(world, _):
    """A slow job is sent to review while its call is in flight, and an operator decides before the answer comes."""
    number = 10**9 + len(world.evidence.inputs)
    slow = (
        load.document(world, number, provider.SLOW) if world.random.random() < 0.3 else load.job(number, provider.SLOW)
    )
    world.send(slow)
    world.clock.after(verdict_s := world.random.uniform(0.4, 1), world.send, replace(slow, error_code=SENSITIVE))
    world.clock.after(verdict_s + world.random.uniform(0.05, 0.6), _decide, world, slow)
    return 2


PROVIDER_FAULTS = {
    "outage": "outage",
    "quota": "quota",
    "429-storm": "429-storm",
    "all-calls-hang": provider.HANGS,
    "answers-are-lost": provider.LOST,
    "refuses-all": provider.REFUSES_ALL,
}
# The checkers know the first name: it excuses a request that was frozen on the point of being sent.
KINDS = {
    "freeze-worker": freeze,
    "kill-worker": kill,
    "lose-disk": lose_disk,
    "damage-disk": damage_disk,
    "deploy": deploy,
    "scale-out": scale_out,
    "cut-kafka": cut_kafka,
    "commits-abort": commits_abort,
    "commits-go-unanswered": commits_go_unanswered,
    "commits-outlast-a-drain": commits_outlast_a_drain,
    "clock-jumps": clock_jumps,
    **{kind: partial(_provider_fails, trouble) for kind, trouble in PROVIDER_FAULTS.items()},
    "document-quota": document_quota,
    "reload": reload,
    "replay": replay,
    "pause": pause,
    "work-dead-letters": work_dead_letters,
    "work-unfinished-jobs": work_unfinished_jobs,
    "roll-back": roll_back,
    "purge": purge,
    "verdict-during-a-call": verdict_during_a_call,
}
