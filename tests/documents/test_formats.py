"""What is sent for each format, and what is written back. These run the parsers in the test's own process."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from streams.core.formats.inline import TooDeep, Unwritable
from streams.documents.attempt import AttemptFailed
from streams.documents.formats import html, markdown, text
from streams.local.sandbox.pseudo import restore, translate
from tests.documents.support import FIXTURES


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("formats")


def rebuilt(folder, module, source, change=lambda block: translate(block, "es"), language="es"):
    """The blocks that are sent, and the path of the result."""
    if isinstance(source, str | bytes):
        (folder / "source").write_bytes(source.encode() if isinstance(source, str) else source)
        source = folder / "source"
    parsed = module.load(source)
    parsed.save({block: change(block) for block in parsed.blocks}, language, folder / "result")
    assert module.load(folder / "result").shape == parsed.shape
    return parsed.blocks, folder / "result"


def written(*arguments, **options):
    return rebuilt(*arguments, **options)[1].read_bytes().decode()


def test_text_keeps_its_spacing_and_sends_only_paragraphs_with_words(folder):
    source = "  One\r\nline.\r\n\r\n\r\n-----\r\n \r\nTwo \r\n"
    blocks, result = rebuilt(folder, text, source, str.upper)
    assert blocks == ["One\nline.", "Two"]
    assert result.read_bytes().decode() == source.upper()


@pytest.mark.parametrize("module", [text, markdown, html])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_is_read_as_editors_save_it(folder, module, encoding):
    assert rebuilt(folder, module, "Café 上海".encode(encoding))[0] == ["Café 上海"]


@pytest.mark.parametrize("module", [text, markdown, html])
@pytest.mark.parametrize("source", ["Café au lait".encode("cp1252"), b"Some text\0\0 and binary"])
def test_an_unknown_encoding_is_refused_and_not_guessed(folder, module, source):
    with pytest.raises(AttemptFailed) as raised:
        rebuilt(folder, module, source)
    assert raised.value.failure.code == "document_encoding"
    assert "UTF-8" in raised.value.failure.advice


def test_html_sends_whole_sentences_and_no_code_or_address(folder):
    blocks, result = rebuilt(folder, html, FIXTURES / "page.html")
    assert blocks == [
        "Opening hours",
        "Welcome",
        'Our <span id="1">café</span> is <span id="2">open <span id="3">every</span> day</span> &amp; night.',
        'Type <img id="1"> to reach <img id="2"> now<br id="3">or later',
        "First item",
        "Second item",
        "Only a link",
        "When we are open",
        "A cup",
    ]
    source = (FIXTURES / "page.html").read_text("utf-8")
    assert restore(result.read_text("utf-8")) == source.replace('lang="en"', 'lang="es"')
    assert translate("A cup", "es") in result.read_text("utf-8")


def test_html_formatting_follows_its_words_when_the_sentence_is_reordered(folder):
    reply = 'La <span id="2">casa</span> <span id="1">roja</span> &lt;script&gt;'
    result = written(folder, html, "<p>The <b>red</b> <a href=/x>house</a></p>", lambda _: reply)
    assert result == "<p>La <a href=/x>casa</a> <b>roja</b> &lt;script&gt;</p>"


@pytest.mark.parametrize(
    "reply",
    [
        "La casa roja",
        'La <span id="1">casa</span> <span id="1">roja</span>',
        'La casa <span id="1">roja',
        'La casa <span id="1">roja</span><script>alert(1)</script>',
        '<span id="1"> </span>',
    ],
)
def test_a_reply_that_damages_the_formatting_is_not_written(folder, reply):
    with pytest.raises(Unwritable) as raised:
        rebuilt(folder, html, "<p>The <b>red</b> house</p>", lambda _: reply)
    assert raised.value.answer == reply


def test_html_is_read_in_the_encoding_that_it_declares_and_then_declares_utf8(folder):
    source = '<meta http-equiv="Content-Type" content="text/html; charset=ISO-8859-1"><p>Café “noir”</p>'
    result = written(folder, html, source.encode("cp1252"), str.upper)
    assert result == '<meta http-equiv="Content-Type" content="text/html; charset=utf-8"><p>CAFÉ “NOIR”</p>'


def test_a_page_translated_into_arabic_reads_from_the_right(folder):
    result = written(folder, html, '<html lang="en"><p>Hello</p></html>', lambda _: "مرحبا", language="ar")
    assert result == '<html lang="ar" dir="rtl"><meta charset="utf-8"><p>مرحبا</p></html>'


def test_a_page_that_declared_no_charset_declares_the_one_that_its_translation_needs(folder):
    result = written(folder, html, "<html><head><title>Year</title></head>", lambda _: "Año")
    assert result == '<html><head><meta charset="utf-8"><title>Año</title></head>'


def test_translating_one_attribute_leaves_the_others_as_they_were_spelled(folder):
    source = "<a href='?a=1&copy=2&region=eu title=x' TITLE = open onClick=go()><img alt='a > b'/></a>"
    expected = source.replace("TITLE = open", 'title="OPEN"').replace("'a > b'", '"A &gt; B"')
    assert written(folder, html, source, str.upper) == expected


HTML_PIECES = "<p>|</p>|<b>|</b>|<i>|</i>|<a href='x'>|</a>|<br>|<code>|</code>|<li>|<!-- c -->|word|two words|&amp;| "


@given(st.lists(st.sampled_from(HTML_PIECES.split("|")), max_size=25).map("".join))
def test_any_tag_soup_comes_back_with_only_its_words_changed(folder, source):
    assert restore(written(folder, html, source)).split() == source.split()


def test_markdown_comes_back_as_it_was_written_with_only_its_words_changed(folder):
    blocks, result = rebuilt(folder, markdown, FIXTURES / "guide.md")
    assert restore(result.read_text("utf-8")) == (FIXTURES / "guide.md").read_text("utf-8")
    assert 'Run <img id="1"> and read <span id="2">the <span id="3">whole</span> manual</span> first.' in blocks
    assert {"Setting up", "Buy milk", "A cup", "Left | right", "Inside HTML", "The note."} <= set(blocks)
    assert not re.search("example.com|make|print|draft|NOTE", "".join(blocks))


def test_formulas_keys_and_footnote_marks_in_markdown_are_not_translated_but_prices_are(folder):
    source = (
        "Let $a_i * b_i$ be\n$$\nx = a \\\\ b\n$$\nand press <kbd>ctrl</kbd> now.[^1]\n\n"
        "From $5 to $9, or US$5 to US$9.\n\n[^1]: Ibid.\n"
    )
    blocks, result = rebuilt(folder, markdown, source)
    assert blocks == [
        'Let <img id="1"> be<br id="2"><img id="3"><br id="4">and press <img id="5"> now.',
        "From $5 to $9, or US$5 to US$9.",
        "Ibid.",
    ]
    assert restore(result.read_text("utf-8")) == source


def test_a_wrapped_markdown_paragraph_is_one_sentence_and_stays_in_its_list(folder):
    blocks, result = rebuilt(folder, markdown, "> 1. The red\r\n>    house  \r\n>    stands\r\n", lambda block: block)
    assert blocks == ['The red house<br id="1">stands']
    assert result.read_bytes() == b"> 1. The red house  \r\n>    stands\r\n"


@pytest.mark.parametrize(
    ("reply", "rendered"),
    [
        ('1. Mai <span id="1">x</span>', "<p>1. Mai <strong>x</strong></p>"),
        ('# *a* [b](c) &lt;i&gt; <span id="1"> x </span>y', "<p># *a* [b](c) &lt;i&gt;  <strong>x</strong> y</p>"),
        ('他说<span id="1">“好”</span>了', "<p>他说<strong>“好”</strong>了</p>"),
        ('a\n\n- b <span id="1">x</span>', "<p>a - b <strong>x</strong></p>"),
    ],
)
def test_a_translation_never_turns_into_markdown_syntax_or_loses_its_emphasis(folder, reply, rendered):
    assert MarkdownIt().render(written(folder, markdown, "Some **bold** text", lambda _: reply)).strip() == rendered


MARKDOWN_PIECES = (
    "word/two words/ /\n/\n\n/*/**/_/`/# /- /1. /> /[/](u)/![/<b>/\\*/|/&amp;/  \n/\t/\n---\n/\n|-|-|\n/<div>"
)


@given(st.lists(st.sampled_from(MARKDOWN_PIECES.split("/")), max_size=20).map("".join))
def test_any_markdown_renders_as_before_when_its_translation_is_itself(folder, source):
    def rendered(text):
        return "".join(MarkdownIt().enable("table").render(text).replace("&gt;", ">").split())

    assert rendered(written(folder, markdown, source, lambda block: block)) == rendered(source)


def test_nesting_past_the_limit_is_refused_and_not_dropped(folder):
    with pytest.raises(TooDeep):
        rebuilt(folder, markdown, "> " * 150 + "Deep words")
