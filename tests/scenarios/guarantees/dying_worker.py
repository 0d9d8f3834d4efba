"""`retranslate`, but it sends itself SIGKILL at the step of the loop that DIE_AT names, once a job gets there."""

import os
import signal

from streams.cli.main import main
from streams.core.engine.transaction import Committer
from streams.kafka import clients
from streams.worker.storage import Storage
from streams.worker.store import Store

STEP, STATE = os.environ["DIE_AT"].split(":")
seen = False  # whether the transaction under way puts a row into STATE


def die_at(step):
    if seen and step == STEP:
        os.kill(os.getpid(), signal.SIGKILL)


def before(owner, name, action):
    original = getattr(owner, name)

    def wrapped(*arguments):
        action(*arguments)
        return original(*arguments)

    setattr(owner, name, wrapped)


def stepped(_, commit):
    global seen
    rows = [value for part in commit.partitions for key, value in part.writes.items() if key.startswith(b"r/")]
    seen = any(STATE.encode() in row for row in rows)
    die_at("stepped")


class Producer:
    """The real one, with a place to die between sending everything and committing it."""

    def __init__(self, real):
        self._real = real

    def __getattr__(self, name):
        return getattr(self._real, name)

    def commit_transaction(self, timeout):
        self._real.flush(timeout)
        die_at("produced")
        self._real.commit_transaction(timeout)


make_producer = clients.producer
clients.producer = lambda *arguments: Producer(make_producer(*arguments))
before(Storage, "_commit", stepped)
before(Store, "write", lambda *_: die_at("committed"))
before(Committer, "ended", lambda *_: die_at("stored"))
main()
