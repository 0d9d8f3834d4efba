"""The `[console]` table."""

import re

from streams.config.values import Section

_TOKEN = re.compile(r"[!-~]{16,512}")
_HOST = re.compile(r"[A-Za-z0-9._-]{1,253}|\[[0-9A-Fa-f:]+\]")


class ConsoleSettings(Section, frozen=True, kw_only=True):
    listen: str = "127.0.0.1:8080"
    hosts: tuple[str, ...] = ()  # the names that it answers to, besides those of loopback
    token: str | None = None  # unset or empty, here and below: a new one at each start
    read_only_token: str | None = None

    def __post_init__(self) -> None:
        self.address()
        for name in ("token", "read_only_token"):
            if (token := getattr(self, name)) and not _TOKEN.fullmatch(token):
                raise ValueError(f"{name} needs 16 to 512 ASCII characters with no space: try `openssl rand -hex 24`")
        if self.token and self.token == self.read_only_token:
            raise ValueError("token and read_only_token must differ")
        if bad := [host for host in self.hosts if not _HOST.fullmatch(host)]:
            raise ValueError(f"hosts takes names with no scheme, port or wildcard, and {bad[0]!r} is not one")

    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        if not (_HOST.fullmatch(host) and re.fullmatch("[0-9]{1,5}", port) and int(port) <= 65535):
            raise ValueError('listen takes HOST:PORT, such as "127.0.0.1:8080" or "[::1]:8080"')
        return host, int(port)

    def __repr__(self) -> str:
        return f"ConsoleSettings(listen={self.listen!r}, hosts={self.hosts!r})"
