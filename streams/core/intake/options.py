"""The `options` of a failure event: what shaped the call that failed, and is to shape ours."""

import re
from collections.abc import Mapping
from typing import Any

from streams.core.calls import Options
from streams.core.events import printable
from streams.core.intake.validate import Refused, string

NAMES = ("glossary", "formality", "context")
FORMALITIES = ("more", "less", "prefer_more", "prefer_less")
MAX_CONTEXT_CHARS = 8000

_MAX_NAMED = 5
_PLAIN_NAME = re.compile(r"[\w-]{1,40}", re.ASCII)


def options_of(event: Mapping[str, Any]) -> Options | None:
    """Raises Refused for a wrong value, since translating without it would give another text than was asked for."""
    given = event.get("options")
    if not isinstance(given, dict):
        return None
    fields = {f"options.{name}": given.get(name) for name in NAMES}
    glossary = string(fields, "options.glossary", integer=True)
    formality = (string(fields, "options.formality") or "").lower()
    context = string(fields, "options.context", MAX_CONTEXT_CHARS)
    if glossary and not glossary.isprintable():
        raise Refused("invalid", "options.glossary must be the vendor's id of a glossary.")
    if formality == "default":  # DeepL's word for none
        formality = ""
    if formality and formality not in FORMALITIES:
        raise Refused("invalid", f"options.formality must be one of: {', '.join(FORMALITIES)}.")
    if not (glossary or formality or context):
        return None
    return Options(glossary or None, formality or None, printable(context) if context else None)


def unknown_options(event: Mapping[str, Any]) -> list[str]:
    """Names that are safe in the audit. They cost no job: a team's records may have `options` of their own."""
    given = event.get("options")
    if not isinstance(given, dict):
        return [] if given is None else ["options"]
    unknown = [str(name) for name, value in given.items() if name not in NAMES and value is not None]
    named = [f"options.{name if _PLAIN_NAME.fullmatch(name) else '?'}" for name in unknown[:_MAX_NAMED]]
    return list(dict.fromkeys(named))
