"""What the worker hands to one attempt at a document, and what it gets back."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from streams.core.calls import NO_OPTIONS, Document, Failure, Format, Options

if TYPE_CHECKING:
    from streams.providers.client import Provider


class Remote(Struct, frozen=True):
    """How far a job at the provider has got. `uploading` and `fetching` mean that an answer is outstanding."""

    phase: Literal["uploading", "uploaded", "fetching"]
    job_id: str = ""
    job_key: str = ""  # the provider's secret for this job

    def __repr__(self) -> str:
        return f"Remote(phase={self.phase!r}, job_id={self.job_id!r})"


@dataclass(frozen=True, kw_only=True)
class Attempt:
    job_key: str
    attempt_id: str  # unique, and safe in a file name
    interrupted: Sequence[str] = ()  # what the ids start with of attempts that no success can name
    tenant: str | None
    document: Document
    language_from: str | None
    language_to: str
    provider: "Provider"
    options: Options = NO_OPTIONS  # for an upload; the segments of a local attempt are sent with theirs
    deadline_s: float
    remote: Remote | None
    # One translation for each block, whatever its length. Raises AttemptFailed; may be cancelled.
    translate: Callable[[list[str], Format], Awaitable[list[str]]]
    # Returns once the phase is committed.
    remember: Callable[[Remote | None], Awaitable[None]]
    # Waits for rate limits and charges the budget with what an upload is expected to cost. May raise AttemptFailed.
    admit: Callable[[int], Awaitable[None]]


class AttemptFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.code)
        self.failure = failure
