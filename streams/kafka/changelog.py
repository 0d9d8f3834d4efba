"""Reading the dedupe table's changelog, from outside the workers."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from confluent_kafka.admin import AdminClient

from streams.config.settings import Settings
from streams.kafka import reading
from streams.kafka.topology import CHANGELOG

# On a job that `table import` wrote: its outcome may be in the topics of the pipeline that it came from.
MOVED_HEADER = "retranslate-moved"


class Change(NamedTuple):
    """A later one replaces an earlier one of the same key and partition."""

    key: bytes
    value: bytes | None  # none deletes the key
    partition: int
    moved: bool  # written by `table import`

    @property
    def name(self) -> str:
        """The key without its prefix: a job key, or a provider's name."""
        return self.key.partition(b"/")[2].decode()


class Changelog:
    """The changelog up to where it ended when this object was made. It can be read any number of times."""

    def __init__(self, settings: Settings, admin: AdminClient, only: Collection[int] | None = None) -> None:
        """`only` are the numbers of the partitions to read."""
        self._settings, self._verb = settings, "Reading"
        places = reading.partitions_of(admin, settings.topics.name(CHANGELOG))
        self.ends = reading.end_offsets(admin, [place for place in places if only is None or place[1] in only])

    def changes(self, *prefixes: bytes) -> Iterator[Change]:
        """Those whose key starts with one of the prefixes, in order within each partition."""
        verb, self._verb = self._verb, "Rereading"  # or its progress would seem to go back
        for record in reading.read(self._settings, dict.fromkeys(self.ends, 0), self.ends, verb):
            if (key := record.key() or b"").startswith(prefixes):
                moved = MOVED_HEADER in dict(reading.headers_of(record))
                yield Change(key, record.value(), reading.place_of(record)[1], moved)
