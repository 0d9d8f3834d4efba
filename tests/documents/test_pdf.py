"""The text that is read from a PDF, and what is named as left out."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.documents.attempt import AttemptFailed
from streams.documents.formats import pdf, text
from streams.documents.formats.bidi import Glyph, reading_order
from streams.documents.formats.pdf_lines import BROKEN
from streams.documents.formats.pdf_paragraphs import with_hyphens
from tests.documents.support import FIXTURES

TEXTS = json.loads((FIXTURES / "texts.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pdf")


def at(x, y, words):
    return f"BT /F 10 Tf {x} {y} Td ({words}) Tj ET "


def field(x, y, fields, width=100):
    return f"/Subtype/Widget/T(f{x}-{y})/Rect[{x} {y - 4} {x + width} {y + 12}]{fields}"


def read(folder, source, *arguments, **options):
    """The paragraphs of a file or of a page's content, of which nothing may be left out."""
    if isinstance(source, str):
        source = drawn(folder / "drawn.pdf", source, *arguments, **options)
    assert pdf.extract(source, folder / "text") == ([], [])
    return text.load(folder / "text").blocks


def drawn(path, content, annotations=(), form="/AcroForm<</Fields[%s]>>"):
    """A PDF of one page, 600 by 800, that has a font, an image, and a form that holds the image.

    An annotation is the fields of its dictionary. `/AP<</N 7 0 R>>` draws the words "Paid in full" for it.
    """

    def stream(fields, data):
        return f"<<{fields}/Length {len(data)}>>stream\n{data}\nendstream"

    resources = "/Resources<</Font<</F<</Subtype/Type1/BaseFont/Helvetica>>>>/XObject<</Image 5 0 R/Form 6 0 R>>>>"
    listed = " ".join(f"{8 + number} 0 R" for number in range(len(annotations)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{form.replace('%s', listed)}>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Annots[{listed}]{resources}>>",
        stream("", content),
        stream("/Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8", "x"),
        stream(f"/Subtype/Form/BBox[0 0 1 1]{resources}", "/Image Do"),
        stream(f"/Subtype/Form/BBox[0 0 100 20]{resources}", at(2, 5, "Paid in full")),
        *(f"<</Type/Annot{fields}>>" for fields in annotations),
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
    assert len(pdf.extract(drawn(folder / "drawn.pdf", content), folder / "text", 100).image_pages) == left_out


@pytest.mark.parametrize("script", TEXTS)
def test_a_pdf_gives_its_paragraphs_in_reading_order_with_wrapped_lines_joined(folder, script):
    pdf.extract(FIXTURES / f"{script}.pdf", folder / "text")
    assert text.load(folder / "text").blocks == TEXTS[script]


def test_right_to_left_text_that_a_browser_printed_is_not_read_backwards(folder):
    pdf.extract(FIXTURES / "browser.pdf", folder / "text")
    assert text.load(folder / "text").blocks == (FIXTURES / "browser.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize("ligature", ["لا", "ال"], ids=["as it is read", "as LibreOffice's is given"])
def test_lam_and_alef_in_one_glyph_are_read_in_that_order(ligature):
    glyphs = [ligature, " ", "ا", "ل", "س", ligature, "م"]
    line = [Glyph(letter, -place) for place, letters in enumerate(glyphs) for letter in letters]
    assert reading_order(line) == "لا السلام"


def test_an_answer_follows_its_question(folder):
    assert read(folder, FIXTURES / "filled-form.pdf") == [
        "Complaint form",
        "Describe the problem:",
        "The parcel arrived broken and wet.",
    ]


@pytest.mark.parametrize("form", ["/AcroForm<</Fields[%s]>>", ""], ids=["a form", "fields that have lost their form"])
def test_answers_and_ticks_stand_in_their_rows_and_secrets_stay_out(folder, form):
    content = at(50, 700, "Town") + at(300, 700, "Trade") + at(70, 680, "Yes") + at(130, 680, "No") + at(50, 660, "Key")
    fields = [
        field(330, 700, "/FT/Tx/V(baker)"),
        field(80, 700, "/FT/Tx/V<FEFF004B00F6006C006E>"),
        field(55, 680, "/FT/Btn/V/Off/AS/Off", 10),
        field(115, 680, "/FT/Btn/V/Yes/AS/Yes", 10),
        field(80, 660, "/FT/Tx/Ff 8192/V(sesame)"),
        field(80, 600, "/FT/Tx/F 2/V(hidden)"),
    ]
    paragraphs = [" ".join(each.split()) for each in read(folder, content, fields, form=form)]
    assert paragraphs == ["Town Köln Trade baker", "☐ Yes ☒ No", "Key"]


def test_a_choice_gives_its_label_and_stamps_typed_text_and_comments_are_read(folder):
    annotations = [
        "/Subtype/Text/Rect[9 780 20 790]/Contents(Is this right?)",
        field(90, 700, "/FT/Ch/Ff 131072/Opt[[(1)(Red)][(2)(Blue)]]/V(2)"),
        "/Subtype/Stamp/Rect[50 500 150 520]/AP<</N 7 0 R>>",
        "/Subtype/FreeText/Rect[50 600 150 620]/Contents(Typed later)",
    ]
    expected = ["Colour Blue", "Typed later", "Paid in full", "Is this right?"]
    assert read(folder, at(50, 700, "Colour"), annotations) == expected


def test_text_that_an_unknown_annotation_draws_is_named(folder):
    source = drawn(folder / "drawn.pdf", BODY, ["/Subtype/NextYear/Rect[50 500 150 520]/AP<</N 7 0 R>>"])
    [missing] = pdf.extract(source, folder / "text").text
    assert (missing["place"], 10 <= missing["characters"] <= 13) == ("page 1", True)


def test_a_font_with_no_unicode_map_is_named_and_its_glyph_numbers_are_not_sent(folder):
    missing = pdf.extract(FIXTURES / "no-unicode-map.pdf", folder / "text")
    assert missing.text == [{"place": "page 1, in a font with no Unicode map", "characters": 21}]
    assert text.load(folder / "text").blocks == ["Invoice 17"]


def test_a_form_that_only_adobe_reader_draws_is_refused(folder):
    with pytest.raises(AttemptFailed) as raised:
        read(folder, at(50, 700, "Please wait..."), form="/NeedsRendering true/AcroForm<</Fields[]/XFA 4 0 R>>")
    assert "print it" in raised.value.failure.advice


def test_a_hyphen_at_the_end_of_a_line_stays_if_nothing_speaks_against_it(folder):
    [paragraph] = read(folder, FIXTURES / "hyphen.pdf")
    assert paragraph.endswith("would re-sign the lease, and that it is a well-known rule.")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("A trans|lation is a translation", "A translation is a translation"),
        ("Re|sign or resign, but re-sign", "Re-sign or resign, but re-sign"),
        ("Pa|per, paper, ta|ble, well|known, well, known", "Paper, paper, table, well-known, well, known"),
        ("Pa|per, paper, Anglo|Saxon, pre|1990", "Paper, paper, Anglo-Saxon, pre-1990"),
    ],
)
def test_the_documents_own_spelling_decides_a_hyphen(source, expected):
    assert list(with_hyphens([source.replace("|", BROKEN)])) == [expected]


def test_each_row_of_a_table_is_a_line(folder):
    assert read(folder, FIXTURES / "table.pdf") == [
        "Order 1001 Blue office chair with arms Shipped",
        "Order 1002 Oak desk with two drawers Cancelled",
        "Order 1003 Small reading lamp in brass Delayed",
    ]


def test_cells_that_stand_apart_make_a_row_however_wide_it_is_and_whatever_it_starts_with(folder):
    rows = [("oak desk with two drawers and a lock", "sold out"), ("small reading lamp in polished brass", "in stock")]
    content = "".join(at(50, 700 - 12 * n, name) + at(510, 700 - 12 * n, state) for n, (name, state) in enumerate(rows))
    assert read(folder, content) == ["\t".join(row) for row in rows]


def test_a_row_whose_cells_nearly_touch_is_known_by_the_columns_of_its_neighbour(folder):
    rows = [("green pear", "six"), ("green peas", "ten"), ("fig", "five"), ("green bean", "two"), ("green plum", "one")]
    content = "".join(at(50, 700 - 12 * n, name) + at(104, 700 - 12 * n, count) for n, (name, count) in enumerate(rows))
    assert read(folder, content + at(50, 640, "all fresh")) == [*("\t".join(row) for row in rows), "all fresh"]


def test_a_narrow_column_wraps_also_before_a_name(folder):
    lines = ["The parcel was sent on the first day of the month", "and came after two long weeks to the office of"]
    lines.append("Ann Lee.")
    assert read(folder, "".join(at(50, 700 - 12 * n, line) for n, line in enumerate(lines))) == [" ".join(lines)]


WORDS = st.lists(st.sampled_from(["quince", "Quail", "quite.", "12"]), min_size=1, max_size=4).map(" ".join)
ROWS = st.lists(st.tuples(st.sampled_from(["line", "cells", "field", "labelled", "typed"]), WORDS, WORDS), max_size=8)


@settings(max_examples=60)
@given(ROWS)
def test_identity_keeps_every_word_in_its_order_and_marking_leaves_none_unmarked(folder, rows):
    content, annotations, shown = at(50, 760, "Title"), [], ["Title"]
    for number, (kind, left, right) in enumerate(rows):
        y = 700 - 24 * number
        if kind in ("line", "cells", "labelled"):
            content += at(50, y, left) + (at(300, y, right) if kind == "cells" else "")
        if kind == "typed":
            annotations.append(f"/Subtype/FreeText/Rect[50 {y - 4} 250 {y + 12}]/Contents({right})")
        elif kind in ("field", "labelled"):
            annotations.append(field(300, y, f"/FT/Tx/V({right})"))
        shown += {"line": [left], "cells": [left, right], "labelled": [left, right]}.get(kind, [right])
    blocks = read(folder, content, annotations)

    def written(change):
        text.load(folder / "text").save({block: change(block) for block in blocks}, "es", folder / "result")
        return (folder / "result").read_text("utf-8")

    assert written(str).split() == " ".join(shown).split()
    assert written(str) == (folder / "text").read_text("utf-8")
    assert not re.search("[a-z]", written(str.upper))
