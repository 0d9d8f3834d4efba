"""The core stays pure, the layers stay in order, and the schemas stay documented."""

import ast
import json
import re
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import fastavro
import pytest

ROOT = Path(__file__).parents[2]
PURE = {
    "ahocorasick_rs",
    "icu4py",
    "msgspec",
    "pycld2",
    "regex",
    "ftfy",
    "langcodes",
    "markdown_it",
    "mdit_py_plugins",
    "streams.core",
    "streams.version",
}
PURE |= {"bisect", "calendar", "collections", "contextlib", "dataclasses", "datetime", "difflib", "email", "enum"}
PURE |= {"functools", "hashlib", "heapq", "html", "itertools", "json", "math", "operator", "re", "struct", "typing"}
PURE |= {"decimal", "unicodedata"}

# The packages and modules of streams/, lowest first. Each may import only those before it.
LAYERS = [
    *("version", "errors", "clock", "wording", "logs", "progress"),
    *("core", "config", "state", "wire", "kafka", "providers", "documents"),
    *("sink", "api", "__init__"),
    *("classifier", "ledger", "monitoring", "worker", "service"),
    *("operations", "local", "drill", "console", "cli", "__main__"),
]


def imports_under(root):
    """For each module of `root`/streams, the others that it imports anywhere, even inside a function."""
    paths = {".".join(path.relative_to(root).with_suffix("").parts): path for path in root.glob("streams/**/*.py")}
    graph = {}
    for module, path in paths.items():
        names = []
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
                names += [f"{source}.{alias.name}" for alias in node.names]
        graph[module] = {defining_module(name, paths) for name in names} - {None, module}
    return graph


def defining_module(name, modules):
    while name:
        for module in (name, f"{name}.__init__"):
            if module in modules:
                return module
        name = name.rpartition(".")[0]
    return None


def layer_of(module):
    return module.split(".")[1]


def layering_faults(root):
    graph = imports_under(root)
    if unknown := set(map(layer_of, graph)) - set(LAYERS):
        return [f"{name} is not in LAYERS" for name in sorted(unknown)]
    faults = [
        f"{module} imports upward: {imported}"
        for module in sorted(graph)
        for imported in sorted(graph[module])
        if LAYERS.index(layer_of(imported)) > LAYERS.index(layer_of(module))
    ]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        faults.append(f"a cycle: {', '.join(sorted(set(error.args[1])))}")
    return faults


def test_no_import_goes_up_the_layers_or_round_in_a_cycle():
    assert layering_faults(ROOT) == []
    assert set(map(layer_of, imports_under(ROOT))) == set(LAYERS)


@pytest.mark.parametrize(
    ("name", "source", "fault"),
    [
        ("kafka/low", "import streams.cli.high", "streams.kafka.low imports upward: streams.cli.high"),
        ("kafka/low", "def f(): from streams.cli import high", "streams.kafka.low imports upward: streams.cli.high"),
        ("kafka/low", "from ..cli.high import f", "streams.kafka.low imports upward: streams.cli.high"),
        ("kafka/low", "from streams import Reporter", "streams.kafka.low imports upward: streams.__init__"),
        ("cli/high", "def f(): from streams.cli.main import g", "a cycle: streams.cli.high, streams.cli.main"),
        ("new", "", "new is not in LAYERS"),
    ],
)
def test_the_layer_check_finds(tmp_path, name, source, fault):
    def write(name, source):
        path = tmp_path / "streams" / f"{name}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source)

    for each in ("__init__", "kafka/low", "cli/high"):
        write(each, "")
    write("cli/main", "from streams.cli import high\nfrom streams.kafka.low import f")
    assert layering_faults(tmp_path) == []
    write(name, source)
    assert layering_faults(tmp_path) == [fault]


def test_the_core_imports_no_kafka_http_storage_or_clock():
    for path in (ROOT / "streams" / "core").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            for module in [node.module] if isinstance(node, ast.ImportFrom) else modules:
                assert any(f"{module}.".startswith(f"{pure}.") for pure in PURE), f"{path} imports {module}"
            assert not (isinstance(node, ast.Attribute) and node.attr in ("now", "utcnow", "today")), path


@pytest.mark.parametrize("path", sorted((ROOT / "schemas").glob("*.avsc")), ids=lambda path: path.name)
def test_a_schema_stands_alone_and_every_field_has_a_doc(path):
    def documented(node):
        assert "name" not in node or node["doc"], node["name"]
        return node

    assert fastavro.parse_schema(json.loads(path.read_text(), object_hook=documented))["fields"]


def test_no_command_makes_an_admin_call_that_can_crash_when_a_coordinator_moves():
    """The drill's is made before its first fault."""
    call = re.compile(r"\.(describe_consumer_groups|(list|alter)_consumer_group_offsets)\(")
    found = [path for path in (ROOT / "streams").rglob("*.py") if call.search(path.read_text())]
    assert found == [ROOT / "streams/local/topics.py"]
