"""What can go wrong while a command reads Kafka, as one sentence."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import KafkaException

from streams.errors import RetranslateError
from streams.kafka import clients
from streams.wire.avro import UnknownSchema


@contextmanager
def explain_errors(what: str) -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise RetranslateError(f"Cannot {what}: {clients.sentence(error)}.") from None
    except UnknownSchema:  # an operator's copy is easily older than the workers
        raise RetranslateError(f"Cannot {what}: a newer retranslate has written there, so upgrade this one.") from None
    except sqlite3.OperationalError as error:  # of a working copy; the ledger names its own errors
        raise RetranslateError(f"Cannot {what}: {error}. Set SQLITE_TMPDIR to a folder with room.") from None
