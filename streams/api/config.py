"""The configuration, as a caller of the API gives it."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from streams.config.load import load, settings_of
from streams.config.settings import Settings

Config: TypeAlias = str | PathLike[str] | Mapping[str, Any] | None


def settings_for(config: Config) -> Settings:
    """From a TOML file or its tables; with neither, from wherever the command line would look."""
    if isinstance(config, Mapping):
        return settings_of(config)
    return load(None if config is None else Path(config))
