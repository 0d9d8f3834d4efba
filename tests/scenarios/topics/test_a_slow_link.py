"""The classifier gets through a backlog that its link to Kafka cannot carry within one transaction's timeout."""

import random

from streams.wire.internal import decode_input
from tests.scenarios.helpers import logged
from tests.support.pipeline import failure
from tests.support.slow_link import SlowLink


def test_a_transaction_that_times_out_comes_back_smaller(kafka, pipeline):
    # As jobs these are 900 kB that do not compress: three seconds of the link, and twice the timeout.
    texts = {f"job {n}": random.Random(n).randbytes(75_000).hex() for n in range(6)}
    pipeline.send(*(failure(name, source_text=text) for name, text in texts.items()), partition=0)

    with SlowLink(kafka.bootstrap, bytes_per_s=300_000) as link:
        slow = {"kafka": {"bootstrap.servers": link.bootstrap, "transaction.timeout.ms": 1500}}
        classifier = pipeline.start("classifier", config=slow)
        pipeline.expect("audit", len(texts), kind="scheduled", timeout_s=45)
        assert classifier.terminate() == 0

    assert logged(classifier, "transaction failed")
    jobs = [decode_input(record.value())[0].job for record in pipeline.records("retry-200ms")]
    assert sorted((job.id, job.text) for job in jobs) == sorted(texts.items())
