"""The output checks pass a real engine's answers, and the tokens come through it."""

import os
import random
import shutil
import subprocess

import pytest

from streams.core.text.judging.checks import check
from streams.core.text.protection.mask import Masker

SENTENCES = """\
Ship {count} crates to %(city)s before THING arrives.
Hello {{ name }}, THING will be delivered on DATE.
Get 50% off THING when you spend more than NUMBER euros!
Did you forget THING? We kept it in your basket for NUMBER days.
Write to ana@example.com or call +1 (555) 010-4477 about THING.
We charged card 4111 1111 1111 1111 a total of $NUMBER for THING.
{user}'s review of THING was removed because it broke our rules.
You have {n, plural, one {# new message} other {# new messages}} about THING.
{who, select, female {She bought} male {He bought} other {They bought}} THING on DATE.
Error %d: could not open %s while saving THING.
%1$s invited %2$s to look at THING.
THING
THING, size NUMBER
Nuts & bolts for THING aren't included (see page NUMBER).
If the gap is < 5 mm and the load is > NUMBER kg, replace THING.
See https://example.com/help?id=NUMBER for more about THING.
"I would never have bought THING," she said, "if I had known."
WARNING: do not leave THING near an open flame.
Rinse THING. Dry it with a soft cloth. Store it in a cool place. Do not stack more than NUMBER.
The supplier shall not be liable for any loss arising out of the use of THING after DATE.
Although it rained all week, the children played outside with THING, and nobody caught a cold.
Love it 😍 THING is the best thing I've bought since DATE…
Take NUMBER mg twice a day; keep THING out of the reach of children.
Your balance is ${amount}, and the {0}th payment for THING is due on DATE.
Step NUMBER - attach THING to the wall with 4 x M6 screws
Why doesn't THING work? It's been NUMBER hours and I can't get through to anyone.
Dr. Müller's café in São Paulo ordered THING at 9:30 a.m.
Sold out: THING [ref. AB-NUMBER] / back on DATE
As a matter of fact, in spite of the fact that it is old, THING is all right.
Only {count} left! Add THING to {list_name}{suffix} now.""".splitlines()
THINGS = [
    *("the red jacket", "a stainless steel bottle", "your order", "our new wireless keyboard", "the {product}"),
    *("this wooden table", "an old map of the city", "the 2-year warranty", "my brother's bicycle", "the USB-C cable"),
]
INLINE = ["<b>{}</b>", '<a href="/g?x=1&amp;y=2" title="care guide">{}</a>', "<em>{}</em><br>", '<img src="a.png"> {}']
BLOCKS = ["{}", "<p>{}</p>", "<ul><li>{}</li><li>Free returns</li></ul>", '<div class="note"><h2>Note</h2>{}</div>']


def corpus(format):
    choose = random.Random(format).choice
    for sentence in SENTENCES:
        for thing in THINGS:
            text = sentence
            if format == "html":
                text = choose(BLOCKS).format(text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))
                thing = choose(INLINE).format(thing)
            text = text.replace("THING", thing).replace("NUMBER", choose(["3", "12", "250", "1,299", "0.75"]))
            yield text.replace("DATE", choose(["Monday", "3 March 2026", "2026-03-01", "{date}"]))


def translate(texts, format):
    if not shutil.which("apertium") or "eng-spa" not in subprocess.check_output(["apertium", "-l"], text=True):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("apertium-eng-spa is not installed")
    # One run for all; the engine moves no word across a paragraph.
    mode, gap = ("html-noent", "\n<hr>.<hr>\n") if format == "html" else ("txt", "\n\n")
    command = ["apertium", "-u", "-f", mode, "eng-spa"]
    return subprocess.check_output(command, input=gap.join(texts), encoding="utf-8").split(gap)


@pytest.mark.parametrize("format", ["text", "html"])
def test_under_one_percent_of_real_translations_raise_an_alarm(format):
    masker = Masker(["email", "phone", "card"])
    masked = [masker.mask(text, format, placeholders=True) for text in corpus(format)]
    answered = list(zip(masked, translate([each.text for each in masked], format), strict=True))
    alarms = [(why, each.text, out) for each, out in answered if (why := check(each.text, out, format, "en", "es"))]
    print(f"{len(alarms)} alarms in {len(answered)} {format} sentences")
    assert len({each.text for each in masked}) == 300
    assert len(alarms) < len(answered) / 100, alarms
    assert sum(each.text != out.strip() for each, out in answered) > 280
    assert sum("ana@example.com" in each.restore(out) for each, out in answered) == len(THINGS)


def test_a_placeholder_that_the_engine_translates_is_caught():
    source = "Ship {count} crates to %(city)s"
    assert check(source, translate([source], "text")[0], "text", "en", "es") == "placeholders_changed"
