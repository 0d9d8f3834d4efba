"""What the pipeline asks of a provider, and the two things that can come back."""

from typing import Literal, TypeAlias

from msgspec import Struct

from streams.core.left_out import LeftOut

FailureClass: TypeAlias = Literal["transient", "rate_limited", "fixable", "auth", "quota", "permanent", "review"]
Format: TypeAlias = Literal["text", "html"]  # of what a provider is sent
JobFormat: TypeAlias = Literal["text", "html", "markdown"]
Stage: TypeAlias = Literal["connect", "translate", "download", "parse", "upload", "remote", "fetch", "verify"]

# Code points, UTF-8 bytes, or UTF-16 code units.
Unit: TypeAlias = Literal["chars", "utf8", "utf16"]

# The classes that say "not this request". A provider in trouble says that of every request.
REFUSALS: frozenset[FailureClass] = frozenset({"permanent", "fixable", "review"})
UNSUPPORTED_LANGUAGE = "unsupported_language"  # the code of a refusal that needed no request
UNREADABLE_REPLY = "unreadable_reply"  # of a 200 that holds no translation, which is seldom about one job

PROBE_TEXT = "hello"
# Long enough for the output checks to tell a translation from an echo or a refusal.
PROBE_SENTENCES = {
    "en": "The weather was cold this morning, so the children stayed at home.",
    "es": "Esta mañana hacía frío, así que los niños se quedaron en casa.",
}
PROBE_TEXTS = frozenset({PROBE_TEXT, *PROBE_SENTENCES.values()})


class Limits(Struct, frozen=True, kw_only=True):
    """How much one provider takes, in its own unit."""

    max_texts: int
    max_text: int
    max_request: int  # all texts of one request together
    unit: Unit = "chars"
    max_escaped_bytes: int | None = None  # all texts together as UTF-8 JSON strings, where the body is capped


class Options(Struct, frozen=True, gc=False):
    """What shapes a translation, besides its text and languages. An event can set the first three."""

    glossary: str | None = None
    formality: str | None = None
    context: str | None = None  # users' text, like the text itself
    model: str | None = None
    instructions: str | None = None


NO_OPTIONS = Options()


class Item(Struct, frozen=True, gc=False):
    key: str
    text: str


class Request(Struct, frozen=True, gc=False):
    """One call. Language tags are lower case with `-`; no source means that the provider detects it."""

    source: str | None
    target: str
    format: Format
    items: list[Item]
    traceparent: str | None = None
    options: Options = NO_OPTIONS


class Translated(Struct, frozen=True, gc=False):
    """A well-formed reply: one text per item, in order. Whether the texts are any good is checked later."""

    texts: list[str]
    detected: list[str | None] | None = None  # the source language of each text, where the provider says
    billed: list[int] | None = None  # the characters that each text was billed as, where the provider says


class Timeout(Struct, frozen=True, kw_only=True, gc=False):
    """The facts of a passed deadline, for the evidence."""

    stage: Stage
    deadline_s: float
    elapsed_s: float
    stop_requested: bool
    stop_confirmed: bool
    artifact_id: str | None = None
    remote_job_id: str | None = None
    remote_is_working: bool = False  # the provider last said that the job had left its queue


class Failure(Struct, frozen=True, gc=False):
    """A call or a document attempt that gave no result.

    `code` is a short token that is safe in logs, metrics and audit. `message` may echo the user's text, so it
    reaches the dead letter alone; it never holds a secret.
    """

    failure_class: FailureClass
    code: str
    message: str = ""
    retry_after_s: float | None = None
    possibly_billed: bool = False  # the request may have been worked on, and its answer was lost
    billed: bool = False  # the provider answered and charged, but the answer cannot be used
    answer: str | None = None  # that answer, for the person who reviews it
    answer_is_whole: bool = False  # for the whole text, and not one segment of it
    segment: str = ""  # the name of the segment that it answers
    timeout: Timeout | None = None
    reason: Literal["invalid", "too_large"] | None = None  # of the dead letter, where the class does not say it
    advice: str | None = None  # what a person should do, where the usual advice for the reason would not help


class Artifact(Struct, frozen=True, gc=False):
    """A verified translated document."""

    uri: str
    sha256: str


class Delivered(Struct, frozen=True):
    """The result of a document attempt."""

    artifact: Artifact
    characters: int = 0  # billed by a remote job
    unforeseen: int = 0  # of those, how many an earlier attempt may not have charged for its upload
    repairs: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()


class Document(Struct, frozen=True, gc=False):
    uri: str
    sha256: str | None = None
    remote_job_id: str | None = None
    remote_job_key: str | None = None
