"""Where the ledger is kept if `ledger.url` is not set. Its spend cannot be rebuilt, so that is not the cache folder."""

import fcntl
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from streams.config.settings import Settings
from streams.errors import ConfigError

_NAME = "ledger.db"


def default_files(settings: Settings) -> tuple[Path, Path]:
    """The file, and where release 0.1.0 kept it. They are one if `state.dir` is set."""
    return settings.data_dir() / _NAME, settings.state_dir() / _NAME


def default_file(settings: Settings) -> Path:
    """One that is still in the cache folder is moved first."""
    file, old = default_files(settings)
    if file.exists() or not old.exists():
        return file
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with file.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not file.exists():  # else another process has just moved it
                _move(old, file)
    except (OSError, sqlite3.Error) as error:
        raise ConfigError(
            f"Cannot move the ledger from {old} to {file}: {error}. Stop any earlier retranslate that uses it."
        ) from None
    return file


def _move(old: Path, file: Path) -> None:
    with closing(sqlite3.connect(old, timeout=1)) as connection:
        # This takes the write-ahead log into the file, and is refused while another process has it open.
        connection.execute("PRAGMA journal_mode = DELETE")
    Path(shutil.copy(old, file.with_suffix(".moving"))).rename(file)
    old.unlink()
