"""Which settings a running process can take over, and which need a restart."""

from msgspec import Struct
from msgspec.structs import replace

from streams.config.settings import Settings
from streams.errors import ConfigError, RetranslateError
from streams.logs import log, summary

_LIVE = ("providers", "rules", "masking", "terms")


class Reloaded(Struct, frozen=True):
    for_new_jobs: Settings
    for_unfinished_jobs: Settings  # also with the providers that the file no longer has, or those jobs would all end
    left: list[str]  # the changes that need a restart


def reloaded(started: Settings, running: Reloaded, read: Settings) -> Reloaded:
    """Raises ConfigError for settings that cannot be used with those that stay."""
    try:
        new = replace(started, providers=read.providers, rules=read.rules, masking=read.masking, terms=read.terms)
        new.classifier_rules()
    except ValueError as error:
        raise ConfigError(f"With the tiers that are running, {error}.") from None
    if _has_default(running.for_new_jobs) and not _has_default(new):
        raise ConfigError('Events that name no provider would be dead letters: call one of the providers "default".')
    removed = {
        name: table for name, table in running.for_unfinished_jobs.providers.items() if name not in new.providers
    }
    left = [
        name for name in Settings.__struct_fields__ if name not in _LIVE and getattr(read, name) != getattr(new, name)
    ]
    left += [f"the removal of providers.{name}, which still gets its unfinished jobs" for name in removed]
    if new.providers and started.providers and new.drain_s() > started.drain_s():
        left.append("worker.drain, which follows the longest timeout")
    return Reloaded(new, replace(new, providers=new.providers | removed), left)


def log_refusal(error: Exception) -> None:
    why = str(error) if isinstance(error, RetranslateError) else summary(error)
    log.error("configuration not reloaded; the old one stays", reason=why)


def _has_default(settings: Settings) -> bool:
    return bool(settings.providers) and settings.policy().default_provider in settings.providers
