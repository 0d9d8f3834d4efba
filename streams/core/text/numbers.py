"""Whether an answer has changed a number, in whatever way the two languages write it.

Number words are not read, so a number that only one side has in digits is taken to be spelled out on the other.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

_MAX_AMOUNT_CHARS = 40
_MAX_SPELLED_DIGITS = 2  # significant ones: 25 and 2,500 are spelled out at times, 417 and 4.17 are not
_BUDDHIST_ERA = 543

_DIGITS = re.compile(r"\d+(?:[.,]\d+)*")
_OTHER_DIGIT = re.compile(r"[^\D0-9]|(?<=\d)[٫٬．，：’](?=\d)")
_SEPARATORS = {"٫": ".", "٬": ",", "．": ".", "，": ",", "：": ":", "’": "'"}
_HAN_DIGITS = {han: value for value, han in enumerate("〇一二三四五六七八九")} | {"零": 0, "两": 2, "兩": 2}
_HAN_UNITS = {
    han: 10**power
    for power, row in {1: "十십", 2: "百백", 3: "千천", 4: "万萬만", 8: "亿億억", 12: "兆조"}.items()
    for han in row
}
_UNIT, _HAN = f"[{''.join(_HAN_UNITS)}]", f"[{''.join(_HAN_DIGITS)}]"
_HAS_UNIT = re.compile(_UNIT)
_PLAIN = r"[0-9]+(?:[.,:'][0-9]+|[ \u00a0\u202f\u2009][0-9]{3}(?![0-9])|/[0-9](?![0-9/]))*"
_NUMBER = re.compile(rf"(?:{_PLAIN} ?[多余餘]?{_UNIT}+ ?)+(?:{_PLAIN})?|{_PLAIN}")
_HAN_NUMBER = re.compile(rf"(?:{_HAN}|[十百千])(?:{_HAN}|{_UNIT})*")
_PIECE = re.compile(rf"{_PLAIN}|{_HAN}+|{_UNIT}")
_PART = re.compile("[0-9]+")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:\D[0-9]{2})*(?:\D[0-9]{3})+|[0-9]+")
_DATE = re.compile(r"\d\d?[./]\d\d?\.\d{2,4}|\d{4}\.\d\d?\.\d\d?")  # whose month may be spelled out
_HOUR_FOLLOWS = re.compile(r"\s?(?:[ap]\.?\s?m\b|o.clock|h(?![^\W\d])|uhr|uur|heure|hora|час|год|[時时点點시])", re.I)

# Words that multiply a number, by power of ten. Most are beginnings, which take any ending.
_SCALES = {
    3: r"thousand|tausend|tsd|duizend|tus[ei]n|tuhat|tuhan|t[yi]s|tisí|tūkst|ezer|mil|mii\b|hilj|bin\b|ribu|rb\b"
    r"|ngh?[ìà]n|elfu|тыс|тис|хил|χιλ|[أآا]لا?ف|هزار|ہزار|אל[ףפ]|हज़?ार|হাজার|ஆயிர|(?<=\d)\s?k\b",
    5: r"lakh|lac\b|लाख|লাখ|লক্ষ|இ?லட்ச|لاکھ",
    6: r"mi[lo]|ml?n\b|juta|jt\b|triệu|м[иі]л|млн|εκατ|م[یي]?ل[یيا]|מי?ל|मिलि|মিলি|மில்|(?<=\d)\s?m\b",
    7: r"crore|करोड|কোটি|கோடி|کروڑ",
    9: r"bil|mil|mrd|ml?ds?\b|mia\b|bn\b|t[ỷỉ]|м[иі]л|млрд|δισ"
    r"|م[یي]?ل[یي]ار|بليون|מי?ל|अरब|बिलि|বিলি|பில்|(?<=\d)\s?b\b",
    12: r"bil|tril|tn\b|трлн|трил|τρισ|تر[یي]ل",
}
_SCALE_WORDS = {power: re.compile(rf"(?<![^\W\d])(?:{words})", re.I) for power, words in _SCALES.items()}
# Thai joins its words, and multiplies one by another.
_THAI_SCALES = {"พัน": 3, "หมื่น": 4, "แสน": 5, "ล้าน": 6, "พันล้าน": 9, "หมื่นล้าน": 10, "แสนล้าน": 11, "ล้านล้าน": 12}
# A translator may convert these. By the English name: the factors to the metric units in use.
_IMPERIAL = {
    r"miles?|mph": (1.609,),
    r"f(?:ee|oo)?t": (0.3048, 30.48, 0.0929),
    r"inch(?:es)?": (2.54, 25.4),
    r"yards?|yd": (0.914,),
    r"pounds?|lbs?": (0.4536, 453.6),
    r"ounces?|oz": (28.35,),
    r"gallons?": (3.785, 4.546),
    r"acres?": (0.4047,),
}
_IMPERIAL_UNITS = {re.compile(rf"(?<![^\W\d])(?:{names})\b", re.I): factors for names, factors in _IMPERIAL.items()}
_FAHRENHEIT = re.compile(r"\s?(?:°\s?F|℉|F\b|degrees)")
_CENTURY = re.compile(r"(?:st|nd|rd|th)[ -]century", re.I)
_STEP = 1.05  # a converted number may be rounded by one or two of these


class _Number(NamedTuple):
    values: set[Decimal]  # all that it may mean as a whole
    parts: list[set[Decimal]]  # or as several numbers: a date, a time, a list
    may_be_spelled: bool
    metric: tuple[float, ...] = ()  # what it would be in metric units, if it is in others


def numbers_changed(source: str, answer: str) -> bool:
    """One number has become another, or one that nobody would spell out is gone."""
    written = _DIGITS.findall(source)
    if not written or (written == _DIGITS.findall(answer) and not _HAS_UNIT.search(source + answer)):
        return False
    source, answer = _ascii_digits(source).replace("24/7", ""), _ascii_digits(answer).replace("24/7", "")
    before, after = Counter(_NUMBER.findall(source)), Counter(_NUMBER.findall(answer))
    if not before - after:
        return False
    only_before, only_after = _read(source, before - after), _read(answer, after - before)
    lost = _unmatched(only_before, [*only_after, *_in_han_characters(answer)])
    if not lost:
        return False
    if _unmatched(only_after, [*only_before, *_in_han_characters(source)]):
        return True
    return bool(_unmatched([number for number in lost if not number.may_be_spelled], _read(answer, after)))


def _ascii_digits(text: str) -> str:
    return _OTHER_DIGIT.sub(lambda found: _SEPARATORS.get(found[0]) or str(unicodedata.decimal(found[0])), text)


def _unmatched(numbers: list[_Number], others: list[_Number]) -> list[_Number]:
    known = {value for other in others for values in (other.values, *other.parts) for value in values}
    as_written, converted = _roughly(known, 1), _roughly((value for other in others for value in other.metric), 1)
    return [
        number
        for number in numbers
        if known.isdisjoint(number.values)
        and (not number.parts or any(map(known.isdisjoint, number.parts)))
        and as_written.isdisjoint(_roughly(number.metric))
        and converted.isdisjoint(_roughly(number.values))
    ]


def _roughly(values: Iterable[Decimal | float], margin: int = 0) -> set[int]:
    steps = (round(math.log(value, _STEP)) for value in values if 0 < value < 10**9)
    return {step + off for step in steps for off in range(-margin, margin + 1)}


def _read(text: str, wanted: Iterable[str]) -> list[_Number]:
    if not (wanted := set(wanted)):
        return []
    # A scale counts for every number of the text, as in "from 5 to 10 million".
    scales = {1, *(10**power for power, words in _SCALE_WORDS.items() if words.search(text))}
    scales |= {10**power for word, power in _THAI_SCALES.items() if word in text}
    scales |= {unit for han, unit in _HAN_UNITS.items() if han in text and unit > 1000}
    numbers = []
    for found in _NUMBER.finditer(text):
        if found[0] in wanted:
            following = text[found.end() : found.end() + 16]
            number = _number(found[0].strip(), following, scales)
            numbers.append(number._replace(metric=_in_metric_units(number.values, following)))
    return numbers


def _in_metric_units(values: set[Decimal], following: str) -> tuple[float, ...]:
    if _FAHRENHEIT.match(following):
        return tuple(abs(float(value) - 32) / 1.8 for value in values)
    factors = [factor for unit, each in _IMPERIAL_UNITS.items() if unit.search(following) for factor in each]
    return tuple(float(value) * factor for value in values for factor in factors)


def _number(written: str, following: str, scales: set[int]) -> _Number:
    digits = _PART.findall(written)
    parts = [{Decimal(part)} for part in digits]
    if len(written) > _MAX_AMOUNT_CHARS:
        return _Number({Decimal("".join(digits))}, parts, False)
    if _HAS_UNIT.search(written):
        # In Korean 5만 may also be "only 5", and 3조 "article 3".
        return _Number({_han_amount(written)}, parts if written[-1] in "만조" else [], True)
    amounts = _amounts(written)
    values = {amount * scale for amount in amounts for scale in scales}
    if re.fullmatch("0[0-9][0-5][05]", written):  # 0530 hours
        return _Number(values, [{Decimal(written[:2])}], True)
    hour = Decimal(digits[0])
    if hour <= 24 and (re.fullmatch(r"\d\d?:[0-5]\d|\d\d?\.[03]0", written) or _HOUR_FOLLOWS.match(following)):
        parts = [{hour % 12, hour % 12 + 12, hour}, *(part for part in parts[1:] if part != {0})]
        return _Number(values, parts, True)
    for amount in amounts:
        values |= _other_meanings(amount, following)
    spelled = len("".join(digits).strip("0")) <= _MAX_SPELLED_DIGITS or bool(_DATE.fullmatch(written))
    return _Number(values, parts if len(parts) > 1 else [], spelled)


def _amounts(written: str) -> set[Decimal]:
    """1,500 is fifteen hundred in English, and one and a half in German."""
    amounts = set()
    if _GROUPED.fullmatch(written):
        amounts.add(Decimal("".join(_PART.findall(written))))
    if found := re.fullmatch(r"(.+)([.,/])([0-9]+)", written):
        whole, mark, fraction = found.groups()
        if mark not in whole and _GROUPED.fullmatch(whole):
            whole = "".join(_PART.findall(whole))
            amounts.add(Decimal(whole) / (int(fraction) or 1) if mark == "/" else Decimal(f"{whole}.{fraction}"))
    # A telephone number may be grouped in any way.
    return amounts or {Decimal("".join(_PART.findall(written)))}


def _other_meanings(amount: Decimal, following: str) -> set[Decimal]:
    sign = following.lstrip()[:1]
    if sign == "折":  # 8折 and 75折 are 20% and 25% off
        return {100 - (amount * 10 if amount < 10 else amount)}
    if sign in ("割", "成"):  # tenths
        return {amount * 10}
    if _CENTURY.match(following):  # in the Nordic languages the 17th is the 1600s
        return {(amount - 1) * 100}
    if 1900 <= amount < 2100:  # a year: the '90s, or as it is counted in Thailand
        return {amount % 100, amount + _BUDDHIST_ERA}
    # With a word for million or billion that is not among the scales.
    return {amount / scale for scale in (10**6, 10**9) if amount >= scale}


def _in_han_characters(text: str) -> list[_Number]:
    """These can stand for a number of the other side. They need no match, since many are parts of ordinary words."""
    amounts = {_han_amount(found) for found in set(_HAN_NUMBER.findall(text)) if len(found) <= _MAX_AMOUNT_CHARS}
    return [_Number(amounts, [], True)]


def _han_amount(written: str) -> Decimal:
    """Of 3億5000万, 1만 5천 or 三百五十."""
    total = group = last = Decimal(0)
    largest = 0
    for piece in _PIECE.findall(written):
        unit = _HAN_UNITS.get(piece)
        if unit is None:
            in_digits = "".join(str(_HAN_DIGITS.get(character, character)) for character in piece)
            last = max(_amounts(in_digits)) if "," in piece else min(_amounts(in_digits))
        elif unit < 10_000:
            group, last = group + (last or 1) * unit, Decimal(0)
        else:
            total = (total + group + last) * unit if unit > largest else total + (group + last) * unit
            group, last, largest = Decimal(0), Decimal(0), max(largest, unit)
    return total + group + last
