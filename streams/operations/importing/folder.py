"""A folder of documents as failure events, and the checks that the worker would make of each."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from streams.config.documents import DocumentSettings
from streams.core.job import Job
from streams.documents.folders import for_tenant
from streams.operations.importing.snapshots import checksum

_NOT_DOCUMENTS = (".", "~$")  # hidden files, and the lock files of Office


def rows(folder: Path) -> Iterator[dict[str, Any]]:
    """The id is the path within the folder, and the checksum makes a changed file a new job."""

    def fail(error: OSError) -> None:
        raise error

    for parent, folders, files in os.walk(folder, onerror=fail):
        folders[:] = sorted(name for name in folders if not name.startswith(_NOT_DOCUMENTS))
        for path in (Path(parent, name) for name in sorted(files) if not name.startswith(_NOT_DOCUMENTS)):
            if path.is_file():
                document = {"uri": path.resolve().as_uri(), "sha256": checksum(path)}
                yield {"id": path.relative_to(folder).as_posix(), "document": document}


def refusal(job: Job, settings: DocumentSettings) -> str | None:
    """Why a worker with these settings would dead-letter a file of the folder without a call."""
    from streams.documents.steps import BUILT_IN

    if job.document is None:
        return None
    path = Path(unquote(urlsplit(job.document.uri).path, errors="surrogateescape"))
    roots = [root.resolve() for pattern in settings.roots if (root := for_tenant(pattern, job.tenant))]
    if not any(map(path.is_relative_to, roots)):
        return f"{job.id} is outside the documents.roots that its tenant may use."
    if settings.route == "local" and path.suffix.lower() not in {*BUILT_IN, *map(str.lower, settings.parsers)}:
        return f"{job.id} is of a kind that has no parser in [documents.parsers]."
    return None
