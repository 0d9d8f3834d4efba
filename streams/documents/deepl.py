"""The three requests of DeepL's document API, and their answers."""

from pathlib import Path
from typing import Annotated, Any, Literal

import httpx
from msgspec import Meta, Struct

from streams.core.calls import Options
from streams.documents.attempt import Remote
from streams.providers.adapter import join_url, without_none
from streams.providers.client import Provider
from streams.providers.vendors import deepl

# An id becomes part of a path, and may come from an event.
JOB_ID = r"\A[A-Za-z0-9_-]{1,200}\Z"
_MINIMUM_CHARACTERS = dict.fromkeys((".docx", ".doc", ".pptx", ".xlsx", ".pdf"), 50_000)
_TEXT_FILES = {".txt", ".htm", ".html", ".xlf", ".xliff", ".srt"}
SUFFIXES = {*_MINIMUM_CHARACTERS, *_TEXT_FILES, ".jpg", ".jpeg", ".png"}


class Handle(Struct):
    document_id: Annotated[str, Meta(pattern=JOB_ID)]
    document_key: Annotated[str, Meta(min_length=1, max_length=1000)]


class Status(Struct):
    status: Literal["queued", "translating", "done", "error"]
    billed_characters: Annotated[int, Meta(ge=0, lt=2**40)] | None = None
    # DeepL's schema names the first, and its example the second.
    error_message: str | None = None
    message: str | None = None


def expected_characters(source: Path) -> int:
    """What the file will be billed, as far as that can be told without parsing it. Blocks."""
    if source.suffix in _TEXT_FILES:  # markup and all, so never too few
        return len(source.read_bytes().decode("utf-8-sig", errors="ignore"))
    return _MINIMUM_CHARACTERS.get(source.suffix, 1)


def unforeseen_characters(suffix: str, billed: int) -> int:
    """How far the bill is above `expected_characters`."""
    return 0 if suffix in _TEXT_FILES else max(0, billed - _MINIMUM_CHARACTERS.get(suffix, 1))


def upload(
    provider: Provider, source: Path, language_from: str | None, language_to: str, options: Options
) -> httpx.Request:
    """Blocks, and may raise UnsupportedLanguage."""
    settings = provider.settings
    fields = without_none(
        source_lang=language_from and deepl.source_language(settings, language_from),
        target_lang=deepl.document_target(settings, language_to),
        glossary_id=options.glossary,
        formality=options.formality,
    )
    with source.open("rb") as file:
        return _post(provider, "", data=fields, files={"file": (source.name, file)})


def status(provider: Provider, job: Remote) -> httpx.Request:
    return _post(provider, f"/{job.job_id}", json={"document_key": job.job_key})


def result(provider: Provider, job: Remote) -> httpx.Request:
    return _post(provider, f"/{job.job_id}/result", json={"document_key": job.job_key})


def _post(provider: Provider, path: str, **body: Any) -> httpx.Request:
    key = provider.api_key
    url = join_url(deepl.base_url(provider.settings, key), f"/v2/document{path}")
    request = httpx.Request("POST", url, headers=deepl.auth_headers(key), **body)
    request.read()
    return request
