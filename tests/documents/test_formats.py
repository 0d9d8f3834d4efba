"""What is sent for each format, and what is written back. These run the parsers in the test's own process."""

import json
import re
import zipfile

import docx
import pytest
from docx.oxml.ns import qn
from docx.oxml.parser import OxmlElement
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from streams.core.formats.inline import TooDeep, Unwritable
from streams.documents.attempt import AttemptFailed
from streams.documents.formats import docx as word
from streams.documents.formats import html, markdown, pdf, text
from streams.local.sandbox.pseudo import restore, translate
from tests.documents.support import FIXTURES

TEXTS = json.loads((FIXTURES / "texts.json").read_text("utf-8"))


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


@pytest.mark.parametrize("script", TEXTS)
def test_docx_paragraphs_are_read_and_replaced_in_every_script(folder, script):
    blocks, result = rebuilt(folder, word, FIXTURES / f"{script}.docx")
    assert blocks == TEXTS[script]
    assert [p.text for p in docx.Document(result).paragraphs] == [translate(block, "es") for block in blocks]


def test_docx_keeps_styles_links_tables_pictures_notes_boxes_and_headers(folder):
    blocks, result = rebuilt(folder, word, FIXTURES / "report.docx")
    assert 'Sales <span id="1">rose sharply</span> in the <span id="2">northern region</span>.' in blocks
    assert {"All in bold", "Left cell", "Inside a box", "Company header", "Before taxes"} <= set(blocks)
    before, after = docx.Document(FIXTURES / "report.docx"), docx.Document(result)
    assert [(p.style.name, restore(p.text)) for p in after.paragraphs] == [
        (p.style.name, p.text) for p in before.paragraphs
    ]
    sentence = after.paragraphs[1]
    assert [restore(run.text) for run in sentence.runs if run.bold] == ["rose sharply"]
    assert [link.address for link in sentence.hyperlinks] == ["https://example.com/north"]
    assert [cell.text for cell in after.tables[0].rows[0].cells] == [translate("Left cell", "es"), "1,250"]
    assert len(after.inline_shapes) == 1
    with zipfile.ZipFile(result) as archive:
        xml = "".join(archive.read(name).decode() for name in archive.namelist() if name.endswith(".xml"))
    assert not re.search("[A-Za-z]", re.sub("pseudo-es|&lt;", "", "".join(re.findall("<w:t(?: [^>]*)?>([^<]*)", xml))))


def test_runs_that_word_cut_while_typing_are_one_text_and_a_field_stays_whole(folder):
    document = docx.Document()
    paragraph = document.add_paragraph("Transl")
    paragraph._p.append(OxmlElement("w:proofErr"))
    paragraph.add_run("ated on page ")._r.get_or_add_rPr().append(OxmlElement("w:lang"))
    for kind in ("begin", "separate"):
        paragraph.add_run()._r.append(OxmlElement("w:fldChar", {qn("w:fldCharType"): kind}))
    paragraph.add_run("7")._r.append(OxmlElement("w:fldChar", {qn("w:fldCharType"): "end"}))
    paragraph.add_run(" only")
    document.save(folder / "typed.docx")

    blocks, result = rebuilt(folder, word, folder / "typed.docx", lambda _: 'فقط <img id="2">7<img id="1"> صفحة')

    assert blocks == ['Translated on page <img id="1">7<img id="2"> only']
    [paragraph] = docx.Document(result).paragraphs
    assert paragraph._p.xpath(".//w:fldChar/@w:fldCharType") == ["begin", "separate", "end"]
    assert paragraph._p.xpath("w:pPr/w:bidi/@w:val") == ["1"]
    assert paragraph.runs[0].font.rtl


def test_formatting_that_nobody_can_see_is_not_sent_as_a_tag_to_be_lost(folder):
    document = docx.Document()
    paragraph = document.add_paragraph("Please")
    for words, look in (("", "bold"), (" ", "italic"), ("sign", ""), ("   ", "underline"), ("here", "")):
        run = paragraph.add_run(words)
        run._r.add_t("")
        if look:
            setattr(run, look, True)
    document.save(folder / "spaces.docx")
    assert rebuilt(folder, word, folder / "spaces.docx")[0] == ['Please sign<span id="1">   </span>here']


def drawn(path, content):
    """A PDF of one page, 600 by 800, that has a font, an image, and a form that holds the image."""

    def stream(fields, data):
        return f"<<{fields}/Length {len(data)}>>stream\n{data}\nendstream"

    resources = "/Resources<</Font<</F<</Subtype/Type1/BaseFont/Helvetica>>>>/XObject<</Image 5 0 R/Form 6 0 R>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R{resources}>>",
        stream("", content),
        stream("/Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8", "x"),
        stream(f"/Subtype/Form/BBox[0 0 1 1]{resources}", "/Image Do"),
    ]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    path.write_text(f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF")
    return path


STAMP, BODY = (f"BT /F 10 Tf 100 {y} Td (Scanned with an app) Tj ET " for y in (20, 400))
SCAN = "q 600 0 0 800 0 0 cm /Image Do Q "


@pytest.mark.parametrize(
    ("content", "left_out"),
    [
        pytest.param(SCAN + STAMP, 1, id="a scan with a stamp"),
        pytest.param(SCAN.replace("Image", "Form") + STAMP, 1, id="the same in a form"),
        pytest.param("9 9 m 9 20 15 20 15 9 c 12 5 l f " * 500, 1, id="letters drawn as shapes"),
        pytest.param(SCAN + BODY, 0, id="a scan after OCR"),
        pytest.param("q 90 0 0 30 9 760 cm /Image Do Q " + STAMP, 0, id="a logo and a footer"),
        pytest.param("9 9 m 590 9 l S", 0, id="a blank page with a rule"),
    ],
)
def test_a_page_whose_words_are_not_text_is_noticed(folder, content, left_out):
    assert pdf.extract(drawn(folder / "drawn.pdf", content), folder / "text", 100) == left_out


@pytest.mark.parametrize("script", TEXTS)
def test_a_pdf_gives_its_paragraphs_in_reading_order_with_wrapped_lines_joined(folder, script):
    pdf.extract(FIXTURES / f"{script}.pdf", folder / "text")
    assert text.load(folder / "text").blocks == TEXTS[script]


def test_right_to_left_text_that_a_browser_printed_is_not_read_backwards(folder):
    pdf.extract(FIXTURES / "browser.pdf", folder / "text")
    assert text.load(folder / "text").blocks == (FIXTURES / "browser.txt").read_text("utf-8").splitlines()
