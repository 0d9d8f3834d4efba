"""What every adapter is, and the few things that they all need."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import httpx
import msgspec

from streams.config.providers import ProviderSettings
from streams.core.calls import UNREADABLE_REPLY, Failure, FailureClass, Limits, Request, Translated
from streams.core.error_codes import classify_reply
from streams.core.retry_after import parse_retry_after
from streams.errors import ConfigError
from streams.providers.languages import LanguageMap
from streams.providers.transport import Reply, Transport
from streams.version import __version__

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
USER_AGENT = f"retranslate/{__version__}"
# What msgspec raises for a body that is not what it was asked to read.
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class Adapter(ABC):
    """Builds a request and reads a reply. It is built anew when its secret changes, so it prepares all it can."""

    most: ClassVar[Limits]  # the vendor's documented limits
    default_texts: ClassVar[int | None] = None  # where batching up to the limit is not a safe default
    sources: ClassVar[Mapping[str, str]] = {}
    targets: ClassVar[Mapping[str, str]] = {}
    signs_in: ClassVar[bool] = False

    def __init__(self, settings: ProviderSettings, secret: str) -> None:
        self.settings = settings
        self.source = LanguageMap(self.sources, settings.source_languages, target=False)
        self.target = LanguageMap(self.targets, settings.target_languages, target=True)
        self.tokens: deque[str] = deque(maxlen=12)  # the latest secrets that signing in gave
        self.prepare(secret)

    @classmethod
    def limits(cls, settings: ProviderSettings) -> Limits:
        max_texts = min(settings.max_texts or cls.default_texts or cls.most.max_texts, cls.most.max_texts)
        max_text = min(settings.max_chars, cls.most.max_text)
        max_request = min(max_texts * max_text, cls.most.max_request)
        return msgspec.structs.replace(cls.most, max_texts=max_texts, max_text=max_text, max_request=max_request)

    @abstractmethod
    def prepare(self, secret: str) -> None:
        """Parse the URL and the headers once. The secret is empty if there is none. May raise ConfigError."""

    @abstractmethod
    def build(self, request: Request) -> httpx.Request | Failure:
        """May raise UnsupportedLanguage."""

    @abstractmethod
    def read(self, reply: Reply, request: Request) -> Translated | Failure:
        """A 2xx reply. Raises one of UNREADABLE if it is not the protocol; the caller counts the texts."""

    @abstractmethod
    def refusal(self, reply: Reply) -> Failure:
        """Any other reply, whatever its body."""

    async def sign_in(self, transport: Transport, started_s: float) -> Failure | None:
        """Called before each request where `signs_in` is set, within that call's deadline."""
        return None


class Endpoint:
    """A URL and its fixed headers, parsed once."""

    def __init__(self, url: httpx.URL, headers: Mapping[str, str], content_type: str = JSON) -> None:
        self.url = url
        fixed = {"Host": url.netloc.decode(), "Content-Type": content_type, "User-Agent": USER_AGENT, **headers}
        self._headers = httpx.Headers(fixed, encoding="ascii")

    def post(self, body: bytes, url: httpx.URL | None = None) -> httpx.Request:
        # Given a stream, httpx skips working out Host and Content-Length, which it does slowly.
        request = httpx.Request("POST", url or self.url, headers=self._headers, stream=httpx.ByteStream(body))
        request.headers.encoding = "ascii"
        request.headers["Content-Length"] = str(len(body))
        request.read()
        return request


def vendor_url(settings: ProviderSettings, default: str, secret: str) -> str:
    """The base URL. Text is never sent to a vendor's own service without a key, since it could only be refused."""
    if not settings.url and not secret:
        raise ConfigError(f"{default} needs a key: set `api_key` or `api_key_file`, or `url` for another server.")
    return settings.url or default


def join_url(base: str, path: str) -> httpx.URL:
    """`path` under `base`, keeping the query. People paste a base that ends in `/v2`, or the whole endpoint."""
    url = httpx.URL(base)
    root = url.path.rstrip("/")
    starts = [at for at in range(len(path), 0, -1) if path[at : at + 1] in ("", "/")]
    overlap = next((at for at in starts if root.endswith(path[:at])), 0)
    return url.copy_with(path=root + path[overlap:], fragment=None)


def without_none(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def error_body(reply: Reply) -> dict[str, Any]:
    """An error's JSON object; empty where a gateway answered with something else."""
    try:
        body = msgspec.json.decode(reply.body)
    except UNREADABLE:
        return {}
    # Some of Google's endpoints put it in an array.
    return as_object(body[0] if isinstance(body, list) and body else body)


def as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def refused(reply: Reply, message: object = None, names: Iterable[object] = (), status: int | None = None) -> Failure:
    """Class a vendor's error by its names, then by its status, and by its wording only where those leave doubt."""
    text = message if isinstance(message, str) else ""
    failure_class, code = classify_reply(status or reply.status, [str(name) for name in names if name], text)
    return failure_of(reply, failure_class, code, text)


def failure_of(reply: Reply, failure_class: FailureClass, code: str, message: str = "") -> Failure:
    milliseconds = parse_retry_after(reply.headers.get("retry-after-ms"), time.time())
    seconds = parse_retry_after(reply.headers.get("retry-after"), time.time())
    return Failure(
        failure_class,
        code,
        message or reply.body.decode(errors="replace").strip() or f"HTTP {reply.status}",
        retry_after_s=seconds if milliseconds is None else milliseconds / 1000,
        # A gateway gave up waiting for an answer that the service behind it may still have produced.
        possibly_billed=reply.status in (504, 524),
    )


def unreadable(reply: Reply, problem: str = "not a translation", advice: str | None = None) -> Failure:
    """Most likely a proxy's page, or an API of another shape. That is the provider's trouble, not this job's."""
    message = f"HTTP {reply.status}, but {problem}: {reply.body.decode(errors='replace')}"
    return Failure("transient", UNREADABLE_REPLY, message, possibly_billed=True, advice=advice)


def suspect(code: str, message: str, reply: Reply) -> Failure:
    """An answer that was paid for and cannot be used."""
    return Failure("review", code, message, billed=True, answer=reply.body.decode(errors="replace"))
