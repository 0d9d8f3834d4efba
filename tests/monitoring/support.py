"""Reading a running process as Prometheus and a log shipper would."""

import json

import httpx
from prometheus_client.parser import text_string_to_metric_families

ANY_PORT = {"listen": "127.0.0.1:0"}


def lines(process, event=None):
    """The log so far. Every whole line must be JSON."""
    parsed = [json.loads(line) for line in process.output().split("\n")[:-1] if not line.startswith("Error: ")]
    return [line for line in parsed if event in (None, line["event"])]


class Endpoint:
    def __init__(self, port):
        self.address = f"127.0.0.1:{port}"

    @classmethod
    def of(cls, pipeline, process):
        return cls(pipeline.wait_for(lambda: lines(process, "metrics served"))[0]["port"])

    def get(self, path):
        # No certificates are needed for plain HTTP, and loading them takes longer than the request.
        return httpx.get(f"http://{self.address}{path}", trust_env=False, verify=False)

    def samples(self):
        return [s for family in text_string_to_metric_families(self.get("/metrics").text) for s in family.samples]

    def value(self, name, **labels):
        """The sum of the series that have these labels, or None if there is none."""
        found = [s for s in self.samples() if s.name == f"retranslate_{name}" and labels.items() <= s.labels.items()]
        return sum(sample.value for sample in found) if found else None
