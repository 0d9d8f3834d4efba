"""Which jobs a plan covers, in words: an id alone does not show that two tenants use it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import asdict

from streams.wording import when

_MOST_NAMED, _NAME_CHARS = 10, 64
_WORDS = {
    "ids": "id",
    "reasons": "reason",
    "error_codes": "error code",
    "language_to": "language",
    "import_id": "import",
    "since_ms": "since",
    "until_ms": "until",
    "listed_ms": "listed by",
    "except_keys": "except",
}


def scope(where: Struct | None, tenants: Iterable[str | None], languages: Iterable[str | None]) -> str:
    """Takes the filter of jobs or of a sink's rows, and each job's tenant and target language."""
    counts = {"Tenants": Counter(name or "" for name in tenants), "Into": Counter(tag or "" for tag in languages)}
    parts = [f"Chosen by: {filter_words(where)}."] if where is not None else []
    return " ".join([*parts, *(f"{title}: {tally(found)}." for title, found in counts.items() if found)])


def tally(counts: Mapping[str, int]) -> str:
    largest_first = sorted(counts.items(), key=lambda each: (-each[1], each[0]))
    return _listed([f"{_name(name)} ({count:,})" for name, count in largest_first], ", ", _MOST_NAMED)


def filter_words(where: Struct) -> str:
    words = []
    for field, value in asdict(where).items():
        if value is None or value == ():
            continue
        if isinstance(value, int):
            shown = f"{when(value)} UTC"
        else:
            shown = _listed([_name(each) for each in value], " or ", 3) if isinstance(value, tuple) else _name(value)
        words.append(f"{_WORDS.get(field, field)} {shown}")
    return ", ".join(words) or "no filter"


def _name(name: str) -> str:
    return name[:_NAME_CHARS] + "…" * (len(name) > _NAME_CHARS) or "none"


def _listed(names: Sequence[str], separator: str, most: int) -> str:
    return separator.join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
