"""The `[registry]` table: a schema registry that speaks Confluent's API."""

from urllib.parse import urlsplit

from streams.config.values import Duration, Section


class RegistrySettings(Section, frozen=True, kw_only=True):
    url: str  # several, separated by commas, are tried in turn
    username: str | None = None
    password: str | None = None
    ca: str | None = None
    certificate: str | None = None
    key: str | None = None
    timeout: Duration = Duration("5s")
    register: bool = True  # false: the outcome schemas are only looked up

    def __post_init__(self) -> None:
        for parts in (urlsplit(url.strip()) for url in self.url.split(",")):
            if parts.scheme not in ("http", "https") or not parts.hostname:
                raise ValueError("url must start with http:// or https:// and name a host")
            if "@" in parts.netloc or parts.query:
                raise ValueError("url cannot hold credentials or a query: use username and password")
        if (self.username is None) != (self.password is None):
            raise ValueError("username and password go together")
        if self.key and not self.certificate:
            raise ValueError("key needs certificate")

    def __repr__(self) -> str:
        return f"RegistrySettings(url={self.url!r})"
