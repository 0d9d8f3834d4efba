"""The `[ledger]` and `[notify]` tables. Either address may hold a secret, so neither is ever shown."""

import re
from urllib.parse import urlsplit

from streams.config.values import Duration, Section


class LedgerSettings(Section, frozen=True, kw_only=True):
    url: str | None = None
    keep: Duration = Duration("30d")  # a finished job, from when it finished

    def __post_init__(self) -> None:
        if self.url is not None and not re.match(r"sqlite:///(?!:memory:).|postgres(ql)?(\+psycopg)?://", self.url):
            raise ValueError("url must be sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE")

    def __repr__(self) -> str:
        return f"LedgerSettings(keep={self.keep.text})"


class NotifySettings(Section, frozen=True, kw_only=True):
    webhook: str | None = None
    every: Duration = Duration("30s")  # the least time between two messages
    timeout: Duration = Duration("10s")

    def __post_init__(self) -> None:
        if self.webhook is not None and not _is_http(self.webhook):
            raise ValueError("webhook must be an http:// or https:// address")

    def __repr__(self) -> str:
        return f"NotifySettings(every={self.every.text})"


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False
