"""A translation API that costs almost no CPU: stub_api.py PORT LATENCY_S. Loopback only; stops after an hour.

POST any path with {"target", "items": [{"key", "text"}]}; the texts, which must be plain words, come back respelled.
GET /meter counts the texts; GET /arrivals says when each first came.
"""

import asyncio
import sys
import time

import msgspec
import uvloop

from streams.local.sandbox.respelling import respell

PORT, LATENCY_S = int(sys.argv[1]), float(sys.argv[2])
arrivals = {}
texts = characters = 0


def reply(body):
    raw = msgspec.json.encode(body)
    return b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s" % (len(raw), raw)


class Api(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.buffer = transport, b""

    def data_received(self, data):
        global texts, characters
        self.buffer += data
        while (end := self.buffer.find(b"\r\n\r\n")) >= 0:
            head = self.buffer[:end].lower()
            at = head.find(b"content-length:")
            size = int(head[at + 15 :].split(b"\r\n")[0]) if at >= 0 else 0
            if len(self.buffer) < end + 4 + size:
                return
            body, self.buffer = self.buffer[end + 4 : end + 4 + size], self.buffer[end + 4 + size :]
            if head.startswith(b"get"):
                meter = {"texts": texts, "distinct": len(arrivals), "characters": characters}
                self.send(reply(arrivals if b"/arrivals" in head else meter))
                continue
            request, now = msgspec.json.decode(body), time.time()
            items = request["items"]
            texts += len(items)
            for item in items:
                characters += len(item["text"])
                arrivals.setdefault(item["text"], now)
            target = request.get("target") or "es"
            answer = reply({"items": [{"key": item["key"], "text": respell(item["text"], target)} for item in items]})
            asyncio.get_running_loop().call_later(LATENCY_S, self.send, answer)

    def send(self, answer):
        if not self.transport.is_closing():
            self.transport.write(answer)


async def main():
    await asyncio.get_running_loop().create_server(Api, "127.0.0.1", PORT, backlog=4096)
    await asyncio.sleep(3600)


uvloop.run(main())
