"""Word documents: what is sent, what is written back, and what is named as left out."""

import io
import json
import re
import struct
import zipfile

import docx
import pytest
from docx.oxml.ns import qn
from docx.oxml.parser import OxmlElement
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from streams.documents.attempt import AttemptFailed
from streams.documents.formats import docx as word
from streams.local.sandbox.pseudo import restore, translate
from tests.documents.support import FIXTURES
from tests.documents.word_files import CONSTRUCTS, Piece, embedded, inserted, paragraph, run, word_file

TEXTS = json.loads((FIXTURES / "texts.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("docx")


def loaded(folder, source):
    if isinstance(source, bytes):
        (folder / "source").write_bytes(source)
        source = folder / "source"
    return word.load(source)


def rebuilt(folder, source, change=lambda block: translate(block, "es")):
    """The blocks that are sent, and the path of the result."""
    parsed = loaded(folder, source)
    assert parsed.left_out() == []
    parsed.save({block: change(block) for block in parsed.blocks}, "es", folder / "result")
    assert word.load(folder / "result").shape == parsed.shape
    return parsed.blocks, folder / "result"


def parts(content):
    """Every part as text, also those of the archives within."""
    found = {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            data = archive.read(name)
            if data.startswith(b"PK"):
                found |= {f"{name}/{inner}": text for inner, text in parts(data).items()}
            elif name.endswith((".xml", ".htm")):
                found[name] = data.decode("utf-8-sig")
    return {name: text for name, text in found.items() if not re.search("Content_Types|docProps", name)}


def marked(block):
    return re.sub("(?<![a-z])qu(?=ince|ail)", "MARKEDqu", block)


@pytest.mark.parametrize("script", TEXTS)
def test_docx_paragraphs_are_read_and_replaced_in_every_script(folder, script):
    blocks, result = rebuilt(folder, FIXTURES / f"{script}.docx")
    assert blocks == TEXTS[script]
    assert [p.text for p in docx.Document(result).paragraphs] == [translate(block, "es") for block in blocks]


def test_docx_keeps_styles_links_tables_pictures_notes_boxes_and_headers(folder):
    blocks, result = rebuilt(folder, FIXTURES / "report.docx")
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

    blocks, result = rebuilt(folder, folder / "typed.docx", lambda _: 'فقط <img id="2">7<img id="1"> صفحة')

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
    assert rebuilt(folder, folder / "spaces.docx")[0] == ['Please sign<span id="1">   </span>here']


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("altchunk", ["The whole report is in here."]),
        ("labels", ["Chapter ", "Confidential draft", "Approved", "Declined"]),
        ("bound-title", ["Annual report"]),
    ],
)
def test_text_outside_ordinary_paragraphs_is_translated(folder, name, texts):
    _, result = rebuilt(
        folder, FIXTURES / f"{name}.docx", lambda block: re.sub("^[^<]*", lambda m: m[0].upper(), block)
    )
    with zipfile.ZipFile(result) as archive:
        written = b"".join(map(archive.read, archive.namelist())).decode(errors="ignore")
    for text in texts:
        assert text.upper() in written
        assert not re.search(f'[>"]{text}(%1)?[<"]', written)


def test_the_base_of_ruby_is_part_of_its_sentence_and_the_reading_goes_with_the_source(folder):
    blocks, result = rebuilt(folder, FIXTURES / "ruby.docx", lambda _: "To Tokyo")
    assert blocks[1] == "明日は東京へ行きます。"
    assert docx.Document(result).paragraphs[1]._p.xpath(".//w:t/text()") == ["To Tokyo"]


@pytest.mark.parametrize(
    ("source", "said"),
    [(FIXTURES / "strict.docx", "Strict Open XML"), (word_file([], kind="template"), "template")],
    ids=["strict", "template"],
)
def test_another_kind_of_word_file_is_refused_with_the_way_to_save_it(folder, source, said):
    with pytest.raises(AttemptFailed) as raised:
        loaded(folder, source)
    failure = raised.value.failure
    assert (failure.code, said in failure.message) == ("document_unsupported", True)
    assert "Word Document (.docx)" in failure.advice


def test_a_bound_control_is_translated_as_word_shows_it_and_not_as_it_was_last_saved(folder):
    blocks, result = rebuilt(folder, word_file([CONSTRUCTS["bound"](1, "New words", saved="Old words")]), str.upper)
    assert blocks == ["New words"]
    written = parts(result.read_bytes())
    assert ">NEW WORDS<" in written["word/document.xml"]
    assert ">NEW WORDS<" in written["word/store1.xml"]


def test_a_numbering_label_keeps_its_number_wherever_the_translation_puts_it(folder):
    _, result = rebuilt(
        folder, FIXTURES / "labels.docx", lambda block: '第<img id="1">章' if "Chapter" in block else block
    )
    assert 'w:val="第%1章"' in parts(result.read_bytes())["word/numbering.xml"]


DOCUMENTS = st.lists(
    st.tuples(st.sampled_from(sorted(CONSTRUCTS)), st.sampled_from(["quince", "quail &amp; quince", "2 quail, é 東"])),
    min_size=1,
    max_size=6,
).map(lambda chosen: word_file([CONSTRUCTS[name](at, words) for at, (name, words) in enumerate(chosen)]))


def assert_all_is_marked(folder, source):
    before, after = (
        " ".join(parts(each).values()) for each in (source, rebuilt(folder, source, marked)[1].read_bytes())
    )
    words = re.findall("quince|quail", before)
    assert words
    assert re.findall("(?:MARKED)*(?:quince|quail)", after).count("MARKEDquince") == words.count("quince")
    assert not re.search("(?<!MARKED)(quince|quail)", after)


@pytest.mark.parametrize("name", CONSTRUCTS)
def test_each_construct_is_translated_and_the_count_misses_it_if_the_parser_does(folder, name, monkeypatch):
    assert_all_is_marked(folder, source := word_file([CONSTRUCTS[name](1, "quince")]))

    monkeypatch.setattr(word, "labels", lambda _: [])
    monkeypatch.setattr(word, "_pieces", lambda _: [])
    monkeypatch.setattr(word, "_inserted_parts", lambda _: [])
    assert sum(each["characters"] for each in loaded(folder, source).left_out()) >= len("quince")


@settings(max_examples=40)
@given(DOCUMENTS)
def test_a_marking_translation_leaves_no_word_unmarked(folder, source):
    assert_all_is_marked(folder, source)


@settings(max_examples=40)
@given(DOCUMENTS)
def test_an_identity_translation_keeps_text_and_structure(folder, source):
    def content(file):
        return {
            name: re.sub("<meta[^>]*>", "", text)
            if name.endswith("htm")
            else etree.canonicalize(etree.XML(text.encode()))
            for name, text in parts(file).items()
        }

    assert content(rebuilt(folder, source, lambda block: block)[1].read_bytes()) == content(source)


def emf(text):
    record = struct.pack("<II36xII", 84, 52 + 2 * len(text), len(text), 52) + text.encode("utf-16-le")
    return struct.pack("<II32x4s44x", 1, 88, b" EMF") + record


MHT = b"MIME-Version: 1.0\nContent-Type: text/html\nContent-Transfer-Encoding: base64\n\nPHA+TG9zdCB3b3JkczwvcD4="
LOST = word_file([CONSTRUCTS["paragraph"](1, "Lost words")])
UNKNOWN = '<x:new xmlns:x="urn:next-year">Lost words</x:new>'


@pytest.mark.parametrize(
    ("piece", "place", "characters"),
    [
        (Piece(paragraph(run("Found ") + UNKNOWN)), "body, paragraph 2", 10),
        (Piece(paragraph('<x:new xmlns:x="urn:next-year" alt="Lost words"/>')), "body, paragraph 2", 10),
        (Piece("", [("new", "new.xml", "application/xml", UNKNOWN)]), "part 1", 10),
        (Piece(paragraph("<w:r><w:instrText>MACROBUTTON No Lost words</w:instrText></w:r>")), "body, paragraph 2", 10),
        (inserted("a.rtf", "application/rtf", r"{\rtf1{\fonttbl{\f0 Arial;}}Lost w\'f6rds}"), "inserted file 1", 10),
        (inserted("a.mht", "message/rfc822", MHT), "inserted file 1", 10),
        (inserted("a.txt", "text/plain", "Lost words"), "inserted file 1", 10),
        (embedded("Word.Document.12", "package", LOST), "embedded object 1", 10),
        (embedded("Visio.Drawing.11", "image", emf("Lost words")), "embedded object 1", 10),
        (embedded("Word.Document.12", "package", LOST, aspect="Icon"), "embedded object 1", 0),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_translated_is_named_with_its_place_and_size(folder, piece, place, characters):
    source = word_file([CONSTRUCTS["paragraph"](1, "Some words are not lost"), piece])
    assert loaded(folder, source).left_out() == [{"place": place, "characters": characters}]


def test_formulas_field_codes_and_deletions_are_kept_and_not_named(folder):
    kept = (
        "<m:oMath><m:r><m:t>sin x</m:t></m:r></m:oMath><w:del><w:r><w:delText>gone</w:delText></w:r></w:del>"
        "<w:r><w:instrText>PAGEREF top</w:instrText></w:r>"
    )
    source = word_file([Piece(paragraph(run("Words") + kept)), embedded("Equation.3", "image", emf("sin x"))])
    blocks, result = rebuilt(folder, source)
    assert blocks == ["Words"]
    assert all(text in parts(result.read_bytes())["word/document.xml"] for text in ("sin x", "gone", "PAGEREF top"))
