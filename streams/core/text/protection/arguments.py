"""How a program reads the arguments of a message: by their order, or past ICU's apostrophes."""

import re
from collections.abc import Iterable
from itertools import count

from streams.core.text.protection.families import UNNUMBERED

_IN_ORDER = re.compile(rf"%%|{UNNUMBERED}|\{{(?:![rsa])?(?::[^{{}}]*)?\}}", re.VERBOSE)
# POSIX and Apple let these be numbered. Go's %v and Python's %r show a language that does not.
_NUMBERABLE = re.compile(r"%[-+#0-9.]*(?:hh?|ll?|[zjt])?[diufsxXgc@]")
_DIRECTIVE = re.compile(f"%%|{_NUMBERABLE.pattern}")
NUMBERED = re.compile(r"%[0-9]+\$")
_DATE_FIELD = re.compile("%-?[YymHMBI]")

ICU_MESSAGE = re.compile(r"\{\s*\w+\s*,\s*(?:plural|select|number|date|time|duration|ordinal|spellout)")
_ICU_QUOTED = re.compile(r"''|'[{}#](?:[^']|'')*+'?")


def takes_next_argument(placeholder: str) -> bool:
    return placeholder != "%%" and _IN_ORDER.fullmatch(placeholder) is not None


def order_changed(source: str, output: str, placeholders: list[str]) -> bool:
    """Whether those of the source's placeholders that have no number stand in another order."""
    unnumbered = set(filter(takes_next_argument, placeholders))
    # In a date format, %d is the day wherever it stands.
    if len(unnumbered) < 2 or any(map(_DATE_FIELD.fullmatch, placeholders)):
        return False
    before, after = ([each for each in _IN_ORDER.findall(text) if each in unnumbered] for text in (source, output))
    return before != after


def numbered_like(output: str, source: str) -> str:
    """The source with its directives numbered, if that is how the output has them and all can be."""
    if NUMBERED.search(output) and not NUMBERED.search(source) and "%" not in _DIRECTIVE.sub("", source):
        numbers = count(1)
        return _DIRECTIVE.sub(lambda found: "%%" if found[0] == "%%" else f"%{next(numbers)}${found[0][1:]}", source)
    return source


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
    return _ICU_QUOTED.sub("’", message)
