"""The core stays pure, and the schemas stay documented."""

import ast
import json
from pathlib import Path

import fastavro
import pytest

ROOT = Path(__file__).parents[2]
PURE = {"msgspec", "regex", "ftfy", "streams.core", "streams.version"}
PURE |= {
    "bisect",
    "calendar",
    "collections",
    "dataclasses",
    "difflib",
    "datetime",
    "email",
    "enum",
    "functools",
    "hashlib",
    "heapq",
    "html",
}
PURE |= {"itertools", "json", "math", "re", "struct", "typing", "unicodedata"}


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
