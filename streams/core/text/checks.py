"""Decide whether a well-formed answer can be trusted. These catch damage; they do not judge the translation."""

import re

import regex

from streams.core.calls import Format
from streams.core.text import structure
from streams.core.text.boundaries import SENTENCE_END
from streams.core.text.markup import is_untranslatable, pair_up, tags_in, unescape

MESSAGES = {
    "empty_output": "The answer is empty.",
    "truncated_output": "The answer is cut short.",
    "unchanged_output": "The text came back untranslated.",
    **structure.MESSAGES,
}

# Lengths are counted as `_weight` does. Below this, length says nothing about a translation.
_LONG = 40
# An answer of this share of its source, or more, is never called truncated.
_FULL_SHARE = 0.65
_MIN_WORDS = 6

_MAY_VANISH = re.compile(r"[a-z]{0,3}|[.,:;!?]")  # an article or a particle, left alone by a split
_DENSE = regex.compile(r"(\p{Han}+)|([\p{Hangul}\p{Ethiopic}\p{Hiragana}\p{Katakana}]+)")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}\p{Tibetan}]+")
_WORD = regex.compile(r"(?<!\S)[\p{Pi}\p{Ps}\"'¿¡]?(\p{L}[\p{L}\p{M}'’\u200c-]{0,29})\p{P}{0,3}(?!\S)")
_FINISHED = regex.compile(r"[\p{SB=STerm}\p{SB=ATerm}…;:།][\p{SB=Close}\p{Cf}\s]*\Z")
_NO_FULL_STOP = frozenset({"th", "lo", "bo", "dz"})
_SAME_LANGUAGE = {"nb": "no", "iw": "he", "in": "id", "ji": "yi", "tl": "fil", "mo": "ro", "jw": "jv"}


def check(source: str, output: str, format: Format, language_from: str | None, language_to: str) -> str | None:
    """What is wrong with `output` as the translation of one masked segment, or None."""
    has_tags = "<" in source or "<" in output
    if format == "html" and (has_tags or "&" in source or "&" in output):
        said, answered = _prose(source), _prose(output)
    else:
        said, answered = source.strip(), output.strip()
    if not answered:
        if not _MAY_VANISH.fullmatch(said):
            return "empty_output"
    elif _truncated(said, answered, language_to):
        # Asked first: a cut answer has lost its later placeholders and tags too, and splitting may cure it.
        return "truncated_output"
    if code := structure.damage(source, output, format):
        return code
    if said == answered and _differ(language_from, language_to):
        meant = _prose(source, translatable_only=True) if format == "html" else said
        return "unchanged_output" if _is_long_prose(meant) else None
    return None


def _prose(html: str, *, translatable_only: bool = False) -> str:
    """What a reader sees."""
    tags = tags_in(html)
    pairs = pair_up(tags) if translatable_only else {}
    parts = []
    position = 0
    for index, tag in enumerate(tags):
        if tag.begin >= position:
            parts.append(html[position : tag.begin])
            skipped = index in pairs and (tag.name == "code" or is_untranslatable(html, tag))
            position = tags[pairs[index]].end if skipped else tag.end
    return " ".join(unescape(" ".join([*parts, html[position:]])).split())


def _weight(text: str) -> int:
    """Length, with a Han character worth three letters and a syllable sign two."""
    weight = len(" ".join(text.split()))
    if not text.isascii():
        weight += sum(2 * len(han) + len(syllables) for han, syllables in _DENSE.findall(text))
    return weight


def _truncated(source: str, output: str, language_to: str) -> bool:
    if source.isascii() and len(output) >= _FULL_SHARE * len(source):
        return False
    expected = _weight(source)
    if expected < _LONG or (share := _weight(output) / expected) >= _FULL_SHARE:
        return False
    if share < (0.25 if expected < 5 * _LONG else 0.35):
        return True
    # Some sound translations are this short, so it takes a second sign: it stops mid-sentence, or lacks sentences.
    if _primary(language_to) in _NO_FULL_STOP:
        return False
    if _FINISHED.search(source[-16:]) and not _FINISHED.search(output[-16:]):
        return True
    sentences = _sentences(source)
    return sentences >= 4 and _sentences(output) <= _FULL_SHARE * sentences


def _sentences(text: str) -> int:
    return len(SENTENCE_END.findall(text + " "))


def _primary(language: str) -> str:
    primary = language.lower().replace("_", "-").partition("-")[0]
    return _SAME_LANGUAGE.get(primary, primary)


def _differ(language_from: str | None, language_to: str) -> bool:
    return _primary(language_from or "und") not in ("und", "auto", _primary(language_to))


def _is_long_prose(text: str) -> bool:
    """Addresses, numbers, identifiers and a short name rightly come back as they went."""
    if _weight("".join(_UNSPACED.findall(text))) >= _LONG:
        return True
    words = _WORD.findall(text)
    return len(words) >= _MIN_WORDS and _weight(" ".join(words)) >= _LONG
