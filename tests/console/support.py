"""A console on a real web server in this process, on a ledger that the test fills. It follows no Kafka."""

import re
import socket
import threading
from contextlib import contextmanager

import httpx

from streams.clock import now_ms
from streams.console.access import Access
from streams.console.server import web_server
from streams.kafka.groups import Groups
from streams.ledger import activity
from streams.ledger.tables import pipeline

CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Console:
    def __init__(self, url, access):
        self.url, self.token, self.read_only_token = url, access.token, access.read_only_token
        self.link = f"{url}/?token={access.token}"
        self.clients = []

    def client(self, token=None, bearer=None):
        """Signed in by the link with `token`, as a browser is; or sending `bearer`; or with nothing."""
        headers = {"authorization": f"Bearer {bearer}"} if bearer else {}
        client = httpx.Client(base_url=self.url, headers=headers, trust_env=False, verify=False, timeout=60)
        self.clients.append(client)
        if token:
            page = client.get("/", params={"token": token}, follow_redirects=True).raise_for_status()
            client.csrf = re.search(r'name="csrf" value="([^"]+)"', page.text)[1]
        return client


@contextmanager
def serving(ledger):
    access = Access(ledger.settings.console)
    server = web_server(ledger, access)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        console = Console(f"http://127.0.0.1:{listener.getsockname()[1]}", access)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield console
        finally:
            for client in console.clients:
                client.close()
            server.should_exit = True
            thread.join()


@contextmanager
def no_broker():
    """An address of our own that refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def mark_current(ledger, ago_ms=-3_600_000, **groups):
    """By default ahead of time, so that a slow machine does not make it stale."""
    with ledger.write() as connection:
        connection.execute(pipeline.delete())
        row = {"generation": "test", "prefix": ledger.settings.topics.prefix, "current_ms": now_ms() - ago_ms}
        connection.execute(pipeline.insert(), row)
        running = {"has_classifier": True, "has_worker": True, "unread": 0}
        activity.save(connection, Groups(seen_ms=now_ms() - ago_ms, **running | groups))


def press(page, name):
    page.get_by_role("button", name=name).click()
