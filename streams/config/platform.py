"""The tables that fit the pipeline into a platform: `[input]`, `[registry]`, `[metrics]` and `[log]`."""

from typing import Literal

from streams.config.values import Section


class InputSettings(Section, frozen=True, kw_only=True):
    pass


class RegistrySettings(Section, frozen=True, kw_only=True):
    url: str


class MetricsSettings(Section, frozen=True, kw_only=True):
    listen: str = "127.0.0.1:9464"


class LogSettings(Section, frozen=True, kw_only=True):
    level: Literal["debug", "info", "warning", "error"] = "info"
