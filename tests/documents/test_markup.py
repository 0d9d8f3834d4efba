"""Markdown, HTML and text: all that a reader sees is translated, kept on purpose, or named as left out."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml.html import document_fromstring
from markdown_it import MarkdownIt
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin

from streams.core.formats import html as page_parser
from streams.core.formats.dialect import PARSER
from streams.core.formats.html import Page
from streams.core.formats.markdown import Markdown
from streams.core.left_out import left_out_of
from streams.documents.attempt import AttemptFailed
from streams.documents.formats import html, markdown, text
from tests.documents.support import FIXTURES

MODULES = {".md": markdown, ".html": html, ".txt": text}
HEAD = '<html><head><meta charset="utf-8"></head><body>{}</body></html>'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("markup")


def marked(block):
    """In capitals, but for tags and entities."""
    return re.sub(r"(<[^<>]*>|&\w+;)|[^<&]+", lambda found: found[1] or found[0].upper(), block)


def written(folder, suffix, source, change=marked):
    """Also checks that nothing is left out, and that the result has the shape of its source."""
    (folder / "source").write_bytes(source.encode() if isinstance(source, str) else source)
    parsed = MODULES[suffix].load(folder / "source")
    assert left_out_of(parsed) == ()
    parsed.save({block: change(block) for block in parsed.blocks}, "es", folder / "result")
    assert MODULES[suffix].load(folder / "result").shape == parsed.shape
    return (folder / "result").read_bytes().decode()


FILES = {
    "admonition.md": (
        'READ THIS FIRST.\n\n!!! warning "BACK UP FIRST"\n\n    THIS STEP DELETES ALL YOUR DATA.\n\n'
        '=== "LINUX"\n\n    RUN THE INSTALLER AS ROOT.\n\n:::tip SAVE YOUR WORK\n\nDO IT OFTEN.\n\n:::\n'
    ),
    "bare-address.md": "GO TO www.example.com/help OR PRESS :white_check_mark: NOW.\n",
    "details-pre.md": "<details><summary>LOG</summary>\n<pre>\nerror one\n\nerror two\n</pre>\n</details>\n",
    "escaped-math.md": "THE AREA IS \\(a_1 + b^2\\) IN TOTAL.\n",
    "footnote-paragraphs.md": "A CLAIM.[^1]\n\n[^1]: THE FIRST PARAGRAPH.\n\n    THE SECOND PARAGRAPH.\n",
    "html-block-caption.md": 'OUR RESULTS.\n\n<img src="chart.png">\nSALES BY MONTH\n',
    "inline-html.md": (
        'KEEP <span translate="no">Acme Cloud</span> AND SEE <img src="a.png" alt="OUR LOGO"> '
        'OR [HELP](a.md "OPENS THE HELP").\n'
    ),
    "line-syntax.md": 'BROKER\n: A SERVER THAT KEEPS MESSAGES.\n\n??? tip "MORE"\n\nSOME TEXT.\n{: .warning }\n',
    "opening-rule.md": "---\nWELCOME TO THE COURSE.\n\nBRING A LAPTOP.\n\n---\nSECOND SLIDE.\n",
    "prices.md": "IT COSTS $10 A MONTH, OR ABOUT CA$ 14.\n",
    "template-code.md": "RUN THIS.\n\n{% highlight python %}\ndef greet():\n    print(name)\n{% endhighlight %}\n",
    "template-link.md": (
        "SEE [THE GUIDE]({{site.baseurl}}/docs/install).\n\nSEE [THE HELP]({{ site.baseurl }}/docs/help).\n"
    ),
    "form.html": HEAD.format(
        '<p>WRITE TO US</p><textarea placeholder="YOUR MESSAGE"></textarea>'
        '<select><optgroup label="FRESH FRUIT"><option>APPLE</option></optgroup></select>'
    ),
    "pre-wrap.html": HEAD.format('<div style="white-space:pre-wrap">ANA RUIZ\n12 HIGH STREET\n\nTHANK YOU</div>'),
    "shift-jis.html": HEAD.format("<p>手順①を確認してください。</p>"),
    "stale-charset.html": HEAD.format("<p>你好世界</p>"),
    "template.html": HEAD.format("<p>YOU HAVE {% if count > 1 %}MANY ITEMS{% endif %} TODAY.</p>"),
    "thai.html": HEAD.format("<p>สวัสดีครับ</p>"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_comes_back_with_its_prose_translated_and_all_else_kept(folder, name):
    path = FIXTURES / "markup" / name
    assert written(folder, path.suffix, path.read_bytes()) == FILES[name]


@pytest.mark.parametrize("module", MODULES.values())
def test_escape_codes_of_an_older_encoding_are_refused(module):
    with pytest.raises(AttemptFailed) as raised:
        module.load(FIXTURES / "markup" / "iso-2022-jp.txt")
    assert (raised.value.failure.code, "ISO-2022" in raised.value.failure.message) == ("document_encoding", True)


@pytest.mark.parametrize(
    ("declaration", "encoding", "words"),
    [
        ('<meta charset="x-sjis">', "cp932", "手順①"),
        ('<meta charset="Shift_JIS">', "utf-8", "手順①"),
        ('<meta charset="Shift_JIS">', "utf-16", "手順①"),
        ("<meta charset=iso-2022-jp>", "iso-2022-jp", "手順"),
        ("<meta charset=ks_c_5601-1987>", "cp949", "똠방"),
        ("<meta charset=gb2312>", "gb18030", "你好𠀀"),
        ("<meta charset=latin5>", "cp1254", "“ığ”"),
        ("<meta charset=utf-16>", "utf-8", "plain"),
        ("<meta charset=rot13>", "utf-8", "plain"),
        ('<?xml version="1.0" encoding="koi8-r"?>', "koi8-r", "Привет"),
        (f"<!-- <meta charset=big5> {' ' * 5000}--><meta charset=cp1251>", "cp1251", "Привет"),
    ],
    ids=lambda value: value[:30],
)
def test_a_charset_label_is_read_as_a_browser_reads_it(folder, declaration, encoding, words):
    result = written(folder, ".html", f"{declaration}<p>{words}</p>".encode(encoding), str)
    assert re.fullmatch(rf"(?s).*utf-8[\"?]*><p>{words}</p>", result)


# What is translated stands between ‹ and ›.
PAGES = {
    "attributes": (
        '<meta property="og:title" content="‹Shop›"><meta property="og:type" content="website">'
        '<table summary="‹Prices›"><th abbr="‹Cost›" aria-description="‹In euros›"></table><track label="‹Notes›">'
        '<input type="SUBMIT" value="‹Send›"><input value="data"><code title="‹A command›">ls</code>'
        '<svg aria-label="‹A star›"><path d="M0 0"/></svg><link title="dark" rel="alternate stylesheet">'
    ),
    "templates": (
        '<a {% if a > b %}class="x"{% endif %} href="{{ url "a" }}" title="‹Hi› {{ name|default:"you" }}">'
        "‹One› {% if a <b %}‹two›{% endif %} {{#if c}}‹three›{{/if}} ${a > b} <%= a && b %> <?php echo $a->b; ?></a>"
        "{# a note #}{% comment %}<p>old</p>{% endcomment %}<p>{{ a |\n  join({'b': 1}) }} ‹four›</p>"
    ),
    "tags in a template's strings": "{% assign a = b | replace: '<pre>', '</pre>'\n  | strip %}<p>‹One›</p>",
    "braces that are text": "<p>‹Type {{ here›</p><p>‹and }} there›</p>",
    "space by a style sheet": (
        "<style>@media print { main .verse, #a:hover { white-space: pre-line } }</style>"
        '<div class="verse"><p>‹One›\n<b>‹two›   ‹three›</b></p></div><p id="a">‹Four›\n‹five›'
        '<p class="whitespace-pre-wrap">‹Six›\t‹seven›</p>'
    ),
    "marks": (
        '<div translate="NO">Acme <p translate="yes">‹Open›</p> Cloud</div><p class="notranslate">Acme<p>‹Shut›'
        '<p class="notranslated">‹Yes›</p>'
    ),
    "what only Outlook shows": (
        "<!--[if gte mso 9]><xml><w:View>Normal</w:View></xml><![endif]--><!--[if IE]>old<![endif]-->"
        "<!--[if mso]><v:rect><center>‹Buy now›</center></v:rect><![endif]-->"
        "<!--[if !mso]><!--><a>‹Buy it›</a><!--<![endif]--><!--[if mso]>‹Open›<![endif]-->"
    ),
    "FreeMarker": "<p>‹One› <#if (a > 1) && b>‹two›<#else>‹three›</#if> <@mail.footer/><#-- a note --></p>",
    "attributes for programs": (
        '<a data-ga-label="Top Menu" data-event-label="Main menu click" data-context="Home" v-text="Name">‹Go›</a>'
    ),
    "code in a shop's theme": (
        '<p>‹One›</p>{% schema %}\n{"name": "slides"}\n{% endschema %}{% style %}.a { top: 0 }{% endstyle %}'
        "{%- javascript -%}go(now){%- endjavascript -%}{#a note#}{{< style >}}‹Two›{{< /style >}}"
    ),
    "front matter": "---\nlayout: default\ntitle: ‹About us›\n---\n\n<h1>‹About›</h1>\n",
    "front matter from Windows": '+++\r\ntitle = "‹About us›"\r\ntype = "page"\r\n+++\r\n‹About›\r\n',
    "only front matter": "---\ntitle: ‹About us›\nlayout: page\n---",
    "loose tags": '<a href="a"" title="‹Go›">‹One›</a><a id=it\'s>‹Two›</a><![if x]><!--><p>‹Three›<script>\'<p>a\'',
}


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_a_page_comes_back_with_its_prose_translated_and_all_else_kept(folder, page):
    expected = re.sub("‹(.*?)›", lambda prose: prose[1].upper(), page)
    assert written(folder, ".html", re.sub("[‹›]", "", page)) == expected


def test_a_variable_moves_with_its_sentence_and_a_condition_keeps_its_order():
    page = Page("{{ name }} has {% if a %}mail{% endif %} now")
    assert page.render({page.blocks[0]: '<img id="3">Post<img id="2"> hat <img id="1">'}) == (
        "{% if a %}Post{% endif %} hat {{ name }}"
    )


@pytest.mark.parametrize(
    ("parser", "source", "lost"),
    [
        (Page, "<p>Sales</p>\n<svg><text>Last year</text></svg>", "Last year"),
        (Page, "<p>Write</p>\n<textarea>Dear shop</textarea>", "Dear shop"),
        (Page, '<p>Buy</p>\n<a data-tooltip="Adds it" data-id="Big Box"></a>', "Adds it"),
        (Page, '<p>Buy</p>\n{% trans "Basket" %} {% include "a/b.html" with c="btn wide" %}', "Basket"),
        (Page, '<p>See</p>\n<iframe srcdoc="<b>Hello</b>"></iframe>', "Hello"),
        (Page, '<p>See</p>\n<input value="Search here"><input type="hidden" value="Big box">', "Search here"),
        (Page, '<p>See</p>\n<input type="search" value="Red shoes">', "Red shoes"),
        (Page, '<p>See</p>\n<datalist><option value="Red shoes"></datalist><option value="Big Box">Box', "Red shoes"),
        (Page, '<p>See</p>\n<?php header("Not Found"); echo "Please sign in"; ?>', "Please sign in"),
        (Page, "<p>See</p>\n<?php _e( 'Basket', 'shop' ); ?>", "Basket"),
        (Markdown, "Hi\n\n```{theorem}\nAll is well\n```\n\n```{r}\nplot(a)\n```\n", "All is well"),
        (Markdown, 'Hi\n{% include note.html content="Mind the gap" %}', "Mind the gap"),
        (Markdown, "---\nteaser: All that you need to know\nlayout: page\n---\nHi", "All that you need to know"),
        (Markdown, "@@@ 1\n\n    Nobody knows this syntax.\n\n    make a=1\n", "Nobody knows this syntax."),
        (Markdown, "| One |\n|-|\n| Two | One too many |\n", "One too many"),
    ],
)
def test_text_that_is_not_sent_is_named_with_its_line_and_size(parser, source, lost):
    [named] = parser(source).left_out()
    line = source[: source.index(lost)].count("\n") + 1
    assert (named["place"], named["characters"]) == (f"line {line}", pytest.approx(len(lost), abs=3))


def test_the_lines_of_a_page_are_counted_with_its_front_matter():
    page = html.HtmlFile("---\nteaser: All that you need to know\n---\n<p>Hi</p>\n<textarea>Dear shop</textarea>")
    assert [each["place"] for each in page.left_out()] == ["line 2", "line 5"]


def test_prose_in_code_is_kept_on_purpose():
    source = "Log:\n\n    It did not work.\n\n- ```\n  It did not work.\n- `It did not work.`\n\n> ~~~\n> It did not.\n"
    assert Markdown(source).left_out() == []


@pytest.mark.parametrize(
    ("rule", "name", "line"), [("admonition", "admonition.md", 5), ("footnote_def", "footnote-paragraphs.md", 5)]
)
def test_the_count_notices_a_construct_that_the_markdown_parser_does_not_know(rule, name, line):
    with PARSER.reset_rules():
        PARSER.disable(rule)
        parsed = Markdown((FIXTURES / "markup" / name).read_text())
    assert f"line {line}" in [each["place"] for each in parsed.left_out()]


def test_the_count_notices_an_element_that_the_html_parser_skips(monkeypatch):
    monkeypatch.setattr(page_parser, "VERBATIM", {"aside"})
    assert Page("<p>Read on</p><aside>Read on</aside>").left_out() == [{"place": "line 1", "characters": 7}]


# In the documents below, "word" is what a reader sees, and "kept" is code or an address.
def joined(parts, separator):
    return st.lists(parts, min_size=1, max_size=3).map(separator.join)


def within(parts, *frames):
    """Each frame is the text before, what further lines start with, and the text after."""
    return st.builds(lambda f, part: f[0] + part.replace("\n", "\n" + f[1]) + f[2], st.sampled_from(frames), parts)


PHRASES = (
    "word|*word*|**word word**|`kept`|[word](kept 'word')|![word](kept)|<b title='word'>word</b>|$5 word|$k_1$"
    "|www.kept.com|:kept:|{{ kept }}|{% if kept %}word{% endif %}|\\*word|&lt;word&gt;|word\nword|word  \nword"
)
SENTENCES = joined(st.sampled_from(PHRASES.split("|")), " ").map("word {}".format)
LINES = SENTENCES.filter(lambda sentence: "\n" not in sentence)
MARKDOWN = st.recursive(
    SENTENCES
    | st.sampled_from(["```\nkept\n\nkept\n```", "***", "<div>\nword\n</div>", "<pre>\nkept\n\nkept\n</pre>"])
    | within(LINES, ("# ", "", ""), ("| word |\n|-|\n| ", "", " |")),
    lambda blocks: within(
        joined(blocks, "\n\n"),
        ("", "", ""),
        ("> ", "> ", ""),
        ("-   word\n\n    ", "    ", ""),
        ("1. word\n\n   ", "   ", ""),
        ('!!! note "word"\n\n    ', "    ", ""),
        ("word\n:   word\n\n    ", "    ", ""),
    ),
    max_leaves=6,
)
HTML = st.recursive(
    st.sampled_from(
        [
            "word",
            " word\n word ",
            "a&amp;word",
            "<br>",
            "<img src=kept alt='word'>",
            "<code>kept</code>",
            "<!-- kept -->",
            "<script>kept<p></script>",
            "<input placeholder=word name=kept>",
            "<i translate=no>kept</i>",
        ]
    ),
    lambda parts: within(
        joined(parts, " "),
        *((f"<{tag}>", "", f"</{tag.split()[0]}>") for tag in ("div", "b", "span title='word'", "x-card", "button")),
        ("<div style='white-space:pre'>", "", "</div>"),
    ),
    max_leaves=8,
)
RENDERER = MarkdownIt().enable("table").use(admon_plugin).use(deflist_plugin).use(footnote_plugin)


def as_shown(suffix, source):
    """The elements, attributes and words that another parser finds."""
    root = document_fromstring(f"<body>{RENDERER.render(source) if suffix == '.md' else source}</body>")
    typed = [each.text_content() for each in root.xpath("//pre | //*[@style]")]
    return typed, [(str(e.tag), e.items(), (e.text or "").split(), (e.tail or "").split()) for e in root.iter()]


@pytest.mark.parametrize(("suffix", "documents"), [(".md", MARKDOWN), (".html", HTML)], ids=["Markdown", "HTML"])
@given(st.data())
def test_an_identity_translation_shows_the_same_and_a_marking_one_misses_no_word(folder, suffix, documents, data):
    source = data.draw(documents)
    assert as_shown(suffix, written(folder, suffix, source, str)) == as_shown(suffix, source)
    result = written(folder, suffix, source, lambda block: block.replace("word", "WORD").replace("kept", "KEPT"))
    assert as_shown(suffix, result) == as_shown(suffix, source.replace("word", "WORD"))


@given(st.lists(st.sampled_from(["word", "é", "東", "1", " ", "\t", "\n", "\n\n", "\f", "\xa0", "<b>"])).map("".join))
def test_a_text_keeps_all_but_its_words_and_misses_none(folder, source):
    assert written(folder, ".txt", source, str) == source
    assert written(folder, ".txt", source, str.upper) == source.upper()
