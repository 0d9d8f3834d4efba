"""The CPU that protecting, checking and joining one text takes: python -m tests.bench.text_cost."""

import json
import time
from pathlib import Path

from streams.core.calls import Limits
from streams.core.text.copying import copy_reason
from streams.core.text.plan import prepare
from streams.core.text.protection.mask import Masker
from streams.local.sandbox.pseudo import translate
from tests.bench.arena import text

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


def one_job(source, format, answers):
    prepared = prepare(source, format, Masker(), placeholders=True)
    if not copy_reason(source, format, "en", "es"):
        done = {}
        for begin, end in prepared.left(LIMITS, 0, ()):
            sent = prepared.masked.text[begin:end]
            done[begin, end] = answers.get(sent) or answers.setdefault(sent, translate(sent, "es"))
            prepared.judge((begin, end), done[begin, end], "en", "es")
        prepared.join(done)


def cost_us(texts):
    """The best of five runs. The first also makes the answers."""
    answers, runs = {}, []
    for _ in range(5):
        began = time.process_time()
        for source, kind in texts:
            one_job(source, kind, answers)
        runs.append(time.process_time() - began)
    return min(runs) / len(texts) * 1e6


if __name__ == "__main__":
    for name, texts in SAMPLES.items():
        print(f"{name}: {cost_us(texts):.0f} us")
