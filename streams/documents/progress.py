"""What an attempt is doing, kept so that the evidence of a timeout states facts."""

from dataclasses import dataclass

from streams.core.calls import Stage


@dataclass
class Progress:
    deadline: float  # on the monotonic clock
    stage: Stage = "download"
    unconfirmed: bool = False  # work may go on outside this process: a child, or a call or job at the provider
    stop_sent: bool = False  # a keeper has stopped the child process and its descendants
    possibly_billed: bool = False
    remote_job_id: str | None = None
    remote_is_working: bool = False
