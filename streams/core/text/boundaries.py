"""Where a text may be cut, best places first. Sentence classes, words and graphemes are Unicode's (UAX #29)."""

from collections.abc import Iterator
from itertools import accumulate

import regex

# How far past a cut the patterns look.
LOOKAHEAD = 32

# A cut falls at the end of a match, before any separator.
_PARAGRAPH = regex.compile(r"(?=\r?\n[^\S\n]{0,16}\n|\u2029)")
SENTENCE_END = regex.compile(
    r"""(?: [。！？｡] [\p{Pe}\p{Pf}]{0,4}+ (?![\p{M}\p{SB=STerm}\u200d])
          | \p{SB=STerm} \p{SB=Close}{0,4}+ (?=\s)
          | \p{SB=ATerm} (?<!\b(?:\p{Lu}|Mrs?|Ms|Dr|St|e\.g|i\.e)\.)
            \p{SB=Close}{0,4}+ (?=\s{1,8}+(?!\p{SB=Lower})) )""",
    regex.VERBOSE,
)
# A line that is short, or that ends within a sentence, may only have been wrapped.
_PARAGRAPH_OR_LONG_LINE = regex.compile(
    rf"{_PARAGRAPH.pattern}|(?:{SENTENCE_END.pattern})(?=[^\S\n]{{0,16}}\n)(?<=[^\n]{{120}})", regex.VERBOSE
)
_LINE = regex.compile(r"(?=[\r\n\u2028])")
_SPACE = regex.compile(r"\S(?=[^\S\u00a0\u2007\u202f])")
_WORD = regex.compile(r"(?w)\b")
_GRAPHEME = regex.compile(r"\X")
_FLAG = regex.compile(r"\p{Regional_Indicator}{2}")


def cuts(window: str, block_edges: list[int], tag_edges: list[int]) -> Iterator[list[int]]:
    """Ascending offsets into `window`, which starts at a grapheme: one list per rank, each computed when asked for."""
    yield sorted(_ends(_PARAGRAPH, window) + block_edges)
    yield _ends(SENTENCE_END, window)
    yield _ends(_LINE, window)
    yield _ends(_SPACE, window)
    yield tag_edges
    # The library takes quadratic time over a row of flags, so each is replaced by another two-part grapheme.
    window = _FLAG.sub("\u2690\ufe0f", window)
    graphemes = list(accumulate(map(len, _GRAPHEME.findall(window))))
    yield sorted(set(_ends(_WORD, window)).intersection(graphemes))
    yield graphemes


def paragraph_ends(text: str) -> list[int]:
    return _ends(_PARAGRAPH_OR_LONG_LINE, text)


def _ends(pattern: regex.Pattern[str], window: str) -> list[int]:
    return [found.end() for found in pattern.finditer(window)]
