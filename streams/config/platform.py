"""The tables that fit the pipeline into a platform: `[input]` and `[registry]`."""

from streams.config.values import Section


class InputSettings(Section, frozen=True, kw_only=True):
    pass


class RegistrySettings(Section, frozen=True, kw_only=True):
    url: str
