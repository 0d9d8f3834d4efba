"""One `[providers.NAME]` table."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, TypeAlias, get_args
from urllib.parse import urlsplit

import jmespath
from jmespath import exceptions as jmespath_errors
from msgspec import Meta, field, json

from streams.config import templates
from streams.config.overrides import Formality, OverrideSettings
from streams.config.values import Count, Duration, Positive, Section
from streams.core.calls import Options
from streams.core.options import options_set, short_hash
from streams.core.policy import ProviderFacts

Kind: TypeAlias = Literal[
    "http", "custom", "deepl", "google", "azure", "amazon", "libretranslate", "apertium", "openai"
]

# A key that another kind would silently ignore is a mistake.
_ONLY_FOR = {
    "body": ("custom",),
    "answer": ("custom",),
    "credentials_file": ("google",),
    "default_credentials": ("google",),
    "project": ("google",),
    "location": ("google",),
    "region": ("azure", "amazon"),
    "category": ("azure",),
    "temperature": ("openai",),
}
_OPTIONS_OF = {
    "http": templates.OPTIONS,
    "deepl": ("glossary", "formality", "context"),
    "google": ("model",),
    "amazon": ("glossary", "formality"),
    "openai": ("formality", "context", "model", "instructions"),
}
_SHAPING = ("kind", "model", "category", "location", "temperature")
_SERVICE = ("url", "headers", "project", "region", "source_languages", "target_languages")
# A URL can carry a token in its query, and a proxy's a password.
_SECRET = {"api_key", "proxy", "url", "headers", "body"}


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
    headers: dict[str, str] = field(default_factory=dict)
    fallback: tuple[str, ...] = ()
    fallback_after: Duration = Duration("1m")

    requests_per_second: Positive | None = None
    characters_per_second: Positive | None = None
    tenant_requests_per_second: Positive | None = None
    tenant_characters_per_second: Positive | None = None
    price_per_million_chars: Annotated[float, Meta(ge=0)] | None = None
    daily_characters: Count | None = None
    daily_cost: Positive | None = None

    glossary: str | None = None
    formality: Formality | None = None
    instructions: str | None = None
    overrides: tuple[OverrideSettings, ...] = ()

    body: dict[str, Any] | list[Any] | None = None
    answer: str | None = None
    credentials_file: str | None = None
    default_credentials: bool | None = None
    project: str | None = None
    location: str | None = None
    region: str | None = None
    category: str | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):
            raise ValueError(f"`kind` must be one of {', '.join(get_args(Kind))}")
        for key in self.__struct_fields__:
            value = getattr(self, key)
            if isinstance(value, float) and not math.isfinite(value):
                raise ValueError(f"`{key}` must be a finite number")
            if value is not None and self.kind not in _ONLY_FOR.get(key, (self.kind,)):
                kinds = " or ".join(f'"{kind}"' for kind in _ONLY_FOR[key])
                raise ValueError(f"`{key}` applies only to kind = {kinds}")
        for key in ("project", "location", "region"):
            if (value := getattr(self, key)) is not None and not is_identifier(value):
                raise ValueError(f"`{key}` must be an identifier, with no spaces or slashes")
        if self.url is not None and _check_url("url", self.url):
            raise ValueError("`url` must not hold a user name or password; use `api_key`")
        if self.proxy is not None:
            _check_url("proxy", self.proxy)
        if self.kind == "custom":
            self._check_custom()
        self._check_headers()
        self._check_credentials()
        self._check_options()
        if self.kind == "openai" and not self.model:
            raise ValueError('kind = "openai" needs `model`')
        if self.daily_cost is not None and not self.price_per_million_chars:
            raise ValueError("`daily_cost` needs a `price_per_million_chars` above zero")

    def _check_custom(self) -> None:
        if not (self.url and self.body and self.answer):
            missing = ", ".join(f"`{key}`" for key in ("url", "body", "answer") if not getattr(self, key))
            raise ValueError(f'kind = "custom" needs {missing}')
        templates.check_no_placeholder("url", self.url)
        templates.check_body(self.body)
        if (self.max_texts or 1) > 1 and "texts" not in templates.names_in(self.body):
            raise ValueError('`max_texts` above 1 needs "{texts}" in `body`')
        try:
            jmespath.search(self.answer, {})  # unlike compiling, this finds an unknown function too
        except jmespath_errors.JMESPathTypeError:
            pass  # a real reply has what the function needs
        except (ValueError, RecursionError) as error:
            raise ValueError(f"`answer` is not a JMESPath: {str(error).splitlines()[0].rstrip(':')}") from None

    def _check_headers(self) -> None:
        reserved: tuple[str, ...] = () if self.kind == "custom" else ("content-type",)
        if self.kind == "amazon" or self.is_google_v3:
            reserved += ("authorization", "host", "x-amz-")
        templates.check_headers(self.headers, reserved)

    def _check_credentials(self) -> None:
        keys = ("api_key", "api_key_file", "credentials_file", "default_credentials")
        given = [key for key in keys if getattr(self, key)]
        if len(given) > 1:
            raise ValueError(f"set either `{given[0]}` or `{given[1]}`, not both")
        if given and self.kind in ("apertium", "amazon") and not self.places_api_key:
            raise ValueError(f'kind = "{self.kind}" takes no `{given[0]}`, except for {{api_key}} in `headers`')
        if self.places_api_key and not (self.api_key or self.api_key_file):
            raise ValueError("{api_key} needs `api_key` or `api_key_file`")
        if self.api_key and not is_api_key(self.api_key.strip()):
            raise ValueError("`api_key` must be one line of printable ASCII")
        if (self.project or self.location) and not self.is_google_v3:
            raise ValueError(
                "`project` and `location` belong to Google's v3 API, "
                "which needs `credentials_file` or `default_credentials`"
            )

    def _check_options(self) -> None:
        named = {name: name for name in options_set(self.options)}
        for at, override in enumerate(self.overrides):
            named |= {f"overrides[{at}].{name}": name for name in options_set(override.options)}
        for key, name in named.items():
            if name in self.takes:
                continue
            if self.kind == "custom":
                raise ValueError(f'`{key}` needs "{{{name}}}" in `body`')
            if (self.kind, name) == ("google", "glossary"):
                raise ValueError(f"`{key}` needs Google's v3 API: set `credentials_file` or `default_credentials`")
            raise ValueError(f'`{key}` cannot be used: kind = "{self.kind}" has no {name}')

    @property
    def is_google_v3(self) -> bool:
        return bool(self.credentials_file or self.default_credentials)

    @property
    def places_api_key(self) -> bool:
        """Whether `headers` or `body` say where the key goes."""
        in_headers = any(templates.API_KEY in value for value in self.headers.values())
        return in_headers or "api_key" in templates.names_in(self.body)

    @property
    def takes(self) -> frozenset[str]:
        """The names of the options that this provider can be sent."""
        if self.kind == "custom":
            return frozenset(templates.names_in(self.body).intersection(templates.OPTIONS))
        return frozenset(("glossary", "model") if self.is_google_v3 else _OPTIONS_OF.get(self.kind, ()))

    @property
    def options(self) -> Options:
        """Where `model` cannot be sent, and for `http`, it is only a label in the audit."""
        model = self.model if "model" in self.takes and self.kind != "http" else None
        return Options(self.glossary or None, self.formality, None, model, self.instructions or None)

    def facts(self, *, uploads_documents: bool = False) -> ProviderFacts:
        shaping = {key: value for key in _SHAPING if (value := getattr(self, key)) is not None}
        if self.kind == "google":
            shaping["api"] = "v3" if self.is_google_v3 else "v2"
        if self.kind == "custom":
            shaping["template_sha256"] = short_hash(json.encode([self.body, self.answer]).decode())
        return ProviderFacts(
            kind=self.kind,
            model=self.model,
            parameters=json.encode(shaping).decode(),
            service=short_hash(json.encode([getattr(self, key) for key in _SERVICE], order="sorted").decode()),
            price_per_million_chars=self.price_per_million_chars,
            options=self.options,
            overrides=tuple(each.override() for each in self.overrides),
            takes=self.takes,
            glossary_needs_source=self.kind in ("deepl", "google"),
            uploads_documents=uploads_documents,
        )

    @property
    def protects_placeholders(self) -> bool:
        """An in-house service knows its own placeholders; a vendor translates them like any other word."""
        return self.kind != "http" if self.protect_placeholders is None else self.protect_placeholders

    def __rich_repr__(self) -> Iterator[tuple[str, object]]:  # type: ignore[override]
        for key in self.__struct_fields__:
            if (value := getattr(self, key)) not in (None, {}, ()):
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
