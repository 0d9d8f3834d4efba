"""The size of a text, as providers count it. A lone surrogate counts like any other code point."""

from json.encoder import encode_basestring

from streams.core.calls import Unit


def measure(text: str, unit: Unit) -> int:
    if unit == "chars" or text.isascii():
        return len(text)
    if unit == "utf8":
        return len(text.encode("utf-8", "surrogatepass"))
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def escaped_bytes(text: str) -> int:
    """Bytes that the text adds to a UTF-8 JSON array: escapes, both quotes and a comma."""
    return measure(encode_basestring(text), "utf8") + 1
