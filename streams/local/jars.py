"""Apache Kafka's jars: fetched once by jgo, cached, and checked against pinned checksums at every start.

As a script it resolves Kafka's dependencies afresh and prints a new `jars.lock`.
"""

import fcntl
import hashlib
import os
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import platformdirs
from jgo.maven import Artifact, MavenContext
from rich.console import Console
from rich.progress import track

from streams.errors import RetranslateError

KAFKA_VERSION = "4.4.0"
MIRROR_VARIABLE = "RETRANSLATE_MAVEN_URL"

_ROOTS = [f"org.apache.kafka:kafka_2.13:{KAFKA_VERSION}", "org.slf4j:slf4j-simple:1.7.36"]


def kafka_jars() -> list[Path]:
    lines = Path(__file__).with_name("jars.lock").read_text().splitlines()
    pins = dict(line.split() for line in lines if not line.startswith("#"))
    return fetch(pins, platformdirs.user_cache_path("retranslate") / "jars")


def fetch(pins: Mapping[str, str], cache: Path) -> list[Path]:
    """The jar of each Maven coordinate in `pins`, with the SHA-256 given there. A sound cache needs no network."""
    maven = _maven(cache)
    wanted = {maven.create_dependency(coordinate).artifact: sha256 for coordinate, sha256 in pins.items()}
    try:
        cache.mkdir(parents=True, exist_ok=True)
        lock = (cache / ".lock").open("w")
    except OSError as error:
        raise RetranslateError(f"Cannot keep Kafka's jars in {cache}: {error.strerror}.") from None
    with lock:
        # jgo writes in place, so a second process would take a download in progress for a damaged file.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if missing := [jar for jar, sha256 in wanted.items() if _sha256(_path(jar)) != sha256]:
            console = Console(stderr=True)
            console.print(f"Downloading {len(missing)} jars of Apache Kafka {KAFKA_VERSION} to {cache}", markup=False)
            with ThreadPoolExecutor(4) as pool:
                downloads = pool.map(lambda jar: _download(jar, wanted[jar]), missing)
                list(track(downloads, "Downloading", total=len(missing), console=console))
    return [_path(jar) for jar in wanted]


def _maven(cache: Path) -> MavenContext:
    mirror = os.environ.get(MIRROR_VARIABLE)
    remotes = {"mirror": mirror.rstrip("/")} if mirror else None
    return MavenContext(repo_cache=cache, local_repos=[], remote_repos=remotes, timeout=30)


def _download(jar: Artifact, sha256: str) -> None:
    _path(jar).unlink(missing_ok=True)
    try:
        jar.resolve()
    except (OSError, RuntimeError) as error:
        # The error's own text would show the mirror's URL, which may hold a password.
        cause = "the repository did not serve it" if isinstance(error, RuntimeError) else type(error).__name__
        raise RetranslateError(
            f"Cannot download {jar.filename} ({cause}): check the network, "
            f"or set {MIRROR_VARIABLE} to a mirror of Maven Central."
        ) from None
    if _sha256(_path(jar)) != sha256:
        _path(jar).unlink()
        raise RetranslateError(f"The downloaded {jar.filename} does not have the pinned checksum, so it was deleted.")


def _path(jar: Artifact) -> Path:
    assert jar.cached_path is not None  # the context always has a cache
    return jar.cached_path


def _sha256(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else None


def _print_lock() -> None:
    with tempfile.TemporaryDirectory() as folder:
        maven = _maven(Path(folder))
        roots, needed = maven.resolver.resolve([maven.create_dependency(root) for root in _ROOTS])
        print("# Maven coordinate and SHA-256. Written by `python -m streams.local.jars`.")
        for each in roots + needed:
            print(f"{each.groupId}:{each.artifactId}:{each.version} {_sha256(each.artifact.resolve())}")


if __name__ == "__main__":
    _print_lock()
