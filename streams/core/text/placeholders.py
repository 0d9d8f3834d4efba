"""Find what a program will later fill in or interpret, and which a translation must therefore keep."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Literal, NamedTuple, TypeAlias, get_args

from streams.core.text.families import FAMILIES, FIRST_CHARACTERS, FLUENT_VALUE, PRINTF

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
    for found in matches:
        begin, end = found.span()
        if found["qt"] and int(found["qt"].lstrip("L")) >= unused:
            continue  # Qt counts from %1, and a lone %20 is Turkish for 20%
        if found["opens"] and found["opens"] not in closed:
            continue  # [sic]
        if has_printf and found["word"] and found["word"][0] in "sd":
            end = begin + 2  # the %s of "%sclick here%s"
        yield Placeholder(begin, end, _KINDS[found.lastgroup])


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
