"""Where verified artifacts live: `<output>/<job key>/<attempt id><suffix>`. Everything here blocks."""

import contextlib
import glob
import os
import re
import shutil
import time
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from streams.config.documents import DocumentSettings
from streams.core.calls import Artifact
from streams.documents import refusals
from streams.documents.attempt import Attempt
from streams.documents.folders import for_tenant

# A rename is atomic only within one file system, so a verified file is first copied here, beside its destination.
INCOMING = ".incoming"


def output_folder(settings: DocumentSettings, tenant: str | None) -> Path:
    if settings.output is None:
        advice = "Set `output` and `roots` or `hosts` under [documents], then redrive."
        raise refusals.not_set_up("no_output", "There is no folder for translated documents.", advice)
    if (folder := for_tenant(settings.output, tenant)) is None:
        advice = "Submit the job with a `tenant` that has no slash in it and does not start with a dot."
        raise refusals.refused(
            "tenant", "The output folder is named by tenant, and this job has no usable one.", advice
        )
    return folder


def prove_writable(output: Path, attempt: Attempt) -> None:
    """Raises OSError now, before a provider is paid for a file that could not be stored."""
    (output / INCOMING).mkdir(parents=True, exist_ok=True)
    (probe := output / INCOMING / _incoming_name(attempt)).touch()
    probe.unlink()


def publish(verified: Path, destination: Path, attempt: Attempt) -> None:
    """On disk for good when this returns, because a success is about to name it."""
    output = destination.parent.parent
    incoming = output / INCOMING / _incoming_name(attempt)
    try:
        shutil.copyfile(verified, incoming)
        sync(incoming)
        destination.parent.mkdir(exist_ok=True)
        incoming.rename(destination)
    finally:
        incoming.unlink(missing_ok=True)
    sync(destination.parent)
    sync(output)


def _incoming_name(attempt: Attempt) -> str:
    return f"{attempt.job_key}.{attempt.attempt_id}"


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def path_of(artifact: Artifact) -> Path:
    return Path(unquote(urlsplit(artifact.uri).path))


def withdraw(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()
        path.parent.rmdir()  # unless another attempt's artifact is in it


def withdraw_interrupted(output: Path, attempt: Attempt) -> None:
    """Remove what was moved into place by a worker that died before its commit."""
    for prefix in attempt.interrupted:
        for path in list((output / attempt.job_key).glob(f"{prefix}*")):
            withdraw(path)


def in_outputs(settings: DocumentSettings, pattern: str) -> list[Path]:
    """What matches the pattern in the output folder of any tenant."""
    if settings.output is None:
        return []
    folders = glob.escape(str(Path(settings.output).expanduser().absolute())).replace("{tenant}", "*")
    return [Path(found) for found in glob.glob(f"{folders}/{pattern}")]  # noqa: PTH207  # the pattern is absolute


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_older(paths: Iterable[Path], age_s: float) -> None:
    for path in paths:
        with contextlib.suppress(OSError):  # another worker may be sweeping too
            if time.time() - path.lstat().st_mtime > age_s:
                remove(path)


def erase(settings: DocumentSettings, job_key: str, scratch: Path | None = None) -> int:
    """Delete every artifact of a job, and its copies under `scratch`. Returns how many artifacts there were."""
    if not re.fullmatch("[0-9a-f]{64}", job_key):
        raise ValueError(f"{job_key!r} is not a job key")
    count = len(in_outputs(settings, f"{job_key}/*"))
    copies = list(scratch.glob(f"*/{job_key}.*")) if scratch else []
    for path in (*in_outputs(settings, job_key), *in_outputs(settings, f"{INCOMING}/{job_key}.*"), *copies):
        remove(path)
    return count
