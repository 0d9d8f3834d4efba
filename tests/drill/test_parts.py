"""The drill's schedule, load and relay, and the distance that it keeps from the code that it judges."""

import subprocess
import sys
from collections import Counter

import httpx
import pytest

from streams.cli.drill import drill
from streams.drill import decoding, load
from streams.drill.collecting import collect
from streams.drill.evidence import Evidence
from streams.drill.faults import KINDS, schedule
from streams.drill.relay import Relay
from streams.errors import RetranslateError
from streams.local.topics import Received

IMPORT_ALL = """
import importlib, pkgutil, sys, streams.drill
for module in pkgutil.walk_packages(streams.drill.__path__, "streams.drill."):
    importlib.import_module(module.name)
print(*sys.modules)
"""


def test_the_drill_imports_none_of_the_code_that_it_judges_even_indirectly():
    modules = subprocess.run([sys.executable, "-c", IMPORT_ALL], capture_output=True, text=True, check=True).stdout
    assert "streams.drill.checks.billing" in modules.split()
    ours = {name.removeprefix("streams.") for name in modules.split() if name.startswith("streams.")}
    # The pipeline's roles do not use `kafka.offsets`: it only resets a group from outside.
    assert {name for name in ours if not name.startswith(("drill", "local"))} == {"errors", "kafka", "kafka.offsets"}


def test_a_seed_fixes_the_schedule_and_the_load():
    assert schedule(7, 40, tuple(KINDS)) == schedule(7, 40, tuple(KINDS)) != schedule(8, 40, tuple(KINDS))
    assert list(load.events(7, 200)) == list(load.events(7, 200)) != list(load.events(8, 200))


def test_a_default_drill_has_every_kind_of_fault():
    assert next(option.default for option in drill.params if option.name == "faults") == len(KINDS)


def test_the_evidence_keeps_the_text_of_each_document_in_the_load(tmp_path):
    evidence = Evidence(terms=load.TERMS)
    for offset, [value, *_] in enumerate(load.events(7, 300, tmp_path / "in box")):
        collect(evidence, Received("failures", 0, offset, value))
    documents = {each.event.id: each.event.document.uri for each in evidence.inputs if each.event.document}
    assert list(documents) == ["75", "225"]
    for id_, uri in documents.items():
        paragraphs = evidence.files[uri].split("\n\n")
        assert len(paragraphs) > 5
        assert all(f" job {id_} " in each for each in paragraphs)


def test_every_kind_of_fault_strikes_in_turn_while_the_load_lasts():
    shares, kinds = zip(*schedule(7, 2 * len(KINDS), tuple(KINDS)), strict=True)
    assert Counter(kinds) == dict.fromkeys(KINDS, 2)
    assert [0, *shares, 1] == sorted([0, *shares, 1])


def test_a_record_of_no_published_schema_is_an_error():
    with pytest.raises(RetranslateError, match="none of the published schemas"):
        decoding.outcome("success", 0, b"\xc3\x01" + bytes(20))


def test_a_cut_ends_open_connections_and_refuses_new_ones_until_it_is_over(sandbox):
    order = {"target": "es", "items": [{"key": "k", "text": "Hi"}]}
    with Relay() as relay:
        route = relay.to(sandbox.port)
        url = f"http://127.0.0.1:{route.port}"
        sandbox.fail(action="trickle", times=1)
        with httpx.stream("POST", url, json=order, trust_env=False) as open_reply, route.cut():
            with pytest.raises(httpx.TransportError):
                open_reply.read()
            with pytest.raises(httpx.TransportError):
                httpx.post(url, json=order, trust_env=False)
        assert httpx.post(url, json=order, trust_env=False).status_code == 200
    assert sandbox.meter().requests == 2
