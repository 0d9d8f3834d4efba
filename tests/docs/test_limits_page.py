"""The page of limits gives the numbers that the code has."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

PAGE = (Path(__file__).parents[2] / "docs/reference/limits.md").read_text()
# By the first cell of a row: a module under `streams`, and its names for the row's numbers.
ROWS = {
    "Target languages of an event": "core.intake.targets MAX_TARGETS",
    "Nesting of an event": "core.intake.json_text MAX_DEPTH",
    "`id`, `tenant`, `version` and other names": "core.intake.validate MAX_NAME_CHARS",
    "`document.uri`": "core.intake.validate MAX_URI_CHARS",
    "`metadata`": "core.intake.validate MAX_METADATA_BYTES",
    "`options.context`": "core.intake.options MAX_CONTEXT_CHARS",
    "A schema from the registry": "wire.foreign MAX_SCHEMA_CHARS MAX_DEPTH",
    "Nesting of an HTML text": "core.text.split MAX_NESTING",
    "Nesting of Markdown": "core.formats.inline MAX_DEPTH",
    "A Markdown text that is not a document": "core.formats.markdown_job _MAX_CHARS _MAX_LINES _MAX_CELLS",
    "A document": "documents.steps MAX_BLOCKS",
    "DeepL": "providers.vendors.deepl DeepL.most.max_texts",
    "Google v2": "providers.vendors.google GoogleV2.most.max_texts",
    "Google v3": "providers.vendors.google GoogleV3.most.max_texts GoogleV3.most.max_request",
    "Azure": "providers.vendors.azure Azure.most.max_texts Azure.most.max_request",
    "Amazon": "providers.vendors.amazon Amazon.most.max_texts Amazon.most.max_request",
    "Apertium": "providers.vendors.apertium Apertium.most.max_texts Apertium.most.max_request",
    "The terms file": "config.terms MAX_TERMS MAX_TERM_CHARS",
    "A line of an imported file": "operations.importing.text MAX_ROW_CHARS",
    "An imported workbook, unpacked": "operations.importing.workbook MAX_UNPACKED_MB MAX_STRINGS_MB",
    "Rejected rows that an import lists": "operations.importing.plan MAX_LISTED",
    "`--note`": "operations.commands.plans MAX_NOTE_CHARS",
    "`--operator`": "operations.commands.sending MAX_OPERATOR_CHARS",
    "Labels of a job": "core.job MAX_LABELS",
    "A job's timeline": "ledger.queries.timeline MAX_TIMELINE",
    "A page of its JSON API": "ledger.queries.listing MAX_PAGE",
    "A text on a job's page": "console.texts SHOWN_CHARS",
    "Connections to the metrics port": "monitoring.endpoint MAX_CONNECTIONS",
    "Log lines about jobs": "monitoring.job_logs MAX_LINES_PER_S",
}


@pytest.mark.parametrize("row", ROWS)
def test_the_row_has_the_numbers_of_the_code(row):
    module, *names = ROWS[row].split()
    [rest] = re.findall(rf"^\| {re.escape(row)} \|(.*)", PAGE, re.MULTILINE)
    written = {int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", rest)}
    assert {resolve_name(f"streams.{module}:{name}") for name in names} <= written
