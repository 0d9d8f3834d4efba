"""The demo from start to finish. The roles are the real commands, in processes of their own."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, cast

import tomli_w
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from streams.config.load import settings_of
from streams.core.events import OUTCOMES, Outcome
from streams.errors import RetranslateError
from streams.kafka import clients
from streams.kafka.setup import create_missing
from streams.local.broker import Broker
from streams.local.demo.accounts import Pass, Place, place_of
from streams.local.demo.batch import HANGING_PARSER, HANGING_TEXT, Record, build_batch, trickle
from streams.local.demo.failover import FIRST, JOBS_AT_A_TIME, OUT_OF_CREDIT, SECOND, VENDORS, Failover
from streams.local.demo.translations import Translations
from streams.local.jars import KAFKA_VERSION, kafka_jars
from streams.local.java import find_java
from streams.local.process import Child
from streams.local.sandbox.server import Sandbox
from streams.local.topics import Topics
from streams.wire.outcomes import decode

_TIERS = ["300ms", "600ms", "1s"]
_FALLBACK_AFTER = "500ms"
_PARTITIONS = 2
_LATENCY_S = 0.2
_PATIENCE_S = 60
_TRICKLE_S = 1.0
_SHOP = "shop.db"


def _configuration(bootstrap: str, sandbox_url: str, vendors: Mapping[str, Sandbox], folder: Path) -> dict[str, Any]:
    return {
        "kafka": {
            "bootstrap.servers": bootstrap,
            "session.timeout.ms": 3000,
            "heartbeat.interval.ms": 300,
            "transaction.timeout.ms": 4000,
        },
        "topics": {"partitions": _PARTITIONS},
        "retry": {"tiers": _TIERS},
        "providers": {
            "default": {"kind": "http", "url": sandbox_url, "timeout": "1500ms", "concurrency": 10},
            FIRST: {"kind": "http", "url": vendors[FIRST].url, "fallback": [SECOND], "fallback_after": _FALLBACK_AFTER},
            SECOND: {"kind": "http", "url": vendors[SECOND].url},
        },
        "documents": {
            "roots": [str(folder / "inbox")],
            "output": str(folder / "translated"),
            "timeout": "1500ms",
            "stop_grace": "100ms",
            "parsers": {".txt": HANGING_PARSER},
        },
        "sink": {"url": f"sqlite:///{folder / _SHOP}"},
        "state": {"dir": str(folder / "state")},
        "metrics": {"listen": ""},
    }


class Demo:
    """After `run`, `sent`, `first`, `replay`, `failover` and `table` hold the accounts. `close` ends every process."""

    def __init__(self, folder: Path, console: Console) -> None:
        self.sent: dict[Place, Record] = {}
        self.first = self._current = Pass()
        self.replay = Pass()
        self.failover = Failover()
        self.table = Translations(folder / _SHOP)
        self._folder = folder
        self._console = console
        self._began = time.monotonic()
        self._stack = ExitStack()
        self._running: dict[str, Child] = {}
        # It ignores idempotency keys, as the big vendors do, so that nothing hides a repeated call from the meter.
        self._sandbox = Sandbox(latency_s=_LATENCY_S)
        self._vendors = {name: Sandbox(latency_s=_LATENCY_S) for name in VENDORS}
        self._show_progress: Callable[[], None] = lambda: None

    def run(self) -> None:
        self._start_servers()
        self._first_pass()
        self._replay()
        self._fail_over()
        self._take_readings()

    def close(self) -> None:
        self._stack.close()

    def open_console(self) -> str:
        """Start the pipeline again, and a console on a free port. Returns its link."""
        self._start("classifier")
        self._start("worker")
        self._start("sink")
        self._spawn("console", "console", "--listen", "127.0.0.1:0")

        def links() -> list[str]:
            return re.findall(r"(http://\S+\?token=\S+)\n", self._running["console"].output())

        self._until("the console to start", lambda: bool(links()))
        return links()[0]

    def keep_busy(self) -> None:
        """Send failures until a signal comes, so that there is something to watch."""
        for record in trickle():
            self._send([record])
            time.sleep(_TRICKLE_S)
            self._require_running()

    def _start_servers(self) -> None:
        # Fail, or download, before anything is announced.
        find_java()
        kafka_jars()
        self._say(f"Starting Apache Kafka {KAFKA_VERSION} and the sandbox, a stand-in API that pseudo-translates.")
        kafka = self._stack.enter_context(Broker(self._folder / "kafka"))
        for sandbox in (self._sandbox, *self._vendors.values()):
            self._stack.enter_context(sandbox)
        configuration = _configuration(kafka.bootstrap, self._sandbox.url, self._vendors, self._folder)
        (self._folder / "retranslate.toml").write_text(tomli_w.dumps(configuration), "utf-8")
        settings = settings_of(configuration)
        create_missing(settings, clients.admin(settings))
        topics = Topics(kafka.bootstrap, settings.topics.prefix, _PARTITIONS, OUTCOMES, {"fetch.wait.max.ms": 100})
        self._topics = self._stack.enter_context(closing(topics))
        self._say(f"Retry tiers are shortened to {', '.join(_TIERS)} (by default 5s, 1m, 10m), and so are timeouts.")

    def _first_pass(self) -> None:
        batch = build_batch(self._folder / "inbox")
        for fault in batch.faults:
            self._sandbox.fail(**fault)
        self._start("classifier")
        self._start("worker")
        self._start("sink")
        self.sent = self._send(batch.records)
        self._say(f"Sent {len(self.sent)} failures to one classifier and one worker. A sink writes a SQLite table.")
        with self._progress():
            self._until("half of the records to end", lambda: 2 * len(self.first.endings()) >= len(self.sent))
            in_flight = self._sandbox.meter().in_flight
            self._running.pop("worker").kill()
            self._say(f"Killed the worker with SIGKILL, with {in_flight} calls in flight. Starting another.")
            self._start("worker")
            self._finish()
        self.first.calls = self._sandbox.calls()

    def _replay(self) -> None:
        self._say(f"All {len(self.sent)} have ended. Resetting the classifier's offsets, to replay every one.")
        self._stop("classifier")
        self._until("the classifier to leave its group", lambda: self._topics.rewind("classifier", ["failures"]))
        self._current = self.replay
        self._start("classifier")
        with self._progress():
            self._finish()

    def _fail_over(self) -> None:
        self._current, vendor = self.failover.seen, self._vendors[FIRST]
        self._say(f"Sending new failures, {JOBS_AT_A_TIME} at a time, for a vendor that has a second as its fallback.")
        self._translate_more(FIRST)
        vendor.fail(**OUT_OF_CREDIT)
        self._say(f"The first vendor has run dry. The second takes over after {_FALLBACK_AFTER} (by default 1m).")
        self._translate_more(SECOND)
        vendor.clear()
        self._until("the hold to end", lambda: any(e["provider"] == FIRST for e in self._current.audited("resumed")))
        self._say("The first vendor has credit again, and a probe has found that out. New jobs go back to it.")
        self._translate_more(FIRST)

    def _translate_more(self, vendor: str) -> None:
        sent = self._send(self.failover.next_records())
        self.failover.meant_for |= dict.fromkeys(sent, vendor)
        self._until("the new records to end", lambda: self._current.endings().keys() >= sent.keys())

    def _take_readings(self) -> None:
        # With the writers gone, nothing can arrive after the last look.
        self._stop("classifier")
        self._stop("worker")
        self._until("the last outcomes", self._has_read_all)
        passes = self.first, self.replay, self.failover.seen
        self.table.successes = [success for each in passes for success in each.outcomes["success"]]
        self._until("the sink to write every success", self.table.is_whole)
        self._stop("sink")
        self.replay.calls = self._sandbox.calls()[len(self.first.calls) :]
        self.failover.meters = {name: Pass(calls=vendor.calls()) for name, vendor in self._vendors.items()}
        self._say("It is over. These figures are read from the topics, the sandboxes' meters and the sink's table.\n")

    def _finish(self) -> None:
        self._until("every record to end", lambda: self._current.endings().keys() >= self.sent.keys())
        self._until("the last outcomes", self._has_read_all)

    def _send(self, records: list[Record]) -> dict[Place, Record]:
        places = self._topics.send_and_confirm([(record.key, record.value) for record in records])
        return dict(zip(places, records, strict=True))

    def _has_read_all(self) -> bool:
        return self._topics.has_read(self._topics.ends())

    def _until(self, what: str, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while not condition():
            for record in self._topics.read(0.05):
                self._current.outcomes[record.topic].append(decode(cast("Outcome", record.topic), record.value))
            self._show_progress()
            self._end_the_hang()
            self._require_running()
            if time.monotonic() > deadline:
                raise RetranslateError(f"Waited {_PATIENCE_S} s for {what}: see the logs in {self._folder}.")

    def _require_running(self) -> None:
        for role, child in self._running.items():
            if not child.running:
                raise RetranslateError(f"The {role} exited with status {child.returncode}: see {child.log}.")

    def _end_the_hang(self) -> None:
        """The text hangs until a timeout is on record, so that the kill cannot take the timeout out of the demo."""
        for evidence in self._current.outcomes["timeout-evidence"]:
            if HANGING_TEXT.encode() in (self.sent[place_of(evidence)].value or b""):
                self._sandbox.clear(HANGING_TEXT)

    def _start(self, role: str) -> None:
        self._spawn(role, "run", "--role", role)

    def _spawn(self, role: str, *arguments: str) -> None:
        # The user's own settings would point these processes at a real cluster, or a provider that charges.
        env = {name: value for name, value in os.environ.items() if not name.startswith("RETRANSLATE_")}
        env["no_proxy"] = "*"
        config = self._folder / "retranslate.toml"
        command = [sys.executable, "-P", "-m", "streams", "--config", str(config), *arguments]
        self._running[role] = self._stack.enter_context(closing(Child(command, self._folder / f"{role}.log", env=env)))

    def _stop(self, role: str) -> None:
        child = self._running.pop(role)
        if status := child.terminate():
            raise RetranslateError(f"The {role} exited with status {status} on SIGTERM: see {child.log}.")

    def _say(self, sentence: str) -> None:
        self._console.print(f"[dim]{time.monotonic() - self._began:4.0f} s[/]  {sentence}", soft_wrap=True)

    @contextmanager
    def _progress(self) -> Iterator[None]:
        """A live bar on a terminal; elsewhere, a line at each quarter."""
        columns = BarColumn(20), MofNCompleteColumn(), TextColumn("{task.description}")
        quarters = 0
        with Progress(*columns, console=self._console, transient=True, disable=not self._console.is_terminal) as bar:
            task = bar.add_task("", total=len(self.sent))

            def show() -> None:
                nonlocal quarters
                outcomes, ended = self._current.outcomes, len(self._current.endings())
                duplicates = len(self._current.audited("duplicate"))
                counts = f"{len(outcomes['success'])} translated, {len(outcomes['dlq'])} dead, {duplicates} duplicates"
                bar.update(task, completed=ended, description=counts)
                if bar.disable and quarters < (quarters := 4 * ended // len(self.sent)):
                    self._say(f"  {ended}/{len(self.sent)}: {counts}")

            self._show_progress = show
            yield
        self._show_progress = lambda: None
