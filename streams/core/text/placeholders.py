"""Find what a program will later fill in or interpret, and which a translation must therefore keep."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

# A `value` may move within a translation. The others are the frame of an ICU plural or select message and keep their
# order: `{n, plural, one {` opens, `} other {` is a branch, `}}` closes, and `frame` is the token for any of them.
Kind: TypeAlias = Literal["value", "open", "branch", "close", "frame"]

# Every repeat is bounded or stops at the next brace, which keeps a scan linear.
_SELECTOR = r"=?[\w-]{1,64}\s{0,64}\{"
_ANYWHERE = rf"""
    (?P<open>\{{\s*\w+\s*,\s*(?:plural|selectordinal|select)\s*,\s*(?:offset:\s*\d+\s+)?{_SELECTOR})
  | (?P<frame>\{{\#[0-9]+\}})
  | \{{\{{\{{[^{{}}\n]{{1,200}}\}}\}}\}} | \{{\{{[^{{}}\n]{{1,200}}\}}\}}         # Mustache, Jinja, i18next
  | \{{%[^{{}}\n]{{1,200}}%\}}
  | [$%]\{{[^\W\d][\w.:-]{{0,100}}\}}                                            # shell, JavaScript, Ruby
  | \{{(?:\$?\w[\w.\[\]-]{{0,100}})?(?:![rsa])?(?::[^{{}}\s]{{1,40}})?\}}        # Python, .NET, Java, ICU
  | \{{\ ?\$?\w{{1,100}}\ ?(?:,\ ?(?:number|date|time|duration|ordinal|spellout|-?[0-9])[^{{}}\n]{{0,60}})?\}}
  | %(?:\(\w{{1,100}}\)|[0-9]{{1,2}}\$)[-+\#]?[0-9]{{0,3}}(?:\.[0-9]{{1,2}})?l{{0,2}}[a-zA-Z@]
  # Bare printf, but not "50% off", "100%sure" or the "%d0" of a URL.
  | %(?<![0-9]%)[-+\#]?[0-9]{{0,2}}(?:\.[0-9]{{1,2}})?l{{0,2}}[sdifu@](?![A-Za-z0-9])
"""
_OUTSIDE = re.compile(rf"(?=[{{%$])(?:{_ANYWHERE})", re.VERBOSE)
_IN_MESSAGE = re.compile(rf"{_ANYWHERE} | \# | (?P<branch>\}}\s*{_SELECTOR}) | (?P<close>\}}\s*\}})", re.VERBOSE)
_KINDS: dict[str | None, Kind] = {None: "value", "open": "open", "branch": "branch", "close": "close", "frame": "frame"}


class Placeholder(NamedTuple):
    begin: int
    end: int
    kind: Kind


def placeholders_in(text: str) -> Iterator[Placeholder]:
    if "{" not in text and "%" not in text:
        return
    position = depth = 0
    while found := (_IN_MESSAGE if depth else _OUTSIDE).search(text, position):
        kind = _KINDS[found.lastgroup]
        depth += (kind == "open") - (kind == "close")
        position = found.end()
        yield Placeholder(found.start(), position, kind)


def uncuttable(text: str) -> Iterator[tuple[int, int]]:
    """Each placeholder, and each complete outermost ICU message: half of one would mean nothing to a provider."""
    opened: list[int] = []
    for begin, end, kind in placeholders_in(text):
        if kind == "open":
            opened.append(begin)
        elif kind == "close":
            first = opened.pop()
            if not opened:
                begin = first
        yield begin, end
