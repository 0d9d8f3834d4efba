"""A translation API that costs almost no CPU: stub_api.py PORT LATENCY_S. Loopback only.

POST any path with {"items": [{"key", "text"}]}; the texts, which must be plain words in ASCII, come back respelled.
GET /meter counts the texts and the calls in flight; GET /arrivals says when each text first came.
"""

import asyncio
import sys
import time
from codecs import charmap_decode

import msgspec
import uvloop

from streams.local.sandbox.respelling import respell

PORT, LATENCY_S = int(sys.argv[1]), float(sys.argv[2])
RESPELLED = respell("".join(map(chr, range(128))), "es")


class Item(msgspec.Struct, gc=False):
    key: str
    text: str


class Body(msgspec.Struct, gc=False):
    items: list[Item]


class Meter(msgspec.Struct):
    texts: int = 0
    distinct: int = 0
    characters: int = 0
    in_flight: int = 0
    most_in_flight: int = 0


arrivals, meter, decode = {}, Meter(), msgspec.json.Decoder(Body).decode


def reply(body):
    raw = msgspec.json.encode(body)
    return b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s" % (len(raw), raw)


class Api(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.buffer, self.loop = transport, b"", asyncio.get_running_loop()

    def data_received(self, data):
        self.buffer += data
        while (end := self.buffer.find(b"\r\n\r\n")) >= 0:
            head = self.buffer[:end].lower()
            at = head.find(b"content-length:")
            size = int(head[at + 15 :].partition(b"\r\n")[0]) if at >= 0 else 0
            if len(self.buffer) < end + 4 + size:
                return
            body, self.buffer = self.buffer[end + 4 : end + 4 + size], self.buffer[end + 4 + size :]
            if head.startswith(b"get"):
                self.transport.write(reply(arrivals if b"/arrivals" in head else meter))
            else:
                self.translate(decode(body))

    def translate(self, body):
        now = time.time()
        for item in body.items:
            meter.characters += len(item.text)
            arrivals.setdefault(item.text, now)
            item.text = charmap_decode(item.text.encode(), "strict", RESPELLED)[0]
        meter.texts += len(body.items)
        meter.distinct = len(arrivals)
        meter.in_flight += 1
        meter.most_in_flight = max(meter.most_in_flight, meter.in_flight)
        self.loop.call_later(LATENCY_S, self.answer, reply(body))

    def answer(self, answer):
        meter.in_flight -= 1
        if not self.transport.is_closing():
            self.transport.write(answer)


async def main():
    server = await asyncio.get_running_loop().create_server(Api, "127.0.0.1", PORT, backlog=4096)
    await server.serve_forever()


uvloop.run(main())
