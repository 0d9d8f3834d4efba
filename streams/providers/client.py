"""One configured provider: a request goes in, and a translation or a classed failure comes out."""

import re
from collections import deque
from time import monotonic

import httpx
import structlog

from streams.config.providers import ProviderSettings, is_api_key
from streams.config.templates import API_KEY
from streams.config.values import read_secret
from streams.core.calls import UNSUPPORTED_LANGUAGE, Failure, Limits, Request, Stage, Translated
from streams.errors import ConfigError
from streams.providers.adapter import UNREADABLE, USER_AGENT, Adapter, suspect, unreadable
from streams.providers.languages import UnsupportedLanguage
from streams.providers.scrub import scrubbed, template_secrets, url_secrets
from streams.providers.transport import Reply, Transport
from streams.providers.vendors.apertium import Apertium
from streams.providers.vendors.azure import Azure
from streams.providers.vendors.custom import Custom
from streams.providers.vendors.deepl import DeepL
from streams.providers.vendors.google import GoogleV2, GoogleV3, GoogleV3ByDefault
from streams.providers.vendors.http import Http
from streams.providers.vendors.libretranslate import LibreTranslate
from streams.providers.vendors.openai import OpenAI

# A reply may be this large, plus a multiple of its request: another script, escaped, takes many more bytes.
REPLY_BYTES = 4 * 1024 * 1024
_REPLY_GROWTH = 16
_REREAD_S = 1.0

_ADAPTERS: dict[str, type[Adapter]] = {
    "http": Http,
    "custom": Custom,
    "deepl": DeepL,
    "google": GoogleV2,
    "azure": Azure,
    "libretranslate": LibreTranslate,
    "apertium": Apertium,
    "openai": OpenAI,
}
_TRACEPARENT = re.compile(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,3}(?:-[A-Za-z0-9]{1,8}){0,4}")
_LANGUAGE_ADVICE = "Correct the job's languages, use another provider, or add the code to `target_languages`."

log = structlog.get_logger()


class Provider:
    """Built without a running loop, then used on one. Nothing is sent until the first call."""

    def __init__(self, name: str, settings: ProviderSettings) -> None:
        self.name = name
        self.settings = settings
        self._secret_file = settings.credentials_file or settings.api_key_file
        self._secret = ""
        # Calls in flight may still carry a key that was replaced, and an error may quote it.
        self._recent_secrets: deque[str] = deque(maxlen=4)
        self._file_trouble: str | None = None
        try:
            self._use(self._read_secret())
            self._transport = Transport(settings)
        except ConfigError as error:
            raise ConfigError(f"Provider {name}: {error}") from None
        self._read_at_s = monotonic()
        self.limits = limits_of(settings)
        self._fixed_secrets = url_secrets(settings.url, settings.proxy)
        self._fixed_secrets += template_secrets(settings.headers, settings.body)

    @property
    def api_key(self) -> str:
        """The key in use now, or an empty string."""
        self._follow_secret_file()
        return self._secret

    async def call(self, request: Request) -> Translated | Failure:
        """One request within `settings.timeout`, never repeated. Raises only on cancellation."""
        try:
            result = await self._call(request)
        except Exception as error:
            # Its text may quote the job's, so it goes to the dead letter and the type alone to the log.
            log.error("provider call raised", provider=self.name, error=type(error).__name__)
            result = Failure("transient", "internal_error", f"{type(error).__name__}: {error}", possibly_billed=True)
        return self.scrub(result) if isinstance(result, Failure) else result

    async def probe(self, request: Request) -> Translated | Failure:
        """A call with the newest secret."""
        self._follow_secret_file(at_once=True)
        return await self.call(request)

    async def send(
        self, request: httpx.Request, *, max_bytes: int, timeout_s: float | None = None, stage: Stage = "translate"
    ) -> Reply | Failure:
        """Any other request on this provider's connections: a Reply of any status, or why there is none."""
        timeout_s = self.settings.timeout if timeout_s is None else timeout_s
        request.headers["User-Agent"] = USER_AGENT
        request.headers.update(self._headers)
        result = await self._transport.send(request, max_bytes=max_bytes, timeout_s=timeout_s, stage=stage)
        return self.scrub(result) if isinstance(result, Failure) else result

    def scrub(self, failure: Failure, *more_secrets: str) -> Failure:
        """The failure without secrets, and with texts that every store can hold."""
        return scrubbed(failure, (*self._recent_secrets, *self._adapter.tokens, *self._fixed_secrets, *more_secrets))

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def _call(self, request: Request) -> Translated | Failure:
        started_s = monotonic()
        self._follow_secret_file()
        adapter = self._adapter
        if len(request.items) > adapter.most.max_texts:
            return Failure("fixable", "too_many_texts", f"One request takes at most {adapter.most.max_texts}.")
        if adapter.signs_in and (failure := await adapter.sign_in(self._transport, started_s)):
            return failure
        try:
            post = adapter.build(request)
        except UnsupportedLanguage as error:
            return Failure("permanent", UNSUPPORTED_LANGUAGE, str(error), advice=_LANGUAGE_ADVICE)
        except UnicodeEncodeError:
            return Failure("fixable", "bad_encoding", "The text holds a lone surrogate.")
        if isinstance(post, Failure):
            return post
        if self._headers:
            post.headers.update(self._headers)
        if request.traceparent and _TRACEPARENT.fullmatch(request.traceparent):
            post.headers["traceparent"] = request.traceparent
        max_bytes = REPLY_BYTES + _REPLY_GROWTH * len(post.content)
        reply = await self._transport.send(
            post, max_bytes=max_bytes, timeout_s=self.settings.timeout, started_s=started_s
        )
        if isinstance(reply, Failure):
            return reply
        return _translated(adapter, reply, request) if 200 <= reply.status < 300 else adapter.refusal(reply)

    def _read_secret(self) -> str:
        if not self._secret_file:
            return (self.settings.api_key or "").strip()
        secret = read_secret(self._secret_file)
        if self.settings.api_key_file and not is_api_key(secret):
            raise ConfigError(f"{self._secret_file} must hold the key alone, on one line.")
        return secret

    def _use(self, secret: str) -> None:
        try:
            self._adapter = _adapter_of(self.settings)(self.settings, secret)
        except httpx.InvalidURL:
            raise ConfigError("Its address is not a valid URL.") from None
        self._secret = secret
        self._headers = {name: value.strip().replace(API_KEY, secret) for name, value in self.settings.headers.items()}
        if not self.settings.credentials_file:  # a private key is never sent, so nothing can quote it
            self._recent_secrets.append(secret)

    def _follow_secret_file(self, *, at_once: bool = False) -> None:
        """A file that is missing or half written, as it can be while it is rotated, leaves the old secret in use."""
        if not self._secret_file or not (at_once or monotonic() - self._read_at_s >= _REREAD_S):
            return
        self._read_at_s = monotonic()
        try:
            if (secret := self._read_secret()) != self._secret:
                self._use(secret)
                log.info("provider secret changed", provider=self.name)
            self._file_trouble = None
        except ConfigError as error:
            if str(error) != self._file_trouble:
                log.warning("provider keeps its previous secret", provider=self.name, reason=str(error))
            self._file_trouble = str(error)


def _translated(adapter: Adapter, reply: Reply, request: Request) -> Translated | Failure:
    try:
        result = adapter.read(reply, request)
    except UNREADABLE:
        return unreadable(reply)
    if isinstance(result, Failure):
        return result
    if len(result.texts) != len(request.items):
        message = f"{len(request.items)} texts were sent and {len(result.texts)} came back."
        return suspect("wrong_item_count", message, reply)
    if result.detected is None:
        return result
    tags = [tag.lower() if tag and _LANGUAGE_TAG.fullmatch(tag) else None for tag in result.detected]
    return Translated(result.texts, tags if len(tags) == len(result.texts) and any(tags) else None, result.billed)


def limits_of(settings: ProviderSettings) -> Limits:
    return _adapter_of(settings).limits(settings)


def _adapter_of(settings: ProviderSettings) -> type[Adapter]:
    if settings.is_google_v3:
        return GoogleV3ByDefault if settings.default_credentials else GoogleV3
    if settings.kind != "amazon":
        return _ADAPTERS[settings.kind]
    try:
        from streams.providers.vendors.amazon import Amazon
    except ImportError:
        raise ConfigError("kind = \"amazon\" needs botocore: pip install 'retranslate[amazon]'.") from None
    return Amazon
