"""Shop texts go through a real engine, and all in them that is not prose comes back.

data/catalogue.jsonl is model-written, and so is the list here of what each text must keep. The checker uses that list
and the standard library's HTML parser, and none of the code under test.
"""

import json
import re
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

from streams.core.text.copying import copy_reason
from streams.core.text.judging.structure import MESSAGES
from streams.core.text.plan import prepare
from streams.core.text.protection.mask import Masker
from streams.providers.vendors.apertium import Apertium
from tests.unit.text.test_false_alarms_on_apertium import translate

CATALOGUE = [json.loads(line) for line in (Path(__file__).parent / "data/catalogue.jsonl").read_text().splitlines()]

KEPT = """\
WH-1000XM5 18V-55 GDDR6X G614JV-N3075W i7-13650HX FX5502 RB2140 ENV92.B SDSQXCD-256G-GN6MA HX9911/09 23561-160
692.817.76 AB-1234-XL SKU-RED-CAP-01 MAN-TOP-BLUE-L NEW-CAR-MAT-SET 4006381333931 978-3-16-148410-0 SAVE20 WELCOME
FREE-GIFT '{' '}' %s %d %1$s %2$s %(count)d %(query)s {{discount}} {{product.name}} ${total} :attribute $name
$first_name $order_total [[customer_name]] [link] [/link] *|FNAME|* %FIRST_NAME% __store_name__ <0> </0> <1> </1>
$t(common.help) help@shop.example #blessed #summer @shop jane.doe@example.com www.best-shoes.example/new/sale
https://shop.example/red-shoes/size-guide?color=blue ](https://shop.example/help/start-return) `return_label`
](/img/red-shoe.png ![ "title": "size": user-guide.pdf 1-800-FLOWERS STOP"""


def spans_of(text):
    words = [each.replace("return_", "return ") for each in KEPT.split()]
    return Counter({each: len(re.findall(rf"{re.escape(each)}(?!(?<=\w)\w)", text)) for each in words})


def arguments_of(text):
    """The names and selectors of an ICU message, in a form that is the same if only its prose has changed."""
    text = re.sub(r"''|'[{}][^']*'?", "", text)
    branches = re.findall(r"(=\d+|\w+) \{", text) if re.search(r", (plural|select)", text) else []
    named = [each for each in branches if each in ("one", "two", "few", "other", "male", "female") or "=" in each]
    names = re.findall(r"\{(\w+, \w+)", text) + re.findall(r"(?<!one )(?<!other )(?<!male )\{(\w+)\}", text)
    return named, sorted(names), [text.count(sign) for sign in "{}#"]


class Markup(HTMLParser):
    """Tags with their attributes but for the translated ones, and the content that is not to be translated."""

    def __init__(self, text):
        super().__init__()
        self.found, self.kept = Counter(), None
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.found[tag, *((name, name in ("alt", "title", "placeholder") or value) for name, value in attrs)] += 1
        if tag in ("code", "pre", "kbd", "style") or {("translate", "no"), ("class", "notranslate")} & {*attrs}:
            self.kept = tag

    def handle_endtag(self, tag):
        self.found["/", tag] += 1
        self.kept = None if tag == self.kept else self.kept

    def handle_data(self, data):
        self.found[self.kept, data] += bool(self.kept)


def is_damaged(source, output, format):
    if format == "html" and +Markup(source).found != +Markup(output).found:
        return True
    return bool(spans_of(source) - spans_of(output)) or ("{" in source and arguments_of(source) != arguments_of(output))


def outcomes(format, protect):
    """Each text with its output, or with the objection that sends it to review."""
    cases = []
    for case in CATALOGUE:
        if case["format"] == format and copy_reason(case["source_text"], format, "en", "es"):
            yield case, [], case["source_text"]
        elif case["format"] == format:
            cases.append(case)
    plans = [prepare(case["source_text"], format, Masker(), placeholders=protect) for case in cases]
    spans = [plan.left(Apertium.most, 0, ()) for plan in plans]
    sent = [plan.masked.text[begin:end] for plan, each in zip(plans, spans, strict=True) for begin, end in each]
    # A blank line parts the answers, so a text's own paragraphs go one by one.
    answers = iter(translate([paragraph for text in sent for paragraph in text.split("\n\n")], format))
    for case, plan, each in zip(cases, plans, spans, strict=True):
        done = {
            (begin, end): "\n\n".join(next(answers) for _ in plan.masked.text[begin:end].split("\n\n"))
            for begin, end in each
        }
        objections = [failure.code for span in done if (failure := plan.judge(span, done[span], "en", "es"))]
        yield case, objections, plan.join(done)
    assert next(answers, None) is None


def test_no_span_is_damaged_and_none_sends_its_text_to_review():
    results = [each for kind in ("text", "html") for each in outcomes(kind, protect=True)]
    review = {case["id"]: objections for case, objections, _ in results if objections}
    print(f"{len(review)} of {len(results)} in review: {review}")
    passed = [(case["source_text"], output, case["format"]) for case, objections, output in results if not objections]
    assert [each for each in passed if is_damaged(*each)] == []
    assert [name for name, objections in review.items() if set(objections) & set(MESSAGES)] == []
    # Those called "mixed" are labelled English and are mostly in a third language, which this engine only copies.
    assert [name for name in review if not name.startswith("mixed")] == ["review-36"]  # "will", which comes back empty
    assert sum(source != output for source, output, _ in passed) > 150


def test_with_protection_off_what_the_engine_damages_goes_to_review():
    results = [each for kind in ("text", "html") for each in outcomes(kind, protect=False)]
    damaged = {
        case["id"]: why for case, why, output in results if is_damaged(case["source_text"], output, case["format"])
    }
    print(f"{len(damaged)} of {len(results)} damaged")
    assert len(damaged) > 30
    assert [name for name, objections in damaged.items() if not objections] == []
