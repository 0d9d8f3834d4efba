"""The jobs that a simulation sends. A sentence names its job, unless it is one that many jobs have."""

from streams.drill.evidence import Event, File
from tests.simulation import provider
from tests.simulation.documents import REMOTE

_TROUBLES = provider.HANGS, provider.LOST, provider.BREAKS, provider.REFUSED, provider.GARBLED


def text(number, trouble="is plain", sentences=1, between=" "):
    return between.join(f"Sentence {n + 1} of job {number} {trouble}." for n in range(sentences))


def job(number, trouble="is plain", sentences=1, **fields):
    defaults = {"tenant": "shop", "provider": "single", "language_to": "es", "error_code": 504}
    return Event(id=str(number), **defaults | {"source_text": text(number, trouble, sentences)} | fields)


def document(world, number, trouble="is plain", paragraphs=3, route="local", **fields):
    """Only its middle paragraph has the trouble."""
    lines = text(number, sentences=paragraphs, between="\n\n").split("\n\n")
    lines[paragraphs // 2] = lines[paragraphs // 2].replace("is plain", trouble)
    world.evidence.files[uri := f"file:///{route}/{number}.txt"] = "\n\n".join(lines)
    return job(number, source_text=None, document=File(uri), version="1", **fields)


def repeat(number, which=0, trouble="is plain", **fields):
    return job(number, source_text=shared_text(which, trouble), **fields)


def shared_text(which, trouble="is plain"):
    return f"Shared sentence {which} of the catalogue {trouble}."


def shared_document(world, number, which, **fields):
    """A paragraph of its own, and then the shared sentences of these numbers."""
    paragraphs = [text(number), *map(shared_text, which)]
    uri = f"file:///local/{number}.txt"
    world.evidence.files[uri] = "\n\n".join(paragraphs)
    return job(number, source_text=None, document=File(uri), version="1", **fields)


def random_repeat(world, number):
    random, kind = world.random, world.random.random()
    tenant, language_to = random.choices([("shop", "es"), ("help", "es"), ("shop", "de")], [4, 1, 1])[0]
    fields, which = {"tenant": tenant, "language_to": language_to}, range(number // 30, number // 30 + 2)
    if kind < 0.1:
        return shared_document(world, number, which, **fields)
    trouble = random.choice(_TROUBLES[1:]) if kind > 0.95 else provider.SLOW if kind > 0.9 else "is plain"
    return repeat(number, random.choice(which), trouble, provider=random.choice(["single", "batch"]), **fields)


def random_job(world, number):
    random = world.random
    if random.random() < 0.3:
        return random_repeat(world, number)
    roll = random.random()
    trouble = random.choice(_TROUBLES) if roll < 0.03 else provider.SLOW if roll < 0.06 else "is plain"
    code, hint_s, retries = random.choices(
        [(504, None, 0), (503, None, 1), (429, 2.0, 0), (400, None, 0)], [80, 10, 8, 2]
    )[0]
    fields = {
        "tenant": random.choice(["shop", "help", "news"]),
        "language_to": random.choice(["es", "de"]),
        "error_code": 400036 if code == 400 else code,  # Azure's code for a target that it lacks
        "error_message": "Unsupported language pair" if code == 400 else None,
        "retry_after": hint_s,
        "retry_count": retries,
        "priority": random.choice([0, 0, 0, 0, 1, 5]),
    }
    kind = random.random()
    if kind < 0.05:  # documents all go to `single`, so that the budget of `batch` can be checked exactly
        return document(world, number, trouble, random.randint(2, 12), REMOTE if kind < 0.01 else "local", **fields)
    sentences = random.randint(4, 9) if kind < 0.1 else 1
    return job(number, trouble, sentences, provider=random.choice(["single", "batch", "batch"]), **fields)
