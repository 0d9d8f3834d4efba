"""Which settings a running process can take over, and which need a restart."""

from msgspec.structs import replace

from streams.config.settings import Settings

_LIVE = ("providers", "rules", "masking")


def reloaded(started: Settings, running: Settings, read: Settings) -> tuple[Settings, list[str]]:
    """The settings to go on with, and the names of the changes that are not among them.

    A provider that the file no longer has is kept: its unfinished jobs would all become dead letters.
    """
    removed = {name: table for name, table in running.providers.items() if name not in read.providers}
    merged = replace(running, providers=read.providers | removed, rules=read.rules, masking=read.masking)
    sections = (name for name in Settings.__struct_fields__ if name not in _LIVE)
    left = [name for name in sections if getattr(read, name) != getattr(running, name)]
    left += [f"the removal of providers.{name}" for name in removed]
    if read.worker == started.worker and merged.providers and merged.drain_s() > started.drain_s():
        left.append("worker.drain, which follows the longest timeout")
    return merged, left
