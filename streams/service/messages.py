"""What the parent of `run --workers` and a child say to each other, pickled, over a socket that only they hold."""

import signal

from msgspec import Struct

from streams.config.reload import Reloaded
from streams.config.settings import Settings
from streams.errors import RetranslateError
from streams.monitoring.tally import Sample

# A child begins with these blocked, so that a Ctrl-C while Python starts waits for the child's own handlers.
SIGNALS = signal.SIGTERM, signal.SIGINT, signal.SIGHUP


class Start(Struct, frozen=True):
    """The first message. A child never reads the configuration file, which may have been edited since the start."""

    role: str
    engine: str
    settings: Settings
    reloaded: Reloaded | None


class Reload(Struct, frozen=True):
    number: int
    read: Settings


class ReportWanted(Struct, frozen=True):
    pass


class Started(Struct, frozen=True):
    """The roles are made: Kafka has answered, and the topics are sound."""


class ReloadEnded(Struct, frozen=True):
    number: int
    reloaded: Reloaded | None  # None if the child refused


class Report(Struct, frozen=True):
    samples: list[Sample]


class Failed(Struct, frozen=True):
    error: RetranslateError


ToChild = Start | Reload | ReportWanted
ToParent = Started | ReloadEnded | Report | Failed
