"""Nothing is shown without a token, and nothing is changed without the right one. No broker is needed."""

import re

import pytest

from streams.config.load import load, settings_of
from streams.console import api, forms, lists, pages
from streams.console.guard import MAX_BODY_BYTES
from streams.console.rendering import local_address
from streams.errors import ConfigError
from streams.ledger.ledger import Ledger
from tests.console.support import serving
from tests.ledger.world import REFUSED, settings_for

TOKEN = "a-token-of-some-length"


@pytest.fixture
def key(world, ledger):
    key = world.report("a1", REFUSED, source_text="A private text.")
    world.feed(ledger)
    return key


def paths(method, key, *routers):
    """From the routers themselves, so that a new route is covered."""
    found = [route.path for router in routers for route in router.routes if method in route.methods]
    assert found
    return [path.format(job_key=key, plan_id="0", format="csv") for path in found]


def test_no_route_answers_without_a_token_or_with_a_wrong_one(console, key):
    routers = pages.router, lists.router, forms.router, api.router
    [name] = console.client(console.token).cookies
    forged = console.client()
    forged.cookies.set(name, "WyJ4IiwiIl0.aaaa.bbbb")
    for client in (console.client(), console.client(bearer="wrong"), forged):
        for method in ("GET", "POST"):
            for path in [*paths(method, key, *routers), "/api/openapi.json", "/?token=wr%C3%B6ng"]:
                response = client.request(method, path)
                assert (response.status_code, "private" in response.text) == (401, False), path
    assert "A private text." in console.client(console.token).get(f"/jobs/{key}").text


def test_the_link_becomes_a_cookie_that_neither_holds_the_token_nor_reaches_scripts(console):
    response = console.client().get("/dead-letters", params={"token": console.token, "tenant": "a b"})
    assert (response.status_code, response.headers["location"]) == (303, "/dead-letters?tenant=a+b")
    cookie = response.headers["set-cookie"]
    assert console.token not in cookie
    assert {"HttpOnly", "SameSite=lax"} <= set(cookie.split("; "))
    assert "Secure" not in cookie.split("; ")
    behind_tls = console.client().get(console.link, headers={"x-forwarded-proto": "https"})
    assert "Secure" in behind_tls.headers["set-cookie"].split("; ")


@pytest.mark.parametrize("address", ["//example.test", "/\\example.test", "https://example.test", "/\t/x", ""])
def test_signing_in_never_leads_to_another_site(address):
    assert (local_address(address), local_address("/timeouts?stage=parse")) == ("/", "/timeouts?stage=parse")


def test_the_read_only_token_reads_everything_and_is_refused_every_command(console, key):
    browser, script = console.client(console.read_only_token), console.client(bearer=console.read_only_token)
    for path in ("/", "/dead-letters", f"/jobs/{key}"):
        assert re.findall(r'method="post" action="([^"]+)"', browser.get(path).raise_for_status().text) == ["/sign-out"]
    assert script.get(f"/api/v1/jobs/{key}").json()["source_text"] == "A private text."
    for path in set(paths("POST", key, forms.router)) - {"/sign-out"}:
        assert browser.post(path, data={"csrf": browser.csrf, "all": "on", "action": "redrive"}).status_code == 403
    for path in paths("POST", key, api.router):
        assert script.post(path, json={"all": True}).json() == {"error": "The read-only token cannot change anything."}
    browser.post("/sign-out", data={"csrf": browser.csrf})
    assert browser.get("/").status_code == 401


def test_a_command_needs_the_csrf_token_of_its_own_session_and_origin(console, key):
    mine, other = console.client(console.token), console.client(console.token)
    for path in paths("POST", key, forms.router):
        for form in ({}, {"csrf": other.csrf}):
            assert mine.post(path, data=form).status_code == 403, path
    form = {"csrf": mine.csrf, "all": "on", "action": "redrive"}
    assert mine.post("/dead-letters", data=form, headers={"sec-fetch-site": "same-site"}).status_code == 403
    assert mine.post("/api/v1/plans/redrive", json={"all": True}).status_code == 401
    plan = mine.post("/dead-letters", data=form).headers["location"]
    assert (mine.get(plan).status_code, other.get(plan).status_code) == (200, 404)


def test_opening_the_link_again_spares_open_forms_and_grants_only_what_its_token_does(console, key):
    client = console.client(console.token)
    form = {"csrf": client.csrf, "all": "on", "action": "redrive"}
    client.get(console.link)
    assert client.post("/dead-letters", data=form).status_code == 303
    assert client.get("/?token=wrong").status_code == 401
    client.get("/", params={"token": console.read_only_token})
    assert "read-only token cannot" in client.post("/dead-letters", data=form).text


def test_every_answer_has_a_strict_policy_and_data_is_not_cached(console):
    client = console.client(console.token)
    for response in (*map(client.get, ["/", "/nowhere", "/api/v1/status"]), console.client().get("/")):
        policy = response.headers["content-security-policy"]
        assert "frame-ancestors 'none'" in policy
        assert policy.startswith("default-src 'none'")
        assert {source for rule in policy.split("; ") for source in rule.split()[1:]} == {"'none'", "'self'"}
        assert response.headers["cache-control"] == "no-store"


def test_it_answers_only_to_its_own_names_and_a_new_token_ends_old_sessions(tmp_path):
    def opened(token):
        table = {"listen": "0.0.0.0:8080", "hosts": ["Console.test"], "token": token}
        return Ledger(settings_for(f"sqlite:///{tmp_path}/ledger.db", console=table))

    with opened(TOKEN) as ledger, serving(ledger) as console:
        expected = {"console.test": 303, "localhost:9": 303, "[::1]:80": 303, "other.test": 400, "0.0.0.0": 400}
        expected |= {"localhost.other.test": 400, "localhost:99999": 400}
        client = console.client()
        assert {host: client.get(console.link, headers={"host": host}).status_code for host in expected} == expected
        cookie = client.get(console.link, headers={"host": "console.test"}).headers["set-cookie"].partition(";")[0]
    for token, status in ((TOKEN, 200), (f"{TOKEN}-2", 401)):
        with opened(token) as ledger, serving(ledger) as console:
            assert console.client().get("/", headers={"host": "console.test", "cookie": cookie}).status_code == status


def test_a_request_past_the_size_limit_is_refused(console):
    script = console.client(bearer=console.token)
    assert script.post("/api/v1/plans/resolve", content=b" " * (MAX_BODY_BYTES + 1)).status_code == 413
    assert script.post("/api/v1/plans/resolve", content=iter([b"{}"])).status_code == 411


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ({"token": "hunter2"}, "16 to 512"),
        ({"token": TOKEN, "read_only_token": TOKEN}, "must differ"),
        ({"hosts": ["example.test:8080"]}, "no scheme, port or wildcard"),
        ({"listen": "8080"}, "HOST:PORT"),
    ],
)
def test_unsafe_settings_are_refused_without_showing_a_token(table, problem):
    with pytest.raises(ConfigError, match=problem) as refused:
        settings_of({"console": table})
    assert table.get("token", TOKEN) not in str(refused.value)


def test_settings_come_from_the_environment_and_default_to_loopback(tmp_path):
    (path := tmp_path / "retranslate.toml").touch()
    variables = {"TOKEN": TOKEN, "READ_ONLY_TOKEN": "", "HOSTS": "a.test,b.test"}
    settings = load(path, {f"RETRANSLATE_CONSOLE__{name}": value for name, value in variables.items()})
    assert (settings.console.token, settings.console.hosts) == (TOKEN, ("a.test", "b.test"))
    assert settings.console.address() == ("127.0.0.1", 8080)
    assert TOKEN not in repr(settings)
