"""The text of a PDF, a page at a time."""

import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pypdfium2
from pypdfium2 import raw

from streams.documents import refusals
from streams.documents.formats.bidi import RIGHT_TO_LEFT, Glyph, reading_order
from streams.documents.formats.parsed import has_words

_SENTENCE_END = re.compile(r"[.!?:。！？：؟।][\"'”’»)）」]*$")
_LIST_ITEM = re.compile(r"[•◦▪●–*-]\s|\d{1,3}[.)]\s")
# PDFium joins a word that was hyphenated at the end of a line, and leaves U+FFFE or U+0002 at the joint.
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1f\ufffe\uffff]")
_SHAPED = re.compile("[\ufb1d-\ufdff\ufe70-\ufefc]+")
_FULL_LINE_COLUMNS = 40


def extract(source: Path, target: Path) -> None:
    try:
        document = pypdfium2.PdfDocument(source)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise refusals.encrypted("The PDF is encrypted.") from None
        raise refusals.damaged("The file is not a PDF, or is cut short or damaged.") from None
    scans = 0
    with closing(document), target.open("w", encoding="utf-8") as file:
        pages = len(document)
        for number in range(pages):
            with closing(document[number]) as page, closing(page.get_textpage()) as layer:
                text = _NOT_TEXT.sub("", _text(layer))
                scans += not has_words(text) and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
            file.writelines(f"{paragraph}\n\n" for paragraph in paragraphs(text))
    # A typed cover sheet must not pass for the translation of the scans behind it.
    if scans * 2 > pages:
        raise refusals.no_text(f"{scans} of the PDF's {pages} pages hold images and no text.")


def _text(layer: pypdfium2.PdfTextPage) -> str:
    text: str = layer.get_text_range()
    if not RIGHT_TO_LEFT.search(text):
        return text
    lines: list[list[Glyph]] = [[]]
    for index in range(layer.count_chars()):
        left, _, right, _ = layer.get_charbox(index, loose=True)
        character = chr(raw.FPDFText_GetUnicode(layer, index))
        # Upside down or on its side, a line's order cannot be read from x.
        upright = math.cos(raw.FPDFText_GetCharAngle(layer, index)) > 0.5
        if character == "\n":
            lines.append([])
        else:
            lines[-1].append(Glyph(character, (left + right) / 2 if upright else -index))
    found = ["".join(glyph.character for glyph in line) for line in lines]
    text = "\n".join(
        reading_order(line) if RIGHT_TO_LEFT.search(as_found) else as_found
        for line, as_found in zip(lines, found, strict=True)
    )
    # PDFium counts in UTF-16, and some files store each letter in the shape that it has in its word.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    return _SHAPED.sub(lambda shaped: unicodedata.normalize("NFKC", shaped[0]), text)


def paragraphs(page: str) -> Iterator[str]:
    """A PDF stores lines. Join those that wrapped, since half a sentence translates badly."""
    lines = [stripped for line in page.splitlines() if (stripped := line.strip())]
    pieces: list[str] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        pieces.append(line)
        if not _wraps(line, following):
            yield "".join(pieces)
            pieces = []
        elif not (_wide(line[-1]) and _wide(following[0])):
            pieces.append(" ")


def _wraps(line: str, following: str) -> bool:
    if not following or _LIST_ITEM.match(following):
        return False
    full = _columns(line) >= max(_FULL_LINE_COLUMNS, 0.7 * _columns(following))
    return following[0].islower() or (full and not _SENTENCE_END.search(line))


def _wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF"


def _columns(line: str) -> int:
    return len(line) + sum(map(_wide, line))
