"""How a program reads the arguments of a message: by their order, or past ICU's apostrophes."""

import re
from collections.abc import Iterable

from streams.core.text.families import UNNUMBERED

_IN_ORDER = re.compile(rf"{UNNUMBERED}|\{{(?:![rsa])?(?::[^{{}}]*)?\}}", re.VERBOSE)
# POSIX and Apple let these be numbered. Go's %v and Python's %r show a language that does not.
_NUMBERABLE = re.compile(r"%[-+#0-9.]*(?:hh?|ll?|[zjt])?[diufsxXgc@]")
_DATE_FIELD = re.compile("%-?[YymHMBI]")

ICU_MESSAGE = re.compile(r"\{\s*\w+\s*,\s*(?:plural|select|number|date|time|duration|ordinal|spellout)")
_ICU_QUOTED = re.compile(r"''|'[{}#](?:[^']|'')*+'?")


def in_order(placeholders: list[str]) -> list[str]:
    """Those that take the next argument, whichever that is."""
    if any(map(_DATE_FIELD.fullmatch, placeholders)):
        return []  # a date format, whose %d is the day wherever it stands
    return [each for each in placeholders if _IN_ORDER.fullmatch(each)]


def with_numbers(hidden: Iterable[tuple[str, str]]) -> dict[str, str] | None:
    """`%1$d` for `%d`, by token, given each token of a text with its original. None unless all can be numbered."""
    numbered: dict[str, str] = {}
    for token, original in hidden:
        if "%" in original and original != "%%":
            # Of two that share a token, nobody can tell which went where.
            if token in numbered or not _NUMBERABLE.fullmatch(original):
                return None
            numbered[token] = f"%{len(numbered) + 1}${original[1:]}"
    return numbered


def without_quoted(message: str) -> str:
    """In ICU an apostrophe before a brace or a # makes plain text of all up to the next apostrophe."""
    return _ICU_QUOTED.sub(" ", message)
