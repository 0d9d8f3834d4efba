"""A pipeline with the default folders, whose processes run the code of a chosen checkout at a chosen time."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from tests.support.pipeline import Pipeline

HERE = Path(__file__).parent
PREFIX = "released."  # records name their topics, so it cannot differ from run to run

# Jobs store the paths of their documents. This one leads to the working folder, wherever that is.
HOME = Path("/proc/self/cwd")


def configuration(url):
    """The same before and after the upgrade."""
    provider = {"kind": "http", "url": url, "price_per_million_chars": 20.0, "timeout": "2m"}
    return {
        "topics": {"format": None},
        "retry": {"tiers": ["200ms", "400ms", "10m"], "max_attempts": 2},
        "state": None,
        "ledger": {},
        "providers": {
            "default": provider,
            "protecting": provider | {"protect_placeholders": True, "max_chars": 300},
            "one-slot": provider | {"concurrency": 1},
            "impatient": provider | {"timeout": "1s"},
            "paused": provider,
            "budget": provider | {"daily_characters": 40},
        },
        "documents": {"roots": [str(HOME / "inbox")], "output": str(HOME / "translated")},
        "rules": [
            {"match": {"error_code": "TEST"}, "discard": "Test traffic."},
            {"match": {"error_code": "LEGAL"}, "class": "review"},
            {"match": {"error_code": "NEVER"}, "class": "permanent"},
        ],
    }


def folders(home):
    return {"XDG_CACHE_HOME": str(home / "cache"), "XDG_DATA_HOME": str(home / "data")}


class Installation(Pipeline):
    """Use it with `home` as the working folder. `now_s` is what its processes take the present time to be."""

    def __init__(self, bootstrap, provider_url, home, *, now_s, prefix=PREFIX, code=HERE.parents[1]):
        super().__init__(bootstrap, provider_url, home)
        self.prefix, self._is_set_up = prefix, True
        self.configure(configuration(provider_url), topics={"prefix": prefix})
        self.shift_ms = round((now_s - time.time()) * 1000)
        self.env = {
            "PYTHONPATH": f"{HERE / 'clock'}:{code}",
            "CLOCK_SHIFT_MS": str(self.shift_ms),
            **folders(home),
            "RETRANSLATE_OPERATOR": "operator",
        }

    def cli(self, *arguments, env=None, **options):
        return super().cli(*arguments, env=self.env | (env or {}), **options)

    def json(self, *arguments, **options):
        return json.loads(self.cli(*arguments, "--json", **options).stdout)

    def run(self, *roles, config=None):
        return self.spawn("run", *(f"--role={role}" for role in roles), config=config, env=self.env)


def jobs_in(ledger):
    """The analysts' view of a ledger's file, by job key."""
    with closing(sqlite3.connect(f"file:{ledger}?mode=ro", uri=True)) as connection:
        connection.row_factory = sqlite3.Row
        return {row["job_key"]: dict(row) for row in connection.execute("SELECT * FROM failed_translations")}
