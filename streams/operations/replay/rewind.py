"""Moving the classifier's offsets back, and what that would cost."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass

from confluent_kafka.admin import AdminClient

from streams.config.settings import Settings
from streams.errors import RetranslateError
from streams.kafka import clients, reading, topology
from streams.kafka.errors import explain_errors
from streams.kafka.offsets import reset as reset_offsets
from streams.operations.cost import Bill
from streams.operations.replay.dry_run import DryRunClassifier
from streams.operations.replay.forecast import Effect, Forecast
from streams.operations.table.view import FailureOffsets, refuse_while_running


@dataclass(frozen=True)
class ReplayPlan:
    records: int  # that the classifier will read
    unread: int  # of those, what it would have read without a replay
    targets: int  # one for each language of each record; the counts below are of these
    paid: int
    new: int
    reopened: int
    dead_letters: int
    discarded: int
    duplicates: int
    characters: int
    cost: float | None
    repeated_characters: int
    about_repeats: str
    tenants: dict[str, int]  # of what would cost money; "" stands for none
    languages: dict[str, int]
    documents: int
    offsets: dict[int, int]  # by partition


def require_no_classifier(settings: Settings, admin: AdminClient) -> None:
    with explain_errors("look for running classifiers"):
        refuse_while_running(settings, admin, "classifier")


def plan(settings: Settings, admin: AdminClient, since_ms: int | None) -> ReplayPlan:
    """From the first record at or after `since_ms`, or else the earliest."""
    classifier = DryRunClassifier(settings, topology.inspect(settings, admin))
    effects, bill, records, unread = Counter[Effect](), Bill(settings), 0, 0
    tenants, languages = Counter[str](), Counter[str]()
    with explain_errors("plan the replay"), closing(Forecast(settings)) as forecast, closing(bill):
        failures = FailureOffsets(settings, admin)
        # Never forward: that would skip records which nothing has read.
        starts = {
            place: min(offset, max(failures.classified[place], failures.starts[place]))
            for place, offset in failures.since(since_ms).items()
        }
        forecast.load(admin)
        for message in reading.read(settings, starts, failures.ends):
            records += 1
            unread += (message.offset() or 0) >= failures.classified[reading.place_of(message)]
            for decision in classifier.decide_about(message):
                effect = forecast.apply(decision.record)
                effects[effect] += 1
                if effect in ("new", "reopened"):
                    job = forecast.as_sent(decision.job)
                    bill.add(job)
                    tenants[job.tenant or ""] += 1
                    languages[job.language_to] += 1
    paid = effects["new"] + effects["reopened"]
    return ReplayPlan(
        records=records,
        unread=unread,
        targets=effects.total(),
        paid=paid,
        new=effects["new"],
        reopened=effects["reopened"],
        dead_letters=effects["dead_letter"],
        discarded=effects["rule"],
        duplicates=effects.total() - paid - effects["dead_letter"] - effects["rule"],
        characters=bill.characters,
        cost=bill.cost,
        repeated_characters=bill.repeated_characters,
        about_repeats=bill.about_repeats(),
        tenants=dict(tenants),
        languages=dict(languages),
        documents=bill.documents,
        offsets={partition: offset for (_, partition), offset in starts.items()},
    )


def reset(settings: Settings, admin: AdminClient, offsets: dict[int, int]) -> None:
    places = {(settings.topics.name("failures"), partition): offset for partition, offset in offsets.items()}
    with (
        explain_errors("reset the classifier's offsets"),
        closing(clients.consumer(settings, "classifier")) as consumer,
    ):
        if not reset_offsets(consumer, places):  # a classifier has started since the plan was made
            require_no_classifier(settings, admin)
            raise RetranslateError("A classifier was running, so no offset was reset: run this again.")
