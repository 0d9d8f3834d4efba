"""Whether an answer holds what a failing program leaves behind, and no translator writes."""

import re

from streams.core.text.markup import ENTITY, unescape
from streams.core.text.repair import repair

_JUNK = re.compile("[\0-\x08\x0e-\x1b\x7f-\x9f\ufffd\ud800-\udfff]|<unk>|<pad>")
# The first two bytes of a UTF-8 character, read as Windows-1252.
_MAY_BE_MISREAD = re.compile(f"[Â-ð][\xa0-\xbf{bytes(range(0x80, 0xA0)).decode('cp1252', 'ignore')}]")
_ESCAPED = re.compile("&(?:amp|apos|quot|#0?3[49]|#x2[27]);(?!#?\\w+;)")
_NO_VALUE = frozenset({"null", "undefined", "NaN", "[object Object]"})
_WORD_OR_NUMBER = re.compile(r"[^\W_]+")


def is_garbled(source: str, answer: str, language_to: str) -> bool:
    """Each sign counts only if the source has none of its kind."""
    if answer in _NO_VALUE and not _may_be_meant(source, answer, language_to):
        return True
    if "&" in answer and _has_entity(answer) and not _has_entity(source):
        return True
    if (not answer.isprintable() or "<" in answer or "\ufffd" in answer) and _JUNK.search(answer):
        return not _JUNK.search(source)
    return _is_misread(answer) and not _is_misread(source)


def without_escapes(source: str, answer: str) -> str:
    """Some engines escape plain text as if it were HTML. Among tags or the source's own entities, it may be meant."""
    if "&" not in answer or "<" in source or _has_entity(source):
        return answer
    return _ESCAPED.sub(lambda entity: unescape(entity[0]), answer)


def is_wordless(source: str, answer: str) -> bool:
    """A sign may stand for a word or two, as & does for "and". A row of dots or question marks stands for none."""
    if _WORD_OR_NUMBER.search(answer):
        return False
    words = _WORD_OR_NUMBER.findall(source)
    return len(words) > 2 or (len("".join(words)) > 3 and not answer.strip("?.… "))


def _may_be_meant(source: str, answer: str, language_to: str) -> bool:
    """In German "null" is zero, and in English "undefined" is a word."""
    is_short = source.count(" ") < 2
    if answer == "undefined" and language_to.startswith("en"):
        return is_short or "defin" in source
    return (answer == "null" and is_short) or answer.lower() == source.lower()


def _has_entity(text: str) -> bool:
    return any(unescape(entity) != entity for entity in ENTITY.findall(text))


def _is_misread(text: str) -> bool:
    return not text.isascii() and _MAY_BE_MISREAD.search(text) is not None and "mojibake" in repair(text)[1]
