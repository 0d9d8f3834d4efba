"""Reading order for a line of a PDF with Arabic or Hebrew in it.

A PDF stores glyphs in the order of painting. PDFium's guess at the reading order depends on the program that made
the file, and can spell words backwards. Where each glyph stands on the page does not.
"""

import unicodedata
from itertools import groupby
from typing import NamedTuple

import regex

from streams.core.formats.inline import right_to_left

RIGHT_TO_LEFT = regex.compile(r"[\p{bc=R}\p{bc=AL}]")
# Stretches that run against the line around them.
AGAINST_RIGHT = regex.compile(r"(\p{bc=L}(?:[^\p{bc=R}\p{bc=AL}]*[\p{bc=L}\d])?|\d+(?:[.,:/]\d+)*)")
AGAINST_LEFT = regex.compile(r"([\p{bc=R}\p{bc=AL}](?:\P{bc=L}*[\p{bc=R}\p{bc=AL}])?\p{M}*)")
_MIRROR = str.maketrans("()[]", ")(][")
# Alef never joins the letter after it, so in a ligature of these two it is the second, however they were stored.
_LAM_ALEF = {f"{alef}\u0644": f"\u0644{alef}" for alef in "\u0622\u0623\u0625\u0627"}


class Glyph(NamedTuple):
    character: str
    x: float  # of its middle


def reading_order(line: list[Glyph]) -> str:
    words = [list(word) for blank, word in groupby(line, lambda glyph: glyph.character.isspace()) if not blank]
    words.sort(key=lambda word: -sorted(glyph.x for glyph in word)[len(word) // 2])
    from_right = " ".join(map(_from_right, words))
    if not right_to_left(from_right):
        return AGAINST_LEFT.sub(lambda found: _reversed(found[0]), _reversed(from_right))
    text = AGAINST_RIGHT.sub(lambda found: _reversed(found[0]), from_right)
    brackets = regex.findall(r"[()\[\]]", text)
    if brackets and brackets[0] in ")]" and brackets[-1] in "([":  # stored by shape, which is mirrored here
        text = text.translate(_MIRROR)
    return regex.sub(r" ?([(\[]) ", r" \1", text)


def _from_right(word: list[Glyph]) -> str:
    marks = [glyph for glyph in word if unicodedata.combining(glyph.character)]
    letters = [glyph for glyph in word if not unicodedata.combining(glyph.character)]
    if not letters:
        return "".join(mark.character for mark in marks)
    # The letters of a ligature share one place, and are in the same order as the word that they were found in.
    letters = sorted(letters[::-1] if letters[0].x < letters[-1].x else letters, key=lambda glyph: -glyph.x)
    shapes = ("".join(glyph.character for glyph in shape) for _, shape in groupby(letters, lambda glyph: glyph.x))
    clusters = [letter for shape in shapes for letter in _LAM_ALEF.get(shape, shape)]
    for mark in marks:
        distances = [abs(letter.x - mark.x) for letter in letters]
        clusters[distances.index(min(distances))] += mark.character
    return "".join(clusters).replace("اهلل", "الله")  # PDFium turns this one ligature round in a word that it does not


def _reversed(text: str) -> str:
    return "".join(reversed(regex.findall(r"\X", text)))
