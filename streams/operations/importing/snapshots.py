"""What an import keeps: a copy of its source, what became of each row, and who ran it when."""

import fcntl
import json
import os
import shutil
import sqlite3
import uuid
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager
from datetime import UTC, datetime
from hashlib import file_digest
from pathlib import Path
from typing import Any

import msgspec

from streams.config.settings import Settings
from streams.errors import ConfigError, RetranslateError
from streams.logs import log

FORMAT = 2
LAST = "last"  # in place of an id
_MANIFEST, _ROWS, _SOURCE = "manifest.json", "rows.jsonl", "source"


class SnapshotRow(msgspec.Struct, omit_defaults=True, gc=False):
    """One row of the source, or one of its several targets."""

    line: int
    outcome: str  # sent, rejected, or why it is left out
    job_key: str | None = None
    tenant: str | None = None
    cause: str | None = None
    event: str | None = None  # the JSON that is sent, on a row that is
    id: str | None = None
    target: str | None = None  # as it was typed, on a row that has several. Since version 2, as is the next
    round: int = 0  # that it opens for a dead job

    @property
    def is_under_way(self) -> bool:
        """At the time of the import."""
        return self.outcome in ("sent", "unfinished")


class Chosen(msgspec.Struct, frozen=True):
    """The jobs of a purge. A snapshot outlives the table's rows, so `tenant` and `ids` choose further ones."""

    job_keys: Set[str]
    tenant: str | None
    ids: Set[str]

    def is_meant(self, entry: SnapshotRow) -> bool:
        named = entry.id in self.ids or entry.job_key in self.ids if self.ids else self.tenant is not None
        return entry.job_key in self.job_keys or (named and self.tenant in (None, entry.tenant or ""))

    def may_be_meant(self, entry: SnapshotRow) -> bool:
        """For a rejected row, whose id or tenant may not have been readable."""
        id_fits = entry.id is None or entry.id in self.ids if self.ids else self.tenant is not None
        return id_fits and (self.tenant is None or entry.tenant in (None, self.tenant))


class Snapshot:
    """A folder that is a draft, and is removed, until `keep` has written its manifest."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.id = folder, folder.name
        self.rows = folder / _ROWS

    def source(self, suffix: str) -> Path:
        return self.folder / (_SOURCE + suffix)

    @property
    def is_kept(self) -> bool:
        return (self.folder / _MANIFEST).exists()

    @property
    def copy(self) -> Path | None:
        """Of the source, unless a purge has deleted it."""
        return next(self.folder.glob(f"{_SOURCE}*"), None)

    def manifest(self) -> dict[str, Any]:
        manifest: dict[str, Any] = json.loads((self.folder / _MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise RetranslateError(f"The snapshot {self.folder} is from a newer retranslate: use that version.")
        return manifest

    def entries(self) -> Iterator[SnapshotRow]:
        decode = msgspec.json.Decoder(SnapshotRow).decode
        with self.rows.open("rb") as lines:
            yield from map(decode, lines)

    def keep(self, operator: str, about: Mapping[str, Any]) -> None:
        self._write_manifest(
            {"format": FORMAT, "id": self.id, "time": _now(), "operator": operator, **about, "sending": True}
        )

    def finish(self) -> None:
        """Kafka has every job of it."""
        self._write_manifest(self.manifest() | {"sending": False})

    def text_of(self, chosen: Chosen) -> tuple[int, bool]:
        """How many rows have some, and whether the copy may have more, in rows that were rejected."""
        has_copy, count, unknown = bool(self.copy), 0, False
        for entry in self.entries():
            count += chosen.is_meant(entry) and bool(has_copy or entry.event)
            unknown |= entry.outcome == "rejected" and chosen.may_be_meant(entry)
        return count, has_copy and unknown

    def erase(self, chosen: Chosen) -> int:
        manifest, copy = self.manifest(), self.copy
        count, may_have_more = self.text_of(chosen)
        if not count and not may_have_more:
            return 0
        if copy:  # a spreadsheet cannot be edited row by row, so the copy goes as a whole
            copy.unlink()
        rewritten = self.rows.with_suffix(".new")
        with rewritten.open("wb") as file:
            for entry in self.entries():
                if chosen.is_meant(entry):
                    entry.event = None
                file.write(msgspec.json.encode(entry) + b"\n")
        rewritten.replace(self.rows)
        self._write_manifest(manifest | {"purged": [*manifest.get("purged", []), {"time": _now(), "rows": count}]})
        return count

    def _write_manifest(self, manifest: dict[str, Any]) -> None:
        written = self.folder / "manifest.new"
        written.unlink(missing_ok=True)
        written.write_text(json.dumps(manifest | {"rows_sha256": checksum(self.rows)}, indent=2) + "\n")
        for path in self.folder.iterdir():
            path.chmod(0o400)
            with path.open("rb") as file:
                os.fsync(file.fileno())
        written.replace(self.folder / _MANIFEST)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


@contextmanager
def draft(settings: Settings) -> Iterator[Snapshot]:
    snapshot = Snapshot(_roots(settings)[0] / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}")
    try:
        snapshot.folder.mkdir(mode=0o700, parents=True)
    except OSError as error:
        raise ConfigError(f"Cannot use the folder {settings.data_dir()}: {error.strerror}. Set state.dir.") from None
    with _locked(snapshot):
        try:
            yield snapshot
        except (OSError, sqlite3.OperationalError) as error:  # most likely a full disk
            raise RetranslateError(f"Cannot write the import's working files: {error}.") from None
        finally:
            if not snapshot.is_kept:
                shutil.rmtree(snapshot.folder)


def find(settings: Settings, import_id: str) -> Snapshot:
    kept = [snapshot for snapshot in _all(settings) if snapshot.is_kept and import_id in (LAST, snapshot.id)]
    if not kept:
        which = "no import" if import_id == LAST else f"no import {import_id!r}"
        raise RetranslateError(
            f"There is {which} in {' or '.join(map(str, _roots(settings)))}: run this where the import was run. "
            "With an import's id, --translations-only needs no snapshot."
        )
    # An id begins with its time, to the second.
    return max(kept, key=lambda each: (each.id.rpartition("-")[0], each.folder.stat().st_mtime_ns))


def check(snapshot: Snapshot) -> None:
    """Raises unless its rows are as they were written."""
    try:
        is_whole = snapshot.manifest()["rows_sha256"] == checksum(snapshot.rows)
    except (OSError, ValueError, KeyError, TypeError):
        is_whole = False
    if not is_whole:
        raise RetranslateError(f"The snapshot {snapshot.folder} is damaged: --translations-only needs none.")


def may_hold(settings: Settings, tenant: str | None, ids: Set[str]) -> bool:
    """Whether `erase` may find text of theirs. It may in a draft, and in a snapshot that cannot be read."""
    try:
        return any(not each.is_kept or any(each.text_of(Chosen(set(), tenant, ids))) for each in _all(settings))
    except (OSError, msgspec.DecodeError):
        return True


def erase(
    settings: Settings, job_keys: set[str], tenant: str | None, ids: Set[str] = frozenset()
) -> tuple[int, list[str]]:
    """Take the text of these jobs out of the snapshots. Returns how many rows had any, and the folders not done."""
    count, not_done = 0, []
    for snapshot in _all(settings):
        try:
            with _locked(snapshot):
                if snapshot.is_kept:
                    count += snapshot.erase(Chosen(job_keys, tenant, ids))
                else:  # left by an import that was killed before it sent anything
                    shutil.rmtree(snapshot.folder)
            continue
        except BlockingIOError:
            problem = "Its import is still running."
        except (OSError, RetranslateError) as error:
            problem = str(error)
        except (ValueError, msgspec.DecodeError):  # the message could quote a row
            problem = "Its files are damaged."
        log.warning("a snapshot cannot be purged", snapshot=snapshot.id, problem=problem)
        not_done.append(str(snapshot.folder))
    return count, not_done


@contextmanager
def _locked(snapshot: Snapshot) -> Iterator[None]:
    descriptor = os.open(snapshot.folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def _roots(settings: Settings) -> list[Path]:
    """New snapshots go to the first. The state folder has those of version 1."""
    folders = settings.data_dir(), settings.state_dir()
    return list(dict.fromkeys(folder.resolve() / "imports" for folder in folders))


def _all(settings: Settings) -> list[Snapshot]:
    return [Snapshot(folder) for root in _roots(settings) for folder in sorted(root.glob("*")) if folder.is_dir()]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
