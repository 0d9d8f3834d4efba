"""The text of a PDF, a page at a time."""

import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pypdfium2
from pypdfium2 import raw

from streams.core.formats.inline import has_words
from streams.documents import refusals
from streams.documents.formats.bidi import RIGHT_TO_LEFT, Glyph, reading_order

_SENTENCE_END = re.compile(r"[.!?:。！？：؟।][\"'”’»)）」]*$")
_LIST_ITEM = re.compile(r"[•◦▪●–*-]\s|\d{1,3}[.)]\s")
# PDFium joins a word that was hyphenated at the end of a line, and leaves U+FFFE or U+0002 at the joint.
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1f\ufffe\uffff]")
_SHAPED = re.compile("[\ufb1d-\ufdff\ufe70-\ufefc]+")
_FULL_LINE_COLUMNS = 40
_MARGIN = 0.1  # of a page's side: where scanners and archives stamp their words
_OUTLINE_SEGMENTS = 1000  # more than rules and frames take, and about one line of letters drawn as shapes


def extract(source: Path, target: Path, max_image_pages_percent: int = 0) -> int:
    """Returns how many pages were left out because they are images."""
    try:
        document = pypdfium2.PdfDocument(source)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise refusals.encrypted("The PDF is encrypted.") from None
        raise refusals.damaged("The file is not a PDF, or is cut short or damaged.") from None
    scans = []
    with closing(document), target.open("w", encoding="utf-8") as file:
        pages = len(document)
        for number in range(pages):
            with closing(document[number]) as page, closing(page.get_textpage()) as layer:
                text = _NOT_TEXT.sub("", _text(layer))
                if _is_image(page, layer, text):
                    scans.append(number + 1)
            file.writelines(f"{paragraph}\n\n" for paragraph in paragraphs(text))
    # Otherwise a scan with a typed cover sheet would succeed with only the cover translated.
    if len(scans) * 100 > pages * max_image_pages_percent:
        raise refusals.image_pages(scans, pages)
    return len(scans)


def _is_image(page: pypdfium2.PdfPage, layer: pypdfium2.PdfTextPage, text: str) -> bool:
    """Whether the page shows something that may be words, and that its text layer lacks."""
    images = page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])
    if not has_words(text):
        segments = (raw.FPDFPath_CountSegments(path) for path in page.get_objects([raw.FPDF_PAGEOBJ_PATH]))
        return any(images) or sum(segments) > _OUTLINE_SEGMENTS
    left, bottom, right, top = page.get_bbox()
    across, up = (right - left) * _MARGIN, (top - bottom) * _MARGIN
    if has_words(layer.get_text_bounded(left + across, bottom + up, right - across, top - up)):
        return False
    return sum(map(_area, images)) * 2 > float((right - left) * (top - bottom))


def _area(image: pypdfium2.PdfObject | None) -> float:
    """An image is a unit square, scaled by its own matrix and by that of each form around it."""
    if image is None:
        return 1
    matrix = image.get_matrix()
    return float(abs(matrix.a * matrix.d - matrix.b * matrix.c)) * _area(image.container)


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
