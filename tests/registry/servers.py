"""Two registries: Apicurio's real one, and a small local one that can be made to fail."""

import json
import re
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO

import fastavro
import httpx
import platformdirs

from streams.local.jars import fetch
from streams.local.java import find_java
from streams.local.process import Child, free_ports
from tests.support.waiting import wait_for

APICURIO = "io.apicurio:apicurio-registry-app:2.3.1.Final:all:tar.gz:"  # the empty scope fixes the order
APICURIO_SHA256 = "be3a1b4358cf0e4a1b11a8a4dca04ea9c25f575fb70a9fc93d3f2df0f8fbbfd8"


def framed(schema_id, schema, record):
    body = BytesIO()
    fastavro.schemaless_writer(body, schema, record)
    return b"\0" + schema_id.to_bytes(4) + body.getvalue()


def record_schema(name="Job", **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": kind} for n, kind in fields.items()]}


JOB = record_schema(id="string", language_to="string", source_text="string")


def job(id):
    return {"id": id, "language_to": "es", "source_text": f"Text of job {id}."}


@contextmanager
def apicurio(folder):
    """Yields a function that waits for the registry and gives its URL, so that it can start beside other work."""
    [archive] = fetch({APICURIO: APICURIO_SHA256}, platformdirs.user_cache_path("retranslate") / "jars")
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    [port], [runner] = free_ports(1), folder.glob("*-runner.jar")
    options = ["-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}", "-XX:TieredStopAtLevel=1", "-Xmx300m"]
    server = Child([str(find_java()), *options, "-jar", str(runner)], folder / "log", cwd=folder)
    url = f"http://127.0.0.1:{port}/apis/ccompat/v6"

    def answers():
        assert server.running, server.output()
        try:
            return httpx.get(f"{url}/subjects").is_success and url
        except httpx.TransportError:
            return False

    try:
        yield lambda: wait_for(answers, 90)
    finally:
        server.close()


class LocalRegistry(ThreadingHTTPServer):
    """`fault` is None, "hang", or a status and a body with which to answer everything."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.schemas, self.subjects, self.requests = {}, {}, []
        self.fault = None
        self.released = threading.Event()

    def add(self, schema, subject=None, **more):
        self.schemas[number := len(self.schemas) + 1] = {"schema": json.dumps(schema), **more}
        self.subjects[subject] = number
        return number

    def answer(self, path, posted):
        if found := re.fullmatch(r"/schemas/ids/(\d+)", path):
            known = self.schemas.get(int(found[1]))
            return (200, known) if known else (404, {"error_code": 40403, "message": "Schema not found"})
        subject, versions = re.fullmatch(r"/subjects/([^/]+)(/versions.*)?", path).groups()
        if posted and versions:
            return 200, {"id": self.subjects.get(subject) or self.add(json.loads(posted["schema"]), subject)}
        if number := self.subjects.get(subject):
            return 200, {"id": number, "subject": subject, "version": 1, **self.schemas[number]}
        return 404, {"error_code": 40401, "message": "Subject not found"}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.released.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        posted = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        path, fault = self.path.partition("?")[0], self.server.fault
        self.server.requests.append((path, fault, self.headers.get("Authorization")))
        if fault == "hang":
            self.server.released.wait()
            return
        status, body = fault or self.server.answer(path, posted)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    do_POST = do_GET

    def log_message(self, *arguments):
        """Requests are kept in `requests` instead."""
