"""What counts as one spelling of a term, and how its target follows the letter case of the text."""

import re
from bisect import bisect_left, bisect_right
from functools import cached_property, lru_cache
from itertools import accumulate
from unicodedata import normalize

from streams.core.text.markup import ENTITY, unescape

_ALIKE = str.maketrans({"’": "'", "ʼ": "'", "\u2010": "-", "\xad": None, "\u200b": None})
# In plain text a line break or a tab parts two items of a list as often as two words.
_PIECE = re.compile(r"[^\S\t\r\n\x85\u2028\u2029]+|.", re.DOTALL)
_HTML_PIECE = re.compile(rf"(?:\s|&nbsp;)+|{ENTITY.pattern}|.", re.DOTALL)


class Spelling:
    """A text in the form in which it is compared, and the way back to its own offsets."""

    def __init__(self, text: str, *, is_html: bool = False) -> None:
        self._pieces: list[str] | None = None
        if text.isascii() and "  " not in text and not (is_html and ("&" in text or not text.isprintable())):
            self.cased = text
        else:
            self._pieces = (_HTML_PIECE if is_html else _PIECE).findall(text)
            self._forms = list(map(_html_form if is_html else _form, self._pieces))
            self.cased = normalize("NFD", "".join(self._forms))  # which only puts the marks in order
        # In title case a term is found only where a word begins, which saves most near matches. Of all that is
        # decomposed, only ß would change its length.
        self.caseless = self.cased.replace("ß", "ẞ").title().replace("ς", "σ")

    @cached_property
    def _offsets(self) -> tuple[list[int], list[int]]:
        own, compared = (list(accumulate(map(len, each), initial=0)) for each in (self._pieces or (), self._forms))
        return own, compared

    def span_in_text(self, begin: int, end: int) -> tuple[int, int] | None:
        """None if an edge is within one character of the text, such as a Korean syllable."""
        if self._pieces is None:
            return begin, end
        own, compared = self._offsets
        first, last = bisect_right(compared, begin) - 1, bisect_left(compared, end)
        return (own[first], own[last]) if (compared[first], compared[last]) == (begin, end) else None


@lru_cache(16_384)
def _form(piece: str) -> str:
    if piece in "™℠":  # which would otherwise become letters of the name before them
        return piece
    form = normalize("NFKD", piece).translate(_ALIKE)
    return " " if not form.strip(" ") and form else form


@lru_cache(16_384)
def _html_form(piece: str) -> str:
    decoded = unescape(piece)
    return " " if decoded.isspace() else _form(decoded)


def has_capitals_of(term: str, written: str) -> bool:
    """So that Apple is not the fruit. The two differ only in letter case."""
    return term == written or all(own == other for own, other in zip(term, written, strict=True) if own.isupper())


def cased_like(target: str, term: str, written: str, language_to: str) -> str:
    """The target in capitals, or with one at its start, if the text has added those to the term."""
    if term == written:
        return target
    dotted = target.replace("i", "İ") if language_to.partition("-")[0] in ("tr", "az") else target
    if written.isupper() and sum(map(str.isupper, written)) > 1:
        return dotted.upper()
    if written[0] != term[0] and target.partition(" ")[0].islower():  # not the i of iPhone
        return dotted[0].title() + target[1:]
    return target
