"""A team's SQL statement with `:name` parameters."""

import re
from collections.abc import Sequence

from msgspec import Struct

# SQLAlchemy's `text` takes `:id::int` for the parameter `:i`, and finds parameters in strings and comments.
_TOKENS = re.compile(
    r"""(?P<skipped> \b[eE]'(?:[^'\\]|\\.|'')*' | '[^']*' | --[^\n]* | /\*.*?\*/ | (?P<tag>\$\w*\$).*?(?P=tag) )
    | "[^"]*" | :: | (?<![\w$])\$[0-9]+ | (?<!\w):(?P<name>[^\W\d]\w*)""",
    re.VERBOSE | re.DOTALL,
)
_WORD = r'(?:"[^"]*"|`[^`]*`|\[[^]]*]|\w+)'
_NAME = rf"(?:{_WORD}\.)*({_WORD})"
_COLUMN_EQUALS = re.compile(rf"(?<=[\s(])({_NAME})\s*=\s*\Z")
_WRITTEN = re.compile(rf"\b(?:update(?:\s+only|\s+or\s+\w+)?|into|delete\s+from)\s+{_NAME}", re.IGNORECASE)
_CALLED = re.compile(rf"\bselect\s+(?:\*\s*from\s+)?{_NAME}", re.IGNORECASE)


class Statement(Struct, frozen=True):
    """`pieces` has the SQL before, between and after the parameters.

    A name that is used twice is two parameters, since PostgreSQL gives each parameter one type.
    """

    pieces: Sequence[str]
    names: Sequence[str]


def parse(sql: str) -> Statement:
    pieces, names, start = [], [], 0
    for token in _TOKENS.finditer(sql):
        if token["name"]:
            pieces.append(sql[start : token.start()])
            names.append(token["name"])
            start = token.end()
    return Statement([*pieces, sql[start:]], names)


def false_parameters(sql: str) -> list[tuple[str, str | None]]:
    """What only looks like a parameter: `$1`, and `':name'` with its name."""
    found = (re.fullmatch(r"\$[0-9]+|':(\w+)'", token[0]) for token in _TOKENS.finditer(sql))
    return [(each[0], each[1]) for each in found if each]


def with_backticks(sql: str) -> str:
    """SQLite takes an unknown name in double quotes for a string, but not one in backticks."""
    return _TOKENS.sub(lambda token: f"`{token[0][1:-1]}`" if token[0].startswith('"') else token[0], sql)


def compared_column(piece: str) -> str | None:
    """The column, if the SQL before a parameter ends in `column =`."""
    return found[1] if (found := _COLUMN_EQUALS.search(piece)) else None


def target_of(sql: str) -> str:
    """The table that the main statement writes, or the function that it calls."""
    outer = _TOKENS.sub(lambda token: " " if token["skipped"] else token[0], sql)
    while (flatter := re.sub(r"\([^()]*\)", " ", outer)) != outer:
        outer = flatter
    found = _WRITTEN.search(outer) or _CALLED.search(outer)
    return found[1].strip('"`[]').lower() if found else "sink"
