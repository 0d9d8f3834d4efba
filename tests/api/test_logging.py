"""What a program that only uses the API finds on its standard output and error."""

import subprocess
import sys

from streams.local.process import free_ports

OUTAGE = """
import logging, sys
from streams.api.config import settings_for
from streams.kafka import clients

seen = []
logging.getLogger("retranslate").addFilter(lambda record: seen.append(record) or True)
consumer = clients.consumer(settings_for({"kafka": {"bootstrap.servers": sys.argv[1]}}), "reader")
for _ in range(100):
    if not seen:
        consumer.poll(0.05)
consumer.close()
"""


def test_an_outage_is_a_warning_of_pythons_logging_and_nothing_is_printed():
    [unused] = free_ports(1)
    done = subprocess.run([sys.executable, "-c", OUTAGE, f"127.0.0.1:{unused}"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
    assert set(done.stderr.splitlines()) == {"Kafka is unreachable; waiting for it"}
