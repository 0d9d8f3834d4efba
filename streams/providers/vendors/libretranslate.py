"""LibreTranslate."""

import html
import re
import sys

import httpx
import msgspec
from msgspec import Struct

from streams.core.calls import Failure, Limits, Request, Translated
from streams.providers.adapter import (
    Adapter,
    Endpoint,
    error_body,
    join_url,
    refused,
    suspect,
    vendor_url,
    without_none,
)
from streams.providers.transport import Reply

DEFAULT_URL = "https://libretranslate.com"

_SOURCES = {"zh-hans": "zh-Hans", "zh-hant": "zh-Hant", "fil": "tl"}
_REFERENCE = re.compile(r"&#?\w{1,32};?")


class _Detected(Struct):
    language: str | None = None


class _Answer(Struct, rename="camel"):
    translated_text: str | list[str]
    detected_language: _Detected | list[_Detected] | None = None


class LibreTranslate(Adapter):
    # Every limit is the operator's choice, and each text of a batch counts as one request anyway.
    most = Limits(max_texts=sys.maxsize, max_text=sys.maxsize, max_request=sys.maxsize)
    default_texts = 1
    sources = _SOURCES
    targets = _SOURCES | {"pt-br": "pt-BR"}

    def prepare(self, secret: str) -> None:
        self._key = secret or None
        url = join_url(vendor_url(self.settings, DEFAULT_URL, secret), "/translate")
        # Errors have no code, and their wording follows this header.
        self._endpoint = Endpoint(url, {"Accept-Language": "en"})

    def build(self, request: Request) -> httpx.Request | Failure:
        texts = [item.text for item in request.items]
        if request.source is None and len(texts) > 1:
            # Reported as a failure, because a failed batch is split and its parts are sent alone.
            return Failure("fixable", "batch_needs_source", "LibreTranslate detects one language for a whole batch.")
        body = without_none(
            q=texts if len(texts) > 1 else texts[0],
            source=self.source(request.source) if request.source else "auto",
            target=self.target(request.target),
            format=request.format,
            api_key=self._key,
        )
        return self._endpoint.post(msgspec.json.encode(body))

    def read(self, reply: Reply, request: Request) -> Translated | Failure:
        answer = msgspec.json.decode(reply.body, type=_Answer)
        texts = [answer.translated_text] if isinstance(answer.translated_text, str) else answer.translated_text
        if request.format == "text" and any(map(_lost_an_entity, (item.text for item in request.items), texts)):
            return suspect("entities_decoded", "LibreTranslate decoded what only looked like an HTML entity.", reply)
        found = answer.detected_language
        detected = None if found is None else [one.language for one in (found if isinstance(found, list) else [found])]
        return Translated(texts, detected)

    def refusal(self, reply: Reply) -> Failure:
        return refused(reply, error_body(reply).get("error"))


def _lost_an_entity(source: str, text: str) -> bool:
    """The server unescapes even plain text, so that the `&copy=2` of a URL comes back as `©=2`."""
    gone = set(_REFERENCE.findall(source)).difference(_REFERENCE.findall(text))
    return any(html.unescape(reference) != reference for reference in gone)
