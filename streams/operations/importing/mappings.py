"""`--map` and `--set` options, saved under a name."""

import re
import tomllib
from pathlib import Path

import msgspec
import tomli_w

from streams.config.settings import Settings
from streams.errors import ConfigError
from streams.operations.importing.fields import Columns

FORMAT = 1


class SavedMapping(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    map: tuple[str, ...] = ()
    set: tuple[str, ...] = ()
    format: int = FORMAT

    def with_options(self, maps: tuple[str, ...], sets: tuple[str, ...]) -> "SavedMapping":
        """A field that is mapped anew loses its saved column, and of two values for a field the later counts."""
        anew = {name for name in Columns.parse(maps, ()).renamed.values() if name}
        kept = (each for each in self.map if anew.isdisjoint(Columns.parse([each], ()).renamed.values()))
        return SavedMapping((*kept, *maps), (*self.set, *sets))


def path_of(settings: Settings, name: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]{0,59}", name):
        raise ConfigError(f"{name[:80]!r} cannot name a mapping: use up to 60 letters, digits, dots and hyphens.")
    return settings.data_dir() / "mappings" / f"{name}.toml"


def load(settings: Settings, name: str) -> SavedMapping:
    path = path_of(settings, name)
    try:
        mapping = msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), SavedMapping)
    except FileNotFoundError:
        saved = ", ".join(sorted(each.stem for each in path.parent.glob("*.toml"))) or "none"
        raise ConfigError(f"There is no mapping {name!r}: {path.parent} has {saved}.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise ConfigError(f"Cannot read the mapping {path}: {error}.") from None
    if mapping.format > FORMAT:
        raise ConfigError(f"The mapping {path} is from a newer retranslate: use that version.")
    return mapping


def save(path: Path, mapping: SavedMapping) -> None:
    """In place of any of that name."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        written = path.with_suffix(".new")
        written.write_text(tomli_w.dumps(msgspec.structs.asdict(mapping)), "utf-8")
        written.replace(path)
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"Cannot save the mapping {path}: {error}.") from None
