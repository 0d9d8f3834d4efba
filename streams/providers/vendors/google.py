"""Google Cloud Translation: v2 with an API key, v3 with a service account or the default credentials."""

from typing import Any

import httpx
import msgspec
from msgspec import Struct

from streams.config.providers import is_identifier
from streams.core.calls import Failure, Limits, Request, Translated
from streams.errors import ConfigError
from streams.providers.adapter import (
    Adapter,
    Endpoint,
    as_object,
    error_body,
    join_url,
    refused,
    vendor_url,
    without_none,
)
from streams.providers.languages import EUROPEAN_PORTUGUESE
from streams.providers.transport import Reply, Transport
from streams.providers.vendors.google_default import Access, DefaultCredentials
from streams.providers.vendors.service_account import ServiceAccount

DEFAULT_URL = "https://translation.googleapis.com"
_V2_BYTES = 98_000  # of 100,000, less room for the parameters and the punctuation of the list

_SOURCES = {
    "zh-hans": "zh-CN",
    "zh-hant": "zh-TW",
    "nb": "no",
    "tw": "ak",
    "mni-mtei": "mni-Mtei",
    "ms-arab": "ms-Arab",
    "pa-arab": "pa-Arab",
}
_TARGETS = {**_SOURCES, "fr-ca": "fr-CA", **dict.fromkeys(EUROPEAN_PORTUGUESE, "pt-PT")}


class _Translation(Struct, rename="camel"):
    translated_text: str = ""  # JSON made from protocol buffers leaves an empty string out
    detected_source_language: str | None = None
    detected_language_code: str | None = None


class _Answer(Struct, rename="camel"):
    translations: list[_Translation]  # made without the glossary, even if one was asked for
    glossary_translations: list[_Translation] | None = None

    def translated(self) -> Translated:
        found = self.glossary_translations or self.translations
        detected = [one.detected_source_language or one.detected_language_code for one in found]
        return Translated([one.translated_text for one in found], detected)


class _AnswerV2(Struct):
    data: _Answer


class GoogleV2(Adapter):
    most = Limits(max_texts=128, max_text=_V2_BYTES, max_request=_V2_BYTES, max_escaped_bytes=_V2_BYTES)
    sources = _SOURCES
    targets = _TARGETS

    def prepare(self, secret: str) -> None:
        url = join_url(vendor_url(self.settings, DEFAULT_URL, secret), "/language/translate/v2")
        # In a header, the key stays out of every proxy's log.
        self._endpoint = Endpoint(url, {"X-Goog-Api-Key": secret} if secret else {})

    def build(self, request: Request) -> httpx.Request:
        body = without_none(
            q=[item.text for item in request.items],
            source=request.source and self.source(request.source),
            target=self.target(request.target),
            format=request.format,  # the default is HTML, which would escape plain text
            model=request.options.model,
        )
        return self._endpoint.post(msgspec.json.encode(body))

    def read(self, reply: Reply, request: Request) -> Translated:
        return msgspec.json.decode(reply.body, type=_AnswerV2).data.translated()

    def refusal(self, reply: Reply) -> Failure:
        return _refusal(reply)


class GoogleV3(Adapter):
    """With the key file of a service account."""

    most = Limits(max_texts=1024, max_text=30_000, max_request=30_000)
    sources = _SOURCES
    targets = _TARGETS
    signs_in = True
    _access: Access | None = None

    def prepare(self, secret: str) -> None:
        self._account = ServiceAccount(secret, self.settings)
        self._project = self.settings.project or self._account.project or ""
        if not is_identifier(self._project):
            raise ConfigError(f"{self.settings.credentials_file} names no valid project: set `project`.")

    async def sign_in(self, transport: Transport, started_s: float) -> Failure | None:
        access = await self._ask_for_access(transport, started_s)
        if isinstance(access, Failure):
            return access
        if access != self._access:
            self._parent = f"projects/{access.project}/locations/{self.settings.location or 'global'}"
            url = join_url(self.settings.url or DEFAULT_URL, f"/v3/{self._parent}:translateText")
            headers = {"Authorization": f"Bearer {access.token}", "X-Goog-User-Project": access.quota_project}
            self._endpoint = Endpoint(url, {name: value for name, value in headers.items() if value})
            self._access = access
            self.tokens.append(access.token)
        return None

    async def _ask_for_access(self, transport: Transport, started_s: float) -> Access | Failure:
        token = await self._account.token(transport, started_s)
        return token if isinstance(token, Failure) else Access(token, self._project)

    def _forget_access(self) -> None:
        self._account.forget_token()

    def build(self, request: Request) -> httpx.Request:
        glossary = self._full_name("glossaries", request.options.glossary)
        body = without_none(
            contents=[item.text for item in request.items],
            sourceLanguageCode=request.source and self.source(request.source),
            targetLanguageCode=self.target(request.target),
            mimeType="text/html" if request.format == "html" else "text/plain",
            model=self._full_name("models", request.options.model),
            glossaryConfig=glossary and {"glossary": glossary},
        )
        return self._endpoint.post(msgspec.json.encode(body))

    def _full_name(self, collection: str, name: str | None) -> str | None:
        return f"{self._parent}/{collection}/{name}" if name and not name.startswith("projects/") else name

    def read(self, reply: Reply, request: Request) -> Translated:
        return msgspec.json.decode(reply.body, type=_Answer).translated()

    def refusal(self, reply: Reply) -> Failure:
        if reply.status == 401:
            # The probe that follows an auth failure then signs in afresh.
            self._forget_access()
        return _refusal(reply)


class GoogleV3ByDefault(GoogleV3):
    """With the application default credentials."""

    def prepare(self, secret: str) -> None:
        self._credentials = DefaultCredentials(self.settings).renewed

    async def _ask_for_access(self, transport: Transport, started_s: float) -> Access | Failure:
        return await self._credentials.get(started_s)

    def _forget_access(self) -> None:
        self._credentials.forget()


def _refusal(reply: Reply) -> Failure:
    """Reasons come first: a bad key is a 400, and a rate limit can be a 403."""
    error = as_object(error_body(reply).get("error"))
    reasons = [*_reasons(error.get("details")), *_reasons(error.get("errors")), error.get("status")]
    return refused(reply, error.get("message"), reasons)


def _reasons(entries: object) -> list[Any]:
    return [as_object(entry).get("reason") for entry in entries[:20]] if isinstance(entries, list) else []
