"""The part of a text that is there to be translated."""

from streams.core.calls import Format
from streams.core.text.markup import tags_in, unescape
from streams.core.text.protection.protected import protected_in


def prose_of(text: str, format: Format) -> str:
    """The text with one space for each run of white space, tags and protected spans, and with entities decoded."""
    protected = protected_in(text, format)
    spans = [(begin, end) for begin, end, _ in protected] if protected else []
    if spans and "$" in text:  # only English words tell $1 from a price, so a text and its answer both keep it
        spans = [(begin, end) for begin, end in spans if not (text[begin] == "$" and text[begin + 1 : end].isdigit())]
    if format == "html" and "<" in text:
        spans += [(tag.begin, tag.end) for tag in tags_in(text)]
    if spans:
        parts, position = [], 0
        for begin, end in sorted(spans):
            parts.append(text[position:begin])
            position = max(position, end)
        text = " ".join([*parts, text[position:]])
    return " ".join((unescape(text) if format == "html" else text).split())
