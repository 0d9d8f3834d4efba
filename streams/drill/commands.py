"""What an operator does while the pipeline works, through the real commands. Each function names its target."""

from collections.abc import Iterable
from contextlib import closing
from random import Random

import msgspec
from msgspec.structs import replace

from streams.drill import load
from streams.drill.checks.case import job_key
from streams.drill.evidence import Event, Outcome
from streams.drill.testbed import Testbed

_PATIENCE_S = 300  # a command first brings the ledger up to date, which takes a while under a large load
_PIPELINE_S = 10  # for a fault's own job to get on; another fault may hold it up for longer
_JOBS_MOVED_ON = "Error: No job of that id"


def redrive(bed: Testbed, random: Random) -> str:
    """One dead letter with a corrected text, and then the oldest, at a set pace."""
    dead = {letter.job_key for letter in _untouched_letters(bed)}
    texts = [each.event for each in bed.evidence.inputs if each.event and not each.event.document]
    if ids := [event.id for event in texts if job_key(event) in dead]:
        id_ = random.choice(ids)
        _run(bed, "dlq", "redrive", f"--id={id_}", f"--text=The corrected text of job {id_}.")
    fresh = ["--fresh-key"] if random.random() < 0.5 else []
    _run(bed, "dlq", "redrive", "--all", "--limit=20", "--rate=10", *fresh)
    return "up to 21 dead letters"


def roll_back(bed: Testbed, random: Random) -> str:
    jobs = _some_successes(bed, random, 20)
    _run(bed, "rollback", *jobs)
    _run(bed, "dlq", "redrive", *jobs)
    return f"{len(jobs)} successes"


def resolve(bed: Testbed, random: Random) -> str:
    letters = [letter for letter in _untouched_letters(bed) if letter.reason not in ("unreadable", "invalid")]
    if not letters:
        return "no dead letter yet"
    _run(bed, "dlq", "resolve", *_id_options([random.choice(letters)]), "--text=What the operator wrote.")
    return "one dead letter"


def discard(bed: Testbed, random: Random) -> str:
    _run(bed, "dlq", "label", "seen", "--all")
    _run(bed, "dlq", "discard", "--label=seen", "--limit=5", "--note=Drill")
    return "up to 5 dead letters"


def purge(bed: Testbed, random: Random) -> str:
    """Finished jobs, the latest dead letters, and a job whose call hangs."""
    hung = _start_job(bed, random, load.HANGS)
    jobs = [f"--id={hung.id}", *_some_successes(bed, random, 5), *_id_options(bed.evidence.dead_letters[-2:])]
    _run(bed, "purge", *jobs)
    return f"{len(jobs)} jobs"


def pause(bed: Testbed, random: Random) -> str:
    provider = random.choice(load.PROVIDERS)
    _run(bed, "pause", provider)
    bed.let_last(random, load.TERMS.transit_s + 1, load.TERMS.transit_s + 3)
    _run(bed, "resume", provider)
    return f"the provider {provider}"


def review(bed: Testbed, random: Random) -> str:
    """While a job's call is in flight, a second event for it meets the rule that asks for a review. Then a redrive."""
    event = _start_job(bed, random, load.SLOW)
    bed.topics.send([msgspec.json.encode(replace(event, error_code=load.REVIEW_CODE))])
    key = job_key(event)
    bed.wait_for(lambda: any(letter.job_key == key for letter in bed.evidence.dead_letters), _PIPELINE_S)
    _run(bed, "dlq", "redrive", f"--id={event.id}")
    return f"job {event.id}"


def _start_job(bed: Testbed, random: Random, words: str) -> Event:
    """Send a job of the fault's own. Returns once the provider has its call, unless another fault holds that up."""
    event = load.extra_job(random, words)
    bed.topics.send([msgspec.json.encode(event)])
    bed.wait_for(lambda: bed.sandbox.calls(event.source_text or ""), _PIPELINE_S)
    return event


def _untouched_letters(bed: Testbed) -> list[Outcome]:
    """Those of the jobs that no command has moved on, and so are likely to be dead still."""
    moved_on = {sent.job_key for sent in bed.evidence.commands if sent.action != "label"}
    return [letter for letter in bed.evidence.dead_letters if letter.job_key not in moved_on]


def _some_successes(bed: Testbed, random: Random, count: int) -> list[str]:
    """With the latest document, if there is one."""
    successes = list(bed.evidence.successes)
    documents = [success for success in successes if success.artifact]
    return _id_options([*documents[-1:], *random.sample(successes, min(count, len(successes)))][:count])


def _id_options(outcomes: Iterable[Outcome]) -> list[str]:
    return list(dict.fromkeys(f"--id={outcome.job_key}" for outcome in outcomes))


def _run(bed: Testbed, *arguments: str) -> None:
    """A command that fails, as it may while Kafka is cut off, is run again. One that never passes counts as a crash.

    It passes even if workers refuse it or have yet to answer: the checkers judge that from the topics.
    """
    last_words = "no output"

    def passes() -> bool:
        nonlocal last_words
        with closing(bed.fleet.launch("operator", *arguments, "--yes", "--operator=drill", "--wait=2")) as command:
            if not bed.wait_for(lambda: not command.running, _PATIENCE_S):
                return False
            output = command.output()
            last_words = command.last_line()
            if "Traceback" in output or command.returncode not in (None, 0, 1):
                bed.fleet.crashes.append(f"`{arguments[0]}` exited with status {command.returncode}: {last_words}")
                return True
            return not last_words.startswith("Error: ") or last_words.startswith(_JOBS_MOVED_ON)

    if not bed.wait_for(passes, _PATIENCE_S):
        bed.fleet.crashes.append(f"`{arguments[0]}` did not pass in {_PATIENCE_S} s: {last_words}")
