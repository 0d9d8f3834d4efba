"""The configuration page lists exactly the keys that the code has, with the same defaults."""

import re
import tomllib
from pathlib import Path

import pytest
from msgspec import NODEFAULT, inspect

from streams.config.load import settings_of
from streams.config.monitoring import DEFAULT_LISTEN
from streams.config.settings import Settings
from streams.config.values import Duration
from streams.core.ordering import DEFAULT_KEY

ROOT = Path(__file__).parents[2]
REQUIRED, UNSET = "<required>", "<unset, or described in words>"
# The code has None for these, so that it can tell whether the user set them.
APPLIED_LATER = {"metrics.listen": DEFAULT_LISTEN, "sink.key": DEFAULT_KEY}


def documented():
    """Each key of each table, under the section that its heading names, with its default."""
    section = ""
    for line in (ROOT / "docs/reference/configuration.md").read_text().splitlines():
        if line.startswith("## "):
            named = re.fullmatch(r"## `\[+(\w+)(?:\.NAME)?\]+`", line)
            section = f"{named[1]}." if named else ""
        elif line.startswith("| `"):
            keys, cell = (cell.strip() for cell in line.split("|")[1:3])
            if cell.startswith("`"):
                default = tomllib.loads(f"value = {cell.strip('`')}")["value"]
            else:
                default = REQUIRED if cell == "required" else UNSET
            yield from ((section + key, default) for key in re.findall(r"`(.+?)`", keys))


def table_within(kind):
    """The section that a key holds, alone, in a list or by name. None if it holds plain values."""
    match kind:
        case inspect.StructType():
            return kind
        case inspect.UnionType():
            return next(filter(None, map(table_within, kind.types)), None)
        case inspect.DictType():
            return table_within(kind.value_type)
        case inspect.VarTupleType():
            return table_within(kind.item_type)
    return None


def as_written(value):
    if isinstance(value, Duration):
        return value.text
    return [as_written(each) for each in value] if isinstance(value, tuple) else value


def in_the_code(table, section=""):
    for field in table.fields:
        key = section + field.encode_name
        if inner := table_within(field.type):
            yield from in_the_code(inner, f"{key}.")
        elif field.required:
            yield key, REQUIRED
        else:
            default = field.default_factory() if field.default is NODEFAULT else field.default
            default = APPLIED_LATER.get(key) if default is None else default
            yield key, UNSET if default in (None, (), {}) else as_written(default)


def test_the_page_has_every_key_once_with_its_default_and_no_other():
    rows = list(documented())
    assert dict(rows) == dict(in_the_code(inspect.type_info(Settings)))
    assert len(rows) == len(dict(rows))


def examples():
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        for number, block in enumerate(re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL), 1):
            yield pytest.param(block, id=f"{page.stem}-{number}")


@pytest.mark.parametrize("example", list(examples()))
def test_each_example_in_the_manual_is_a_valid_configuration(example, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("sqlite:///a.db")  # also serves as a password
    assert settings_of(tomllib.loads(re.sub(r"/run/secrets/[\w.-]+", str(secret), example))) != Settings()
