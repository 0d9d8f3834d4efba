"""Find e-mail addresses, phone numbers and card numbers. In doubt they match: too much masking is put back unharmed."""

import re
from collections.abc import Callable, Iterator
from typing import TypeAlias

Finder: TypeAlias = Callable[[str], Iterator[tuple[int, int]]]

# Latin, Greek and Cyrillic. With \w an address would swallow the Chinese or Thai sentence around it.
_LETTER = "A-Za-z0-9\u00c0-\u024f\u0300-\u052f\u1e00-\u1eff"
# The domain is optional so that a long word is passed over once, not once from each of its letters.
_EMAIL = re.compile(rf"[{_LETTER}_][{_LETTER}_.%+'-]*(@[{_LETTER}-]+(?:\.[{_LETTER}-]+)+)?")

_GAP = " \u00a0\u2009\u202f.\u2010-\u2015-"
_PHONE = re.compile(rf"(?:\(?\+)?\(?\d(?:[()/{_GAP}]{{0,3}}\d){{6,}}")
_DATE = re.compile(r"(?:19|20)\d\d([-/.])[01]?\d\1[0-3]?\d|[0-3]?\d([-/.])[0-3]?\d\2(?:19|20)\d\d")
_DIGIT_GROUPS = re.compile(rf"\d{{4,}}(?:[\n{_GAP}]{{1,3}}\d{{4,}})*(?:[{_GAP}]\d{{1,3}})?")
_DIGITS = re.compile(r"\d+")
_LUHN_DOUBLED = (0, 2, 4, 6, 8, 1, 3, 5, 7, 9)


def _emails(text: str) -> Iterator[tuple[int, int]]:
    if "@" in text:
        yield from (found.span() for found in _EMAIL.finditer(text) if found[1])


def _phones(text: str) -> Iterator[tuple[int, int]]:
    return (found.span() for found in _PHONE.finditer(text) if not _DATE.fullmatch(found[0]))


def _cards(text: str) -> Iterator[tuple[int, int]]:
    for found in _DIGIT_GROUPS.finditer(text):
        # A year or a security code may stand right next to the number, so any groups in a row can be the card.
        groups = _DIGITS.findall(found[0])
        rows = ("".join(groups[first : first + count]) for first in range(len(groups)) for count in range(1, 6))
        if any(13 <= len(digits) <= 19 and _passes_luhn(digits) for digits in rows):
            yield found.span()


def _passes_luhn(digits: str) -> bool:
    return (sum(map(int, digits[::-2])) + sum(_LUHN_DOUBLED[int(digit)] for digit in digits[-2::-2])) % 10 == 0


FINDERS: dict[str, Finder] = {"email": _emails, "phone": _phones, "card": _cards}
