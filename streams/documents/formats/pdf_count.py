"""What a PDF's page shows, found with none of the code that reads its lines and annotations."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import pypdfium2
from pypdfium2 import raw

from streams.core.formats.inline import has_words

_MARGIN = 0.1  # of a page's side: where scanners and archives stamp their words
_OUTLINE_SEGMENTS = 1000  # more than rules and frames take, and about one line of letters drawn as shapes


@contextmanager
def as_drawn(document: pypdfium2.PdfDocument, index: int) -> Iterator[pypdfium2.PdfTextPage]:
    """A page's text with whatever is drawn on top of it, of any kind. That becomes part of the page, in memory."""
    with closing(document[index]) as page:
        if raw.FPDFPage_GetAnnotCount(page):
            raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    with closing(document[index]) as page, closing(page.get_textpage()) as layer:
        yield layer


def is_image(page: pypdfium2.PdfPage, layer: pypdfium2.PdfTextPage) -> bool:
    """Whether the page shows something that may be words, and that its text layer lacks."""
    images = page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])
    if not has_words(layer.get_text_range()):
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
