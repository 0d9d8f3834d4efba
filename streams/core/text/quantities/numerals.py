"""Find the numbers of a text, in any digits, and read what they may be worth."""

import re
import unicodedata
from decimal import Decimal

_HAN_DIGITS = {han: value for value, han in enumerate("〇一二三四五六七八九")} | {"零": 0, "两": 2, "兩": 2}
_HAN_UNITS = {
    han: 10**power
    for power, row in {1: "十십", 2: "百백", 3: "千천", 4: "万萬만", 8: "亿億억", 12: "兆조"}.items()
    for han in row
}
_UNIT, _HAN = f"[{''.join(_HAN_UNITS)}]", f"[{''.join(_HAN_DIGITS)}]"
_PLAIN = r"[0-9]++(?:/[0-9](?![0-9/]))?+(?:[.,:'][0-9]++| [0-9]{3}(?![0-9]))*+"
_HAN_SCALE = rf"(?: ?[多余餘]?(?!千[克米瓦]|百分){_UNIT}++)"
NUMBER = re.compile(rf"({_PLAIN}(?:{_HAN_SCALE}(?: ?{_PLAIN}{_HAN_SCALE})*+(?: ?{_PLAIN})?)?)")
HAN_NUMBER = re.compile(rf"(?<![0-9])(?!百分之)((?:{_HAN}|[十百千])(?:{_HAN}|{_UNIT})*)")
IN_HAN = re.compile(f"{_UNIT}|{_HAN}")
PART = re.compile("[0-9]+")
_PIECE = re.compile(rf"{_PLAIN}|{_HAN}+|{_UNIT}")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:\D[0-9]{2})*(?:\D[0-9]{3})+|[0-9]+")
_FRACTION = re.compile(r"(.+)([.,/])([0-9]+)")

_LETTER = r"[A-Za-zÀ-ɏͰ-ӿ\u05d0-\u05ea\u0620-\u064a\u0671-\u06d3\u0900-\u0963\u0980-\u0bff\u1e00-\u1fff]"
WORD_EDGE = rf"(?!(?<={_LETTER}){_LETTER})"  # not within a word, in the scripts that part their words

_OTHER_DIGIT = re.compile(r"[^\D0-9]|(?<=\d)(?:[٫٬．：’](?=\d)|，(?=\d{3}(?!\d)))")
_SEPARATORS = {"٫": ".", "٬": ",", "．": ".", "，": ",", "：": ":", "’": "'"}
_QUARTERS = {"¼": ".25", "½": ".5", "¾": ".75", "1/4": ".25", "1/2": ".5", "3/4": ".75"}
_MIXED_FRACTION = re.compile(r"(?:(?<=[0-9]) )?([¼½¾])|(?<=[0-9]) (1/[24]|3/4)(?![0-9/])")
_NO_ZERO = re.compile(r"\.(?<![^\s$€£(].)(?=[0-9])")
_NO_CENTS = re.compile(r"[,.](?<=[0-9].)[-–—]{1,2}(?![0-9])")
_CENTS_AFTER_SIGN = re.compile(r"€(?<=[0-9]€)([0-9]{2})(?![0-9€])")


def in_plain_digits(text: str) -> str:
    """With ASCII digits, and with 1½, .75, `10,-` and 19€99 as decimals. "24/7" is a word."""
    if not text.isascii():
        text = _OTHER_DIGIT.sub(lambda found: _SEPARATORS.get(found[0]) or str(unicodedata.decimal(found[0])), text)
        text = _CENTS_AFTER_SIGN.sub(r",\1€", re.sub("[\u200e\u200f\u061c]", "", text))
    if not text.isascii() or "/" in text:
        text = _MIXED_FRACTION.sub(lambda found: _QUARTERS[found[1] or found[2]], text)
    return _NO_CENTS.sub("", _NO_ZERO.sub("0.", text)).replace("24/7", "")


def values_of(written: str) -> list[Decimal]:
    """1,500 is fifteen hundred in English, and one and a half in German. The larger comes first."""
    if written.isascii() and written.isdigit():
        return [Decimal(written)]
    if IN_HAN.search(written):
        return [_han_value(written)]
    digits = "".join(PART.findall(written))
    values = [Decimal(digits)] if _GROUPED.fullmatch(written) else []
    if found := _FRACTION.fullmatch(written):
        whole, mark, fraction = found.groups()
        if mark not in whole and _GROUPED.fullmatch(whole):
            whole = digits[: -len(fraction)]
            values.append(Decimal(whole) / (int(fraction) or 1) if mark == "/" else Decimal(f"{whole}.{fraction}"))
    # A telephone number may be grouped in any way.
    return values or [Decimal(digits)]


def _han_value(written: str) -> Decimal:
    """Of 3億5000万, 1만 5천 or 三百五十."""
    total = group = last = Decimal(0)
    largest = 0
    for piece in _PIECE.findall(written):
        unit = _HAN_UNITS.get(piece)
        if unit is None:
            in_digits = "".join(str(_HAN_DIGITS.get(character, character)) for character in piece)
            last = values_of(in_digits)[0 if "," in piece else -1]
        elif unit < 10_000:
            group, last = group + (last or 1) * unit, Decimal(0)
        else:
            total = (total + group + last) * unit if unit > largest else total + (group + last) * unit
            group, last, largest = Decimal(0), Decimal(0), max(largest, unit)
    return total + group + last
