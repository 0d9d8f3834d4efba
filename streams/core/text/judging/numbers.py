"""Whether an answer has changed a number or its currency, in whatever way the two languages write them.

Number words are not read. A plain number that only one side has in digits is taken to be spelled out on the other, but
an amount only if the other side names its unit.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from decimal import Decimal
from itertools import zip_longest

from streams.core.text.quantities.amounts import PARTNERS, Meaning, Number, Written, find, read
from streams.core.text.quantities.currencies import sign_replaced
from streams.core.text.quantities.numerals import HAN_NUMBER, NUMBER, in_plain_digits
from streams.core.text.quantities.units import Unit, stands_alone, units_named

_DIGITS = re.compile(r"[\d¼½¾]+")
_PERCENT_WORDS = {
    50: re.compile(r"half|halb|hälfte|mitad|moitié|metà|metade|helft|połow|полов|полцен|半|절반|반값", re.I),
    100: re.compile(
        r"\b(?:pur|puur|rein|full|voll|total|complet|enti[rè]|absolu|чист|полн|повн)|کامل|كامل|[纯純]|完全|순", re.I
    ),
}


class _Side:
    def __init__(self, text: str, language: str) -> None:
        self.text, self.language = in_plain_digits(text), language
        self.written = find(self.text, NUMBER, self.language)
        self._gist_of_each = [each.gist() for each in self.written]
        self.gists: dict[Hashable, int] = {}
        for gist, count in zip(self._gist_of_each, self.written.values(), strict=True):
            self.gists[gist] = self.gists.get(gist, 0) + count
        self.convert = False  # whether either side has imperial units

    def beyond(self, other: "_Side") -> Counter[Written]:
        """The numbers that the other side does not have in the same form."""
        left, beyond = dict(other.gists), Counter[Written]()
        for (written, count), gist in zip(self.written.items(), self._gist_of_each, strict=True):
            shared = min(count, left.get(gist, 0))
            if shared:
                left[gist] -= shared
            if count > shared:
                beyond[written] = count - shared
        return beyond

    def read(self, written: Iterable[Written]) -> list[Number]:
        return [read(each, self.language, self.convert) for each in written]

    def in_han_characters(self) -> list[Number]:
        """These can stand for a number of the other side. They need no match, since many are parts of words."""
        return self.read(find(self.text, HAN_NUMBER, self.language))

    def units_without_digits(self) -> set[str]:
        named = Counter(units_named(self.text, self.language))
        numbers = self.written + find(self.text, HAN_NUMBER, self.language)
        named.subtract(each.after.unit for each in numbers.elements() if each.after.unit)
        return {kind for unit in +named for kind in _kinds(unit)}


def changed_number(source: str, answer: str, language_from: str | None, language_to: str) -> str | None:
    """`numbers_changed`, `currency_changed` or None."""
    origin, target = _language(language_from), _language(language_to)
    if not _same_plain_numbers(source, answer):
        before, after = _Side(source, origin), _Side(answer, target)
        if before.gists != after.gists and (code := _compare(before, after)):
            return code
    return "currency_changed" if sign_replaced(source, answer, origin, target) else None


def _language(tag: str | None) -> str:
    return (tag or "").replace("_", "-").partition("-")[0].lower()


def _same_plain_numbers(source: str, answer: str) -> bool:
    """The usual case, and a quick one."""
    return all(
        one and other and one[0] == other[0] and stands_alone(one) and stands_alone(other)
        for one, other in zip_longest(_DIGITS.finditer(source), _DIGITS.finditer(answer))
    )


def _compare(before: _Side, after: _Side) -> str | None:
    before.convert = after.convert = any(each.is_imperial() for each in (*before.written, *after.written))
    gone, come = before.beyond(after), after.beyond(before)
    only_before, only_after = before.read(gone), after.read(come)
    han_before, han_after = before.in_han_characters(), after.in_han_characters()
    lost, added = _unmatched(only_before, only_after + han_after), _unmatched(only_after, only_before + han_before)
    if lost and added:
        return "currency_changed" if _only_currencies_differ(lost, added) else "numbers_changed"
    # One may have become another that the text has too: "buy 2, get 2" for "buy 2, get 1".
    surplus = Counter[frozenset[Decimal]]()
    for numbers, written, sign in ((only_before, gone, 1), (only_after, come, -1)):
        for number, count in zip(numbers, written.values(), strict=True):
            surplus[number.values] += sign * count
    fewer = [number for number in only_before if surplus[number.values] > 0]
    more = [number for number in only_after if surplus[number.values] < 0]
    if _unmatched(fewer, more + han_after) and _unmatched(more, fewer + han_before):
        return "numbers_changed"
    lost = [number for number in lost if number.unit or not number.may_be_spelled]
    added = [number for number in added if number.unit]
    return "numbers_changed" if _missing(lost, before, after) or _missing(added, after, before) else None


def _unmatched(numbers: list[Number], others: list[Number]) -> list[Number]:
    offered: set[Meaning] = set().union(*(each for other in others for each in (other.meanings, *other.parts)))
    wanted = {(partner, value) for role, value in offered for partner in PARTNERS.get(role, (role,))}
    return [
        number
        for number in numbers
        if wanted.isdisjoint(number.meanings) and (not number.parts or any(map(wanted.isdisjoint, number.parts)))
    ]


def _missing(numbers: list[Number], own: _Side, other: _Side) -> bool:
    """Whether the other side has one of these neither in words nor once for twice."""
    if not numbers:
        return False
    others = other.read(other.written)
    if _unmatched([number for number in numbers if not number.unit], others):
        return True
    amounts = _unmatched([number for number in numbers if number.unit], [each for each in others if each.unit])
    values = {number.values for number in numbers}
    # The 72 km of "45 miles (72 km)" says nothing new, if the 45 is there.
    kept = [each for each in own.read(own.written) if each.unit and each.values not in values] if amounts else []
    if not (amounts := _unmatched(amounts, kept)):
        return False
    named = other.units_without_digits()
    in_words = {("%", Decimal(percent)) for percent, words in _PERCENT_WORDS.items() if words.search(other.text)}
    return not all(
        not in_words.isdisjoint(amount.meanings)
        or (_is_price_or_percentage(amount) and not any(amount.values))  # "free", "no interest"
        or (amount.may_be_spelled and not named.isdisjoint(_kinds(amount.unit)))
        for amount in amounts
    )


def _kinds(unit: Unit | None) -> set[str]:
    return {*unit.kinds, *(base for _, base in unit.metric)} if unit else set()


def _is_price_or_percentage(number: Number) -> bool:
    return number.unit is not None and not number.unit.is_measure


def _only_currencies_differ(lost: list[Number], added: list[Number]) -> bool:
    values = {value for number in added if _is_price_or_percentage(number) for value in number.values}
    return all(_is_price_or_percentage(number) and not values.isdisjoint(number.values) for number in lost)
