"""Alembic's migrations. They run by themselves, under the write lock, when a ledger is opened."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from streams.errors import ConfigError


def upgrade(connection: Connection, revision: str | None) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    if revision not in {None, *(script.revision for script in ScriptDirectory.from_config(config).walk_revisions())}:
        raise ConfigError(f"The ledger is at schema {revision}, from a newer retranslate: upgrade this one.")
    command.upgrade(config, "head")
