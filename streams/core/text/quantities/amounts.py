"""All that a number may mean where it stands.

A number with a currency, a percent sign or a unit is an amount, and has only its value. A plain one may also be a year,
an hour or a date. Two numbers are the same if they have one value in two roles that PARTNERS pairs.
"""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from decimal import Decimal
from functools import cache
from itertools import product
from typing import NamedTuple

from streams.core.text.quantities.currencies import ANY_CURRENCY
from streams.core.text.quantities.numerals import IN_HAN, PART, values_of
from streams.core.text.quantities.units import After, Before, Unit, read_between

# Any other role is a kind of unit, and is its own partner.
PARTNERS = {
    "amount": ("plain",),  # the plain number may have a unit that the tables lack
    "plain": ("plain", "amount", "loose", "part"),
    "loose": ("plain", "part"),  # as a year or without its sign or scale
    "part": ("plain", "loose", "part"),  # of a date, a time or a list
    "unscaled": ("before a word",),  # which may be a scale that the tables lack
    "before a word": ("unscaled",),
    "measure": ("perhaps a measure",),  # 1.250 before a word may have three decimals
    "perhaps a measure": ("measure",),
    "converted": ("metric",),
    "metric": ("converted",),
}

_MAX_CHARS = 40
_MAX_SPELLED_DIGITS = 2  # significant ones: 25 and 2,500 are spelled out at times, 417 and 4.17 are not
_BUDDHIST_ERA = 543
_UNLISTED = ""  # the base unit of a number that has none in the tables
_STEP = 1.05  # a converted number may be rounded by one or two of these
_DATE = re.compile(r"\d\d?[./]\d\d?\.\d{2,4}|\d{4}\.\d\d?\.\d\d?")  # whose month may be spelled out
_TIME = re.compile(r"\d\d?:[0-5]\d|\d\d?\.[03]0")
_DECIMAL = re.compile(r"\d+[.,]\d+")
_DAY_AND_MONTH = re.compile(r"[0-3]?\d\.(?:0\d|1[0-2])|[1-3]\d\.\d|[0-2]?\d\.[0-5]\d")  # or a time
_WITH_CENTS = re.compile(
    r"(\d+|[1-9]\d{0,2}(?: \d{3})+|[1-9]\d{0,2}(?:,\d{3})+(?=\.)|[1-9]\d{0,2}(?:\.\d{3})+(?=,))[.,](\d\d?)"
)
_TWO_NUMBERS = re.compile(r"(\d+) ([1-9]\d\d)")
_FEET_AND_INCHES = re.compile(r"([3-7])'(\d\d?)")

Meaning = tuple[str, object]


class Written(NamedTuple):
    before: Before
    digits: str
    after: After
    range_end: After | None  # what follows the 10 in "5 to 10 million", for the 5

    def gist(self) -> Hashable:
        """Numbers with the same gist are surely the same, and need not be read."""
        before, digits, after, range_end = self
        unit = _own_unit(before.unit, after.unit)
        return (
            ("".join(PART.findall(found[1])), found[2]) if (found := _WITH_CENTS.fullmatch(digits)) else digits,
            (max(unit.kinds), unit.power) if unit else None,
            (before.signs, after.powers, after.letter_power, after.usage),
            range_end and range_end.powers,
        )

    def is_imperial(self) -> bool:
        unit = self.after.unit
        return bool(self.after.perhaps_size or "'" in self.digits or (unit and (unit.metric or "°F" in unit.kinds)))


class Number(NamedTuple):
    meanings: set[Meaning]
    parts: list[set[Meaning]]  # it also counts as kept if each of these is
    unit: Unit | None
    values: frozenset[Decimal]
    may_be_spelled: bool


def find(text: str, pattern: re.Pattern[str], language: str) -> Counter[Written]:
    pieces = pattern.split(text)
    if len(pieces) == 1:
        return Counter()
    between = cache(lambda gap: read_between(gap, language, False, False))
    gaps = [
        read_between(pieces[0], language, True, False),
        *map(between, pieces[2:-1:2]),
        read_between(pieces[-1], language, False, True),
    ]
    found = []
    for at, digits in enumerate(pieces[1::2]):
        after = gaps[at + 1][0]
        found.append(Written(gaps[at][1], digits, after, gaps[at + 2][0] if after.starts_range else None))
    return Counter(found)


def read(written: Written, language: str, convert: bool) -> Number:
    before, digits, after, range_end = written
    if len(digits) > _MAX_CHARS:
        each: list[set[Meaning]] = [{("part", Decimal(part))} for part in set(PART.findall(digits))]
        return Number({("plain", re.sub(r"\W", "", digits))}, each, None, frozenset(), False)
    unit = _own_unit(before.unit, after.unit)
    is_money = unit is not None and not unit.metric and unit.kinds <= ANY_CURRENCY
    powers = {*after.powers, *before.perhaps_powers, *(range_end.powers if range_end else ())}
    if after.letter_power:
        powers = {after.letter_power} if is_money else {0, after.letter_power}
    readings = values_of(digits)
    is_measure = unit is not None and unit.is_measure
    unscaled = _likely(readings, digits, language, is_money and powers == {0}, is_measure)
    if after.usage == "折":  # 8折 and 75折 are 20% and 25% off
        unscaled = [100 - (value * 10 if value < 10 else value) for value in unscaled]
    elif after.usage == "割":  # tenths
        unscaled = [value * 10 for value in unscaled]
    is_discount = (before.discount or after.discount) and not is_measure
    signs = {*before.signs, *([-1] if is_discount or after.below_zero else [])}
    unscaled = [value * sign for value in unscaled for sign in signs]
    values = frozenset(value.scaleb(power) for value in unscaled for power in powers)
    spelled = len("".join(PART.findall(digits)).strip("0")) <= _MAX_SPELLED_DIGITS
    measured_in = unit or (range_end.unit if range_end else None)
    meanings = _conversions(values, measured_in, after.perhaps_size) if convert else set()
    if after.unknown_word and (after.unlisted_script or not unit):
        meanings.update(("before a word", value) for value in unscaled)
    if unit:
        meanings.update(product(unit.kinds, [value.scaleb(unit.power) for value in values] if unit.power else values))
        meanings.update(("amount", value) for value in values)
        meanings.update(("measure", value) for value in values if is_measure)
        if 0 not in powers:
            meanings.update(("unscaled", value) for value in unscaled)
        return Number(meanings, _model_and_size(digits, unit), unit, values, spelled)
    meanings.update(("plain", value) for value in values)
    if after.unknown_word and language != "en":
        meanings.update(("perhaps a measure", value * sign) for value in readings[1:] for sign in signs)
    meanings.update(("loose", value) for value in _loose(digits, readings, powers, after.usage))
    if height := _FEET_AND_INCHES.fullmatch(digits):
        meanings |= _conversions([Decimal(int(height[1]) * 12 + int(height[2]))], None, 0.0254)
    if range_end and range_end.unit and range_end.unit.is_measure:  # the 5 of "5-10 mg" may not vanish either
        unit = range_end.unit
    parts: list[set[Meaning]] = [{("part", value) for value in part} for part in _parts(digits, after.usage)]
    if parts and _DECIMAL.fullmatch(digits):  # or 2.50 could become 50
        spelled = after.usage == "hour"
    return Number(meanings, parts, unit, values, spelled or bool(_DATE.fullmatch(digits) or _TIME.fullmatch(digits)))


def _own_unit(before: Unit | None, after: Unit | None) -> Unit | None:
    """The code in "$20 MXN" says which dollar or peso it is."""
    return after if after and (not before or (after.kinds <= ANY_CURRENCY and not after.power)) else before


def _model_and_size(digits: str, unit: Unit) -> list[set[Meaning]]:
    """The two numbers of "iPhone 15 128GB", which reads as one."""
    if not (unit.is_measure and (found := _TWO_NUMBERS.fullmatch(digits))):
        return []
    return [{("part", Decimal(found[1]))}, {(kind, Decimal(found[2]).scaleb(unit.power)) for kind in unit.kinds}]


def _likely(readings: list[Decimal], digits: str, language: str, is_price: bool, is_measure: bool) -> list[Decimal]:
    """Of the two for 1,250: prices have no three decimals, and only a measure's three decimals end in a zero."""
    if len(readings) == 1 or is_price or (digits.endswith("0") and not is_measure):
        return readings[:1]
    if language == "en":
        return readings[1:] if "." in digits else readings[:1]
    return readings


def _loose(digits: str, readings: list[Decimal], powers: set[int], usage: str) -> set[Decimal]:
    loose = {value.scaleb(power) for value in readings for power in (0, *powers)}
    first = readings[0]
    if usage == "century":  # in the Nordic languages the 17th is the 1600s
        loose.add((first - 1) * 100)
    elif digits.isdigit() and 1900 <= first < 2100:  # a year: the '90s, or as it is counted in Thailand
        loose |= {first % 100, first + _BUDDHIST_ERA}
    elif first >= 10**6:  # with a word for million or billion that the tables lack
        loose |= {first / scale for scale in (10**6, 10**9) if first >= scale}
    return loose


def _parts(digits: str, usage: str) -> list[set[Decimal]]:
    if digits.isdigit() and digits[0] != "0" and usage != "hour":
        return []
    parts = [{Decimal(part)} for part in PART.findall(digits)]
    if IN_HAN.search(digits):
        return parts if digits[-1] in "만조" else []  # in Korean 5만 may also be "only 5", and 3조 "article 3"
    if len(digits) == 4 and re.fullmatch("0[0-9][0-5][05]", digits):  # 0530 hours
        return [{Decimal(digits[:2])}]
    hour = min(parts[0])
    if hour <= 24 and (usage == "hour" or _TIME.fullmatch(digits)):
        return [{hour % 12, hour % 12 + 12, hour}, *(part for part in parts[1:] if part != {0})]
    return [] if len(parts) == 1 or (_DECIMAL.fullmatch(digits) and not _DAY_AND_MONTH.fullmatch(digits)) else parts


def _conversions(values: Iterable[Decimal], unit: Unit | None, perhaps_size: float) -> set[Meaning]:
    """An imperial value gives the metric ones that are about as much, and any other gives itself, both in steps."""
    if unit and unit.kinds <= ANY_CURRENCY:
        return set()
    numbers = [float(value) for value in values]
    if not unit:  # in a metric unit that the tables lack
        converted = [(base, value * perhaps_size) for value in numbers for base in ("m", "l")]
        metric = [(_UNLISTED, value * size) for value in numbers for size in (0.001, 0.01, 1, 1000)]
    else:
        converted = [(base, value * size) for value in numbers for size, base in unit.metric]
        converted += [("°C", (value - 32) / 1.8) for value in numbers if "°F" in unit.kinds]
        metric = [(base, value * 10.0**unit.power) for value in numbers for base in unit.kinds]
    converted += [
        (base, rough) for base, value in converted if abs((rough := float(f"{value:.0e}")) - value) < abs(value) / 5
    ]
    steps = {
        ("converted", (each, value < 0, _step(value) + off))
        for base, value in converted
        if value
        for each, off in product((base, _UNLISTED), (-1, 0, 1))
    }
    return {*steps, *(("metric", (base, value < 0, _step(value))) for base, value in metric if value)}


def _step(value: float) -> int:
    return round(math.log(abs(value), _STEP))
