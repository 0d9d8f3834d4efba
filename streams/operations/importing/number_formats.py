"""A value as its cell shows it, for the formats that look alike on every computer: digits and fixed text."""

import re
from decimal import Decimal

_PIECE = re.compile(
    r"""(?P<digit>[0#])|(?P<point>\.)|"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|(?P<plain>[-+()/:$€£¥ ])"""
    r"|_.|\[(?:Black|Blue|Cyan|Green|Magenta|Red|White|Yellow|Color ?\d+)\]"
    r"|(?P<general>General|@)|(?P<end>;)|(?P<other>.)",
    re.IGNORECASE | re.DOTALL,
)


def shown(number: float, number_format: str) -> str | None:
    """None for any other format, such as a percentage or one with separators, and for one that hides digits."""
    digits = format(Decimal(f"{abs(number):.15g}"), "f")
    sign = "-" if number < 0 else ""
    pieces: list[tuple[str, str]] = []
    for piece in _PIECE.finditer(number_format):
        kind = piece.lastgroup
        if kind == "other" or (kind == "end" and number <= 0):
            return None
        if kind == "end":
            break
        if kind:
            pieces.append((kind, piece[kind]))
    kinds = [kind for kind, _ in pieces]
    if "general" in kinds:
        return sign + "".join(digits if kind == "general" else text for kind, text in pieces)
    if "digit" not in kinds or kinds.count("point") > 1 or ("plain", "/") in pieces:  # that would be a fraction
        return None
    point = kinds.index("point") if "point" in kinds else len(kinds)
    whole, _, fraction = digits.partition(".")
    if len(fraction) > kinds[point:].count("digit"):
        return None
    before = _filled([(kind, text[::-1]) for kind, text in reversed(pieces[:point])], whole.lstrip("0")[::-1])
    return sign + before[::-1] + _filled(pieces[point:], fraction)


def shown_text(text: str, number_format: str) -> str:
    """The last section of a format is the one for texts, if it has an @, as in "INV-"@."""
    if "@" not in number_format:
        return text
    pieces: list[tuple[str, str]] = []
    for piece in _PIECE.finditer(number_format):
        if piece.lastgroup == "end":
            pieces = []
        elif piece.lastgroup:
            pieces.append((piece.lastgroup, piece[piece.lastgroup]))
    if ("general", "@") not in pieces or any(kind == "other" for kind, _ in pieces):
        return text
    return "".join(text if kind == "general" else fixed for kind, fixed in pieces)


def _filled(pieces: list[tuple[str, str]], digits: str) -> str:
    """Away from the decimal point. The last place takes all the digits that are left."""
    places = sum(kind == "digit" for kind, _ in pieces)
    if not places:
        return digits + "".join(text for _, text in pieces)
    texts, at = [], 0
    for kind, text in pieces:
        if kind == "digit":
            at += 1
            texts.append(digits[at - 1 : None if at == places else at] or text.strip("#"))
        else:
            texts.append(text)
    return "".join(texts)
