import json
from itertools import pairwise
from xml.etree import ElementTree

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.core.text.measure import escaped_bytes, measure
from streams.core.text.split import MAX_NESTING, Unsplittable, split

GUIDE = '<p>Read the <a href="/g?x=1&amp;y=2" title="a > b">care guide</a> first. Dry flat.</p>'
LINE = "No editor would leave a line as long as this one unwrapped. " * 2 + "So it is a paragraph."
SIZE_IN = {"chars": len, "utf8": lambda text: len(text.encode()), "utf16": lambda t: len(t.encode("utf-16-le")) // 2}


def parts(text, size, format="text", unit="chars", **more):
    return [text[begin:end] for begin, end in split(text, format, size, unit, **more)]


@pytest.mark.parametrize(
    ("text", "format", "expected"),
    [
        ("One. Two.\n \nThree\r\n\r\n\r\nFour", "text", ["One. Two.", "Three", "Four"]),
        (f"{LINE}\nSee No.\n5 for more.\nShort!", "text", [LINE, "See No.\n5 for more.\nShort!"]),
        ('<div title="Ours"><p>a</p><p>b</p></div>', "html", ['<div title="Ours"><p>a</p><p>b</p></div>']),
        ("Run:\n\n```\na\n\nb\n```", "text", ["Run:", "```\na\n\nb\n```"]),
        ("<div><h1>One</h1>\n<p>Two<br>lines</p></div>", "html", ["<h1>One</h1>", "<p>Two<br>lines</p>"]),
        (
            "Loose <b>words</b><ul><li>a</li><li>b</li></ul>",
            "html",
            ["Loose <b>words</b>", "<ul><li>a</li><li>b</li></ul>"],
        ),
        ('<div translate="no"><p>a</p><p>b</p></div><div>c</div>', "html", ["<div>c</div>"]),
        ("<b>One.\n\nTwo.</b>\n\nThree.", "html", ["<b>One.\n\nTwo.</b>", "Three."]),
    ],
)
def test_by_paragraph_no_span_has_two(text, format, expected):
    assert parts(text, 1000, format, by_paragraph=True) == expected


def test_each_unit_counts_its_own_way():
    assert [measure("a箱🔧\ud83d", unit) for unit in ("chars", "utf8", "utf16")] == [4, 11, 5]
    assert escaped_bytes('箱"\n\x01') == len('"箱\\"\\n\\u0001",'.encode())


@pytest.mark.parametrize("format", ["text", "html"])
@pytest.mark.parametrize("text", ["", " \n", "\u00a0\u3000"])
def test_blank_text_has_nothing_to_send(text, format):
    assert split(text, format, 10, "chars") == []


@pytest.mark.parametrize(
    ("text", "size", "expected"),
    [
        ("  Dry flat.\n", 9, ["Dry flat."]),
        ("One.\n\nTwo.\r\n\r\nThree. Four. Five.", 24, ["One.\n\nTwo.", "Three. Four. Five."]),
        ('He said "Go." Then Dr. Lee left early.', 30, ['He said "Go."', "Then Dr. Lee left early."]),
        ("Go. It is approx. five wide", 24, ["Go.", "It is approx. five wide"]),
        ("red lid\nblue cup here", 18, ["red lid", "blue cup here"]),
        ("one two three four", 13, ["one two three", "four"]),
        ("今天下雨。明天晴天。", 7, ["今天下雨。", "明天晴天。"]),
        ("alpha/beta/gamma", 13, ["alpha/beta/", "gamma"]),
        ("e\u0301" * 3, 5, ["e\u0301" * 2, "e\u0301"]),
        ("🇪🇸🇫🇷🇩🇪", 5, ["🇪🇸🇫🇷", "🇩🇪"]),
        ("see {{ user name }} now", 16, ["see", "{{ user name }}", "now"]),
        ("Hi. {n, select, a {X. Y} other {Z}}", 32, ["Hi.", "{n, select, a {X. Y} other {Z}}"]),
        ('go <a href="x" id="y">', 20, ["go", '<a href="x" id="y">']),
        ("<a long aside in brackets>", 14, ["<a long aside", "in brackets>"]),
    ],
)
def test_text_is_cut_at_the_best_boundary_that_fits(text, size, expected):
    assert parts(text, size) == expected


def test_the_limit_is_in_the_providers_unit_and_after_escaping():
    assert list(map(len, parts("箱" * 2000, 5000, unit="utf8"))) == [1666, 334]
    assert list(map(len, parts("箱" * 2000, 5000))) == [2000]
    assert list(map(len, parts('"' * 100, 5000, max_escaped_bytes=123))) == [60, 40]


@pytest.mark.parametrize(
    ("text", "size", "expected"),
    [
        (GUIDE, 100, [GUIDE]),
        (GUIDE, 60, ["Read the", '<a href="/g?x=1&amp;y=2" title="a > b">care guide</a> first.', "Dry flat."]),
        (GUIDE, 20, ["Read the", "care guide", "first. Dry flat."]),
        ("<ul><li>a</li><li>b</li><li>c</li></ul>", 25, ["<li>a</li><li>b</li>", "<li>c</li>"]),
        ("aaa&amp;bbb", 6, ["aaa", "&amp;", "bbb"]),
        ("<p>one<p>two<br>2</i> three", 100, ["one", "two<br>2", "three"]),
        ('Hi<script>if (a<b) say("One. </p> Two.")</script>Bye', 20, ["Hi", "Bye"]),
        ("<STYLE>p { color: red }</STYLE><!-- A note. Long. -->Text", 10, ["Text"]),
        ("Hi<script>never closed. At all.", 10, ["Hi"]),
        ('Hi <p translate="no">Keep this. And this.</p> Bye', 20, ["Hi", "Bye"]),
        (f'A <img src="data:{"x" * 99}"> cat', 20, ["A", "cat"]),
    ],
)
def test_html_is_cut_into_balanced_spans_of_prose(text, size, expected):
    assert parts(text, size, "html") == expected


@pytest.mark.parametrize(
    ("text", "format", "reason"),
    [
        ("{confidential_name}", "text", "larger than"),
        ("confidential e" + "\u0301" * 20, "text", "larger than"),
        ("{n, select, other {<b>confidential}}", "html", "placeholder"),
        ("<b>" * (MAX_NESTING + 1) + "confidential" + "</b>" * (MAX_NESTING + 1), "html", "nested more than 200"),
    ],
)
def test_what_cannot_be_split_is_refused_without_quoting_it(text, format, reason):
    with pytest.raises(Unsplittable, match=reason) as refusal:
        split(text, format, 15, "chars")
    assert "confidential" not in str(refusal.value)


def test_nesting_up_to_the_limit_is_split():
    assert parts("<b>" * MAX_NESTING + "deep" + "</b>" * MAX_NESTING, 11, "html") == ["<b>deep</b>"]


ATOMS = ["{count}", "%(city)s", "{{ a b }}", "&amp;", "&#233;"]
WORDS = st.sampled_from(
    [
        *ATOMS,
        "Dry",
        "flat",
        ". ",
        " ",
        " ",
        "\n",
        "\r\n\r\n",
        "箱",
        "。",
        "กำ",
        "e\u0301",
        "🇪🇸",
        "👩\u200d🔧",
        '"',
        "\\",
    ]
)
PROSE = st.lists(WORDS, max_size=40).map("".join)
ELEMENTS = [("", ""), ("<p>", "</p>"), ("<b>", "</b>"), ('<a title="a > b. C">', "</a>"), ("<br/>", "")]
HTML = st.recursive(
    st.lists(WORDS, max_size=8).map("".join),
    lambda inner: st.builds(
        lambda tags, body: tags[0] + "".join(body) + tags[1], st.sampled_from(ELEMENTS), st.lists(inner, max_size=4)
    ),
    max_leaves=12,
)
DOCUMENTS = st.tuples(PROSE, st.just("text")) | st.tuples(HTML, st.just("html"))
MARKUP = regex.compile(r'<a title="a > b. C">|</?\w+/?>')
UNITS = st.sampled_from(sorted(SIZE_IN))
seeded = settings(derandomize=True, max_examples=200, deadline=None)


def assert_covers(text, format, spans, start=0):
    """Joining gives back the input, and no prose is left between the spans."""
    edges = [start, *(edge for span in spans for edge in span), len(text)]
    pieces = [text[begin:end] for begin, end in pairwise(edges)]
    assert "".join(pieces) == text[start:]
    assert all(piece and piece == piece.strip() for piece in pieces[1::2])
    assert not any((MARKUP.sub("", gap) if format == "html" else gap).strip() for gap in pieces[::2])


@seeded
@given(DOCUMENTS, st.integers(12, 70), UNITS, st.none() | st.integers(16, 70))
def test_spans_join_to_the_input_keep_the_limits_and_cut_nothing(document, size, unit, cap):
    text, kind = document
    spans = split(text, kind, size, unit, max_escaped_bytes=cap)
    assert_covers(text, kind, spans)
    whole = regex.finditer("|".join([MARKUP.pattern, *map(regex.escape, ATOMS), r"\X"]), text)
    allowed = {0, *(found.end() for found in whole)}
    for begin, end in spans:
        part = text[begin:end]
        assert SIZE_IN[unit](part) <= size
        assert cap is None or len(json.dumps(part, ensure_ascii=False).encode()) + 1 <= cap
        assert {begin, end} <= allowed
        ElementTree.fromstring(f"<balanced>{part}</balanced>")


@seeded
@given(DOCUMENTS, st.integers(24, 70), UNITS)
def test_a_job_resumes_after_any_span_at_the_same_or_a_smaller_size(document, size, unit):
    text, kind = document
    spans = split(text, kind, size, unit)
    for done, (_, start) in enumerate(spans, 1):
        assert split(text, kind, size, unit, start=start) == spans[done:]
        assert_covers(text, kind, split(text, kind, size // 2, unit, start=start), start)


SOUP = [
    "<b>",
    "</b>",
    "<p>",
    "</p>",
    "<a x=",
    '"',
    "'",
    ">",
    "<",
    "<!--",
    "-->",
    "<script>",
    "</script>",
    "a",
    " ",
    ".",
]


@seeded
@given(st.lists(st.sampled_from(SOUP), max_size=30).map("".join), st.integers(1, 40))
def test_broken_html_still_gives_ordered_spans_that_fit_and_resume(text, size):
    spans = split(text, "html", size, "chars")
    assert all(0 < end - begin <= size for begin, end in spans)
    assert all(first[1] <= second[0] for first, second in pairwise(spans))
    for done, (_, start) in enumerate(spans, 1):
        assert split(text, "html", size, "chars", start=start) == spans[done:]
