"""The part of a text that is there to be translated."""

import re

from streams.core.calls import Format
from streams.core.text.markup import is_untranslatable, pair_up, tags_in, unescape
from streams.core.text.placeholders import placeholders_in

_ADDRESS = re.compile(r"(?:https?://|www\.)[!-~]+")


def prose_of(text: str, format: Format) -> str:
    """The text with one space for each run of white space, tags and protected spans, and with entities decoded."""
    spans = [(begin, end) for begin, end, _ in placeholders_in(text)]
    if format == "html" and "<" in text:
        tags = tags_in(text)
        pairs = pair_up(tags)
        for index, tag in enumerate(tags):
            whole = index in pairs and (tag.name in ("code", "pre", "kbd") or is_untranslatable(text, tag))
            spans.append((tag.begin, tags[pairs[index]].end if whole else tag.end))
    parts, position = [], 0
    for begin, end in sorted(spans):
        parts.append(text[position:begin])
        position = max(position, end)
    text = _ADDRESS.sub(" ", " ".join([*parts, text[position:]]))
    return " ".join((unescape(text) if format == "html" else text).split())
