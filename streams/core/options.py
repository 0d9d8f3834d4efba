"""Which glossary, formality and model a job is sent with: its event's, else an override's, else its provider's."""

from hashlib import sha256

from msgspec import Struct
from msgspec.structs import asdict, replace

from streams.core import keys
from streams.core.calls import Options
from streams.core.languages import language_of
from streams.core.row import Lane

_USERS_TEXT = ("context", "instructions")


class Override(Struct, frozen=True, kw_only=True):
    """Options for the lanes that fit all the conditions that are set."""

    tenant: str | None = None
    language_from: str | None = None
    language_to: str | None = None
    options: Options

    def fits(self, lane: Lane) -> bool:
        return (
            self.tenant in (None, lane.tenant)
            and (self.language_to is None or covers(self.language_to, lane.language_to))
            and (self.language_from is None or covers(self.language_from, lane.language_from))
        )


def covers(wanted: str, tag: str) -> bool:
    """Whether `tag` is `wanted`, or a narrower form of it, however each is spelled: `de` covers `de_AT`."""
    wide, narrow = language_of(wanted), language_of(tag)
    if wide is None or narrow is None:  # a tag of the team's own
        return f"{tag}-".startswith(f"{keys.language(wanted)}-")
    return (
        wide.code == narrow.code
        and (wide.script == narrow.script or wanted.isalpha())  # a bare code covers all its scripts
        and wide.region in (None, narrow.region)
        and all(variant in narrow.variants for variant in wide.variants)
    )


def options_set(options: Options) -> dict[str, str]:
    return {name: value for name, value in asdict(options).items() if value is not None}


def merged(under: Options, over: Options) -> Options:
    """An empty value in `over` takes the option away."""
    return replace(under, **{name: value or None for name, value in options_set(over).items()})


def for_audit(options: Options) -> dict[str, str]:
    shown = options_set(options)
    for name in _USERS_TEXT:
        if name in shown:
            shown[f"{name}_sha256"] = short_hash(shown.pop(name))
    return shown


def short_hash(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:16]
