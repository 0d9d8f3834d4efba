"""One `[providers.NAME]` table."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Literal, TypeAlias, get_args
from urllib.parse import urlsplit

from msgspec import Meta, field

from streams.config.values import Count, Duration, Positive, Section

Kind: TypeAlias = Literal["http", "deepl", "google", "azure", "libretranslate", "apertium", "openai"]

# A key that another kind would silently ignore is a mistake.
_ONLY_FOR = {
    "formality": "deepl",
    "credentials_file": "google",
    "project": "google",
    "location": "google",
    "region": "azure",
    "category": "azure",
    "instructions": "openai",
    "temperature": "openai",
}
# A URL can carry a token in its query, and a proxy's a password.
_SECRET = {"api_key", "proxy", "url"}


class ProviderSettings(Section, frozen=True, kw_only=True):
    kind: Kind
    url: str | None = None
    api_key: str | None = None
    api_key_file: str | None = None
    model: str | None = None
    reuse_producer_key: bool = False
    timeout: Duration = Duration("30s")
    concurrency: Count = 64
    max_texts: Count | None = None
    max_chars: Count = 5000
    protect_placeholders: bool | None = None
    source_languages: dict[str, str] = field(default_factory=dict)
    target_languages: dict[str, str] = field(default_factory=dict)
    proxy: str | None = None
    ca_file: str | None = None
    fallback: tuple[str, ...] = ()
    fallback_after: Duration = Duration("1m")

    requests_per_second: Positive | None = None
    characters_per_second: Positive | None = None
    tenant_requests_per_second: Positive | None = None
    tenant_characters_per_second: Positive | None = None
    price_per_million_chars: Annotated[float, Meta(ge=0)] | None = None
    daily_characters: Count | None = None
    daily_cost: Positive | None = None

    formality: Literal["more", "less", "prefer_more", "prefer_less"] | None = None
    credentials_file: str | None = None
    project: str | None = None
    location: str | None = None
    region: str | None = None
    category: str | None = None
    instructions: str | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):
            raise ValueError(f"`kind` must be one of {', '.join(get_args(Kind))}")
        for key in self.__struct_fields__:
            value = getattr(self, key)
            if isinstance(value, float) and not math.isfinite(value):
                raise ValueError(f"`{key}` must be a finite number")
            if value is not None and _ONLY_FOR.get(key, self.kind) != self.kind:
                raise ValueError(f'`{key}` applies only to kind = "{_ONLY_FOR[key]}"')
        for key in ("project", "location", "region"):
            if (value := getattr(self, key)) is not None and not is_identifier(value):
                raise ValueError(f"`{key}` must be an identifier, with no spaces or slashes")
        if self.url is not None and _check_url("url", self.url):
            raise ValueError("`url` must not hold a user name or password; use `api_key`")
        if self.proxy is not None:
            _check_url("proxy", self.proxy)
        self._check_credentials()
        if self.kind == "openai" and not self.model:
            raise ValueError('kind = "openai" needs `model`')
        if self.daily_cost is not None and not self.price_per_million_chars:
            raise ValueError("`daily_cost` needs a `price_per_million_chars` above zero")

    def _check_credentials(self) -> None:
        given = [key for key in ("api_key", "api_key_file", "credentials_file") if getattr(self, key)]
        if len(given) > 1:
            raise ValueError(f"set either `{given[0]}` or `{given[1]}`, not both")
        if given and self.kind == "apertium":
            raise ValueError(f'kind = "apertium" takes no `{given[0]}`')
        if self.api_key and not is_api_key(self.api_key.strip()):
            raise ValueError("`api_key` must be one line of printable ASCII")
        if (self.project or self.location) and not self.credentials_file:
            raise ValueError("`project` and `location` belong to Google's v3 API, which needs `credentials_file`")

    @property
    def protects_placeholders(self) -> bool:
        """An in-house service knows its own placeholders; a vendor translates them like any other word."""
        return self.kind != "http" if self.protect_placeholders is None else self.protect_placeholders

    def __rich_repr__(self) -> Iterator[tuple[str, object]]:  # type: ignore[override]
        for key in self.__struct_fields__:
            if (value := getattr(self, key)) is not None:
                yield key, "***" if key in _SECRET else value

    def __repr__(self) -> str:
        return f"ProviderSettings({', '.join(f'{key}={value!r}' for key, value in self.__rich_repr__())})"


def check_fallbacks(providers: Mapping[str, ProviderSettings]) -> None:
    for name, provider in providers.items():
        for other in provider.fallback:
            said = f"`fallback` of providers.{name} names"
            if other == name:
                raise ValueError(f"{said} the provider itself")
            if other not in providers:
                raise ValueError(f'{said} "{other}", but the configured providers are {", ".join(providers)}')
            if provider.fallback.count(other) > 1:
                raise ValueError(f'{said} "{other}" more than once')


def is_api_key(text: str) -> bool:
    """Whether the text can travel in a header."""
    return 0 < len(text) <= 8192 and text.isascii() and text.isprintable()


def is_identifier(text: str) -> bool:
    """Whether the text can be part of a URL's path as it is."""
    return bool(re.fullmatch(r"[\w.:-]+", text, re.ASCII))


def _check_url(key: str, url: str) -> bool:
    """Refuse what cannot be called, without quoting it, and tell whether it holds credentials."""
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or " " in url or not url.isprintable():
        raise ValueError(f"`{key}` must be an address such as https://host:port/path")
    return parts.username is not None
