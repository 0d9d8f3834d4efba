"""Sending a plan to the workers on `control`, and reading their answers from the ledger."""

import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, takewhile
from time import monotonic

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import func, select

from streams import progress
from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core import keys
from streams.core.job import Command
from streams.errors import ConfigError, Interrupted, RetranslateError, with_nothing_sent
from streams.kafka import clients, topology, writing
from streams.kafka.topology import CONTROL, Topology
from streams.ledger import sent_commands
from streams.ledger.descriptions import command_name
from streams.ledger.ledger import Ledger
from streams.ledger.records import event_of
from streams.ledger.sent_commands import SentCommand
from streams.ledger.tables import events, jobs
from streams.operations.commands import rollback, tier_records
from streams.operations.commands.plans import CommandPlan
from streams.operations.commands.redrive_checks import refuse_merged_languages
from streams.operations.interrupts import stop_requests
from streams.wire.internal import encode_input
from streams.wording import counted

# Controls, line breaks, and what would reorder the text around a name. Other invisibles belong to real names.
_UNFIT_FOR_A_NAME = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
MAX_OPERATOR_CHARS = 200


class AfterSending(RetranslateError):
    """Commands have gone, or may have. The message says which."""


class Refusal(Struct, frozen=True):
    job_key: str | None
    id: str | None
    why: str


class Receipt(Struct, frozen=True):
    command_id: str
    action: str
    sent: int
    applied: int
    refused: list[Refusal]
    unanswered: int  # still on `control`: a worker applies or refuses each when it gets there


@contextmanager
def before_sending() -> Iterator[None]:
    """Makes an error say that nothing was sent, unless it says what was."""
    try:
        yield
    except (AfterSending, Interrupted):
        raise
    except RetranslateError as error:
        error.args = (with_nothing_sent(str(error)),)
        raise


def send(
    ledger: Ledger, plan: CommandPlan, operator: str, on_sent: Callable[[], None] = lambda: None, plan_id: str = ""
) -> SentCommand:
    """Returns once Kafka has every command. Sending a plan twice has no job translated twice.

    `on_sent` is called then too, before a Ctrl-C can come between.
    """

    def send_now() -> SentCommand:
        sent = send_without_ledger(ledger.settings, ledger.admin, plan, operator, on_sent)
        return replace(sent, plan_id=plan_id or sent.plan_id)

    with before_sending():
        return _send_alone(ledger, plan, send_now) if plan.command.language_to else send_now()


def _send_alone(ledger: Ledger, plan: CommandPlan, send_now: Callable[[], SentCommand]) -> SentCommand:
    """Under the ledger's lock from the check to the record, so that of two redrives the second knows of the first."""
    sent = None
    try:
        with ledger.write() as connection:
            # Again, since another redrive may have been sent while this plan waited to be confirmed.
            refuse_merged_languages(ledger, plan.targets, plan.command.language_to)
            sent = send_now()
            sent_commands.record_in(connection, sent)
    except RetranslateError as error:
        if sent:
            raise AfterSending(f"The redrive was sent, but is not in the ledger. {error}") from None
        raise
    return sent


def send_without_ledger(
    settings: Settings, admin: AdminClient, plan: CommandPlan, operator: str, on_sent: Callable[[], None]
) -> SentCommand:
    if not (operator.strip() and not _UNFIT_FOR_A_NAME.search(operator) and len(operator) <= MAX_OPERATOR_CHARS):
        raise ConfigError(f"The operator needs a name of at most {MAX_OPERATOR_CHARS} characters, on one line.")
    template, sent_ms = replace(plan.command, id=uuid.uuid4().hex, operator=operator), now_ms()
    topics, control = topology.inspect(settings, admin), settings.topics.name(CONTROL)
    writing.require_right(admin, control)
    limit = topics.limits[CONTROL]
    records = [  # all are encoded first, so that one that does not fit stops the plan before any is sent
        writing.Outgoing(command.job_key or command.provider, _encoded(command, limit), partition)
        for partition, command in progress.track(_commands(plan, template, topics), "Preparing", "commands")
    ]
    producer = clients.producer(settings, limit)
    _, problem = writing.write(producer, control, tier_records.copies(settings, admin, topics, plan.targets))
    forgets = {
        command.id: [writing.Outgoing(None, _encoded(command, limit), number) for number in range(topics.partitions)]
        for command in _forgets(settings, admin, topics, template, plan)
    }
    # With nothing to withdraw, the answers to the last `forget` say whether the rollback is done.
    command_id, records = forgets.popitem() if forgets and not records else (template.id, records)
    if forgets and not problem:  # first, so that no job is withdrawn while its answer is still served
        _, problem = writing.write(producer, control, chain.from_iterable(forgets.values()))
    if problem:
        raise RetranslateError(f"Cannot write to Kafka: {problem}.")
    _write_commands(producer, control, records, plan, on_sent)
    return SentCommand(
        plan_id=command_id,
        command_id=command_id,
        action=plan.action if command_id == template.id else "forget",
        count=len(records),
        provider=template.provider,
        operator=operator,
        sent_ms=sent_ms,
        language_to=keys.language(template.language_to) or None,
        forgets=tuple(forgets) * topics.partitions,
    )


def _write_commands(
    producer: Producer, topic: str, records: list[writing.Outgoing], plan: CommandPlan, on_sent: Callable[[], None]
) -> None:
    confirmed: list[object] = []

    def confirm(_: object) -> None:
        confirmed.append(None)
        task.done += 1

    def so_far(at_least: str = "") -> str:
        total = counted(len(records), "job" if plan.targets else "partition")
        return f"The {command_name(plan.action)} was sent for {at_least}{len(confirmed):,} of {total}"

    rest = f"{what_follows(plan)} It is safe to run this again for the rest."
    try:
        with stop_requests() as stop:
            wanted = takewhile(lambda _: not stop.is_made, records)
            with progress.task("Sending", len(records), "commands") as task:
                _, problem = writing.write(producer, topic, wanted, on_confirmed=confirm)
            if records and len(confirmed) == len(records):
                on_sent()
    except KeyboardInterrupt:
        raise Interrupted(f"Interrupted. {so_far('at least ')}. {rest}") from None
    if problem:
        raise AfterSending(f"{so_far()} for certain, and perhaps for others: then {problem}. {rest}")
    if stop.is_made:
        raise Interrupted(f"Interrupted. {so_far()}. {rest}")


def what_follows(plan: CommandPlan) -> str:
    """For someone who has stopped waiting, and may think that this has stopped the command."""
    actions = {command.action for command in plan.own_commands.values()} or {plan.command.action}
    if actions.isdisjoint(("redrive", "move", "hurry")):
        return "The workers carry out what was sent."
    return (
        "The workers carry out what was sent, and its calls are billed. `retranslate pause` stops further calls, "
        "and `retranslate jobs cancel` ends the jobs."
    )


def receipt(ledger: Ledger, command_id: str, action: str, count: int) -> Receipt:
    """The answers that the ledger has now. Asks nothing of Kafka."""
    query = select(events.c.body, jobs.c.id).outerjoin(jobs, jobs.c.job_key == events.c.job_key)
    applied, refused = 0, []
    with ledger.read() as connection, progress.task("Reading the answers"):
        for body, id_ in connection.execute(query.where(events.c.command_id == command_id)):
            event = event_of(body)
            if event.command and event.command.applied:
                applied += 1
            else:
                refused.append(Refusal(event.job_key, id_, event.detail or ""))
    return Receipt(command_id, action, count, applied, refused, max(0, count - applied - len(refused)))


def wait(ledger: Ledger, sent: SentCommand, wait_s: float = 10.0) -> Receipt:
    """Record the command, and follow the outcomes until it has every answer, or has had none for `wait_s`."""
    sent_commands.record(ledger, sent)
    query = select(func.count()).where(events.c.command_id.in_({sent.command_id, *sent.forgets}))
    expected = sent.count + len(sent.forgets)
    with progress.task("Waiting for the workers", expected, "answers") as task, ledger.projector() as projector:
        give_up_at = monotonic() + wait_s
        while task.done < expected and (projector.behind or monotonic() < give_up_at):
            projector.step(0.1)
            with ledger.read() as connection:
                before, task.done = task.done, connection.scalar(query) or 0
            if task.done > before:
                give_up_at = monotonic() + wait_s
        projector.refresh_ends()  # what the commands led to is on other topics than their answers
        while projector.behind:
            projector.step(0.1)
    sent_commands.waiting(ledger)  # marks it, if it is answered
    return receipt(ledger, sent.command_id, sent.action, sent.count)


def _commands(plan: CommandPlan, template: Command, topics: Topology) -> Iterator[tuple[int, Command]]:
    if template.action in ("pause", "resume"):
        yield from ((partition, template) for partition in range(topics.partitions))
    start_ms = now_ms()
    for number, target in enumerate(plan.targets):
        due_ms = start_ms + round(1000 * number / plan.rate) if plan.rate else None
        # 0 means that no worker has reported on its first round yet. A purge is meant whatever has happened since.
        round_ = None if template.action == "purge" else target.round or 1
        command = replace(plan.own_commands.get(target.job_key, template), id=template.id, operator=template.operator)
        command = replace(command, job_key=target.job_key, round=round_, due_ms=due_ms)
        yield topics.partition_of(target.job_key), command


def _forgets(
    settings: Settings, admin: AdminClient, topics: Topology, template: Command, plan: CommandPlan
) -> list[Command]:
    if template.action != "withdraw":
        return []
    job_keys = [*(target.job_key for target in plan.targets), *plan.also_forgotten]
    return rollback.forget_commands(settings, admin, topics, template, job_keys) if job_keys else []


def _encoded(command: Command, limit: int) -> bytes:
    try:
        value = encode_input(command)
    except UnicodeEncodeError:
        raise ConfigError("The text or the reason is not valid UTF-8.") from None
    if len(value) > limit:
        raise ConfigError(f"The text has {len(value):,} bytes, and the control topic takes at most {limit:,}.")
    return value
