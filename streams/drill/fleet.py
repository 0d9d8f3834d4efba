"""The product's processes, each a real `retranslate run`, restarted as a supervisor would restart them."""

import os
import shutil
import threading
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import tomli_w

from streams.drill.load import MAX_CHARS, REVIEW_CODE, TERMS
from streams.errors import RetranslateError
from streams.local.process import Child

SESSION_S = 4
PARTITIONS = 6

_NO_KAFKA_AT_START = ("Error: Cannot reach Kafka", "Error: Cannot inspect the topics")


def configuration(bootstrap: str, prefix: str, provider_url: str, inbox: Path) -> dict[str, Any]:
    """The defaults, but for waits that are short enough to see many of them."""
    provider = {
        "kind": "http",
        "url": provider_url,
        "timeout": f"{TERMS.timeout_s:g}s",
        "concurrency": TERMS.concurrency,
        "max_chars": MAX_CHARS,
    }
    return {
        "kafka": {
            "bootstrap.servers": bootstrap,
            "session.timeout.ms": SESSION_S * 1000,
            "heartbeat.interval.ms": 400,
            "transaction.timeout.ms": 5000,
        },
        "topics": {"prefix": prefix, "partitions": PARTITIONS},
        "retry": {"tiers": [name.removeprefix("retry-") for name in TERMS.tiers_ms]},
        "providers": {"single": provider, "batch": provider | {"max_texts": 10}},
        "rules": [{"match": {"error_code": REVIEW_CODE}, "class": "review"}],
        "documents": {
            "roots": [str(inbox)],
            "output": str(inbox.with_name("translated")),
            "timeout": f"{TERMS.document_timeout_s:g}s",
        },
        "metrics": {"listen": ""},
    }


class Fleet:
    """Processes are named for their role, as in `worker-2`. Each has a state folder and a log of that name."""

    def __init__(self, folder: Path, settings: dict[str, Any], command: Sequence[str]) -> None:
        self.crashes: list[str] = []
        self._folder, self._config = folder, folder / "retranslate.toml"
        self._config.write_text(tomli_w.dumps(settings), "utf-8")
        self._command = [*command, "--config", str(self._config)]
        self._members: dict[str, Child] = {}
        self._lock = threading.RLock()

    def set_up(self) -> None:
        with closing(self.launch("setup", "setup")) as setup:
            if setup.wait(120):
                raise RetranslateError(f"The drill could not create its topics: see {setup.log}.")

    def names(self, role: str) -> list[str]:
        with self._lock:
            return sorted(name for name in self._members if name.startswith(role))

    def __getitem__(self, name: str) -> Child:
        return self._members[name]

    def start(self, *names: str) -> None:
        with self._lock:
            for name in names:
                self._members[name] = self.launch(name, "run", f"--role={name.partition('-')[0]}")

    def kill(self, name: str) -> None:
        with self._lock:
            self._members.pop(name).close()

    def stop(self, *names: str) -> None:
        """SIGTERM, as in a deploy, and SIGKILL for one that outstays its drain."""
        with self._lock:
            leaving = [self._members.pop(name) for name in names]
        stoppers = [threading.Thread(target=child.terminate, args=[20]) for child in leaving]
        for stopper in stoppers:
            stopper.start()
        for stopper, child in zip(stoppers, leaving, strict=True):
            stopper.join()
            child.close()

    def lose_disk(self, name: str) -> None:
        shutil.rmtree(self._state(name), ignore_errors=True)  # it has none if it was killed as it started

    def supervise(self) -> None:
        """Restart what has exited by itself. That is a crash, unless it gave up on reaching Kafka at its start."""
        with self._lock:
            for name, child in list(self._members.items()):
                if not child.running:
                    last_words = child.last_line()
                    if not last_words.startswith(_NO_KAFKA_AT_START):
                        self.crashes.append(f"{name} exited with status {child.returncode}: {last_words}")
                    child.close()
                    self.start(name)

    def close(self) -> None:
        for name in self.names(""):
            self.kill(name)

    def launch(self, name: str, *arguments: str) -> Child:
        """Start any command of the product. The caller closes it."""
        # The user's own settings could point the drill at a real cluster or a paid provider.
        env = {key: value for key, value in os.environ.items() if not key.startswith("RETRANSLATE_")}
        env["RETRANSLATE_STATE__DIR"] = str(self._state(name))
        return Child([*self._command, *arguments], self._folder / f"{name}.log", env=env)

    def _state(self, name: str) -> Path:
        return self._folder / "state" / name
