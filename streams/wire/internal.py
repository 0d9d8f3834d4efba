"""The records that only the pipeline reads: on the tiers, on `control` and in the changelog."""

import lzma
from functools import cache, lru_cache

import msgspec
from msgspec.structs import asdict, astuple

from streams.core.calls import Document, Options
from streams.core.job import Command, Job, Retry, Verdict
from streams.core.row import OPEN, Lane, MemoryEntry, Part, ProviderState, Row
from streams.core.table import TooLarge
from streams.wire import shared_text
from streams.wire.avro import HEADER_BYTES, schema
from streams.wire.compiled import StructWriter

ENVELOPE_BYTES = 5000  # room for a verdict's own fields around a job
_XZ = b"\xfd7zXZ"
_ROW_FIELDS = msgspec.structs.fields(Row)
_FIRST_DETAIL = [field.name for field in _ROW_FIELDS].index("attempts")
_NO_DETAIL = tuple(field.default for field in _ROW_FIELDS[_FIRST_DETAIL:])
_lane = lru_cache(1024)(Lane)
# A row begins with its state, and Avro writes a short string as its doubled length and its bytes.
_SUCCEEDED = b"\x12succeeded"
_OPEN_STATES = tuple(bytes([len(state) * 2]) + state.encode() for state in OPEN)


@cache
def _encoder(name: str, *given: str) -> StructWriter:
    return schema(name).struct_encoder(given=given)


def encode_job(job: Job, limit: int) -> bytes:
    """A job holds its text twice, once within the original event. Where it is found there, it is stored once."""
    text, room = job.text.encode("utf-8", "surrogatepass"), limit - ENVELOPE_BYTES
    encode = _encoder("job", "text", "document", "options")
    document, options = job.document and asdict(job.document), job.options and asdict(job.options)
    event = job.original and len(text) > shared_text.PREFIX_BYTES and job.original["value"]
    prefix = shared_text.prefix(text, event) if event else None
    value = prefix + encode(job, b"", document, options) if prefix else encode(job, text, document, options)
    if len(value) <= room:
        return value
    whole = encode(job, text, document, options)
    # This takes ten times as long, but looks back far enough to store anything once.
    value = lzma.compress(whole, filters=[{"id": lzma.FILTER_LZMA2, "preset": 1, "dict_size": 1 << 24}])
    if len(value) > room:
        raise TooLarge
    return value


def decode_job(value: bytes) -> Job:
    if value.startswith(shared_text.HEADER):
        fields = schema("job").decode(value[shared_text.PREFIX_BYTES :])
        fields["text"] = shared_text.text_in(value, (fields["original"] or {}).get("value") or b"")
    else:
        fields = schema("job").decode(_decompressed(value) if value.startswith(_XZ) else value)
    fields["text"] = fields["text"].decode("utf-8", "surrogatepass")
    fields["document"] = fields["document"] and Document(**fields["document"])
    fields["options"] = fields["options"] and Options(**fields["options"])
    return Job(**fields)


def _decompressed(value: bytes) -> bytes:
    try:
        return lzma.decompress(value)
    except lzma.LZMAError:
        raise ValueError("a damaged job record") from None


def encode_input(record: Retry | Verdict | Command, job: bytes = b"") -> bytes:
    """A record for a tier or for `control`, with its job as `encode_job` gave it."""
    if isinstance(record, Command):
        return _encoder("command")(record)
    return _encoder("retry" if isinstance(record, Retry) else "verdict", "job")(record, job)


def decode_input(value: bytes) -> tuple[Retry | Verdict | Command, bytes]:
    """The record, and its job still encoded, so that the table can store that as it came."""
    is_retry = schema("retry").wrote(value)
    if not is_retry and schema("command").wrote(value):
        return Command(**schema("command").decode(value)), b""
    fields = schema("retry" if is_retry else "verdict").decode(value)
    job = fields["job"]
    fields["job"] = decode_job(job) if job else None
    return (Retry(**fields) if is_retry else Verdict(**fields)), job


def encode_row(row: Row) -> bytes:
    return _encoder("row", "detail")(row, None if astuple(row)[_FIRST_DETAIL:] == _NO_DETAIL else asdict(row))


def decode_row(value: bytes) -> Row:
    fields = schema("row").decode(value)
    if detail := fields.pop("detail"):
        return msgspec.convert(fields | detail, Row)
    fields["lane"] = _lane(*fields["lane"])
    return Row(**fields)


def row_is_unfinished(value: bytes) -> bool:
    """Decodes only the few rows that their state does not answer for."""
    if value.startswith(_OPEN_STATES, HEADER_BYTES):
        return True
    return not value.startswith(_SUCCEEDED, HEADER_BYTES) and decode_row(value).is_unfinished


def row_is_purged(value: bytes) -> bool:
    """`purged` is a row's last field, so only a row that ends in true is decoded."""
    return value.endswith(b"\1") and decode_row(value).purged


def encode_part(part: Part) -> bytes:
    return _encoder("part")(part)


def decode_part(value: bytes) -> Part:
    return Part(**schema("part").decode(value))


def encode_entry(entry: MemoryEntry) -> bytes:
    return _encoder("memory")(entry)


def decode_entry(value: bytes) -> MemoryEntry:
    return MemoryEntry(**schema("memory").decode(value))


def entry_has_answer(value: bytes) -> bool:
    """An entry begins with its answer, and Avro writes null as a zero."""
    return value[HEADER_BYTES] != 0


def encode_provider(state: ProviderState) -> bytes:
    return _encoder("provider-state")(state)


def decode_provider(value: bytes) -> ProviderState:
    return ProviderState(**schema("provider-state").decode(value))
