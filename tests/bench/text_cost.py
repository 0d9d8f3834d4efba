"""The CPU that protecting, checking and joining one text takes, also with terms: python -m tests.bench.text_cost."""

import json
import random
import re
import time
from pathlib import Path

from streams.core.calls import Limits
from streams.core.text.copying import copy_reason
from streams.core.text.plan import prepare
from streams.core.text.protection.mask import Masker
from streams.core.text.terms.term import Term
from streams.local.sandbox.pseudo import translate
from tests.bench.arena import text
from tests.unit.lifecycle.world import World

LIMITS = Limits(max_texts=50, max_text=5000, max_request=50_000)
CATALOGUE = Path(__file__).parents[1] / "unit" / "text" / "data" / "catalogue.jsonl"
SAMPLES = {
    "The benchmark's sentence": [(text(n), "text") for n in range(1000, 1300)],
    "A sentence with two placeholders": [("Hello {name}, your order of %d items has shipped.", "text")] * 300,
    "A sentence with a URL": [("See https://shop.example/help/returns for our returns policy.", "text")] * 300,
    "A sentence with two prices": [(f"Was ${n}.99, and is now ${n - 50}.49.", "text") for n in range(100, 400)],
    "An HTML paragraph with a link": [('<p>Read <a href="/terms">our terms</a> before you order.</p>', "html")] * 300,
    "A shop text, on average": [
        (case["source_text"], case["format"]) for case in map(json.loads, CATALOGUE.read_text("utf-8").splitlines())
    ],
}


def terms(count):
    """Ten that shop texts have. The rest are made of halves of those texts' words, so that many nearly match."""
    real = {word for texts in SAMPLES.values() for source, _ in texts for word in re.findall("[a-z]+", source.lower())}
    words, draw = sorted(word for word in real if len(word) > 3), random.Random(1)
    sources = {"order", "cart", "shipping", "coupon", "size", "returns", "leather", "delivery", "price", "account"}
    while len(sources) < count:
        made = draw.choice(words)[: draw.randint(2, 5)] + draw.choice(words)[-draw.randint(1, 4) :]
        sources |= {made} - real
    return [Term(source, source[::-1], "es") for source in sorted(sources)]


def one_job(source, format, answers, masker, job):
    prepared = prepare(source, format, masker, placeholders=True, terms_of=job)
    if not copy_reason(source, format, "en", "es"):
        done = {}
        for begin, end in prepared.left(LIMITS, 0, ()):
            sent = prepared.masked.text[begin:end]
            done[begin, end] = answers.get(sent) or answers.setdefault(sent, translate(sent, "es"))
            prepared.judge((begin, end), done[begin, end], "en", "es")
        prepared.join(done)


def cost_us(texts, masker):
    """The best of five runs. The first also makes the answers."""
    answers, runs, world = {}, [], World()
    world.arrive()
    for _ in range(5):
        began = time.process_time()
        for source, kind in texts:
            one_job(source, kind, answers, masker, world.job)
        runs.append(time.process_time() - began)
    return min(runs) / len(texts) * 1e6


if __name__ == "__main__":
    maskers = {"no terms": Masker(), "10": Masker(terms=terms(10)), "10,000": Masker(terms=terms(10_000))}
    for name, texts in SAMPLES.items():
        print(f"{name}:", "; ".join(f"{cost_us(texts, each):.0f} us with {count}" for count, each in maskers.items()))
