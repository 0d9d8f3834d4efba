"""The one rule for every format: visible text is translated, kept on purpose, or named on the success as left out.

A format follows it by having a method `left_out`. That reads the file a second time, without the parser, and hands
both readings to `unaccounted`. So text in a construct that the parser does not know is noticed too.
"""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, TypedDict, runtime_checkable

import regex

MAX_PERCENT = 5  # of a text that may be left out, unless a setting says otherwise
MAX_PLACES = 50  # on one success, which must fit its topic
_SHORT_PAGE_CHARS = 2000
_MAX_PLACE_CHARS = 200
_PLACES_IN_A_MESSAGE = 5

_WORD = regex.compile(r"\p{L}+")
_TAG = re.compile(r"<[^<>]*>")


class LeftOut(TypedDict):
    """Never holds the text, since it reaches the ledger's events and the messages of dead letters."""

    place: str  # such as "line 12" or "chart 1"
    characters: int


class Passage(NamedTuple):
    """Some text that a reader of the file can see. Passages may share a place."""

    place: str
    text: str


@runtime_checkable
class Counted(Protocol):
    def left_out(self) -> Sequence[LeftOut]:
        """Asked once, before anything is translated."""


def left_out_of(parsed: object) -> tuple[LeftOut, ...]:
    return tuple(parsed.left_out()) if isinstance(parsed, Counted) else ()


def text_of(block: str) -> str:
    """The text of a block in the format `html`."""
    return html.unescape(_TAG.sub("", re.sub(r"<(?:br|img)\b[^<>]*>", " ", block)))


def named(passages: Iterable[Passage]) -> list[LeftOut]:
    """For text that a parser knows that it does not translate."""
    return _by_place((place, len(text.strip())) for place, text in passages if _WORD.search(text))


def unaccounted(visible: Iterable[Passage], accounted: Iterable[str]) -> list[LeftOut]:
    """What a file shows beyond the plain texts that its parser found, kept on purpose or has named already.

    Give a text as often as it occurs. Only letters count, so the two readings may differ in order, case, spacing,
    punctuation and where they cut the text.
    """
    found = [words for text in accounted if (words := _words(text))]
    whole = Counter("".join(words) for words in found)
    passages = [(passage, words) for passage in visible if (words := _words(passage.text))]
    # Whole passages first, then words, then letters. Else a lost "the" would be blamed on another that was found.
    missing = {index: words for index, (_, words) in enumerate(passages) if not _take(whole, "".join(words))}
    spare = [word for words in found if _take(whole, "".join(words)) for word in words]
    missing, spare = _match(missing, spare)
    missing, _ = _match({index: list("".join(words)) for index, words in missing.items()}, list("".join(spare)))
    sizes = []
    for index, letters in sorted(missing.items()):
        (place, text), words = passages[index]
        sizes.append((place, max(1, len(text.strip()) * len(letters) // sum(map(len, words)))))
    return _by_place(sizes)


def excess(
    left_out: Sequence[LeftOut], translated: int, max_percent: int = MAX_PERCENT, *, is_markup: bool = False
) -> str | None:
    """Why a file is refused, if too much is left out beside the characters that would be translated.

    Ordinary HTML and Markdown leave out a caption or a tooltip, and just one is a large share of a short page. So such
    a page may lose as much as a longer one, provided that most of it is translated.
    """
    lost = sum(each["characters"] for each in left_out)
    least = _SHORT_PAGE_CHARS if is_markup and lost < translated else 0
    if lost * 100 <= max(lost + translated, least) * max_percent:
        return None
    share = f"{lost:,} of {lost + translated:,} characters"
    return f"{share} cannot be translated, which is more than {max_percent}%: {listed(left_out, _PLACES_IN_A_MESSAGE)}."


def shortened(left_out: Sequence[LeftOut], most: int = MAX_PLACES) -> tuple[LeftOut, ...]:
    """The largest places, in their order, and one entry for all the others."""
    if len(left_out) <= most:
        return tuple(left_out)
    by_size = sorted(range(len(left_out)), key=lambda index: -left_out[index]["characters"])
    rest = [left_out[index]["characters"] for index in by_size[most - 1 :]]
    others = LeftOut(place=f"{len(rest):,} other places", characters=sum(rest))
    return (*(left_out[index] for index in sorted(by_size[: most - 1])), others)


def listed(left_out: Sequence[LeftOut], most: int = MAX_PLACES) -> str:
    return "; ".join(
        f"{each['place']} ({each['characters']:,} character{'s' * (each['characters'] != 1)})"
        for each in shortened(left_out, most)
    )


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKD", text).casefold())


def _take(stock: Counter[str], item: str) -> bool:
    if stock[item] <= 0:
        return False
    stock[item] -= 1
    return True


def _match(wanted: dict[int, list[str]], offered: list[str]) -> tuple[dict[int, list[str]], list[str]]:
    """What is left over on each side. The passages that were found most fully choose first."""
    stock = Counter(offered)
    longest_first = sorted(wanted, key=lambda index: -len(wanted[index]))
    order = sorted(longest_first, key=lambda at: sum(item not in stock for item in wanted[at]) / len(wanted[at]))
    left = {index: [item for item in wanted[index] if not _take(stock, item)] for index in order}
    return {index: items for index, items in left.items() if items}, list(stock.elements())


def _by_place(sizes: Iterable[tuple[str, int]]) -> list[LeftOut]:
    totals: Counter[str] = Counter()
    for place, characters in sizes:
        totals[place[:_MAX_PLACE_CHARS]] += characters
    return [LeftOut(place=place, characters=characters) for place, characters in totals.items()]
