"""The hashes that identify a job, a paid request and an event."""

from hashlib import sha256

from streams.core.job import Job, Origin


def _digest(*fields: str) -> str:
    """SHA-256 over netstrings, so that no two lists of fields give the same bytes."""
    if (whole := "".join([f"{len(field)}:{field}," for field in fields])).isascii():
        return sha256(whole.encode()).hexdigest()
    encoded = [field.encode("utf-8", "surrogatepass") for field in fields]
    return sha256(b"".join([b"%d:%s," % (len(field), field) for field in encoded])).hexdigest()


def language(tag: str | None) -> str:
    """A language tag as it is keyed: lower case with `-`, and empty for `auto`."""
    tag = (tag or "").lower().replace("_", "-")
    return "" if tag == "auto" else tag


def job_key(
    *,
    id: str | int,
    language_to: str,
    text: str,
    tenant: str | None = None,
    version: str | None = None,
    language_from: str | None = None,
    format: str | None = None,
) -> str:
    """The key of a job. For a document, `text` is its sha256, else its uri."""
    languages = language(language_from), language(language_to)
    return _digest(tenant or "", str(id), version or "", *languages, format or "text", text)


def origin_key(origin: Origin, value: bytes | None) -> str:
    """The key of a record that names no job. The value is part of it because a re-created topic reuses offsets."""
    return _digest(origin["topic"], str(origin["partition"]), str(origin["offset"]), sha256(value or b"").hexdigest())


def target_key(origin: Origin, value: bytes | None, position: int) -> str:
    """The key of one of a record's several targets, if it names no job."""
    return _digest(origin_key(origin, value), str(position))


def item_key(job: Job, key_epoch: int, position: int | str, text: str) -> str:
    """The idempotency key of one segment. The languages are part of it because a redrive can correct them."""
    head = f"{job.key} {key_epoch} {position} {job.language_from} {job.language_to} "
    return sha256((head + text).encode()).hexdigest()


def event_id(job: Job, what: str) -> str:
    origin = job.origin
    return plain_event_id(f"{job.key} {origin['partition']} {origin['offset']} {what}")


def plain_event_id(what: str) -> str:
    return sha256(what.encode()).hexdigest()[:32]
