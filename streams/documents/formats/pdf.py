"""The text of a PDF, a page at a time."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from streams.core.left_out import LeftOut, Passage, unaccounted
from streams.documents import refusals
from streams.documents.formats.pdf_annotations import annotations, placed
from streams.documents.formats.pdf_count import as_drawn, is_image
from streams.documents.formats.pdf_lines import Box, Layer
from streams.documents.formats.pdf_paragraphs import paragraphs, with_hyphens


class Missing(NamedTuple):
    text: list[LeftOut]
    image_pages: list[LeftOut]  # which have a limit of their own


def extract(source: Path, target: Path, max_image_pages_percent: int = 0) -> Missing:
    texts, left_out, scans = list[str](), list[LeftOut](), list[int]()
    # The count changes the pages that it reads, so it has a copy of its own.
    with closing(_open(source)) as document, closing(_open(source)) as copy:
        if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
            advice = "Open it in Adobe Reader, print it to a new PDF and submit that."
            raise refusals.refused("unsupported", "The PDF is an XFA form, whose text is not on its pages.", advice)
        document.init_forms()
        pages = len(document)
        for number in range(1, pages + 1):
            with closing(document[number - 1]) as page, as_drawn(copy, number - 1) as drawn:
                found, missing, is_scan = _read(page, drawn, f"page {number}")
            texts += found
            left_out += missing
            scans += [number] * is_scan
        left_out += [LeftOut(place=f"attachment {n + 1}", characters=0) for n in range(document.count_attachments())]
    # Otherwise a scan with a typed cover sheet would succeed with only the cover translated.
    if len(scans) * 100 > pages * max_image_pages_percent:
        raise refusals.image_pages(scans, pages)
    with target.open("w", encoding="utf-8") as file:
        file.writelines(f"{paragraph}\n\n" for paragraph in with_hyphens(texts))
    usual = sum(map(len, texts)) // max(1, pages - len(scans))
    return Missing(left_out, [LeftOut(place=f"page {n}, an image (size estimated)", characters=usual) for n in scans])


def _read(page: pypdfium2.PdfPage, drawn: pypdfium2.PdfTextPage, place: str) -> tuple[list[str], list[LeftOut], bool]:
    """A page's paragraphs, what they lack, and whether it is an image."""
    with closing(page.get_textpage()) as text_page:

        def caption(box: Box) -> str:
            beneath, whole = text_page.get_text_bounded(*box), drawn.get_text_bounded(*box)
            return str(whole.removeprefix(beneath)) if whole.startswith(beneath) else ""

        layer, on_top = Layer(text_page), list(annotations(page, caption))
        found = list(paragraphs(placed(layer.lines(), on_top), Box(*page.get_bbox())))
        is_scan = not layer.unreadable and is_image(page, text_page)
    comments = {each.text for each in on_top if each.kind == "comment"}
    accounted = [" ".join(text for text in found if text not in comments), layer.glyph_numbers]
    missing = unaccounted([Passage(place, drawn.get_text_range())], accounted)
    if layer.unreadable:
        missing.append(LeftOut(place=f"{place}, in a font with no Unicode map", characters=layer.unreadable))
    return found, missing, is_scan


def _open(source: Path) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(source)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise refusals.encrypted("The PDF is encrypted.") from None
        raise refusals.damaged("The file is not a PDF, or is cut short or damaged.") from None
