"""All that a fault can act on."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from streams.drill.cluster import Cluster
from streams.drill.evidence import Evidence
from streams.drill.fleet import Fleet
from streams.drill.relay import Route
from streams.local.sandbox.server import Sandbox
from streams.local.topics import Topics


@dataclass
class Testbed:
    cluster: Cluster
    fleet: Fleet
    topics: Topics
    sandbox: Sandbox
    to_sandbox: Route
    evidence: Evidence  # as far as it has been read
    over: threading.Event  # set when the drill ends, so that no fault outlasts it

    def let_last(self, random: Random, least_s: float, most_s: float) -> None:
        self.over.wait(random.uniform(least_s, most_s))

    def wait_for(self, condition: Callable[[], object], most_s: float) -> bool:
        """False if the time ran out first. The end of the drill ends the wait too."""
        deadline = time.monotonic() + most_s
        while not self.over.is_set() and not condition():
            if time.monotonic() > deadline:
                return False
            self.over.wait(0.1)
        return True
