"""The stored formats, as the engine uses them."""

import re
from collections.abc import Collection

from streams.core.events import Event
from streams.core.job import Job, Origin
from streams.core.row import MemoryEntry, Part
from streams.core.table import TooLarge
from streams.errors import RetranslateError
from streams.wire import internal
from streams.wire.avro import UnknownSchema, schema
from streams.wire.outcomes import OutcomeEncoder

_JOB_KEY = re.compile(r"[0-9a-f]{64}")


class AvroCodec:
    """`limit` is the largest value that fits the changelog."""

    def __init__(self, outcomes: OutcomeEncoder, limit: int, providers: Collection[str]) -> None:
        self._outcomes, self._limit, self._providers = outcomes, limit, providers

    encode_row = staticmethod(internal.encode_row)
    encode_provider = staticmethod(internal.encode_provider)
    decode_job = staticmethod(internal.decode_job)
    decode_part = staticmethod(internal.decode_part)
    decode_entry = staticmethod(internal.decode_entry)
    decode_row = staticmethod(internal.decode_row)
    decode_provider = staticmethod(internal.decode_provider)
    encode_input = staticmethod(internal.encode_input)
    decode_input = staticmethod(internal.decode_input)

    def encode_event(self, event: Event) -> bytes:
        return self._outcomes.encode(event)

    def encode_job(self, job: Job, encoded: bytes) -> bytes:
        # What the classifier encoded may not fit either, if the topics' limits have been lowered since it started.
        return self._fitting(encoded or internal.encode_job(job, self._limit))

    def encode_part(self, part: Part) -> bytes:
        return self._fitting(internal.encode_part(part))

    def encode_entry(self, entry: MemoryEntry) -> bytes:
        return self._fitting(internal.encode_entry(entry))

    def encode_offsets(self, offsets: dict[str, int]) -> bytes:
        return schema("inputs").encode({"offsets": offsets})

    def decode_offsets(self, value: bytes) -> dict[str, int]:
        return dict(schema("inputs").decode(value)["offsets"])

    def refuse_if_newer(self, error: ValueError, origin: Origin, key: bytes, value: bytes) -> None:
        name = key.decode(errors="replace")
        has_our_key = name in self._providers or _JOB_KEY.fullmatch(name)
        if isinstance(error, UnknownSchema) and has_our_key and not schema("failure").wrote(value):
            raise RetranslateError(
                f"Offset {origin['offset']} of {origin['topic']} partition {origin['partition']} is from a newer "
                "retranslate: upgrade the workers first."
            ) from None

    def _fitting(self, value: bytes) -> bytes:
        if len(value) > self._limit:
            raise TooLarge
        return value
