"""Google Cloud Translation: v2 with an API key, v3 with a service account."""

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
from streams.providers.service_account import ServiceAccount
from streams.providers.transport import Reply, Transport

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


class _Answer(Struct):
    translations: list[_Translation]

    def translated(self) -> Translated:
        detected = [one.detected_source_language or one.detected_language_code for one in self.translations]
        return Translated([one.translated_text for one in self.translations], detected)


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
            model=self.settings.model,
        )
        return self._endpoint.post(msgspec.json.encode(body))

    def read(self, reply: Reply, request: Request) -> Translated:
        return msgspec.json.decode(reply.body, type=_AnswerV2).data.translated()

    def refusal(self, reply: Reply) -> Failure:
        return _refusal(reply)


class GoogleV3(Adapter):
    most = Limits(max_texts=1024, max_text=30_000, max_request=30_000)
    sources = _SOURCES
    targets = _TARGETS
    signs_in = True

    def prepare(self, secret: str) -> None:
        self._account = ServiceAccount(secret, self.settings)
        project = self.settings.project or self._account.project
        if not project or not is_identifier(project):
            raise ConfigError(f"{self.settings.credentials_file} names no valid project: set `project`.")
        parent = f"projects/{project}/locations/{self.settings.location or 'global'}"
        model = self.settings.model
        self._model = f"{parent}/models/{model}" if model and not model.startswith("projects/") else model
        self._endpoint = Endpoint(join_url(self.settings.url or DEFAULT_URL, f"/v3/{parent}:translateText"), {})

    async def sign_in(self, transport: Transport, started_s: float) -> Failure | None:
        token = await self._account.token(transport, started_s)
        if isinstance(token, Failure):
            return token
        self.token = token
        return None

    def build(self, request: Request) -> httpx.Request:
        body = without_none(
            contents=[item.text for item in request.items],
            sourceLanguageCode=request.source and self.source(request.source),
            targetLanguageCode=self.target(request.target),
            mimeType="text/html" if request.format == "html" else "text/plain",
            model=self._model,
        )
        post = self._endpoint.post(msgspec.json.encode(body))
        post.headers["Authorization"] = f"Bearer {self.token}"
        return post

    def read(self, reply: Reply, request: Request) -> Translated:
        return msgspec.json.decode(reply.body, type=_Answer).translated()

    def refusal(self, reply: Reply) -> Failure:
        if reply.status == 401:
            # The probe that follows an auth failure then signs in afresh.
            self._account.forget_token()
        return _refusal(reply)


def _refusal(reply: Reply) -> Failure:
    """Reasons come first: a bad key is a 400, and a rate limit can be a 403."""
    error = as_object(error_body(reply).get("error"))
    reasons = [*_reasons(error.get("details")), *_reasons(error.get("errors")), error.get("status")]
    return refused(reply, error.get("message"), reasons)


def _reasons(entries: object) -> list[Any]:
    return [as_object(entry).get("reason") for entry in entries[:20]] if isinstance(entries, list) else []
