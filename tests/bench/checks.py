"""Measure the output checks and copying on a JSON Lines file of translations: python -m tests.bench.checks FILE.

Each line has `source`, `answer`, `language_from` and `language_to`. With no `label`, or `sound`, the answer is sound.
"""

import json
import random
import time
import zlib
from collections import Counter, defaultdict

import click

from streams.core.languages import language_of
from streams.core.text.copying import copy_reason
from streams.core.text.judging.checks import check


@click.command()
@click.argument("file", type=click.File(encoding="utf-8-sig"))
@click.option(
    "--both-ways", is_flag=True, help="Also take each sound answer as the source, and its source as the answer."
)
@click.option("--copies", is_flag=True, help="Measure copying instead, over all pairs of the file's languages.")
@click.option("--show", type=click.Choice(["even", "odd"]), help="Print the mistakes in this half.")
def main(file, both_ways, copies, show):
    lines = [json.loads(line) for line in file if line.strip()]
    for line in lines:
        # By the source, so that no sentence is in both halves.
        line["half"] = "odd" if zlib.crc32(line["source"].encode()) % 2 else "even"
        line["sound"] = line.get("label", "sound") == "sound"
    if copies:
        measure_copies([line for line in lines if line["sound"]], show)
        return
    if both_ways:
        lines += [_reversed(line) for line in lines if line["sound"]]
    measure_checks(lines, show)


def _reversed(line):
    swapped = {"source": "answer", "answer": "source", "language_from": "language_to", "language_to": "language_from"}
    return {swapped.get(name, name): value for name, value in line.items()}


def measure_checks(lines, show):
    codes = defaultdict(Counter)
    for line in lines:
        code = check(line["source"], line["answer"], "text", line["language_from"], line["language_to"])
        codes["sound" if line["sound"] else "unsound", line["half"]][code] += 1
        if line["half"] == show and line["sound"] == bool(code):
            print(code, line["language_from"], line["language_to"], repr(line["source"]), repr(line["answer"]))
    for (kind, half), found in sorted(codes.items()):
        total, stopped = found.total(), found.total() - found.pop(None, 0)
        print(f"{kind}, {half} half: {stopped} of {total} stopped ({stopped / total:.2%}) {dict(found.most_common())}")
    began = time.process_time()
    for line in lines:
        check(line["source"], line["answer"], "text", line["language_from"], line["language_to"])
    print(f"{(time.process_time() - began) / len(lines) * 1e6:.0f} us of CPU a check")


def measure_copies(lines, show):
    """With no source language given, which is the hardest case."""
    texts = {(line[text], line[tag], line["half"]) for line in lines for text, tag in _SIDES}
    tags = sorted({tag for _, tag, _ in texts})
    tried, copied = Counter(), Counter()

    def note(kind, half, text, target):
        tried[kind, half] += 1
        if copy_reason(text, "text", None, target) == "already_in_target_language":
            copied[kind, half] += 1
            if half == show and kind != "in the target language":
                print(kind, target, repr(text))

    for text, tag, half in texts:
        for target in tags:
            same = language_of(tag) == language_of(target) or tag.startswith(f"{target}-")
            note("in the target language" if same else "in another language", half, text, target)
    chance = random.Random(0)
    for line in lines:
        for (text, tag), (other, _) in (_SIDES, _SIDES[::-1]):
            words = line[other].split()
            start = chance.randrange(max(1, len(words) - 4))
            part = " ".join(words[start : start + 5])
            note("with a sentence of another", line["half"], f"{line[text]} {line[other]}", line[tag])
            note("with five words of another", line["half"], f"{line[text]} {part}", line[tag])
    for kind, half in sorted(tried):
        print(f"{kind}, {half} half: {copied[kind, half]} of {tried[kind, half]} copied")


_SIDES = (("source", "language_from"), ("answer", "language_to"))

if __name__ == "__main__":
    main()
