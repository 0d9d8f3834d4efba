"""Which language a text is in, by CLD2, and when that cannot be told."""

import re
from functools import lru_cache
from typing import NamedTuple

import pycld2

from streams.core.languages import Language

_OUR_CODES = {"iw": "he", "jw": "jv", "no": "nb", "tl": "fil", "zh-Hant": "zh", "bh": "bho"}
_CLD2_CODES = {"he": "iw", "jv": "jw", "nb": "no", "fil": "tl", "bho": "bh"}
_KNOWN = {_OUR_CODES.get(code, code) for name, code in pycld2.LANGUAGES if name in pycld2.DETECTED_LANGUAGES}
# CLD2 has Kurdish only in Arabic letters, and often takes Interlingua and Interlingue for English.
_KNOWN -= {"ku", "ia", "ie"}

# Even a long text in one of these is often taken for another of its group.
_ALIKE = ("bs hr sr", "id ms", "nb nn", "bo dz", "rn rw", "nr ss xh zu", "nso st tn", "bho hi")
# A sentence in one of these may be.
_CLOSE = (
    *_ALIKE,
    *("af fy nl", "as bn", "am ti", "az tk tr", "ba kk ky tt", "be ru uk", "bg mk ru sr", "bho hi mr ne sa"),
    *("bs hr sl sr", "ca es gl oc", "ceb fil war", "co it", "crs ht mfe", "cs sk", "da nb nn sv", "de lb", "en sco"),
    *("es gl pt", "fa ps ur", "fo is", "ga gd", "he yi", "id jv ms su"),
)
# These are close, yet told apart from about ten words on.
_TOLD_APART = ({"es", "pt"}, {"ru", "uk"}, {"cs", "sk"}, {"da", "sv"})
_REFUSED_BY_CLD2 = re.compile(
    "[\0-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff\U0001fffe-\U0010ffff]"
)


class Guess(NamedTuple):
    code: str  # empty if CLD2 is not sure
    percent: int  # how much of the text is in that language
    score: float  # how typical of it the text is: about 1,000 for ordinary prose


def identify(text: str, expected: Language | None = None, *, best_effort: bool = False) -> Guess:
    """`expected` gets the benefit of the doubt. With `best_effort`, even a few words get a guess."""
    hint = None
    if expected and expected.code in _KNOWN:
        hint = "zh-Hant" if expected.script == "hant" else _CLD2_CODES.get(expected.code, expected.code)
    try:
        sure, _, found = pycld2.detect(text, isPlainText=True, hintLanguage=hint, bestEffort=best_effort)
    except (pycld2.error, ValueError):
        cleaned = _REFUSED_BY_CLD2.sub(" ", text)
        sure, _, found = pycld2.detect(cleaned, isPlainText=True, hintLanguage=hint, bestEffort=best_effort)
    _, code, percent, score = found[0]
    return Guess(_OUR_CODES.get(code, code) if sure and code != "un" else "", percent, score)


@lru_cache(1024)
def is_known(language: Language) -> bool:
    """CLD2 takes a language that it lacks, or one in an unusual script, for some other, and is sure of it."""
    return language.code in _KNOWN and (language.in_usual_script or language.code in ("zh", "sr"))


@lru_cache(1024)
def close_to(code: str) -> frozenset[str]:
    """The language, and those that a sound sentence in it may be taken for."""
    return frozenset(other for group in map(str.split, _CLOSE) if code in group for other in group) | {code}


def can_tell_apart(code: str, other: str) -> bool:
    """Of two close languages."""
    return {code, other} in _TOLD_APART


def has_lookalike(code: str) -> bool:
    return any(code in group.split() for group in _ALIKE)
