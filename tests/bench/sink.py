"""How fast a sink writes, without Kafka: python -m tests.bench.sink"""

import tempfile
import time
from pathlib import Path

from streams import logs
from tests.sink.shop import LISTING, STATEMENTS, Shop, success
from tests.support.postgres import Postgres

ROWS, BATCH = 20_000, 1024


def measure(url, refused_every):
    titles = [f"{'Bad' if refused_every and n % refused_every == 0 else 'Oak'} table {n}" for n in range(ROWS)]
    with Shop(url) as shop:
        shop.sql(
            LISTING, "INSERT INTO listing VALUES " + ",".join(f"('{n}', '{t}', NULL)" for n, t in enumerate(titles))
        )
        sink, events = shop.sink(**STATEMENTS), [success(str(n), title) for n, title in enumerate(titles)]
        began = time.monotonic()
        for start in range(0, ROWS, BATCH):
            shop.give(sink, *events[start : start + BATCH])
        assert sink.results.total() == ROWS
        return ROWS / (time.monotonic() - began)


if __name__ == "__main__":
    logs.configure("error")
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as files:
        server = Postgres(Path(folder))
        try:
            for every in (0, 100, 1):
                rates = measure(server.new_database(), every), measure(f"sqlite:///{files}/{every}.db", every)
                print(
                    f"{1 / every if every else 0:.0%} refused: PostgreSQL {rates[0]:,.0f}/s, SQLite {rates[1]:,.0f}/s"
                )
        finally:
            server.stop()
