"""What Compose and Kustomize make of the files, and what the product makes of each container's settings."""

import re
import shutil
import subprocess

import click
import pytest
import yaml

from streams.cli.main import cli
from streams.config.load import load, settings_of
from streams.errors import ConfigError
from streams.local.jars import KAFKA_VERSION
from tests.deploy.tools import DEPLOY, ROOT, output, require

DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
IMAGE_ENVIRONMENT = dict(re.findall(r"(RETRANSLATE_\w+)=(\S+)", DOCKERFILE))
SHUTDOWN_S = 10  # after the drain, to leave the groups and close the table


def parse(arguments):
    """The options of a command line, as the product reads them."""
    return cli.get_command(click.Context(cli), arguments[0]).make_context(arguments[0], arguments[1:]).params


@pytest.fixture(scope="module")
def services():
    is_plugin = shutil.which("docker") and not subprocess.run(["docker", "compose"], capture_output=True).returncode
    compose = ["docker", "compose"] if is_plugin else [require("docker-compose")]
    return yaml.safe_load(output(*compose, "-f", DEPLOY / "compose" / "compose.yaml", "config"))["services"]


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    """With the optional sink."""
    folder = shutil.copytree(DEPLOY / "kubernetes", tmp_path_factory.mktemp("deploy") / "kubernetes")
    listing = folder / "kustomization.yaml"
    listing.write_text(listing.read_text().replace("resources: [", "resources: [sink.yaml, "))
    return list(yaml.safe_load_all(output(require("kubectl"), "kustomize", folder)))


def test_the_image_runs_as_a_numbered_user_and_is_built_from_files_that_are_let_in():
    assert int(re.findall(r"^USER (\d+)", DOCKERFILE, re.MULTILINE)[-1]) > 0
    copied = {
        name for line in re.findall(r"^COPY (?!--from)(.+) \S+$", DOCKERFILE, re.MULTILINE) for name in line.split()
    }
    assert copied == set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert [name for name in copied if not (ROOT / name).exists()] == []


def test_compose_publishes_on_loopback_only_and_mounts_files_that_exist(services):
    published = {
        name: [port["host_ip"] for port in each["ports"]] for name, each in services.items() if "ports" in each
    }
    assert published == {name: ["127.0.0.1"] for name in ("kafka", "console", "prometheus", "grafana")}
    mounts = [volume for each in services.values() for volume in each.get("volumes", ()) if volume["type"] == "bind"]
    assert mounts
    assert all((ROOT / mount["source"]).exists() and mount["read_only"] for mount in mounts)
    assert services["kafka"]["image"].endswith(f":{KAFKA_VERSION}")


def test_the_product_accepts_every_compose_service_and_prometheus_scrapes_each_role(services):
    targets, workers = [], 0
    for name, service in services.items():
        if service["image"] != "retranslate":
            continue
        given = {key: value for key, value in service.get("environment", {}).items() if value is not None}
        settings = load(DEPLOY / "compose" / "retranslate.toml", IMAGE_ENVIRONMENT | given)
        assert (
            f"://{settings.kafka['bootstrap.servers']}"
            in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
        )
        if roles := parse(service["command"]).get("roles"):
            targets.append(f"{name}:{settings.metrics.address()[1]}")
            workers += "worker" in roles
            minutes, seconds = re.fullmatch(r"(?:(\d+)m)?(\d+)s", service["stop_grace_period"]).groups(0)
            assert 60 * int(minutes) + int(seconds) >= settings.drain_s() + SHUTDOWN_S
    [job] = yaml.safe_load((DEPLOY / "prometheus" / "prometheus.yml").read_text())["scrape_configs"]
    assert (workers, sorted(job["static_configs"][0]["targets"])) == (2, sorted(targets))


@pytest.mark.parametrize("name", ["setup", "workers", "ledger", "sink", "console"])
def test_the_product_accepts_each_pod_with_only_its_own_secret(objects, name, tmp_path):
    [pod] = [
        each["spec"]["template"]["spec"]
        for each in objects
        if each["metadata"]["name"] == f"retranslate-{name}" and "template" in each["spec"]
    ]
    [container], volumes = pod["containers"], {volume["name"]: volume for volume in pod["volumes"]}
    examples = yaml.safe_load_all((DEPLOY / "kubernetes" / "secrets.example.yaml").read_text())
    secrets = {secret["metadata"]["name"]: secret["stringData"] for secret in examples}
    for key, value in secrets[volumes["secrets"]["secret"]["secretName"]].items():
        (tmp_path / key).write_text(f"{key}-of-my-own-making\n" if key.endswith("token") else value)
    [config] = [each["data"] for each in objects if each["metadata"]["name"] == volumes["config"]["configMap"]["name"]]
    (tmp_path / "config").write_text(config["retranslate.toml"].replace("/secrets/", f"{tmp_path}/"))
    environment = dict(IMAGE_ENVIRONMENT)
    for variable in container.get("env", ()):
        environment[variable["name"]] = variable["value"].replace("/secrets/", f"{tmp_path}/")

    settings, roles = load(tmp_path / "config", environment), parse(container["args"]).get("roles", ())

    assert settings.kafka["sasl.username"] == f"retranslate-{name}"
    assert pod["securityContext"]["runAsNonRoot"]
    assert {"mountPath": settings.state.dir, "name": "state"} in container["volumeMounts"]
    if roles:
        assert container["ports"] == [{"name": "metrics", "containerPort": settings.metrics.address()[1]}]
        assert container["livenessProbe"]["httpGet"] == {"path": "/healthz", "port": "metrics"}
        assert container["readinessProbe"]["httpGet"] == {"path": "/readyz", "port": "metrics"}
    if "worker" in roles:
        assert pod["terminationGracePeriodSeconds"] >= settings.drain_s() + SHUTDOWN_S
        assert (tmp_path / settings.providers["default"].api_key_file).exists()
    if name == "console":
        assert settings.console.token == "token-of-my-own-making"
        assert settings.console.hosts == ("retranslate-console",)  # its Service


@pytest.mark.parametrize("key", ["token", "read-only-token"])
def test_the_console_refuses_the_tokens_of_the_example(key):
    *_, secret = yaml.safe_load_all((DEPLOY / "kubernetes" / "secrets.example.yaml").read_text())
    with pytest.raises(ConfigError, match="token needs"):
        settings_of({"console": {key.replace("-", "_"): secret["stringData"][key]}})


def test_the_workflow_passes_actionlint_and_calls_the_projects_own_checks():
    path = ROOT / ".github" / "workflows" / "ci.yml"
    output(require("actionlint"), path)
    assert {"run": ".ci/run"} in yaml.safe_load(path.read_text())["jobs"]["checks"]["steps"]
