"""From the TOML file and the environment to settings, or to one sentence that says what is wrong."""

import os
import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from streams.config.settings import Settings
from streams.config.values import Duration, read_secret
from streams.errors import ConfigError

_PREFIX = "RETRANSLATE_"
_DEFAULT_PATH = Path("retranslate.toml")
_MAX_FILE_BYTES = 1_000_000


class _Variable(str):
    """A value from the environment, where a list too is text."""


def load(path: Path | None = None, environment: Mapping[str, str] = os.environ) -> Settings:
    named = path or environment.get(f"{_PREFIX}CONFIG")
    tables = _read(Path(named or _DEFAULT_PATH)) if named or _DEFAULT_PATH.exists() else {}
    if isinstance(terms := tables.get("terms"), dict) and isinstance(file := terms.get("file"), str) and file:
        terms["file"] = str(Path(named or _DEFAULT_PATH).absolute().parent / Path(file).expanduser())
    if isinstance(tables.get("kafka"), dict):
        tables["kafka"] = _flat(tables["kafka"])
    if isinstance(topics := tables.get("topics"), dict) and isinstance(topics.get("settings"), dict):
        topics["settings"] = {name: _topic_settings(name, table) for name, table in topics["settings"].items()}
    for name, value in environment.items():
        if name.startswith(_PREFIX) and "__" in name:
            _override(tables, name, value)
    if isinstance(kafka := tables.get("kafka"), dict):
        for name in [name for name in kafka if name.endswith((".file", "_file"))]:
            kafka[name[: -len(".file")]] = read_secret(str(kafka.pop(name)))
    return settings_of(tables)


def settings_of(tables: Mapping[str, Any]) -> Settings:
    settings: Settings = _checked(dict(tables), inspect.type_info(Settings), "")
    return settings


def _invalid(where: str, problem: str) -> ConfigError:
    problem = problem.replace("Object missing required field", "missing the key").replace(" | null", "").rstrip(".")
    return ConfigError(f"Invalid configuration{where and ' at ' + where}: {problem}.")


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise ConfigError(f"{path} is larger than 1 MB, so it is not a configuration.")
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"Cannot read the configuration {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8, which TOML requires: save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.") from None


def _flat(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads an unquoted `bootstrap.servers` as a table within a table."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        flat |= _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def _topic_settings(topic: str, table: Any) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise _invalid("topics.settings", f"put {topic} under [topics.settings.all], or under the name of one topic")
    return _flat(table)


def _override(tables: dict[str, Any], variable: str, value: str) -> None:
    *sections, key = variable.removeprefix(_PREFIX).lower().split("__")
    if sections[0] == "kafka":
        sections, key = ["kafka"], ".".join([*sections[1:], key]).replace("_", ".")
    elif sections[:2] == ["topics", "settings"]:
        sections[2:], key = [topic.replace("_", "-") for topic in sections[2:]], key.replace("_", ".")
    elif sections[0] == "providers" and sections[2:] == ["headers"]:
        key = key.replace("_", "-")
    table = tables
    for section in sections:
        # A variable's name cannot hold every character that a table's name can.
        name = next((name for name in table if re.sub(r"\W", "_", name.lower()) == section), section)
        table = table.setdefault(name, {})
        if not isinstance(table, dict):
            raise ConfigError(f"{variable} cannot be used, because {name} is not a table.")
    table[next((name for name in table if name.lower() == key), key)] = _Variable(value)


def _checked(value: Any, kind: inspect.Type, where: str) -> Any:
    """`value` with tables made into sections, secrets read from their files, and lists parsed from their text."""
    if isinstance(kind, inspect.UnionType):
        kinds = [member for member in kind.types if not isinstance(member, inspect.NoneType)]
        kind = kinds[0] if len(kinds) == 1 else kind
    if isinstance(kind, inspect.StructType) and isinstance(value, dict):
        return _section(_checked_table(value, kind, where), kind.cls, where)
    if isinstance(kind, inspect.DictType) and isinstance(value, dict):
        return {name: _checked(item, kind.value_type, f"{where}.{name}") for name, item in value.items()}
    if isinstance(kind, inspect.VarTupleType | inspect.ListType):
        items = _list(value) if isinstance(value, _Variable) else value
        if isinstance(items, list):
            return [_checked(item, kind.item_type, f"{where}[{at}]") for at, item in enumerate(items)]
    if isinstance(kind, inspect.LiteralType) and value not in kind.values:
        raise _invalid(where, f"{value!r} is not one of {', '.join(map(str, kind.values))}")
    return str(value) if isinstance(value, _Variable) else value


def _section(table: Mapping[str, Any], section: type, where: str) -> Any:
    try:
        return msgspec.convert(table, section, strict=False, dec_hook=lambda _, text: Duration(text))
    except msgspec.ValidationError as error:
        problem, _, within = str(error).partition(" - at `$")
        raise _invalid((where + within.rstrip("`")).lstrip("."), problem) from None


def _checked_table(table: Mapping[str, Any], kind: inspect.StructType, where: str) -> dict[str, Any]:
    fields = {field.encode_name: field.type for field in kind.fields}
    checked: dict[str, Any] = {}
    for name, item in table.items():
        path = f"{where}.{name}".lstrip(".")
        if name in fields:
            checked.setdefault(name, _checked(item, fields[name], path))
        elif name.endswith("_file") and name.removesuffix("_file") in fields:
            checked[name.removesuffix("_file")] = read_secret(str(item))
        elif nearest := get_close_matches(name.lower(), fields, n=1):
            raise ConfigError(f"Unknown configuration key {path}: did you mean {nearest[0]}?")
        else:
            raise ConfigError(f"Unknown configuration key {path}: the keys there are {', '.join(fields)}.")
    return checked


def _list(text: str) -> Any:
    """A list as an environment variable gives it: in TOML, or separated by commas."""
    try:
        return tomllib.loads(f"list = {text}")["list"] if text.lstrip().startswith("[") else _separated(text)
    except tomllib.TOMLDecodeError:
        return None


def _separated(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]
