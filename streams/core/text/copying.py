"""Whether a text needs no translation, so that it can be copied with no call.

A text that is sent needlessly costs a little money, and a wrong copy publishes untranslated text: any doubt sends it.
"""

from collections.abc import Iterator

import regex

from streams.core.calls import Format
from streams.core.events import CopyReason
from streams.core.languages import Language, language_of
from streams.core.text.identify import close_to, has_lookalike, identify, is_known
from streams.core.text.judging.lengths import weight
from streams.core.text.judging.parts import readable_attributes
from streams.core.text.protection.prose import prose_of
from streams.core.text.scripts import KANA, LATIN, chinese_forms, letters
from streams.core.text.small_words import ONLY_ENGLISH

_MIN_LENGTH = 24
_MIN_WORDS = 5
_MIN_PERCENT = 95
_MIN_SCORE = 600
_MIN_PART_SCORE = 400

_VARIES_BY_REGION = frozenset({"ar", "bn", "de", "en", "es", "fa", "fr", "ko", "nl", "pt", "sw", "ta"})

_LETTER = regex.compile(r"\p{L}")
_WORD = regex.compile(r"\p{L}(?:[\p{L}\p{M}]|'(?=\p{L}))*+")
_SENTENCE = regex.compile(r"""\p{L}(?:[^\p{SB=STerm}.:;|/()"“”«»–—]|\.(?=\d))*+""")


def copy_reason(text: str, format: Format, language_from: str | None, language_to: str) -> CopyReason | None:
    """`text` is a whole text or paragraph, repaired and not masked."""
    prose = _all_prose(text, format)
    if not _LETTER.search(prose):
        return "nothing_to_translate"
    source, target = language_of(language_from), language_of(language_to)
    if target is None:
        same = language_from == language_to
    elif source == target:
        same = not _is_clearly_another(prose, target)
    else:
        same = _may_be_mislabelled(source, target) and _is_clearly_in(prose, target)
    return "already_in_target_language" if same else None


def has_prose(text: str, format: Format) -> bool:
    return _LETTER.search(_all_prose(text, format)) is not None


def _all_prose(text: str, format: Format) -> str:
    prose = prose_of(text, format)
    return ". ".join([prose, *readable_attributes(text)]) if format != "text" and "=" in text else prose


def _is_clearly_another(prose: str, target: Language) -> bool:
    """A producer may give its default language as the source of whatever a user wrote."""
    own, foreign = letters(target.script), letters(target.script, outside=True)
    if own and foreign and not prose.isascii():
        # Latin letters say nothing: names are written in them everywhere.
        others = LATIN.sub("", "".join(foreign.findall(prose)))
        if len(others) > len("".join(own.findall(prose))):
            return True
    found = identify(prose, target).code
    return bool(found) and found not in close_to(target.code) and is_known(target) and weight(prose) >= _MIN_LENGTH


def _may_be_mislabelled(source: Language | None, target: Language) -> bool:
    """The producer is believed if it names a variety of the target, or a language that may be taken for it."""
    return source is None or (is_known(source) and source.code not in close_to(target.code))


def _is_clearly_in(prose: str, target: Language) -> bool:
    code = target.code
    if code != "en" and not ONLY_ENGLISH.isdisjoint(prose.lower().split()):  # what a text is most often mixed with
        return False
    found = identify(prose)
    if found.code != code or found.percent < _MIN_PERCENT or found.score < _MIN_SCORE or weight(prose) < _MIN_LENGTH:
        return False
    if not is_known(target) or has_lookalike(code) or not _is_only_variety(prose, target):
        return False
    if code == "ja" and not KANA.search(prose):
        return False
    foreign = letters(target.script, outside=True)
    if foreign is None or foreign.search(prose):
        return False
    # CLD2 overlooks a few words of another language in a longer text, so each part is identified on its own.
    if any(identify(sentence, best_effort=True).code != code for sentence in _SENTENCE.findall(prose)):
        return False
    allowed = close_to(code) | {""}
    if any(identify(clause, best_effort=True).code not in allowed for clause in prose.split(",")):
        return False
    words = _WORD.findall(prose.replace("’", "'"))
    if len(words) < _MIN_WORDS and code not in ("ja", "km", "lo", "my", "th", "zh"):  # which have no spaces
        return False
    if code == "en":
        return _is_all_english(words)
    return all(identify(part, target).code in allowed for size in (3, 4, 5) for part in _windows(words, size))


def _is_all_english(words: list[str]) -> bool:
    """CLD2 calls many a foreign phrase English, though with a low score."""
    if not all(map(str.isascii, words)):
        return False
    if any(identify(part).code not in ("en", "") for size in (2, 3) for part in _windows(words, size)):
        return False
    guesses = (identify(part, best_effort=True) for part in _windows(words, 4))
    return all(guess.code == "en" and guess.score >= _MIN_PART_SCORE for guess in guesses)


def _windows(words: list[str], size: int) -> Iterator[str]:
    return (" ".join(words[start : start + size]) for start in range(len(words) - size + 1))


def _is_only_variety(prose: str, target: Language) -> bool:
    """Whether being in the target's language is enough. Nothing here tells en-GB from en-US."""
    if target.code == "zh":
        other = "hant" if target.script == "hans" else "hans"
        return target.region in (None, "cn") and not chinese_forms(prose)[other]
    return not target.variants and (target.region is None or target.code not in _VARIES_BY_REGION)
