"""Which jobs a read or a command is about."""

from typing import Literal, TypeAlias

from msgspec import Struct

Status: TypeAlias = Literal["pending", "retrying", "dlq", "success", "discarded"]
UNFINISHED: tuple[Status, ...] = ("pending", "retrying")


class JobFilter(Struct, frozen=True, kw_only=True):
    """Every condition that is set must hold. Of several values, any one may."""

    ids: tuple[str, ...] = ()  # business ids or job keys
    except_keys: tuple[str, ...] = ()  # job keys that are left out
    reasons: tuple[str, ...] = ()
    error_codes: tuple[str, ...] = ()  # "" stands for none
    tenant: str | None = None  # "" stands for none, here and for the provider
    provider: str | None = None
    language_to: str | None = None
    label: str | None = None
    import_id: str | None = None
    search: str | None = None  # in the id, text, document's address, error or note, in any case; or a key's start
    since_ms: int | None = None  # the job reached its present state at or after this
    until_ms: int | None = None  # and before this
    listed_ms: int | None = None  # it was dead, or unfinished, before this, and has been ever since
