"""A PDF stores lines. Join those that wrapped, since half a sentence translates badly."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

from streams.documents.formats.pdf_lines import BROKEN, Box, Line

_SENTENCE_END = re.compile(r"[.!?:。！？：؟।][\"'”’»)）」]*$")
_LIST_ITEM = re.compile(r"[•◦▪●–*-]\s|\d{1,3}[.)]\s")
_FULL_LINE_COLUMNS = 40
_INDENT = 40  # points by which the lines of one column may start apart
_WHOLE_WORD = re.compile(rf"(?<![\w{BROKEN}-])\w++(?:-\w++)*+(?!{BROKEN})")
_BREAK = re.compile(rf"(?<!\w)(\w*+){BROKEN}(?=(\w*))")


def paragraphs(lines: list[Line], page: Box) -> Iterator[str]:
    texts = [line.text for line in lines]
    # Lines that surely wrapped show how wide their columns are.
    wrapped = {
        round(line.words[0].box.left): line.words[-1].box.right
        for line, following in sorted(pairwise(lines), key=lambda pair: pair[0].words[-1].box.right)
        if following.words[0].text[0].islower() and not line.is_row and not following.is_row
    }
    pieces: list[str] = []
    for at, (line, text) in enumerate(zip(lines, texts, strict=True)):
        pieces.append(text)
        if at + 1 == len(lines) or not _wraps(line, lines[at + 1], wrapped, page):
            yield "".join(pieces)
            pieces = []
        elif not text.endswith(BROKEN) and not (_wide(text[-1]) and _wide(texts[at + 1][0])):
            pieces.append(" ")


def _wraps(line: Line, following: Line, wrapped: dict[int, float], page: Box) -> bool:
    text, more = line.text, following.text
    if line.stands_alone or following.stands_alone:
        return False
    if text.endswith(BROKEN):
        return True
    if following.is_row or _LIST_ITEM.match(more):
        return False
    if more[0].islower():
        # A line at the left edge of a table does not go on with the last cell of the row above.
        return not (line.columns and following.box.left < line.box.left + 1)
    if line.is_row or _SENTENCE_END.search(text) or _columns(text) < max(_FULL_LINE_COLUMNS, 0.7 * _columns(more)):
        return False
    is_cased = more[0].isupper() or (more[0].isdigit() and text.lower() != text.upper())
    return not (is_cased and line.is_level and _has_room(line.box, following.words[0].box, wrapped, page))


def _has_room(line: Box, word: Box, wrapped: dict[int, float], page: Box) -> bool:
    """Whether the word would have fitted on the line with ease, so that someone ended the line on purpose."""
    start = round(line.left)
    edges = [wrapped[left] for left in range(start - _INDENT, start + _INDENT) if left in wrapped]
    edge = max(edges, default=page.right - (line.left - page.left))
    return line.right + (word.right - word.left) + (edge - line.left) / 10 < edge


def _wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF"


def _columns(line: str) -> int:
    return len(line) if line.isascii() else len(line) + sum(map(_wide, line))


def with_hyphens(texts: list[str]) -> Iterator[str]:
    """Decide each hyphen at the end of a line by how the document spells its words elsewhere.

    In doubt the hyphen stays: "trans-lation" can be understood, but "resign" is not "re-sign".
    """
    halves = [(left.lower(), right.lower()) for text in texts if BROKEN in text for left, right in _BREAK.findall(text)]
    words = {word for text in texts for word in _WHOLE_WORD.findall(text.lower())} if halves else set()
    pairs = {pair for word in words for pair in pairwise(word.split("-"))}
    splits_words = sum(left + right in words for left, right in halves) > sum(pair in pairs for pair in halves)

    def mended(found: re.Match[str]) -> str:
        left, right = found[1].lower(), found[2].lower()
        is_syllable = splits_words and found[2].islower() and not (left in words and right in words)
        is_one_word = right and (left, right) not in pairs and (left + right in words or is_syllable)
        return found[1] if is_one_word else f"{found[1]}-"

    return (_BREAK.sub(mended, text) if BROKEN in text else text for text in texts)
