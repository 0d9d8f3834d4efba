"""The `[ledger]` and `[notify]` tables."""

from streams.config.values import Section


class LedgerSettings(Section, frozen=True, kw_only=True):
    url: str | None = None


class NotifySettings(Section, frozen=True, kw_only=True):
    webhook: str | None = None
