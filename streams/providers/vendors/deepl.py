"""DeepL's text API. The module-level functions serve its document API too."""

from typing import Any

import httpx
import msgspec
from msgspec import Struct

from streams.config.providers import ProviderSettings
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
from streams.providers.languages import LanguageMap
from streams.providers.transport import Reply

_BODY_BYTES = 128 * 1024 - 1024  # less room for the parameters and the punctuation of the list
_LATIN_AMERICA = "419 ar bo cl co cr cu do ec gt hn mx ni pa pe pr py sv us uy ve"

_SOURCES = {"fa-af": "prs", "fil": "tl", "ku": "kmr"}
_TARGETS = {
    **_SOURCES,
    **{f"en-{region}": "en-gb" for region in ("gb", "au", "ie", "in", "nz", "za")},
    **{f"es-{region}": "es-419" for region in _LATIN_AMERICA.split()},
    **{tag: tag for tag in ("de-ch", "fr-ca", "pt-br", "zh-hans", "zh-hant")},
    "en": "en-us",
    "pt": "pt-pt",
}
_FOR_TEXT_ONLY = ("de-ch", "fr-ca")


def base_url(settings: ProviderSettings, key: str) -> str:
    """A key of the free plan works only on the free plan's host."""
    return vendor_url(settings, "https://api-free.deepl.com" if key.endswith(":fx") else "https://api.deepl.com", key)


def auth_headers(key: str) -> dict[str, str]:
    return {"Authorization": f"DeepL-Auth-Key {key}"} if key else {}


def source_language(settings: ProviderSettings, tag: str) -> str:
    """Raises UnsupportedLanguage."""
    return LanguageMap(_SOURCES, settings.source_languages, target=False)(tag).upper()


def document_target(settings: ProviderSettings, tag: str) -> str:
    """Raises UnsupportedLanguage."""
    codes = {tag: code for tag, code in _TARGETS.items() if code not in _FOR_TEXT_ONLY}
    return LanguageMap(codes, settings.target_languages, target=True)(tag).upper()


def refusal(reply: Reply) -> Failure:
    """The failure for a reply that is not 2xx."""
    body = error_body(reply)
    parts = [body.get(name) for name in ("message", "Message", "detail")]
    return refused(reply, ": ".join(part for part in parts if isinstance(part, str)), [body.get("code")])


class _Translation(Struct):
    text: str
    detected_source_language: str | None = None
    billed_characters: Any = None  # checked later, so that a strange count does not cost the translation


class _Answer(Struct):
    translations: list[_Translation] | None = None
    status: str | None = None


class DeepL(Adapter):
    most = Limits(max_texts=50, max_text=_BODY_BYTES, max_request=_BODY_BYTES, max_escaped_bytes=_BODY_BYTES)
    sources = _SOURCES
    targets = _TARGETS

    def prepare(self, secret: str) -> None:
        self._endpoint = Endpoint(join_url(base_url(self.settings, secret), "/v2/translate"), auth_headers(secret))

    def build(self, request: Request) -> httpx.Request:
        body = without_none(
            text=[item.text for item in request.items],
            source_lang=request.source and self.source(request.source).upper(),
            target_lang=self.target(request.target).upper(),
            glossary_id=request.options.glossary,
            formality=request.options.formality,
            context=request.options.context,
            show_billed_characters=True,
        )
        if request.format == "html":
            # The default version depends on the account's age.
            body.update(tag_handling="html", tag_handling_version="v2")
        return self._endpoint.post(msgspec.json.encode(body))

    def read(self, reply: Reply, request: Request) -> Translated | Failure:
        answer = msgspec.json.decode(reply.body, type=_Answer)
        if answer.status == "error":
            return suspect("failed_with_200", "DeepL accepted the request and then reported an error.", reply)
        if (found := answer.translations) is None:
            raise msgspec.ValidationError("Object missing required field `translations`")
        billed = [one.billed_characters for one in found]
        is_counted = all(type(count) is int and 0 <= count <= _BODY_BYTES for count in billed)
        detected = [one.detected_source_language for one in found]
        return Translated([one.text for one in found], detected, billed if is_counted else None)

    def refusal(self, reply: Reply) -> Failure:
        return refusal(reply)
