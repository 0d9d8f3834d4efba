import pytest

from streams.ledger.ledger import Ledger
from tests.console.support import CHROMIUM_FLAGS, mark_current, no_broker, serving
from tests.deploy.tools import require
from tests.ledger.world import World, settings_for


@pytest.fixture
def ledger(tmp_path):
    with no_broker() as address:
        settings = settings_for(f"sqlite:///{tmp_path}/ledger.db", kafka={"bootstrap.servers": address})
        with Ledger(settings) as opened:
            mark_current(opened)
            yield opened


@pytest.fixture
def world(ledger):
    return World(ledger.settings)


@pytest.fixture
def console(ledger):
    with serving(ledger) as served:
        yield served


@pytest.fixture(scope="module")  # Playwright's event loop would be in the way of later async tests
def browser():
    path = require("chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS) as it:
        yield it


@pytest.fixture
def page(browser):
    """The test fails if a script does, or if the page breaks its own content security policy."""
    problems = []
    with browser.new_context(ignore_https_errors=True) as context:  # the proxy signs its own certificate
        opened = context.new_page()
        opened.on("pageerror", problems.append)
        opened.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
        yield opened
    assert problems == []
