"""A folder of its own for each running process, so that several can share one `state.dir`."""

import fcntl
import os
import socket
import uuid
from contextlib import suppress
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import TextIO

from streams.config.settings import Settings
from streams.errors import ConfigError

TABLE = "table"  # the folder of a worker's local table


class LockedStateDir:
    """The first folder of a role that no running process holds. It is held until the process ends."""

    def __init__(self, settings: Settings, role: str) -> None:
        try:
            self.path = self._take(settings.state_dir(), role)
            seed = self.path / "id"
            if not seed.exists():
                seed.write_text(uuid.uuid4().hex)
            lock = os.fstat(self._lock.fileno())
            place = f"{socket.gethostname()} {_boot_id()} {lock.st_dev} {lock.st_ino} {seed.read_text()}"
        except OSError as error:
            raise ConfigError(f"Cannot use the state folder {settings.state_dir()}: {error.strerror}.") from None
        # It names this very lock on this running system, so whoever had it before has ended. A restart can therefore
        # abort the transaction that was left open, and remove the old member from its group, instead of waiting.
        # A copy of the folder gets another, even under the same host name and path, so the two do not fence each other.
        self.identity = f"{role}-{sha256(place.encode()).hexdigest()[:16]}"
        self.transactional_id = settings.topics.name(self.identity)

    def _take(self, root: Path, role: str) -> Path:
        for number in count():
            path = root / f"{role}-{number}"
            path.mkdir(mode=0o700, parents=True, exist_ok=True)  # the table holds users' text
            if lock := try_lock(path):
                self._lock = lock
                break
        return path


def _boot_id() -> str:
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text()
    return ""


def try_lock(folder: Path) -> TextIO | None:
    """None if a running process holds the folder. Closing the file lets go of it."""
    lock = (folder / "lock").open("w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        return None
    return lock


class EraseRequest:
    """A file in a worker's folder which says that its table's files may hold purged text. It outlasts a crash."""

    def __init__(self, folder: Path) -> None:
        # It is renamed as the work begins, so that a request made meanwhile is not taken for done.
        self._asked, self._under_way = folder / "erase", folder / "erasing"

    def make(self) -> None:
        self._asked.touch()

    def is_open(self) -> bool:
        return self._asked.exists() or self._under_way.exists()

    def begin(self) -> None:
        with suppress(FileNotFoundError):
            self._asked.replace(self._under_way)

    def finish(self) -> None:
        self._under_way.unlink(missing_ok=True)
