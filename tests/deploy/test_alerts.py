"""The rules pass promtool, and none is without a case or a runbook entry."""

import re

import yaml

from tests.deploy.tools import DEPLOY, ROOT, output, require

FOLDER = DEPLOY / "prometheus"
CASES = sorted(FOLDER.glob("*.test.yml"))
RULES = yaml.safe_load((FOLDER / "alerts.yml").read_text())["groups"][0]["rules"]


def test_promtool_accepts_the_configuration_and_passes_every_case():
    output(require("promtool"), "check", "config", FOLDER / "prometheus.yml")
    output(require("promtool"), "test", "rules", *CASES)


def test_every_alert_has_a_case_where_it_fires_and_one_where_it_does_not():
    checks = [
        check
        for path in CASES
        for case in yaml.safe_load(path.read_text())["tests"]
        for check in case["alert_rule_test"]
    ]
    covered = {(check["alertname"], "exp_alerts" in check) for check in checks}
    assert covered == {(rule["alert"], fires) for rule in RULES for fires in (True, False)}


def test_every_alert_links_to_its_own_runbook_entry():
    entries = re.findall(r"^## (Retranslate\w+)$", (ROOT / "docs/operating/alerts.md").read_text(), re.MULTILINE)
    linked = {rule["alert"]: rule["annotations"]["runbook_url"] for rule in RULES}
    assert linked == {entry: f"docs/operating/alerts.md#{entry.lower()}" for entry in entries}
