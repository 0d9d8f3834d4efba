"""A real PostgreSQL server on loopback, and the fixtures that give a test an empty database on it.

A test module or a conftest imports the fixtures that it needs: `postgres`, and `postgres_url` or `ledger_url`.
"""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil
import psycopg
import pytest

from streams.local.process import free_ports
from tests.support.processes import alive
from tests.support.waiting import wait_for


@cache
def _programs():
    on_path = shutil.which("initdb")
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    return Path(on_path).parent if on_path else debian[-1].parent if debian else None


class Postgres:
    def __init__(self, folder):
        self._password, [self._port] = secrets.token_hex(8), free_ports(1)
        (folder / "password").write_text(self._password)
        user = {}
        if os.getuid() == 0:  # the server refuses to run as root
            nobody = pwd.getpwnam("nobody")
            user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        create = ["-D", "data", "-U", "ledger", "-A", "password", "--pwfile=password", "-E", "UTF8", "--no-sync"]
        subprocess.run(
            [_programs() / "initdb", *create, "--locale=C.UTF-8"], cwd=folder, check=True, capture_output=True, **user
        )
        self._folder, self._user = folder, user
        self.start()

    def start(self):
        folder, user = self._folder, self._user
        serve = ["-D", "data", "-h", "127.0.0.1", "-p", str(self._port), "-k", "", "-F"]
        with (folder / "log").open("w") as log:
            self._server = subprocess.Popen([_programs() / "postgres", *serve], cwd=folder, stderr=log, **user)
        wait_for(lambda: "ready to accept" in (folder / "log").read_text() or self._server.poll() is not None)
        assert self._server.poll() is None, (folder / "log").read_text()

    def url(self, database):
        return f"postgresql://ledger:{self._password}@127.0.0.1:{self._port}/{database}"

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def kill(self):
        """SIGKILL for the server and each of its processes. `start` then recovers from the write-ahead log."""
        server = psutil.Process(self._server.pid)
        server.suspend()  # so that it starts no more of them
        children = server.children()
        for process in (*children, server):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._server.wait(30)
        wait_for(lambda: not alive(children))

    def stop(self):
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait(30)


_running = []  # one server for the session, however many modules import the fixture


@pytest.fixture(scope="session")
def postgres():
    if _programs() is None:
        missing = "PostgreSQL is not installed (Debian: apt install postgresql)"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(missing)
    if _running:
        yield _running[0]
        return
    with tempfile.TemporaryDirectory(prefix="retranslate-postgres-") as folder:
        _running.append(Postgres(Path(folder)))
        yield _running[0]
        _running.pop().stop()


@pytest.fixture(scope="session")
def shared_url(postgres):
    """A database is hundreds of files, so one for each test is slow to make and slower to delete."""
    return postgres.new_database()


def emptied(url):
    with psycopg.connect(url) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return url


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture(params=["sqlite", "postgresql"])
def ledger_url(request, tmp_path):
    """Runs the test once on each database. The value suits `[ledger] url`."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/ledger.db"
    return request.getfixturevalue("postgres").new_database()
