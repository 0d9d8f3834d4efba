"""Whether an answer has kept what a program reads in its source: placeholders and tags."""

import re
from collections import Counter

from streams.core.calls import Format
from streams.core.text.markup import Tag, attributes, pair_up, tags_in
from streams.core.text.placeholders import placeholders_in

MESSAGES = {
    "placeholders_changed": "The answer has lost or altered a placeholder.",
    "tags_changed": "The answer has lost or altered a tag.",
}

# Providers translate these, or set them for the target language.
_FREE_ATTRIBUTES = re.compile("alt|title|placeholder|label|value|content|summary|abbr|aria-.*|dir|(?:xml:)?lang")


def damage(source: str, output: str, format: Format) -> str | None:
    """A key of MESSAGES, or None."""
    if ("{" in source or "%" in source or "{" in output or "%" in output) and (
        _placeholders(source) != _placeholders(output)
    ):
        return "placeholders_changed"
    if ("<" in source or "<" in output) and _tags_changed(source, output, format):
        return "tags_changed"
    return None


def _placeholders(text: str) -> tuple[Counter[str], list[str]]:
    values: Counter[str] = Counter()
    frame = []
    for begin, end, kind in placeholders_in(text):
        if kind == "value":
            values[text[begin:end]] += 1
        else:
            frame.append("".join(text[begin:end].split()))
    return values, frame


def _tags_changed(source: str, output: str, format: Format) -> bool:
    before, after = tags_in(source), tags_in(output)
    if format == "text":
        # Here <your name> is prose. Only what is also closed somewhere is taken for markup.
        closed = {tag.name for tag in before + after if tag.kind == "close"}
        before, after = ([tag for tag in tags if tag.name in closed] for tags in (before, after))
    if Counter(_identity(source, tag) for tag in before) != Counter(_identity(output, tag) for tag in after):
        return True
    return len(pair_up(after)) < len(pair_up(before))


def _identity(text: str, tag: Tag) -> object:
    """What stays the same when a provider parses a tag and writes it out again."""
    if tag.kind == "opaque":
        return "".join(text[tag.begin : tag.end].split())
    if tag.kind == "close":
        return tag.name, None
    return tag.name, frozenset(
        (name, value) for name, value in attributes(text, tag).items() if not _FREE_ATTRIBUTES.fullmatch(name)
    )
