"""A relay on loopback that delays every byte, each way: distance.py PORT TARGET_PORT DELAY_S."""

import asyncio
import sys
from contextlib import suppress

import uvloop

PORT, TARGET, DELAY_S = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])


async def copy(reader, writer):
    """Timers of one length fire in the order in which they were set, so the bytes keep theirs."""
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while data := await reader.read(1 << 20):
            loop.call_later(DELAY_S, lambda data=data: writer.is_closing() or writer.write(data))
    loop.call_later(DELAY_S, writer.close)


async def relay(reader, writer):
    try:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", TARGET)
    except OSError:
        writer.close()
        return
    await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))


async def main():
    await (await asyncio.start_server(relay, "127.0.0.1", PORT)).serve_forever()


uvloop.run(main())
