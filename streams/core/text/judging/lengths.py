"""Whether an answer is far too short or too long for its source."""

import re
from itertools import pairwise

import regex

from streams.core.languages import Language
from streams.core.text.boundaries import SENTENCE_END

# Lengths are counted as `weight` does. Below this, a source's length does not say how short its translation may be.
LONG = 40
# An answer of this share of its source, or more, is never called short.
_FULL_SHARE = 0.65
# Up to this length a text may be a label, or a short message.
_SHORT = 60
# From this length a sentence is cut between words if need be. Nobody writes one: it is a list, or lacks punctuation.
_LONG_SENTENCE = 500

_MAY_BE_DENSE = re.compile("[\u1100-\u139f\u2e80-\U0003ffff]")  # far quicker to search for
_DENSE = regex.compile(r"(\p{Han}+)|([\p{Hangul}\p{Ethiopic}\p{Hiragana}\p{Katakana}]+)")
_FINISHED = regex.compile(r"[\p{SB=STerm}\p{SB=ATerm}…;:；：།][\p{SB=Close}\p{Cf}\s]*\Z")
_PUNCTUATION = regex.compile(r"[\p{Terminal_Punctuation}/]")
_NO_FULL_STOP = frozenset({"th", "lo", "bo", "dz"})
_BOUNDARY = regex.compile(rf"{SENTENCE_END.pattern} | \n | </(?:p|div|li|h[1-6]|t[dh])> | <br\ ?/?>", regex.VERBOSE)


def weight(text: str) -> int:
    """Length, with a Han character worth three letters and a syllable sign two."""
    total = len(text)
    if not text.isascii() and _MAY_BE_DENSE.search(text):
        total += sum(2 * len(han) + len(syllables) for han, syllables in _DENSE.findall(text))
    return total


def too_long(answer: str, expected: int, found: int) -> bool:
    if found <= min(2 * expected + 20, 1.7 * expected + 80):
        return False
    # A label or an abbreviation may be spelled out, but not into a sentence.
    return found > _SHORT or _PUNCTUATION.search(answer) is not None


def too_short(source: str, answer: str, expected: int, found: int, language_to: Language | None) -> bool:
    if expected < LONG or (share := found / expected) >= _FULL_SHARE:
        return False
    if share < (0.2 if expected < _SHORT else 0.25 if expected < 5 * LONG else 0.35):
        return True
    if expected < _SHORT and share >= 0.4 and found > len(answer):
        return False  # Chinese, Japanese and Korean often leave the full stop off a short message
    # Some sound translations are this short, so it takes a second sign: it stops mid-sentence, or lacks sentences.
    if language_to and language_to.code in _NO_FULL_STOP:
        return False
    sentences, kept = _sentences(source), _sentences(answer)
    if kept < sentences and share < 0.5 and expected >= 2 * LONG:
        return True
    return breaks_off(source, answer, language_to) or (sentences >= 4 and kept <= _FULL_SHARE * sentences)


def breaks_off(source: str, answer: str, language_to: Language | None) -> bool:
    if language_to and language_to.code in _NO_FULL_STOP:
        return False
    return bool(_FINISHED.search(source[-16:])) and not _FINISHED.search(answer[-16:])


def halves_at_sentences(source: str) -> bool:
    """Whether segments of half its size, which is what a cut answer is tried with, keep its sentences whole."""
    edges = [0, *(found.end() for found in _BOUNDARY.finditer(source)), len(source)]
    sizes = (len(source[begin:end].strip()) for begin, end in pairwise(edges))
    return all(size <= (len(source) + 1) // 2 or size >= _LONG_SENTENCE for size in sizes)


def _sentences(text: str) -> int:
    return len(SENTENCE_END.findall(text + " "))
