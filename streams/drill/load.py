"""What the drill sends: seeded failure events, some of which the provider never gets right, and poison records."""

from collections import deque
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from random import Random

import msgspec
from msgspec.structs import replace

from streams.drill.evidence import Event, File, Terms

TERMS = Terms(
    timeout_s=3,
    concurrency=32,
    tiers_ms={"retry-300ms": 300, "retry-600ms": 600, "retry-1s": 1000},
    retry_after_s=1,
    document_timeout_s=20,
)
MAX_CHARS = 120
PROVIDERS = ("single", "batch")
REVIEW_CODE = 451  # a rule sends the events with this error code to review

# How the sandbox treats a text that holds these words, throughout the drill.
HANGS, LATE = "hangs for ever", "is answered late"
TROUBLE: dict[str, dict[str, object]] = {
    HANGS: {"action": "bill_then_hang"},
    LATE: {"delay": TERMS.timeout_s + 0.2},
    "loses its answer": {"action": "bill_then_drop"},
    "breaks the provider": {"status": 500},
    "is refused": {"status": 400},
}
SLOW = "is slow"
SANDBOX_FAULTS = TROUBLE | {SLOW: {"delay": TERMS.timeout_s / 2}}
# The first jobs warm the pipeline up. The next have one kind of trouble each, so that the shortest drill has them all.
WARM_UP = 20
_TROUBLED = 0.004
_JOBS_A_DOCUMENT = 150
_TROUBLED_DOCUMENTS = 0.2


def events(seed: int, jobs: int, inbox: Path | None = None) -> Iterator[list[bytes]]:
    """The records to send for each job: its own, and now and then a recent one again.

    With an `inbox`, some jobs are documents, which are written there.
    """
    random = Random(f"load {seed}")
    recent: deque[bytes] = deque(maxlen=500)
    opening = dict(enumerate(TROUBLE, WARM_UP))
    for number in range(jobs):
        trouble = opening.get(number)
        if number > WARM_UP and not trouble and random.random() < _TROUBLED:
            trouble = random.choice(list(TROUBLE))
        event = _event(number, trouble, random)
        if inbox and number % _JOBS_A_DOCUMENT == _JOBS_A_DOCUMENT // 2:
            event = replace(event, source_text=None, document=_document(number, inbox, Random(f"{seed} {number}")))
        recent.append(msgspec.json.encode(event))
        yield [recent[-1], random.choice(recent)] if number % 25 == 24 else [recent[-1]]


def extra_job(random: Random, words: str) -> Event:
    """A job that is no part of the load, with one of the sandbox's faults."""
    return replace(_event(random.randrange(10**9, 10**10), words, random), provider="single")


def _document(number: int, inbox: Path, random: Random) -> File:
    """One paragraph is slow, so that faults find the document half done. In some, another never succeeds."""
    words = [SLOW, *["is plain enough"] * random.randint(5, 30)]
    if random.random() < _TROUBLED_DOCUMENTS:
        words.append(random.choice(list(TROUBLE)))
    random.shuffle(words)
    content = "\n\n".join(f"Paragraph {n + 1} of job {number} {each}." for n, each in enumerate(words)).encode()
    inbox.mkdir(exist_ok=True)
    (path := inbox / f"{number}.txt").write_bytes(content)
    return File(path.as_uri(), sha256(content).hexdigest())


def _event(number: int, trouble: str | None, random: Random) -> Event:
    # Every sentence names its job, so that the meter's calls can be traced without trusting their keys.
    sentences = 1 if trouble or random.random() < 0.95 else random.randint(4, 8)
    text = " ".join(f"Sentence {n + 1} of job {number} {trouble or 'is plain enough'}." for n in range(sentences))
    cause, hint_s, retries = random.choices(
        [(504, None, 0), (503, None, 1), (500, None, 7), (429, 2.0, 0), (400, None, 0)], [80, 8, 4, 7, 1]
    )[0]
    if trouble:
        cause, hint_s, retries = 504, None, 0
    return Event(
        id=str(number),
        tenant=random.choice(["shop", "help", "news"]),
        # A batch waits for its slowest text, so the texts that stall go to the provider that takes one at a time.
        provider="single" if trouble in (HANGS, LATE) or random.random() < 0.4 else "batch",
        language_to=random.choice(["es", "de"]),
        source_text=text,
        error_code=400036 if cause == 400 else cause,  # Azure's code for a target that it lacks
        error_message="Unsupported language pair" if cause == 400 else None,
        retry_count=retries,
        retry_after=hint_s,
    )


def poison(random: Random) -> list[bytes | None]:
    return [
        None,
        b"",
        b"\xff\xfe not UTF-8",
        b'{"id": "cut", "language_to": "es", "source_te',
        b'{"id": "no language", "source_text": "Where to?"}',
        b'{"id": ["a", "list"], "language_to": 7, "source_text": {}}',
        b"[" * 50_000,
        b"\xc3\x01" + random.randbytes(40),
        b"\xff" + random.randbytes(900_000),
    ]
