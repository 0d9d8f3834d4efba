"""The lines of a PDF's page, and where their words stand."""

import math
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from streams.documents.formats.bidi import RIGHT_TO_LEFT, Glyph, reading_order

BROKEN = "\ufffe"  # in place of a hyphen at the end of a line, which may or may not belong to its word

_UNREADABLE = "\uffff"
# Fonts of symbols use private characters too, but one at a time.
_NO_LETTERS = re.compile("\uffff|\ufffd|[\ue000-\uf8ff]{3,}")
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1f\ud800-\udfff\uffff]")
_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")
_SHAPED = re.compile("[\ufb1d-\ufdff\ufe70-\ufefc]+")
_LINE = re.compile(f"[^\r\n{BROKEN}]+{BROKEN}?")
_WORD = re.compile(r"\S+")
_LIST_MARK = re.compile(r"\W|\(?\w{1,3}[.)]|[\d.]+")
_ALIGNED = 0.1  # points. Few words of a sentence are so near to a column by chance


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


class Word(NamedTuple):
    text: str
    box: Box


@dataclass
class Line:
    words: list[Word]
    is_row: bool = False  # of a table or a form
    stands_alone: bool = False
    is_level: bool = True  # it runs from left to right, so its boxes can be compared
    columns: tuple[float, ...] = ()  # where the cells of the row next to it start, if its own words start there too

    @property
    def text(self) -> str:
        if not self.is_row or not self.is_level:
            return " ".join(word.text for word in self.words)
        gaps = ["\t" if starts_cell else " " for starts_cell in self.cell_starts[1:]]
        return "".join(word.text + gap for word, gap in zip(self.words, [*gaps, ""], strict=True))

    @property
    def cell_starts(self) -> list[bool]:
        """For each word of a row, whether a cell starts with it."""
        after_gaps = zip(self.words, [True, *_wide_gaps(self.words)], strict=True)
        return [is_wide or _is_among(word.box.left, self.columns) for word, is_wide in after_gaps]

    @property
    def box(self) -> Box:
        lefts, bottoms, rights, tops = zip(*(word.box for word in self.words), strict=True)
        return Box(min(lefts), min(bottoms), max(rights), max(tops))


class Layer:
    """A page's text layer."""

    def __init__(self, layer: pypdfium2.PdfTextPage) -> None:
        self._layer, self._rectangle = layer.raw, raw.FS_RECTF()
        indexes = range(layer.count_chars())
        characters = [chr(min(raw.FPDFText_GetUnicode(self._layer, index), 0x10FFFF)) for index in indexes]
        # For a font with no Unicode map, PDFium gives the numbers of the glyphs as if they were characters.
        unmapped = [index for index in indexes if raw.FPDFText_HasUnicodeMapError(self._layer, index) == 1]
        self.glyph_numbers = "".join(characters[index] for index in unmapped)
        for index in unmapped:
            characters[index] = _UNREADABLE
        text = _PAIR.sub(_one_character, "".join(characters).replace("\x02", BROKEN))
        self.unreadable = sum(map(len, _NO_LETTERS.findall(text)))
        self._text = _NO_LETTERS.sub(lambda found: _UNREADABLE * len(found[0]), text)

    def lines(self) -> list[Line]:
        lines: list[Line] = []
        for piece in self._pieces():
            if lines and _goes_on(lines[-1], piece):
                lines[-1].words += piece.words
                lines[-1].is_row |= piece.is_row
            else:
                lines.append(piece)
        for row, neighbour in [*pairwise(lines), *pairwise(reversed(lines))]:
            _share_columns(row, neighbour)
        return lines

    def _pieces(self) -> Iterator[Line]:
        """PDFium also ends a line at a subscript or a footnote's mark."""
        for found in _LINE.finditer(self._text):
            words = [
                Word(text, self._span(each.start(), each.end() - 1))
                for each in _WORD.finditer(self._text, *found.span())
                if (text := _clean(each[0]))
            ]
            if not words:
                continue
            if RIGHT_TO_LEFT.search(found[0]):
                glyphs = [self._glyph(index) for index in range(*found.span()) if _clean(self._text[index])]
                is_row = _is_row(sorted(words, key=lambda word: word.box.left))
                yield Line([Word(_clean(reading_order(glyphs)), Line(words).box)], is_row, is_level=False)
            else:
                is_level = self._is_upright(found.start())
                yield Line(words, is_level and _is_row(words), is_level=is_level)

    def _box(self, index: int) -> Box:
        raw.FPDFText_GetLooseCharBox(self._layer, index, box := self._rectangle)
        return Box(box.left, box.bottom, box.right, box.top)

    def _span(self, first: int, last: int) -> Box:
        one, other = self._box(first), self._box(last)
        return Box(min(one.left, other.left), one.bottom, max(one.right, other.right), one.top)

    def _is_upright(self, index: int) -> bool:
        return math.cos(raw.FPDFText_GetCharAngle(self._layer, index)) > 0.5

    def _glyph(self, index: int) -> Glyph:
        # Upside down or on its side, a line's order cannot be read from x.
        box = self._box(index)
        return Glyph(self._text[index], (box.left + box.right) / 2 if self._is_upright(index) else -index)


def _clean(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    # Some files store each letter in the shape that it has in its word.
    return _SHAPED.sub(lambda shaped: unicodedata.normalize("NFKC", shaped[0]), _NOT_TEXT.sub("", text))


def _one_character(pair: re.Match[str]) -> str:
    """PDFium counts in UTF-16. The filler keeps each character at the index of its box."""
    return pair[0].encode("utf-16", "surrogatepass").decode("utf-16") + "\0"


def _goes_on(line: Line, more: Line) -> bool:
    last, first = line.words[-1].box, more.words[0].box
    is_beside = first.left > last.right - 1 and first.bottom < last.top and last.bottom < first.top
    is_near = first.left - last.right < first.top - first.bottom
    return line.is_level and more.is_level and is_beside and is_near


def _wide_gaps(words: list[Word]) -> list[bool]:
    """Justified text has wide gaps too, but they are all alike."""
    gaps = [following.box.left - word.box.right for word, following in pairwise(words)]
    height, least = max(word.box.top - word.box.bottom for word in words), min(gaps, default=0)
    return [gap > height and (gap > 2 * least or gap > 2 * height) for gap in gaps]


def _share_columns(row: Line, neighbour: Line) -> None:
    """A table is as narrow as its longest cells allow, so the rows that hold those have no wide gap."""
    if not (row.is_row and row.is_level and neighbour.is_level):
        return
    columns = tuple(word.box.left for word, starts in zip(row.words, row.cell_starts, strict=True) if starts)
    lefts = sorted(word.box.left for word in neighbour.words)
    if len(columns) > len(neighbour.columns) and all(_is_among(column, lefts) for column in columns):
        neighbour.is_row, neighbour.columns = True, tuple(sorted(columns))


def _is_among(x: float, ascending: Sequence[float]) -> bool:
    return bisect_left(ascending, x - _ALIGNED) < bisect_left(ascending, x + _ALIGNED)


def _is_row(words: list[Word]) -> bool:
    return any(_wide_gaps(words)[bool(_LIST_MARK.fullmatch(words[0].text)) :])
