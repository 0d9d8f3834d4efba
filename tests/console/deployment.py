"""A console as a team deploys it: on a secured cluster, with a PostgreSQL ledger, behind nginx with TLS.

Each process has only the rights that docs/operating/security.md lists.
nginx has the settings that docs/operating/console.md shows.
"""

import re
import ssl
from contextlib import ExitStack, closing, contextmanager, suppress

import httpx

from streams.local.process import Child, free_ports
from streams.local.sandbox.server import Sandbox
from tests.deploy.tools import ROOT, require
from tests.security.cluster import SecuredCluster, certificate, documented_rights
from tests.support.pipeline import Pipeline


class Deployment:
    token, read_only_token = "the-token-of-the-team", "the-token-of-those-who-look"

    def __init__(self, stack, folder, ledger_url):
        nginx = require("nginx")
        self._cluster = SecuredCluster(folder)
        stack.enter_context(self._cluster.broker)
        self.sandbox = stack.enter_context(Sandbox())
        self.pipeline = stack.enter_context(Pipeline(self._cluster.inside, self.sandbox.url, folder))
        provider = self.pipeline.config["providers"]["default"] | {"price_per_million_chars": 1_000_000.0}
        self.pipeline.configure(providers={"default": provider, "spare": provider}, retry={"tiers": ["200ms", "10m"]})
        self._users = {
            role: self._cluster.user(self.pipeline.prefix, documented_rights(role))
            for role in ("classifier", "worker", "console")
        }
        self.pipeline.start("classifier", env=self._users["classifier"])
        self.start_worker()

        inside, outside = free_ports(2)
        tokens = {"token": self.token, "read_only_token": self.read_only_token}
        self._settings = {"ledger": {"url": ledger_url}, "console": {"listen": f"127.0.0.1:{inside}", **tokens}}
        ca, _ = certificate(folder / "proxy")
        self.url = f"https://127.0.0.1:{outside}/"
        self.trust = {"verify": ssl.create_default_context(cafile=ca), "trust_env": False}
        (ca.parent / "nginx.conf").write_text(_nginx_conf(inside, outside))
        command = [nginx, "-p", f"{ca.parent}/", "-c", "nginx.conf", "-e", "stderr"]
        stack.enter_context(closing(Child(command, folder / "nginx.log")))
        self.start_console()

    def start_worker(self):
        self.worker = self.pipeline.start("worker", env=self._users["worker"])

    def start_console(self):
        self.console = self.pipeline.spawn("console", config=self._settings, env=self._users["console"])
        self.pipeline.wait_for(self._answers)

    def _answers(self):
        with suppress(httpx.ConnectError):
            return httpx.get(self.url, **self.trust).status_code == 401


@contextmanager
def deployed(folder, ledger_url):
    with ExitStack() as stack:
        yield Deployment(stack, folder, ledger_url)


def _nginx_conf(inside, outside):
    [location] = re.findall(r"```nginx\n(.+?)```", (ROOT / "docs/operating/console.md").read_text(), re.S)
    folders = "".join(f"{name}_temp_path {name};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    return f"""
        daemon off; master_process off; pid nginx.pid;
        events {{}}
        http {{
            access_log off; {folders}
            server {{
                listen 127.0.0.1:{outside} ssl; ssl_certificate ca.pem; ssl_certificate_key key.pem;
                {location.replace(":8080", f":{inside}")}
            }}
        }}
    """
