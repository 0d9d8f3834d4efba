"""A failure event as it may be kept: byte for byte, but for its secrets."""

import re
from collections.abc import Mapping
from typing import Any

from streams.core.job import Header, Original

_CREDENTIAL = re.compile(r"authorization|cookie|passw|secret|credential|token|(?:api|subscription|auth)[-_.]?key", re.I)
_REMOTE_JOB_KEY = re.compile(rb'("remote_job_key"\s*:\s*")(?:[^"\\]|\\.)*+')
# The same in JSON that is inside a string, where every quote and backslash has one more backslash before it.
_QUOTED_REMOTE_JOB_KEY = re.compile(rb'(\\"remote_job_key\\"\s*:\s*\\")(?:[^"\\]|\\\\\\?.|\\[^"])*+')
_MASK = b"[redacted]"


def redacted(original: Original, event: Mapping[str, Any]) -> Original:
    value = original["value"]
    masked = 0
    if value and b"remote_job_key" in value:
        for pattern in (_REMOTE_JOB_KEY, _QUOTED_REMOTE_JOB_KEY):
            value, count = pattern.subn(rb"\1" + _MASK, value)
            masked += count
    if value and not masked and isinstance(document := event.get("document"), dict):
        secret = document.get("remote_job_key")
        if secret and isinstance(secret, str):
            raw = secret.encode("utf-8", "surrogatepass")
            value = value.replace(raw, b"*" * len(raw))  # of the same length, so that Avro stays readable
    headers: list[Header] = [
        {"key": header["key"], "value": _MASK} if _CREDENTIAL.search(header["key"]) else header
        for header in original["headers"]
    ]
    return {"key": original["key"], "value": value, "headers": headers}
