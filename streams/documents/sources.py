"""Copying a source into the attempt's folder, from the places that the operator has allowed and from no other.

No message here holds a URL, since its query may be a signature.
"""

import hashlib
import os
import stat
import time
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

import aiohttp
from yarl import URL

from streams.config.documents import DocumentSettings
from streams.documents import refusals
from streams.documents.attempt import Attempt, AttemptFailed
from streams.documents.cancelling import blocking
from streams.documents.folders import for_tenant
from streams.documents.refusals import MB

MAX_REDIRECTS = 5
_SUFFIXES = {
    "application/pdf": ".pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "text/html": ".html",
    "text/markdown": ".md",
    "text/plain": ".txt",
}
_FIX_URI = "Submit the job again with a file:// or http(s):// address in `document.uri`."


def suffix_of(uri: str) -> str:
    """In lower case, and empty unless it is safe in a file name."""
    try:
        suffix = PurePosixPath(unquote(urlsplit(uri).path)).suffix.lower()
    except ValueError:
        return ""
    return suffix if len(suffix) <= 16 and suffix.isascii() and suffix[1:].isalnum() else ""


async def obtain(attempt: Attempt, settings: DocumentSettings, target: Path, deadline: float) -> str:
    """Write the source to `target`, and return the suffix that its server implies, if any."""
    try:
        scheme = urlsplit(attempt.document.uri).scheme
        if scheme == "file":
            await blocking(lambda: _copy(attempt, settings, target, deadline))
            served_as = ""
        elif scheme in ("http", "https"):
            served_as = await _download(attempt.document.uri, settings, target)
        else:
            raise refusals.refused("source_refused", "The address is not file://, http:// or https://.", _FIX_URI)
    except ValueError:
        raise refusals.refused("source_refused", "The address is malformed.", _FIX_URI) from None
    expected = attempt.document.sha256
    if expected and expected.lower() != await blocking(lambda: digest(target)):
        advice = "The file has changed or is incomplete. Restore it and redrive, or submit it with its present sha256."
        raise refusals.refused("checksum", "The file's SHA-256 is not the one in the event.", advice)
    return served_as


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


async def write_capped(chunks: AsyncIterator[bytes], target: Path, settings: DocumentSettings) -> None:
    with await blocking(lambda: target.open("wb")) as file:
        async for chunk in chunks:
            _check_size(file.tell() + len(chunk), settings)
            await blocking(partial(file.write, chunk))


def _check_size(size: int, settings: DocumentSettings) -> None:
    if size > settings.max_file_mb * MB:
        raise refusals.too_large(f"The file is larger than {settings.max_file_mb} MB.", "max_file_mb")


def _copy(attempt: Attempt, settings: DocumentSettings, target: Path, deadline: float) -> None:
    with os.fdopen(_open_under_roots(attempt, settings), "rb") as source, target.open("wb") as copy:
        _check_size(os.fstat(source.fileno()).st_size, settings)
        while chunk := source.read(MB):
            _check_size(copy.tell() + len(chunk), settings)
            if time.monotonic() >= deadline:  # a thread cannot be cancelled
                raise TimeoutError
            copy.write(chunk)


def _open_under_roots(attempt: Attempt, settings: DocumentSettings) -> int:
    address = urlsplit(attempt.document.uri)
    if address.netloc not in ("", "localhost") or not address.path.startswith("/"):
        raise refusals.refused("source_refused", "A file address must be absolute: file:///folder/name.", _FIX_URI)
    path = Path(os.path.realpath(unquote(address.path, errors="surrogateescape")))
    roots = [folder.resolve() for pattern in settings.roots if (folder := for_tenant(pattern, attempt.tenant))]
    root = next((root for root in roots if path.is_relative_to(root)), None)
    if root is None:
        advice = "Put the file under one of `roots` and submit it again, or add its folder to `roots` and redrive."
        raise refusals.refused("source_refused", "The file is outside the `roots` that this tenant may use.", advice)
    advice = "Put the file in place, readable by the workers, then redrive."
    try:
        descriptor = _open_without_links(root, path.relative_to(root).parts)
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise refusals.refused("source_missing", f"Cannot open the file: {error.strerror}.", advice) from None
    except OSError as error:
        raise refusals.unavailable("download", f"Cannot open the file: {error.strerror}.", advice) from None
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise refusals.refused("source_refused", "The address names a folder, a pipe or a device.", _FIX_URI)
    return descriptor


def _open_without_links(root: Path, names: tuple[str, ...]) -> int:
    """Links are resolved by now, so one met here was put there after the check. A pipe must not block the open."""
    descriptor = os.open(root, os.O_RDONLY | os.O_NONBLOCK)
    for name in names:
        try:
            inner = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
        finally:
            os.close(descriptor)
        descriptor = inner
    return descriptor


def _address(text: str) -> URL:
    # A signed address stops working if its escapes are normalised, so one that is escaped already is left alone.
    return URL(text, encoded=text.isascii() and text.isprintable() and " " not in text)


def check_host(url: URL, settings: DocumentSettings) -> None:
    host = (url.host_subcomponent or "").lower()
    allowed = {entry.lower() for entry in settings.hosts}
    # A name alone must not open the other services of that machine to whoever can write an event.
    entry = host if url.is_default_port() else f"{host}:{url.port}"
    if url.scheme not in ("http", "https") or not allowed & {entry, f"{host}:{url.port}"}:
        advice = "Serve the file from one of `hosts`, or add this one to `hosts` under [documents] and redrive."
        raise refusals.refused("source_refused", f"{entry[:255]!r} is not in `hosts`.", advice)


async def _download(uri: str, settings: DocumentSettings, target: Path) -> str:
    url = _address(uri)
    # The attempt's deadline is the only timeout.
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(), cookie_jar=aiohttp.DummyCookieJar()) as session:
        for _ in range(MAX_REDIRECTS + 1):
            check_host(url, settings)
            try:
                async with session.get(url, allow_redirects=False, headers={"Accept-Encoding": "identity"}) as reply:
                    if reply.status in (301, 302, 303, 307, 308) and "Location" in reply.headers:
                        url = url.join(_address(reply.headers["Location"]))
                        continue
                    if reply.status != 200:
                        raise _status_failure(url, reply.status)
                    _check_size(reply.content_length or 0, settings)
                    await write_capped(reply.content.iter_chunked(MB), target, settings)
                    return _SUFFIXES.get(reply.content_type, "")
            except aiohttp.ClientError as error:
                message = f"The download from {url.host} failed ({type(error).__name__})."
                raise refusals.unavailable("download", message, "Check the file server, then redrive.") from None
    raise refusals.refused("source_refused", f"The address redirects more than {MAX_REDIRECTS} times.", _FIX_URI)


def _status_failure(url: URL, status: int) -> AttemptFailed:
    message = f"{url.host} answered {status} for the file."
    if status in (408, 425, 429) or status >= 500:
        return refusals.unavailable("download", message, "Check the file server, then redrive.")
    advice = "Make the file available and redrive. If a signed address has expired, submit the job with a new one."
    return refusals.refused("source_missing", message, advice)
