"""The public schemas as one Avro union that defines each type once. As a script it writes that file again."""

import json
from pathlib import Path

SCHEMAS = Path(__file__).parents[2] / "schemas"
UNION = SCHEMAS / "java" / "retranslate.avsc"
PUBLIC = ("failure", "success", "dlq", "timeout-evidence", "audit")


def newest(name):
    return max(SCHEMAS.glob(f"{name}.v*.avsc"), key=lambda path: int(path.suffixes[-2][2:]))


def union():
    defined = set()

    def by_name_if_defined(node):
        if "fields" not in node and "symbols" not in node:
            return node
        if node["name"] in defined:
            return node["name"]
        defined.add(node["name"])
        return node

    return [json.loads(newest(name).read_text("utf-8"), object_hook=by_name_if_defined) for name in PUBLIC]


if __name__ == "__main__":
    UNION.write_text(json.dumps(union(), indent=2) + "\n")
