"""A folder of its own for each running process, so that several can share one `state.dir`."""

import fcntl
import socket
import uuid
from hashlib import sha256
from itertools import count
from pathlib import Path

from streams.config.settings import Settings
from streams.errors import ConfigError


class LockedStateDir:
    """The first folder of a role that no running process holds. It is held until the process ends."""

    def __init__(self, settings: Settings, role: str) -> None:
        try:
            self.path = self._take(settings.state_dir(), role)
            seed = self.path / "id"
            if not seed.exists():
                seed.write_text(uuid.uuid4().hex)
            place = f"{socket.gethostname()} {self.path.resolve()} {seed.read_text()}"
        except OSError as error:
            raise ConfigError(f"Cannot use the state folder {settings.state_dir()}: {error.strerror}.") from None
        # The same after a restart, which then aborts the transaction that was left open instead of waiting it out.
        # A copy of the folder on another host or path gets another, so that the two do not fence each other.
        self.transactional_id = settings.topics.name(f"{role}-{sha256(place.encode()).hexdigest()[:16]}")

    def _take(self, root: Path, role: str) -> Path:
        for number in count():
            path = root / f"{role}-{number}"
            path.mkdir(mode=0o700, parents=True, exist_ok=True)  # the table holds users' text
            self._lock = (path / "lock").open("w")
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._lock.close()
            else:
                break
        return path
