"""A fleet of real engines on a virtual clock, with all around them, and the evidence of what they do."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import count
from random import Random

import msgspec

from streams.config.load import settings_of
from streams.core.calls import Limits
from streams.core.engine.events import Reconfigured, Stopping
from streams.core.engine.settings import EngineSettings, InputTopic, ProviderRules, Rates
from streams.core.events import OUTCOMES
from streams.core.intake.classify import classify
from streams.core.job import Command, Retry
from streams.core.table import PROVIDER, ROW, job_and_digest, memory_key
from streams.core.text.protection.mask import Masker
from streams.drill import evidence as facts
from streams.drill.checks.case import job_key
from streams.wire import internal
from streams.wire.avro import schema
from streams.wire.codec import AvroCodec
from streams.wire.outcomes import OutcomeEncoder
from tests.simulation.clock import Clock
from tests.simulation.disk import Disk
from tests.simulation.kafka import SESSION_S, TRANSACTION_TIMEOUT_S, Group, Logs
from tests.simulation.process import Process
from tests.simulation.provider import RETRY_AFTER_S, Providers

MIDNIGHT_S = 20_000 * 86_400
NOON_S = MIDNIGHT_S - 43_200
AMPLE_BUDGET = 10**12
PRICES = {"single": 20.0, "batch": 10.0}
SENSITIVE = 451  # the error code that a rule sends to review
_RECORD_BYTES = 1_000_000
_ENCODER = OutcomeEncoder("avro", dict.fromkeys(OUTCOMES, _RECORD_BYTES))


@dataclass
class Setup:
    """The provider `single` takes one text a call, and `batch` takes `max_texts`."""

    partitions: int = 4
    concurrency: int = 8
    max_texts: int = 10
    max_chars: int = 120
    latency_s: float = 0.05
    timeout_s: float = 2.0
    document_timeout_s: float = 6.0
    document_budget: str = "30m"
    commit_s: float = 0.02
    drain_s: float = 8.0
    tiers: tuple = ("300ms", "600ms", "1s")
    max_attempts: int = 3
    max_age: str = "3d"
    dedupe_window: str = "30d"
    long_text_chars: int = 20_000
    success_bytes: int = _RECORD_BYTES
    max_backlog: int = 1_000_000
    daily_characters: dict = field(default_factory=dict)  # by provider
    rates: Rates = Rates()  # noqa: RUF009  # it is frozen
    tenant_rates: Rates = Rates()  # noqa: RUF009
    start_s: float = NOON_S
    fallback: dict = field(default_factory=dict)  # by provider
    fallback_after_s: float = 1.0
    lacks: dict = field(default_factory=dict)  # a target language, by provider
    protecting: tuple = ()  # the providers that have `protect_placeholders`
    masker: Masker = field(default_factory=Masker)
    kind: str = "http"
    identity: str = ""
    has_memory: bool = True


class Host(AvroCodec):
    """A machine: its disk, its clock and its link to Kafka. It is its workers' codec, to see when they stamp events."""

    def __init__(self, world, name):
        outcomes = OutcomeEncoder(
            "avro", dict.fromkeys(OUTCOMES, _RECORD_BYTES) | {"success": world.setup.success_bytes}
        )
        super().__init__(outcomes, _RECORD_BYTES, ("single", "batch"))
        self.name, self.disk, self.process = name, Disk(), None
        self.commit_s, self.late_answer_s, self.commit_troubles = world.setup.commit_s, 0.0, {}
        self.bytes_per_s = float("inf")  # to Kafka
        self.ahead_ms, self.was_ahead, self.last_sent = 0, False, ()
        self._world = world

    def encode_event(self, event):
        value = super().encode_event(event)
        if self.ahead_ms:
            self._world.stamped_ahead[value] = self.ahead_ms
        return value

    def next_commit_trouble(self, random):
        return next((trouble for trouble, chance in self.commit_troubles.items() if random.random() < chance), None)

    def answer_s(self, random):
        """From a commit's landing until the worker has heard of it, and stored it."""
        return self.late_answer_s or self.commit_s * random.uniform(0.1, 0.3)


class World:
    def __init__(self, seed, setup):
        self.setup, self.random, self.clock = setup, Random(seed), Clock(setup.start_s)
        self.logs, self.group = Logs(self.clock), Group(self.clock, setup.partitions, self.random)
        self.providers = Providers(self.clock, self.random, setup.latency_s, setup.timeout_s, setup.lacks)
        self.hosts = []
        http = {"kind": setup.kind, "model": "m", "url": "http://127.0.0.1:1"}
        self._settings = settings_of(
            {
                "retry": {
                    "tiers": list(setup.tiers),
                    "max_attempts": setup.max_attempts,
                    "max_age": setup.max_age,
                    "dedupe_window": setup.dedupe_window,
                },
                "documents": {"budget": setup.document_budget},
                "rules": [{"match": {"error_code": str(SENSITIVE)}, "class": "review"}],
                "providers": {name: http | {"price_per_million_chars": price} for name, price in PRICES.items()},
            }
        )
        self._policy, self._rules = self._settings.policy(), self._settings.classifier_rules()
        tiers_ms = {tier.name: tier.delay_ms for tier in self._policy.tiers}
        terms = facts.Terms(setup.timeout_s, setup.concurrency, tiers_ms, RETRY_AFTER_S, setup.document_timeout_s, 0.02)
        self.evidence = facts.Evidence(terms=terms, calls=self.providers.meter)
        self._outcomes = dict(zip(OUTCOMES, ("successes", "dead_letters", "timeouts", "audits"), strict=True))

        self.committed, self.reported = Counter(), []  # event ids
        self.sent_for = {}  # the id of the job, by a segment's idempotency key
        self.withdrawals = []  # a success, the id of the `forget` that went ahead if one did, and the time
        self.uploads = Counter()  # by job key
        self.uploaded_to = {}  # the provider, by remote job
        self.spent = defaultdict(dict)  # by provider and partition: the day and its characters, as last committed
        self.charged = Counter()  # by provider, over all days
        self.first_budgets, self.overshoots = dict(setup.daily_characters), []
        self.first_fallback = setup.fallback
        self.stamped_ahead = {}  # by how much, for each event that a clock which was ahead has stamped
        self.stepped_while_ahead = set()  # job keys
        self.largest_commit = 0  # in bytes
        self.transactions = 0  # that were committed
        self.log_start = {}  # what retention has left of `failures`
        self._numbers = count()

    def engine_settings(self):
        setup = self.setup
        return EngineSettings(
            policy=self._policy,
            providers={
                name: ProviderRules(
                    limits=Limits(max_texts=max_texts, max_text=setup.max_chars, max_request=100_000),
                    concurrency=setup.concurrency,
                    timeout_s=setup.timeout_s,
                    rates=setup.rates,
                    tenant_rates=setup.tenant_rates,
                    daily_characters=setup.daily_characters.get(name),
                    protects_placeholders=name in setup.protecting,
                    fallback=setup.fallback.get(name, ()),
                    identity=setup.identity,
                    fallback_after_s=setup.fallback_after_s,
                    is_fallback=any(name in names for names in setup.fallback.values()),
                )
                for name, max_texts in (("single", 1), ("batch", setup.max_texts))
            },
            masker=setup.masker,
            has_masking=False,
            partitions=setup.partitions,
            control=InputTopic("control", "control's id"),
            tiers=tuple(InputTopic(tier.name, f"{tier.name}'s id", tier.delay_ms) for tier in self._policy.tiers),
            outcomes={topic: topic for topic in OUTCOMES},
            max_backlog=setup.max_backlog,
            ageing_s=3600,
            drain_s=setup.drain_s,
            lease_s=SESSION_S / 2,
            transaction_timeout_s=TRANSACTION_TIMEOUT_S,
            long_text_chars=setup.long_text_chars,
            document_concurrency=4,
            has_memory=setup.has_memory,
            document_timeout_s=setup.document_timeout_s,
        )

    def start(self, host=None):
        """A worker on a new host, or again on one whose last has ended."""
        if host is None:
            self.hosts.append(host := Host(self, f"host {len(self.hosts)}"))
        assert host.process is None or not host.process.is_running
        host.process = Process(self, host, f"{next(self._numbers):06x}")
        return host

    def stop(self, host):
        host.process.post(Stopping())

    def reload(self, **changes):
        """Every worker gets SIGHUP."""
        vars(self.setup).update(changes)
        for process in self.running():
            process.post(Reconfigured(self.engine_settings()))

    def running(self):
        return [host.process for host in self.hosts if host.process.is_running]

    def is_ready(self):
        return self.group.is_stable and all(process.engine.is_ready for process in self.running())

    def partition_of(self, key):
        return int(key[:8], 16) % self.setup.partitions

    def send(self, event):
        """A record on `failures`. Returns its job's key."""
        self.evidence.inputs.append(record := facts.Input(facts.Origin(0, len(self.evidence.inputs)), event))
        self.classify(record)
        return job_key(event)

    def classify(self, record):
        """The real classifier's decision, committed at once. Calling it again for a record is a replay."""
        value, now_ms = msgspec.json.encode(record.event), self.clock.now_ms
        origin = {"topic": "failures", "partition": 0, "offset": record.origin.offset}
        original = {"key": None, "value": value, "headers": []}
        [decided] = classify(
            json.loads(value), origin, original, self._policy, self._rules, now_ms, self.random.random()
        )
        topic = self._policy.tiers[decided.record.tier].name if isinstance(decided.record, Retry) else "control"
        encoded = internal.encode_input(decided.record, internal.encode_job(decided.job, _RECORD_BYTES))
        self.logs.append(topic, self.partition_of(decided.job.key), decided.job.key.encode(), encoded, now_ms)
        self._publish("audit", self.partition_of(decided.job.key), _ENCODER.encode(decided.audit))

    def command(self, action, key=None, **fields):
        if action == "withdraw":  # as `rollback` does it
            forget = (digests := self.digests_of(key)) and self.command("forget", segments=digests)
            latest = [success for success in self.evidence.successes if success.job_key == key][-1:]
            self.withdrawals += [(success, forget, self.clock.now_ms) for success in latest]
        command = Command(id=f"c{next(self._numbers)}", action=action, operator="on-call", job_key=key, **fields)
        known = {name: getattr(command, name) for name in facts.SentCommand.__struct_fields__ if name != "partition"}
        for number in [self.partition_of(key)] if key else range(self.setup.partitions):
            self.evidence.commands.append(facts.SentCommand(partition=number, **known))
            name = (key or command.provider or "").encode()
            self.logs.append("control", number, name, internal.encode_input(command), self.clock.now_ms)
        return command.id

    def digests_of(self, key):
        """Of the segments that the job has in the memory, by the changelog."""
        prefix = memory_key(key, "")
        entries = {
            name: value for name, value in self.logs.changelog[self.partition_of(key)] if name.startswith(prefix)
        }
        return [job_and_digest(name)[1] for name, value in entries.items() if value]

    def note_sealed(self, host, commit):
        """The first new transaction after a clock is set right still holds steps from before."""
        if any(part is sent for part in commit.partitions for sent in host.last_sent):
            return
        host.last_sent = commit.partitions
        if host.ahead_ms or host.was_ahead:
            keys = (key for part in commit.partitions for key in part.writes if key.startswith(ROW))
            self.stepped_while_ahead.update(key[len(ROW) :].decode() for key in keys)
        host.was_ahead = bool(host.ahead_ms)

    def land(self, commit, stamp_ms):
        """Returns where each partition's changelog ends afterwards."""
        self.transactions += 1
        for part in commit.partitions:
            self.logs.changelog[part.partition] += part.writes.items()
            for record in part.records:
                if record.topic in OUTCOMES:
                    self._publish(record.topic, part.partition, record.value)
                else:
                    self.logs.append(record.topic, record.partition, record.key, record.value, stamp_ms)
            for name in self.setup.daily_characters:
                if value := part.writes.get(PROVIDER + name.encode()):
                    self._note_spending(name, part.partition, internal.decode_provider(value))
        return {part.partition: len(self.logs.changelog[part.partition]) for part in commit.partitions}

    def _publish(self, topic, partition, value):
        fields = schema(topic).decode(value)
        self.committed[fields["event_id"]] += 1
        if ahead_ms := self.stamped_ahead.get(value):  # the checkers go by the true time
            fields |= {name: fields[name] - ahead_ms for name in ("occurred_at", "due_at") if fields.get(name)}
        outcome = msgspec.convert(fields | {"partition": partition}, facts.Outcome)
        getattr(self.evidence, self._outcomes[topic]).append(outcome)

    def _note_spending(self, provider, partition, state):
        day, before = self.spent[provider].get(partition, (0, 0))
        self.charged[provider] += state.characters - (0 if state.day > day else before)
        self.spent[provider][partition] = state.day, state.characters
        total = sum(characters for day, characters in self.spent[provider].values() if day == state.day)
        if total > self.setup.daily_characters[provider]:
            self.overshoots.append(f"{provider} was charged {total} characters on day {state.day}")
