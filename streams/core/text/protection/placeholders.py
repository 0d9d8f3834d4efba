"""Find what a program will later fill in or interpret, and which a translation must therefore keep."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Literal, NamedTuple, TypeAlias, get_args

from streams.core.text.protection.families import FAMILIES, FIRST_CHARACTERS, FLUENT_VALUE, PRINTF

# A `value` may move within a translation, and so may a `likely` one, whose family is not certain. The others are the
# frame of a plural or select message and keep their order: `{n, plural, one {` opens, `} other {` is a branch, `}}`
# closes, and `frame` is the token for any of them.
Kind: TypeAlias = Literal["value", "likely", "open", "branch", "close", "frame"]
FRAME = ("open", "branch", "close", "frame")

_SELECTOR = r"=?[\w-]{1,64}\s{0,64}\{"
_VARIANT = r"\r?\n\s{0,64}\*?\[\ ?[\w.-]{1,64}\ ?\]\ {0,8}"
_ANYWHERE = rf"""
    (?P<icu>\{{\s*\w+\s*,\s*(?:plural|selectordinal|select)\s*,\s*(?:offset:\s*\d+\s+)?{_SELECTOR})
  | (?P<fluent>\{{\s{{0,64}}{FLUENT_VALUE}\ {{0,4}}->\ {{0,4}}{_VARIANT})
  | (?P<frame>\{{\#[0-9]+\}})
  | (?P<value>{" | ".join(family.pattern for family in FAMILIES if family.certain)})
  | (?P<likely>{" | ".join(family.pattern for family in FAMILIES if not family.certain)})
"""
_ANYWHERE = rf"(?=[{FIRST_CHARACTERS}])(?:{_ANYWHERE})"
_OUTSIDE = re.compile(_ANYWHERE, re.VERBOSE)
_INSIDE = {
    "icu": re.compile(rf"{_ANYWHERE} | \# | (?P<branch>\}}\s*{_SELECTOR}) | (?P<close>\}}\s*\}})", re.VERBOSE),
    "fluent": re.compile(rf"{_ANYWHERE} | (?P<branch>{_VARIANT}) | (?P<close>\r?\n\s{{0,64}}\}})", re.VERBOSE),
}
_KINDS: dict[str | None, Kind] = {None: "value", "icu": "open", "fluent": "open"}
_KINDS |= {kind: kind for kind in get_args(Kind)}
# An apostrophe is too common to search from, and only counts before a brace.
_START = re.compile(rf"[{FIRST_CHARACTERS.replace(chr(39), '')}}}]")
_CLOSING_CODE = re.compile(r"\[/([\w-]{1,31})\]")
_DOLLARS = re.compile(r"\$ ?[0-9]")
_ABOUT_MONEY = re.compile(
    r"\b(?:costs?|price[sd]?|pa(?:y|ys|id)|sav(?:e|ed|ings?)|spen[dt]|fees?|tips?|deals?|worth|cheap|donat\w+|dollars?"
    r"|discount|charged?|refund(?:ed)?|credit(?:ed)?|balance|[mb]illion|trillion)\b"
    r"|\b(?:only|just|was|now|under|over|between) \$|\$[0-9] (?:off|each|per|an?|or (?:more|less)|extra)\b"
    r"|(?:^|from |: )\$1 to \$2|\$1(?: or | ?[-–] ?)\$2",
    re.IGNORECASE,
)
_STANDS_FOR_A_NAME = re.compile(
    r"\b(?:hi|hello|hey|dear|welcome(?: back| to)?|thanks|thank you|user|file|page|folder|error|delete|edit|open|by)"
    r"""[,:]? \$1|["“'‘«]\$1["”'’»]|\$1['’]s\b|(?:^|[.!?] )\$1 (?:[a-z]{2,20}ed|has|sent|wants|left|does|is not)\b""",
    re.IGNORECASE,
)


class Placeholder(NamedTuple):
    begin: int
    end: int
    kind: Kind


def placeholders_in(text: str) -> list[Placeholder]:
    if not (start := _START.search(text)):
        return []
    matches, messages, position = [], [_OUTSIDE], max(start.start() - 1, 0)
    while found := messages[-1].search(text, position):
        if found.lastgroup in _INSIDE:
            messages.append(_INSIDE[found.lastgroup])
        elif found.lastgroup == "close":
            messages.pop()
        position = found.end()
        matches.append(found)
    if any(found.lastgroup == "likely" for found in matches):
        return list(_in_context(text, matches))
    return [Placeholder(found.start(), found.end(), _KINDS[found.lastgroup]) for found in matches]


def _in_context(text: str, matches: list[re.Match[str]]) -> Iterator[Placeholder]:
    """Decide those that only the rest of the text can tell."""
    numbers = {int(found["qt"].lstrip("L")) for found in matches if found["qt"]}
    unused = next(number for number in count(1) if number not in numbers)
    closed = set(_CLOSING_CODE.findall(text))
    has_printf = any(found["value"] and PRINTF.fullmatch(found[0]) for found in matches)
    has_prices = not _are_arguments([int(found["dollar"]) for found in matches if found["dollar"]], text)
    for found in matches:
        begin, end = found.span()
        if found["dollar"] and has_prices:
            continue
        if found["qt"] and int(found["qt"].lstrip("L")) >= unused:
            continue  # Qt counts from %1, and a lone %20 is Turkish for 20%
        if found["opens"] and found["opens"] not in closed:
            continue  # [sic]
        if has_printf and found["word"] and found["word"][0] in "sd":
            end = begin + 2  # the %s of "%sclick here%s"
        yield Placeholder(begin, end, _KINDS[found.lastgroup])


def _are_arguments(dollars: list[int], text: str) -> bool:
    """Whether $1, $2 and so on are placeholders. In doubt they are prices, which another check looks after."""
    if not dollars or max(dollars) != len(set(dollars)) or len(dollars) != len(_DOLLARS.findall(text)):
        return False
    return not _ABOUT_MONEY.search(text) and (2 in dollars or bool(_STANDS_FOR_A_NAME.search(text)))


def uncuttable(text: str) -> Iterator[tuple[int, int]]:
    """Each placeholder, and each complete outermost message: half of one would mean nothing to a provider."""
    opened: list[int] = []
    for begin, end, kind in placeholders_in(text):
        if kind == "open":
            opened.append(begin)
        elif kind == "close":
            first = opened.pop()
            if not opened:
                begin = first
        yield begin, end
