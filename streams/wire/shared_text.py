"""A job whose text is stored only within its original event, with a note of where it is there.

The value is HEADER, the place, and then the job with an empty text.
"""

import json
import re
from struct import Struct

from streams.wire.avro import MARKER

# Like the header of an Avro schema that is not known, so that a release before this encoding stops instead of skipping.
HEADER = MARKER + b"text-at1"

_PLACE = Struct(">?II")  # whether it is a JSON string and not plain UTF-8; its start; its end
PREFIX_BYTES = len(HEADER) + _PLACE.size
# The closing quote is optional so that no attempt fails, which would have the same bytes searched again and again.
_JSON_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?')


def prefix(text: bytes, event: bytes) -> bytes | None:
    """HEADER and the place of `text` in `event`. None if it is not there, as when a field mapping decoded it."""
    if (start := event.find(text)) >= 0:
        return HEADER + _PLACE.pack(False, start, start + len(text))
    for string in _JSON_STRING.finditer(event):
        start, end = string.span()
        try:
            if end - start > len(text) and _unquoted(string[0]) == text:
                return HEADER + _PLACE.pack(True, start, end)
        except ValueError:  # the event is not JSON
            return None
    return None


def text_in(value: bytes, event: bytes) -> bytes:
    """The text that the prefix of `value` points to."""
    is_json, start, end = _PLACE.unpack_from(value, len(HEADER))
    if end > len(event):
        raise ValueError("a damaged job record")
    return _unquoted(event[start:end]) if is_json else event[start:end]


def _unquoted(string: bytes) -> bytes:
    return str(json.loads(string.decode())).encode("utf-8", "surrogatepass")
