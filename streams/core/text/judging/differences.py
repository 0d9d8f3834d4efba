"""What a person's translation lacks or adds of all that a program reads in its source, in words for that person."""

from collections import Counter

from streams.core.calls import Format, JobFormat
from streams.core.text.judging.structure import damage
from streams.core.text.judging.tag_changes import identity
from streams.core.text.markup import tags_in
from streams.core.text.protection.protected import protected_in
from streams.core.text.repair import repair

_MOST_NAMED, _NAME_CHARS = 8, 80
_OTHERWISE = {
    "placeholders_changed": (
        "Its placeholders would not be filled in as those of the original are: keep the order of those that have no "
        "name or number, and add no %, brace or apostrophe that changes how one is read."
    ),
    "tags_changed": "Its tags are not those of the original: check that each is whole, and closed in the same order.",
}
_CHANGED = "It has changed an address, a link or a code of the original."

_Piece = tuple[object, str]  # what makes two the same, and how this one is written


def explain_damage(source: str, translation: str, format: JobFormat) -> str | None:
    """None if the translation may be published."""
    kind: Format = "html" if format == "html" else "text"
    repaired, _ = repair(source)  # what a provider would have been sent
    if not (code := damage(source, translation, kind)) or not damage(repaired, translation, kind):
        return None
    before, after = (_pieces(text, kind, with_tags=code == "tags_changed") for text in (repaired, translation))
    changes = [
        f"{verb} {_listed(pieces)}"
        for verb, pieces in (("lacks", _only_in(before, after)), ("adds", _only_in(after, before)))
        if pieces
    ]
    return f"The translation {', and '.join(changes)}." if changes else _OTHERWISE.get(code, _CHANGED)


def _pieces(text: str, format: Format, *, with_tags: bool) -> list[_Piece]:
    found = [(text[begin:end], text[begin:end]) for begin, end, _ in sorted(protected_in(text, format))]
    tags = [(identity(text, tag), text[tag.begin : tag.end]) for tag in tags_in(text)] if with_tags else []
    return [*found, *tags]


def _only_in(pieces: list[_Piece], others: list[_Piece]) -> Counter[str]:
    left, only = Counter(same for same, _ in others), Counter[str]()
    for same, written in pieces:
        left[same] -= 1
        if left[same] < 0:
            only[written.strip()] += 1
    return only


def _listed(pieces: Counter[str]) -> str:
    names = [
        f"“{written[:_NAME_CHARS]}{'…' * (len(written) > _NAME_CHARS)}”" + f" ({count} times)" * (count > 1)
        for written, count in list(pieces.items())[:_MOST_NAMED]
    ]
    return ", ".join(names) + f" and {len(pieces) - _MOST_NAMED:,} more" * (len(pieces) > _MOST_NAMED)
