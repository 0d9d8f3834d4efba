"""Azure AI Translator, text API v3."""

import re
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Annotated

import httpx
import msgspec
from msgspec import Meta, Struct

from streams.core.calls import Failure, Limits, Request, Translated
from streams.providers.adapter import Adapter, Endpoint, as_object, error_body, join_url, refused, vendor_url
from streams.providers.languages import EUROPEAN_PORTUGUESE
from streams.providers.transport import Reply

DEFAULT_URL = "https://api.cognitive.microsofttranslator.com"

_SOURCES = {
    "zh-hans": "zh-Hans",
    "zh-hant": "zh-Hant",
    "fa-af": "prs",
    "hmn": "mww",
    "lg": "lug",
    "ny": "nya",
    "rn": "run",
    "tlh": "tlh-Latn",
    "tlh-latn": "tlh-Latn",
    "sr": "sr-Cyrl",
    "sr-latn": "sr-Latn",
    "mn": "mn-Cyrl",
    "mn-mong": "mn-Mong",
    "iu-latn": "iu-Latn",
    # Azure's `ku` is Central Kurdish; everywhere else that code means Northern.
    "ckb": "ku",
    "ku": "kmr",
}
_TARGETS = {**_SOURCES, "fr-ca": "fr-ca", **dict.fromkeys(EUROPEAN_PORTUGUESE, "pt-pt")}


class _Text(Struct):
    text: str


class _Detected(Struct):
    language: str | None = None


class _Result(Struct, rename="camel"):
    translations: Annotated[list[_Text], Meta(min_length=1)]
    detected_language: _Detected | None = None


class Azure(Adapter):
    most = Limits(max_texts=1000, max_text=50_000, max_request=50_000, unit="utf16")
    sources = _SOURCES
    targets = _TARGETS

    def prepare(self, secret: str) -> None:
        base = vendor_url(self.settings, DEFAULT_URL, secret)
        own_domain = httpx.URL(base).host.endswith(".cognitiveservices.azure.com")
        headers = {"Ocp-Apim-Subscription-Key": secret, "Ocp-Apim-Subscription-Region": self.settings.region}
        self._endpoint = Endpoint(
            join_url(base, "/translator/text/v3.0/translate" if own_domain else "/translate"),
            {name: value for name, value in headers.items() if value},
        )
        self._url_with = lru_cache(256)(self._endpoint.url.copy_merge_params)  # which parses the whole URL again

    def build(self, request: Request) -> httpx.Request:
        query = {
            "api-version": "3.0",
            "from": request.source and self.source(request.source),
            "to": self.target(request.target),
            "textType": "html" if request.format == "html" else "plain",
            "category": self.settings.category,
        }
        url = self._url_with(tuple((name, value) for name, value in query.items() if value))
        return self._endpoint.post(msgspec.json.encode([{"Text": item.text} for item in request.items]), url)

    def read(self, reply: Reply, request: Request) -> Translated:
        results = msgspec.json.decode(reply.body, type=list[_Result])
        detected = [one.detected_language.language if one.detected_language else None for one in results]
        return Translated([one.translations[0].text for one in results], detected, _billed(reply, request))

    def refusal(self, reply: Reply) -> Failure:
        error = as_object(error_body(reply).get("error"))
        return refused(reply, error.get("message"), [error.get("code")])


def _billed(reply: Reply, request: Request) -> list[int] | None:
    """Azure gives one count for the call. Each text's share follows its UTF-16 units, and the shares add up."""
    usage = reply.headers.get("x-metered-usage", "")
    if not re.fullmatch("[0-9]{1,6}", usage):
        return None
    ends = [0, *accumulate(len(item.text.encode("utf-16-le")) or 1 for item in request.items)]
    return [end - start for start, end in pairwise(int(usage) * end // ends[-1] for end in ends)]
