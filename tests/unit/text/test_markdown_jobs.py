"""A Markdown text as blocks, and back."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.core.calls import Failure
from streams.core.formats.markdown_job import parse_markdown


def shouted(block):
    """In capitals, but for tags."""
    return "<".join(
        f"{tag}{close}{text.upper()}" for tag, close, text in (part.rpartition(">") for part in block.split("<"))
    )


def translated(source, change=shouted):
    parsed = parse_markdown(source)
    return parsed.render([change(block) for block in parsed.blocks])


@pytest.mark.parametrize(
    "kept",
    [
        "`make test`",
        "[1]({url})",
        "[1](%s)",
        "[1]({{ site.baseurl }}/docs/help)",
        "[1](<a b.md>)",
        "[1](https://é.example/ü?a=1&amp;b=2)",
        "<https://example.com/a%20b>",
        '<span translate="no">Acme **Cloud** <span>one</span></span>',
        "<b class='big notranslate'>Acme</b>",
        '<code class="sh">ls</code>',
        "*|FIRST_NAME|*",
    ],
)
def test_what_is_not_prose_keeps_its_spelling(kept):
    assert translated(f"# Title\n\n- see {kept} *now*\n") == f"# TITLE\n\n- SEE {kept} *NOW*\n"


def test_a_variable_or_code_at_either_end_goes_with_its_sentence():
    assert parse_markdown("- [ ] {{name}} ran `make`").blocks == ['<img id="1"> ran <img id="2">']


def test_syntax_in_an_answer_is_escaped_and_a_placeholder_is_not():
    answer = "[Hola](javascript:x) {first_name}"
    assert translated("Hi {first_name}", lambda _: answer) == r"\[Hola\](javascript:x) {first_name}"


def test_an_address_may_run_into_chinese_but_not_into_more_of_an_address():
    assert translated("See www.example.com/a now", lambda _: '见<img id="1">吧') == "见www.example.com/a吧"
    assert translated("See www.example.com/a now", lambda _: 'Vea <img id="1">/ya').code == "markdown_changed"


def test_a_tag_that_opens_an_html_block_keeps_its_line():
    assert translated('<img src="a.png">\nSales') == '<img src="a.png">\nSALES'


def test_a_text_with_no_prose_has_no_blocks_and_comes_back_as_it_is():
    source = "```\r\nmake test\r\n```\r\n\r\n---\r\n"
    assert (parse_markdown(source).blocks, translated(source)) == ([], source)


def test_a_heading_keeps_a_closing_hash_as_text():
    assert translated("# Order number", lambda _: "Pedido #") == r"# Pedido \#"


@pytest.mark.parametrize("answer", ["Una casa roja", "&#" + "9" * 5000], ids=["lost", "unreadable"])
def test_an_answer_that_cannot_stand_in_its_place_is_for_review(answer):
    failure = translated("A **red** house", lambda _: answer)
    assert (failure.failure_class, failure.billed, failure.answer) == ("review", True, answer)


@pytest.mark.parametrize(
    ("source", "reason", "cause"),
    [
        ("a" * 50_001, "too_large", "50,001 characters"),
        ("a\r" * 2000, "too_large", "2,001 lines"),
        ("![" * 1001, "too_large", "brackets"),
        ("|a" * 300 + "\n" + "|-" * 300 + "\nb" * 300, "too_large", "columns"),
        ("> " * 150 + "Deep", "invalid", "nested"),
    ],
    ids=range(5),
)
def test_a_text_over_a_limit_is_refused_with_the_cause(source, reason, cause):
    failure = parse_markdown(source)
    assert (failure.reason, cause in failure.message) == (reason, True)


PIECES = ["a", " ", "\n", "\n\n", "\0", "*", "`", "# ", "> ", "[", "](u)", "<div>", "<![", "<!--", "|", "\n|-|\n", "\\"]
SOUP = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@given(SOUP, SOUP)
def test_no_text_and_no_answer_raises(source, answer):
    assert isinstance(translated(source, lambda _: answer), str | Failure)
