"""The product as a user runs it: a configuration file, real processes, and topics of its own on a real broker."""

import contextlib
import functools
import json
import os
import subprocess
import sys
import uuid
from collections import defaultdict
from concurrent.futures import wait

import tomli_w
from confluent_kafka import KafkaException, Producer
from confluent_kafka.admin import AdminClient

from streams.config.load import load
from streams.kafka import clients
from streams.kafka.setup import create_missing
from streams.local.process import Child
from tests.support.topics import CLIENT, Reader, decode
from tests.support.waiting import wait_for

COMMAND = [sys.executable, "-m", "streams"]

# Without cached bytecode, each of the many processes would compile the product anew.
_DROPPED = {"RETRANSLATE_CONFIG", "PYTHONDONTWRITEBYTECODE"}


def failure(id, **fields):
    """A failure event that is sound and transient, unless `fields` say otherwise."""
    return {"id": id, "language_to": "es", "source_text": f"Text of job {id}.", "error_code": 504, **fields}


def merge(base, overrides):
    """Tables merge at any depth, anything else replaces, and None removes."""
    merged = dict(base)
    for name, value in overrides.items():
        if value is None:
            merged.pop(name, None)
        else:
            merged[name] = merge(merged.get(name, {}), value) if isinstance(value, dict) else value
    return merged


def environment(extra=None):
    """This process's, without the developer's own settings for the product."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name not in _DROPPED and not (name.startswith("RETRANSLATE_") and "__" in name)
    }
    return kept | (extra or {})


class Process(Child):
    """A command in the background. If it fails without having been told to end, the test's next wait fails."""

    state = None
    may_exit = False

    def freeze(self):
        """Returns once every thread has stopped. On a busy machine, one can run on for a while after the signal."""
        super().freeze()
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def kill(self):
        self.may_exit = True
        super().kill()

    def terminate(self, timeout_s=30):
        self.may_exit = True
        return super().terminate(timeout_s)

    def wait(self, timeout_s=30):
        self.may_exit = True
        return super().wait(timeout_s)


class Pipeline:
    """`client` holds further librdkafka settings for the harness's own clients, such as credentials."""

    def __init__(self, bootstrap, provider_url, folder, client=None):
        self.prefix = f"t{uuid.uuid4().hex[:10]}."
        self.folder = folder
        self.config_path = folder / "retranslate.toml"
        self.client = {"bootstrap.servers": bootstrap, **CLIENT, **(client or {})}
        self.admin = AdminClient(self.client)
        self.processes = []
        self.config = {}
        self._is_set_up = False
        self._decoded = defaultdict(list)
        self.configure(
            kafka={
                "bootstrap.servers": bootstrap,
                "session.timeout.ms": 3000,
                "heartbeat.interval.ms": 300,
                "transaction.timeout.ms": 4000,
                "fetch.wait.max.ms": 50,  # a reader learns that it is at a partition's end only after this long
            },
            topics={"prefix": self.prefix, "partitions": 2, "format": "json"},
            retry={"tiers": ["200ms", "400ms", "800ms"]},
            providers={"default": {"kind": "http", "url": provider_url}},
            state={"dir": str(folder / "state")},
            metrics={"listen": ""},
        )

    def configure(self, overrides=None, /, **sections):
        """Change the configuration for whatever starts from now on."""
        self.config = merge(merge(self.config, overrides or {}), sections)
        self.config_path.write_text(tomli_w.dumps(self.config))

    def cli(self, *arguments, status=0, input="", env=None, timeout_s=60):
        """Run a command to its end, and require this exit status unless it is None."""
        command = [*COMMAND, "--config", str(self.config_path), *map(str, arguments)]
        done = subprocess.run(
            command, input=input, capture_output=True, text=True, env=environment(env), timeout=timeout_s
        )
        assert status in (None, done.returncode), f"{arguments} exited {done.returncode}:\n{done.stdout}{done.stderr}"
        return done

    def setup(self):
        """Create the topics, once. Starting, sending and reading all begin with this."""
        if not self._is_set_up:
            # What the `setup` command does, without the second that it takes to start another interpreter.
            settings = load(self.config_path, {})
            create_missing(settings, clients.admin(settings))
            self._is_set_up = True

    def start(self, *roles, state=None, config=None, arguments=(), env=None, command=COMMAND):
        """Start `run` and return at once.

        `state` is the state folder: by default the first that no running process has, so a restart finds its own.
        `config` overrides the configuration for this process alone. `command` replaces `python -m streams`.
        """
        self.setup()
        taken = {each.state for each in self.processes if each.running}
        base = self.config["state"]["dir"]
        folders = [base, *(f"{base}-{n + 2}" for n in range(len(taken)))]
        state = self.folder / state if state else next(f for f in map(self.folder.joinpath, folders) if f not in taken)
        config = {**(config or {}), "state": {"dir": str(state)}}
        options = [f"--role={role}" for role in roles]
        process = self.spawn("run", *options, *arguments, config=config, env=env, command=command)
        process.state = state
        return process

    def spawn(self, *arguments, config=None, env=None, command=COMMAND):
        """Start any command in the background."""
        path = self.folder / f"{len(self.processes) + 1}-{arguments[0]}.toml"
        path.write_text(tomli_w.dumps(merge(self.config, config or {})))
        line = [*command, "--config", str(path), *map(str, arguments)]
        self.processes.append(Process(line, path.with_suffix(".log"), env=environment(env)))
        return self.processes[-1]

    def topic(self, name):
        return self.prefix + name

    def send(self, *events, topic="failures", **record):
        """Produce dicts as JSON, and bytes or None as they are. `record` may give key, headers, partition, timestamp.

        Returns the origin of each, in the form that outcomes have it.
        """
        self.setup()
        self._producer.list_topics(self.topic(topic), timeout=30)  # else the first record waits out a 1 s timer
        reports = {}
        for n, event in enumerate(events):
            value = event if event is None or isinstance(event, bytes) else json.dumps(event).encode()
            report = functools.partial(lambda n, *result: reports.update({n: result}), n)
            self._producer.produce(self.topic(topic), value, on_delivery=report, **record)
        assert self._producer.flush(30) == 0, "The broker did not take the records"
        assert not [error for error, _ in reports.values() if error]
        sent = [reports[n][1] for n in range(len(events))]
        return [{"topic": each.topic(), "partition": each.partition(), "offset": each.offset()} for each in sent]

    def records(self, topic):
        """The committed Kafka messages of any topic, named without the prefix."""
        self.setup()
        return self._reader.records(self.topic(topic))

    def read(self, topic, **where):
        """The decoded outcomes so far whose fields equal `where`."""
        decoded = self._decoded[topic]
        decoded += [decode(message.value()) for message in self.records(topic)[len(decoded) :]]
        return [each for each in decoded if all(each.get(name) == value for name, value in where.items())]

    def expect(self, topic, count=1, timeout_s=30, **where):
        """Wait for at least `count` such outcomes, and return all that there are."""
        try:
            self.wait_for(lambda: len(self.read(topic, **where)) >= count, timeout_s)
        except AssertionError as error:
            found = len(self.read(topic, **where))
            raise AssertionError(f"Expected {count} on {topic} with {where}, found {found}. {error}") from None
        return self.read(topic, **where)

    def wait_for(self, condition, timeout_s=30):
        return wait_for(condition, timeout_s, self._require_no_crash)

    def logs(self):
        return [(f"{each.log} (exit status {each.returncode})", each.output()[-6000:]) for each in self.processes]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.processes:
            process.close()
        if reader := vars(self).pop("_reader", None):
            reader.close()
        # A client that is left to the garbage collector keeps its threads and connections through later tests.
        vars(self).pop("_producer", None)
        with contextlib.suppress(KafkaException):  # a broker of the test's own may be gone by now
            if topics := [name for name in self.admin.list_topics(timeout=5).topics if name.startswith(self.prefix)]:
                wait(self.admin.delete_topics(topics, request_timeout=10).values())
        del self.admin

    def _require_no_crash(self):
        for each in self.processes:
            assert each.may_exit or not each.returncode, f"{each.log.stem} exited {each.returncode} by itself"

    @functools.cached_property
    def _producer(self):
        limits = {"message.max.bytes": 100_000_000, "queue.buffering.max.messages": 0}
        return Producer({**self.client, **limits, "enable.idempotence": True, "linger.ms": 2})

    @functools.cached_property
    def _reader(self):
        return Reader(self.client, self.admin)
