"""Makes what a provider said safe to store."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from urllib.parse import unquote, urlsplit

import msgspec

from streams.config.templates import leaves
from streams.core.calls import Failure

MAX_MESSAGE_CHARS = 1000
MAX_ANSWER_CHARS = 100_000
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_SECRET_NAME = re.compile("auth|cookie|credential|key|pass|secret|session|sig|token", re.IGNORECASE)
_PUBLIC_HEADERS = ("accept", "accept-language", "content-type", "host", "user-agent")
_PART = re.compile(r'[^\s;,="]+')


def scrubbed(failure: Failure, secrets: Iterable[str]) -> Failure:
    # Longest first, in case one secret contains another.
    patterns = [_pattern(secret) for secret in sorted(filter(None, secrets), key=len, reverse=True)]
    message = _clean(failure.message, patterns, MAX_MESSAGE_CHARS)
    answer = failure.answer and _clean(failure.answer, patterns, MAX_ANSWER_CHARS)
    return msgspec.structs.replace(failure, message=message, answer=answer)


def url_secrets(url: str | None, proxy: str | None) -> list[str]:
    """A proxy's password, and the values in a query that are long enough to be a token and not a version."""
    values = [pair.partition("=")[2] for pair in urlsplit(url or "").query.split("&")]
    return [unquote(urlsplit(proxy or "").password or ""), *(unquote(value) for value in values if len(value) >= 16)]


def template_secrets(headers: Mapping[str, str], body: object) -> list[str]:
    """What may be a secret in `headers` and `body`. A short value under a plain name is more likely a word."""
    in_body = [(path.rpartition(".")[2], value) for path, value in leaves(body) if isinstance(value, str)]
    secrets = []
    for name, value in (*headers.items(), *(each for each in in_body if _SECRET_NAME.search(each[0]))):
        if name.lower() not in _PUBLIC_HEADERS and not (value.startswith("{") and value[1:-1].isidentifier()):
            # A server may quote the token without its `Bearer`, or one cookie of several.
            parts = {value.strip(), *_PART.findall(value)} - {"Basic", "Bearer", "Token"}
            secrets += [part for part in parts if len(part) >= (4 if _SECRET_NAME.search(name) else 8)]
    return secrets


@lru_cache(maxsize=64)
def _pattern(secret: str) -> re.Pattern[str]:
    """A server may quote a secret as it came, in a URL, or in JSON, which a gateway may wrap in JSON again."""

    def spellings(char: str) -> str:
        if char.isalnum():
            return char
        return rf"(?:\\{{0,7}}{re.escape(char)}|(?i:%{ord(char):02x}|\\{{1,4}}u{ord(char):04x}))"

    return re.compile("".join(map(spellings, secret)))


def _clean(text: str, patterns: list[re.Pattern[str]], max_chars: int) -> str:
    # Before the cut, which could otherwise leave the start of a secret behind.
    for pattern in patterns:
        text = pattern.sub("***", text)
    return _UNSTORABLE.sub("\ufffd", text[:max_chars])
