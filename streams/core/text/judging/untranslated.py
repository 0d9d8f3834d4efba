"""Whether an answer is in the language and script that were asked for, or is its source again.

Names, brands and codes rightly stay as they are, in any script. So only ordinary words count: those without a capital.
"""

import re

import regex

from streams.core.languages import Language
from streams.core.text.identify import Guess, can_tell_apart, close_to, identify, is_known
from streams.core.text.judging.lengths import LONG, weight
from streams.core.text.scripts import KANA, LATIN, UNSPACED, chinese_forms, letters
from streams.core.text.small_words import IN_NAMES, SMALL_WORDS

_MIN_ORDINARY = 3
_MIN_WORDS = 6
_MIN_PERCENT = 80
_MIN_SCORE = 800
_MIN_UNMIXED_SCORE = 750  # for an answer with no word of its source
_MIN_BARE_ENGLISH_SCORE = 1000
_MIN_IDENTIFIED = 20
_MIN_TOLD_APART = 40
_OPENING = 1000
_MIN_CHINESE_FORMS = 3
_MIN_HAN_FOR_KANA = 20

# Vendors differ on which script the bare code of these means.
_SEVERAL_SCRIPTS = frozenset(["az", "bs", "iu", "kk", "ks", "ku", "mn", "sd", "sr", "tt", "ug", "uz"])

_UNSPACED = regex.compile(f"{UNSPACED}+")
_WORD = regex.compile(r"(?<!\S)[\p{Pi}\p{Ps}\"'¿¡]?(\p{L}[\p{L}\p{M}'’\u200c-]{0,29})\p{P}{0,3}(?!\S)")
_RUN = regex.compile(r"[\p{L}\p{M}]+")
_HAN = regex.compile(r"\p{Han}")
_BETWEEN_SENTENCES = re.compile(r"[.!?] |[。！？] ?")
_QUOTE = re.compile('["“”„«»「」]')


def is_echo(source: str, answer: str, language_from: Language | None, language_to: Language | None) -> bool:
    """Whether the answer is the source again, but for punctuation and a word in ten, and a change was due."""
    before, after = source.lower().split(), answer.lower().split()
    if len(after) > 2 and 2 * len(set(before).intersection(after)) < len(set(after)) - 2:
        return False
    before, after = _RUN.findall(source.lower()), _RUN.findall(answer.lower())
    if before != after:
        kept = set(before).intersection(after)
        size = sum(len(word) for word in after if word in kept)
        if len(kept) < _MIN_WORDS or size < 0.9 * max(sum(map(len, before)), sum(map(len, after))):
            return False
    return _was_to_change(source, language_from, language_to)


def holds_source(source: str, answer: str, language_from: Language | None, language_to: Language | None) -> bool:
    """Whether the whole source stands beside its translation."""
    whole = len(answer) > len(source) + 8 and source.rstrip(".!?。") in answer
    return whole and _was_to_change(source, language_from, language_to)


def keeps_sentence(source: str, answer: str, language_from: Language | None, language_to: Language | None) -> bool:
    """Whether one of several sentences came back as it was. A quotation may, and so may one in a third language."""
    sentences = _BETWEEN_SENTENCES.split(source + " ")
    if len(sentences) < 2 + (not sentences[-1]) or not language_to:
        return False
    kept = set(sentences).intersection(_BETWEEN_SENTENCES.split(answer + " ")) - {""}
    if not kept or _QUOTE.search(source) or _QUOTE.search(answer):
        return False
    origin = language_from.code if language_from else identify(source).code
    return origin != language_to.code and any(
        identify(sentence).code == origin and _was_to_change(sentence, language_from, language_to) for sentence in kept
    )


def _was_to_change(source: str, language_from: Language | None, language_to: Language | None) -> bool:
    other_script = language_to is not None and _lacks_script(source, language_to)
    if other_script and _is_phrase(source):
        return True
    if language_to and language_from and language_from.code == language_to.code:
        return language_from.script != language_to.script and _is_long_prose(source) and language_to.code != "zh"
    found = identify(source, language_to).code
    if language_to and found == language_to.code:
        return False
    if language_to and found == "en" and "en" not in close_to(language_to.code) and _is_english(source, other_script):
        return True
    if language_from and (_is_long_prose(source) or found != language_from.code):
        return _is_long_prose(source)
    if not (found and language_to and is_known(language_to)) or found in close_to(language_to.code):
        return False
    words = _WORD.findall(source)
    return _is_long_prose(source) or (
        len(words) > _MIN_ORDINARY and len(_ordinary(words)) >= max(_MIN_ORDINARY, 0.6 * len(words))
    )


def _lacks_script(text: str, language: Language) -> bool:
    own = letters(language.script)
    return own is not None and is_known(language) and language.code not in _SEVERAL_SCRIPTS and not own.search(text)


def _is_phrase(text: str) -> bool:
    """More than a name, in a script other than Latin, which names are written in everywhere."""
    words = [word for word in _WORD.findall(text) if not LATIN.search(word)]
    if len(words) >= _MIN_ORDINARY and len(_ordinary(words)) >= 2:
        return True
    return weight("".join(_UNSPACED.findall(text))) >= _MIN_IDENTIFIED


def _is_english(text: str, other_script: bool) -> bool:
    """Whether a few words are a phrase and no name. In the target's own script they may be borrowed: coffee to go."""
    words = _WORD.findall(text)
    small = [word.lower() for word in words if word.lower() in SMALL_WORDS]
    if any(word.islower() and word not in SMALL_WORDS for word in words[1:]):
        return len(words) >= _MIN_ORDINARY and len(small) >= 2 - other_script
    return other_script and len(words) > _MIN_ORDINARY and sum(word not in IN_NAMES for word in small) >= 2


def _ordinary(words: list[str]) -> list[str]:
    return [word for word in words if word == word.lower()]


def _is_long_prose(text: str) -> bool:
    if weight("".join(_UNSPACED.findall(text))) >= LONG:
        return True
    words = _WORD.findall(text)
    if len(words) < _MIN_WORDS or weight(" ".join(words)) < LONG:
        return False
    # Small words make an English heading a sentence although each word has a capital.
    return len(_ordinary(words)) >= 2 or sum(word.lower() in SMALL_WORDS for word in words) >= 2


def in_wrong_script(source: str, answer: str, language_to: Language, tag: str) -> bool:
    """`tag` is how the job spells `language_to`."""
    script = language_to.script
    if script == "latn" and answer.isascii():
        return False
    own, other = letters(script), letters(script, outside=True)
    if own is None or other is None:
        return False
    if script in ("hans", "hant") and tag.lower() != "zh":
        forms = chinese_forms(answer)
        right = forms.pop(script)
        if sum(forms.values()) >= max(_MIN_CHINESE_FORMS, 3 * right):
            return True
    if not other.search(answer) or not _RUN.search(source):
        return False
    named = not language_to.in_usual_script or (script or "")[:3] in tag.lower()[2:]
    if not named and (language_to.code in _SEVERAL_SCRIPTS or not is_known(language_to)):
        return False
    words = _RUN.findall(answer)
    shouts = sum(word.isupper() and word.lower() in SMALL_WORDS for word in words) >= 2
    counted = (word for word in words if word == word.lower() or not word.isascii() or (shouts and word.isupper()))
    foreign = other.findall(" ".join(counted))
    size, right = weight("".join(foreign)), weight("".join(own.findall(answer)))
    if right:
        return size >= LONG // 2 and size > 1.5 * right
    # With no letter of the right script, a few words are enough, unless they are the source's own, or initials.
    known = "".join(other.findall(source[:_OPENING].lower()))
    new = [run for run in other.findall(answer[: _OPENING // 2]) if not run.isupper() and run.lower() not in known]
    return weight("".join(new)) >= 4 or (len(_ordinary(_WORD.findall(answer))) >= _MIN_ORDINARY and size >= 12)


def in_wrong_language(source: str, answer: str, language_to: Language) -> bool:
    if not is_known(language_to):
        return False
    code = language_to.code
    found = identify(answer, language_to)
    if not found.code or found.percent < _MIN_PERCENT:
        return False
    if found.code in close_to(code):
        return _in_close_language(answer, code, found)
    if {code, found.code} == {"ja", "zh"}:
        # A Japanese heading may have no kana, and a Chinese text may quote some.
        kana, han = len(KANA.findall(answer)), len(_HAN.findall(answer))
        return not kana and han >= _MIN_HAN_FOR_KANA if code == "ja" else 3 * kana > han
    # Names can outweigh the words around them, so the rest must be in that language too.
    known, words = set(_RUN.findall(source)), _RUN.findall(answer)
    rest = " ".join(word for word in words if word not in known or word == word.lower())
    again = identify(rest, language_to)
    least = _MIN_UNMIXED_SCORE if known.isdisjoint(words) else _MIN_SCORE
    if found.code == "en":  # which CLD2 takes many a short text of another language for
        least = _MIN_BARE_ENGLISH_SCORE if SMALL_WORDS.isdisjoint(rest.lower().split()) else _MIN_SCORE
    spelled_out = " ".join(word for word in rest.split() if len(word) > 3 or not word.isupper())  # not UK or EU
    return weight(spelled_out) >= _MIN_IDENTIFIED and again.code == found.code and again.score >= least


def _in_close_language(answer: str, code: str, hinted: Guess) -> bool:
    """Told what to expect, CLD2 names it rather than a close language, but with a far lower score."""
    if hinted.code == code and hinted.score >= _MIN_SCORE:
        return False
    ordinary = " ".join(_ordinary(_RUN.findall(answer)))
    if len(ordinary) < _MIN_TOLD_APART:
        return False
    found = identify(answer)
    if not can_tell_apart(code, found.code) or found.score < _MIN_SCORE:
        return False
    return identify(ordinary).code == found.code and (hinted.code == found.code or 2 * hinted.score < found.score)
