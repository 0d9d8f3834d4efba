"""What a command would do, the rules that a summary offers, and exports: all from the ledger alone."""

import csv
import io
import json
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import openpyxl
import pytest

from streams.core.job import Command
from streams.errors import ConfigError
from streams.ledger import sent_commands
from streams.ledger.filters import JobFilter
from streams.ledger.ledger import Ledger
from streams.ledger.queries import dead_letters
from streams.operations import rules
from streams.operations.commands import job_plans, plans, sending
from streams.operations.commands.plans import Correction
from streams.operations.exporting.dead_letters import WRITERS
from streams.operations.sheets import MAX_CELL_UNITS
from tests.ledger.world import BUSY, PROVIDERS, REFUSED, SUSPECT, World, settings_for
from tests.support.postgres import ledger_url, postgres  # noqa: F401

ALL, ONE = JobFilter(), JobFilter(ids=("a",))


@pytest.fixture
def ledger(tmp_path):
    with Ledger(settings_for(f"sqlite:///{tmp_path}/ledger.db")) as opened:
        yield opened


@pytest.fixture
def world(ledger):
    world = World(ledger.settings)
    world.command(world.report("a", REFUSED, source_text="x" * 1000), "label", labels=["old"])
    world.report("b", REFUSED, source_text="x" * 2000, provider="cheap")
    world.feed(ledger)
    return world


def test_a_redrive_is_priced_by_the_provider_and_the_text_that_it_will_have(ledger, world):
    def price(*arguments, **options):
        plan = plans.redrive(ledger, *arguments, **options)
        return [target.id for target in plan.targets], plan.characters, plan.cost

    assert price(ALL) == (["a", "b"], 3000, 1002)
    assert price(ALL, limit=1) == (["a"], 1000, 1000)
    assert price(ALL, Correction(provider="cheap")) == (["a", "b"], 3000, 3)
    assert price(ONE, Correction(text="Short", language_from="auto")) == (["a"], 5, 5)


def test_labels_are_added_and_removed_and_a_job_that_has_them_is_left_alone(ledger, world):
    assert [target.id for target in plans.label(ledger, ALL, ["old"]).targets] == ["b"]
    command = plans.label(ledger, ONE, ["new"], ["old"]).command
    assert (command.add_labels, command.remove_labels) == (["new"], ["old"])


def test_every_plan_names_its_filter_tenants_and_languages(ledger):
    world = World(ledger.settings)
    for tenant, language in (("acme", "de"), ("globex", "de"), (None, "fr")):
        for version, failures in enumerate(([REFUSED], [BUSY], [None])):
            world.report("42", *failures, tenant=tenant, language_to=language, version=str(version))
    world.feed(ledger)
    where = JobFilter(ids=("42",), since_ms=0)
    for plan in (
        *(plans.redrive(ledger, where), plans.discard(ledger, where, "Why."), plans.label(ledger, where, ["a"])),
        *(job_plans.hurry(ledger, where), job_plans.cancel(ledger, where, "Why."), plans.rollback(ledger, where)),
        job_plans.move(ledger, where, "cheap"),
    ):
        assert "Chosen by: id 42, since 1970-01-01 00:00:00 UTC." in plan.summary
        assert "Tenants: none (1), acme (1), globex (1). Into: de (2), fr (1)." in plan.summary


def test_a_redrive_never_gives_an_id_two_jobs_into_one_language(ledger):
    world, spanish = World(ledger.settings), Correction(language_to="ES")
    world.report("done", None)
    world.report("done", REFUSED, language_to="de")
    for language in ("de", "fr"):
        world.report("two", REFUSED, language_to=language)
    world.report("fine", None, version="1")
    world.report("fine", None, version="2", tenant="other")
    for text in ("A title.", "Its description."):
        world.report("fine", REFUSED, version="2", language_to="gl", source_text=text)
    world.feed(ledger)
    for id_, now in (("done", "de, es"), ("two", "de, fr")):
        with pytest.raises(ConfigError, match=rf"{id_} would have several jobs into es \(now {now}\)"):
            plans.redrive(ledger, JobFilter(ids=(id_,)), spanish)
    assert len(plans.redrive(ledger, JobFilter(ids=("fine",)), spanish).targets) == 2
    assert len(plans.redrive(ledger, JobFilter(ids=("two",), language_to="de"), spanish).targets) == 1


def test_nor_do_two_redrives_one_after_the_other(ledger):
    world = World(ledger.settings)
    german, french = (world.report("two", REFUSED, language_to=language) for language in ("de", "fr"))
    world.feed(ledger)
    facts = {"action": "redrive", "count": 1, "provider": None, "operator": "ana", "sent_ms": world.now_ms}
    sent_commands.record(ledger, sent_commands.SentCommand(plan_id="p", command_id="c", language_to="es", **facts))

    def check(refusal):
        world.feed(ledger)
        with pytest.raises(ConfigError, match=refusal):
            plans.redrive(ledger, JobFilter(ids=(french,)), Correction(language_to="es"))
        assert plans.redrive(ledger, JobFilter(ids=(french,)), Correction(language_to="it")).targets

    check("A redrive into es by ana is waiting for a worker")
    world.step(german, Command(id="c", action="redrive", operator="ana", job_key=german, language_to="es", text="New."))
    check("two would have several jobs into es")
    world.call(german)
    check("two would have several jobs into es")


def test_nor_do_two_redrives_at_once(ledger_url, monkeypatch):  # noqa: F811
    both_are_sending = threading.Barrier(2)

    def slow_sending(settings, admin, plan, operator, on_sent):
        with suppress(threading.BrokenBarrierError):
            both_are_sending.wait(0.3)
        facts = {"action": "redrive", "count": 1, "provider": None, "operator": operator, "sent_ms": 1}
        return sent_commands.SentCommand(plan_id=operator, command_id=operator, language_to="es", **facts)

    monkeypatch.setattr(sending, "send_without_ledger", slow_sending)
    monkeypatch.setattr(Ledger, "admin", None)
    with Ledger(settings_for(ledger_url)) as ledger, ThreadPoolExecutor() as pool:
        world = World(ledger.settings)
        keys = [world.report("two", REFUSED, language_to=language) for language in ("de", "fr")]
        world.feed(ledger)
        # Answered, but not yet marked so: the check must not wait for the lock to mark it.
        facts = {"action": "label", "count": 0, "provider": None, "operator": "cy", "sent_ms": 0}
        planned = [plans.redrive(ledger, JobFilter(ids=(key,)), Correction(language_to="es")) for key in keys]
        sent_commands.record(ledger, sent_commands.SentCommand(plan_id="old", command_id="old", **facts))
        sends = [pool.submit(sending.send, ledger, *each) for each in zip(planned, ("ana", "bo"), strict=True)]
        [refusal] = filter(None, (each.exception() for each in sends))
        assert "is waiting for a worker" in str(refusal)
        assert len(sent_commands.waiting(ledger)) == 1


def test_a_job_whose_event_named_an_unknown_provider_goes_only_to_a_sole_provider(ledger, tmp_path):
    world = World(ledger.settings)
    typo, _ = world.report("typo", provider="deeple"), world.report("theirs", REFUSED, provider="cheap")
    world.feed(ledger)
    assert plans.redrive(ledger, ALL).own_commands == {}
    only = {"default": PROVIDERS["default"]}
    with Ledger(settings_for(f"sqlite:///{tmp_path}/ledger.db", providers=only)) as other:
        plan = plans.redrive(other, ALL)
    assert {key: command.provider for key, command in plan.own_commands.items()} == {typo: "default"}
    assert "There is no provider cheap here" in plan.summary


@pytest.mark.parametrize(
    ("plan", "why"),
    [
        (lambda ledger: plans.redrive(ledger, ALL, Correction(text="One text.")), "for one job, but 2"),
        (lambda ledger: plans.redrive(ledger, ONE, Correction(language_to="auto")), "not a language tag"),
        (lambda ledger: plans.redrive(ledger, ONE, Correction(provider="nope")), "one of default, cheap"),
        (lambda ledger: plans.redrive(ledger, ALL, rate=float("nan")), "above zero"),
        (lambda ledger: plans.redrive(ledger, ALL, rate=1e-6), "max_age"),
        (lambda ledger: plans.resolve(ledger, ONE, " \n"), "blank"),
        (lambda ledger: plans.discard(ledger, ALL, " "), "Say why"),
        (lambda ledger: plans.discard(ledger, ALL, "x" * 1001), "at most 1,000"),
        (lambda ledger: plans.label(ledger, ALL, ["two\nlines"]), "not a label"),
        (lambda ledger: plans.label(ledger, ALL, [str(n) for n in range(21)]), "at most 20"),
        (lambda ledger: plans.rollback(ledger, JobFilter(provider="default")), "start time"),
        (lambda ledger: plans.rollback(ledger, JobFilter(provider="defualt", since_ms=0)), "no provider 'defualt'"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_sent(ledger, world, plan, why):
    with pytest.raises(ConfigError, match=why):
        plan(ledger)


def test_a_rollback_takes_one_providers_run_or_one_import_but_no_persons_translation(ledger, world):
    world.call(world.report("before"))
    since_ms = world.now_ms + 1
    world.call(world.report("during"))
    world.call(world.report("imported", provider="cheap", headers=[{"key": "retranslate-import", "value": b"night"}]))
    world.command(world.report("typed", REFUSED), "resolve", text="A mano.")
    until_ms = world.now_ms + 1
    world.call(world.report("after"))
    world.feed(ledger)

    def withdrawn(**where):
        return [target.id for target in plans.rollback(ledger, JobFilter(**where)).targets]

    assert withdrawn(provider="default", since_ms=since_ms, until_ms=until_ms) == ["during"]
    assert withdrawn(import_id="night") == ["imported"]
    assert withdrawn(ids=("typed", "a")) == ["typed"]


@pytest.mark.parametrize(
    ("calls", "code"),
    [
        ([BUSY] * 3, 504),
        ([BUSY] * 3, "E1042"),
        ([SUSPECT], "E1042"),
        *(([REFUSED], code) for code in (429, 503, 400, "ETIMEDOUT", "ERR_BAD_REQUEST", "MT_BUSY", "a.FooException")),
        ([REFUSED], "E7"),
    ],
)
def test_a_summary_offers_no_rule_that_would_end_jobs_that_recover(tmp_path, calls, code):
    with Ledger(settings_for(f"sqlite:///{tmp_path}/ledger.db")) as ledger:
        world = World(ledger.settings)
        world.report("a", *calls, error_code=code)
        world.call(world.report("recovered", error_code="E7"))
        world.feed(ledger)
        [cause] = rules.summary(ledger, JobFilter(ids=("a",)))

    assert (cause.rule, cause.note[:18]) == (None, "No rule is offered")


def test_the_rule_that_a_summary_prints_catches_its_group_and_no_other(ledger_url):  # noqa: F811
    calls, fields = [REFUSED], {"error_code": "E1042", "tenant": 'a"\\\x7f😀'}
    with Ledger(settings_for(ledger_url)) as ledger:
        world = World(ledger.settings)
        world.report("a", *calls, **fields)
        world.report("invalid", language_to="?")
        world.feed(ledger)
        invalid, cause = sorted(rules.summary(ledger, ALL), key=lambda cause: cause.reason != "invalid")

    assert invalid.rule is None
    [rule] = tomllib.loads(cause.rule)["rules"]
    ruled = World(settings_for(None, rules=[rule | {"priority": 9}]))
    caught = ruled.classify("next", **fields)
    assert (caught.record.reason, caught.job.priority) == ("permanent", 9)
    assert ruled.classify("other", error_code=500, error_message="Down.").job.priority == 0


def test_no_exported_cell_is_a_formula(ledger):
    texts = ["=1+1", " @SUM(A1)", "-2", "+cmd", "\t=1", 'Two\nlines, "quoted" \x07 梨', "x" * 40_000]
    world = World(ledger.settings)
    for text in texts[::-1]:
        world.report("007", REFUSED, source_text=text)
    world.feed(ledger)
    files = {name: io.BytesIO() for name in WRITERS}
    for name, file in files.items():
        assert WRITERS[name](dead_letters.each(ledger, full=True), file) == len(texts)

    rows = csv.DictReader(io.StringIO(files["csv"].getvalue().decode("utf-8-sig"), newline=""))
    assert [row["source_text"] for row in rows] == [f"'{text}" for text in texts[:5]] + texts[5:]
    assert [json.loads(line)["source_text"] for line in files["jsonl"].getvalue().splitlines()] == texts
    columns = {head.value: cells for head, *cells in openpyxl.load_workbook(files["xlsx"]).active.columns}
    assert {(cell.value, cell.data_type) for cell in columns["id"]} == {("007", "s")}
    assert {cell.data_type for cell in columns["source_text"]} == {"s"}
    *whole, odd, long = (cell.value for cell in columns["source_text"])
    assert (whole, odd, len(long)) == (texts[:5], 'Two\nlines, "quoted" _x0007_ 梨', MAX_CELL_UNITS)


@pytest.mark.parametrize(
    ("source", "format", "typed", "said"),
    [
        ("Hi {name}", "text", "Hola {nombre}", "lacks “{name}”, and adds “{nombre}”"),
        ("%d files in %s", "text", "En %s hay %d", "keep the order"),
        ('<a href="/x">Buy</a> <b>now</b>', "html", '<a href="/x">Compra</a> ya', "lacks “<b>”, “</b>”"),
        ("Hello", "text", "Hola <img src=x onerror=alert(1)>", "adds “<img"),
        ("See https://a.example/x", "text", "Ver https://a.example/es", "lacks “https://a.example/x”"),
    ],
)
def test_a_typed_translation_that_is_damaged_needs_an_override_which_is_audited(ledger, source, format, typed, said):
    world = World(ledger.settings)
    world.report("a", REFUSED, source_text=source, format=format)
    world.feed(ledger)

    with pytest.raises(plans.DamagedTranslation) as refused:
        plans.resolve(ledger, ONE, typed)
    assert said in str(refused.value)
    forced = plans.resolve(ledger, ONE, typed, "Agreed.", skip_checks=True)
    assert said in forced.summary
    assert forced.command.note == "Agreed. (The checks of placeholders and tags were skipped.)"
    assert plans.resolve(ledger, ONE, f"{source} también", skip_checks=True).command.note == ""


def test_a_move_is_priced_at_its_new_provider_and_takes_only_unfinished_jobs_of_others(ledger, world):
    world.classify("in-tier", source_text="x" * 3000)
    world.report("tried", BUSY, source_text="x" * 4000)
    world.report("there", BUSY, provider="cheap")
    world.feed(ledger)

    plan = job_plans.move(ledger, ALL, "cheap")
    assert ([each.id for each in plan.targets], plan.characters, plan.cost) == (["in-tier", "tried"], 7000, 7.0)
    assert [each.id for each in job_plans.hurry(ledger, ALL, limit=1).targets] == ["in-tier"]
    assert len(job_plans.cancel(ledger, ALL, "Not wanted.").targets) == 3
    with pytest.raises(ConfigError, match="no provider 'dear'"):
        job_plans.move(ledger, ALL, "dear")
