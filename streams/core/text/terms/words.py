"""Whether a part of a text is whole words, in any script."""

from unicodedata import normalize

import regex
from icu4py.breakers import WordBreaker

from streams.core.text.judging.lengths import weight
from streams.core.text.scripts import UNSPACED

_AROUND = 24  # characters on each side that can bear on where a word ends
# By `weight`: two Han characters, four kana or eight Thai letters. A longer term is not within other words by chance,
# and the dictionary, which lacks most names, could only lose it.
_SHORT = 8

_MARK = regex.compile(r"[\p{M}\p{GCB=SpacingMark}\p{GCB=V}\p{GCB=T}]")
_UNSPACED = regex.compile(UNSPACED)
_HANGUL = regex.compile(r"\p{Hangul}+")
# A foreign name stands in these with no space before or after it.
_ATTACHES = regex.compile(r"[\p{Hangul}\p{Script_Extensions=Arabic}\p{Hebrew}]")
_KOREAN_PARTICLES = regex.compile(
    "들?(?:에게서?|한테서?|에서|께서?|으?로[서써]?|부터|까지|처럼|보다|마다|조차|마저|밖에|하고|만큼|대로|같이|이?랑|이?나"
    "|이?라(?:고|는|면|서|도)|이?란|이?든지?|[이가은는을를의에와과도만뿐용]){0,3}"
    "(?:입니다|입니까|이에요|예요|이?다|이?며|이고|이?죠|이?네요|인데|인가요?|인|(?:이었|였)(?:다|습니다|어요))?"
)
_COMPOUND_BEFORE = regex.compile(r"\w-")
_COMPOUND_AFTER = regex.compile(r"-\w|'(?![sS]\b)\p{L}")


def is_whole(text: str, begin: int, end: int, *, is_name: bool) -> bool:
    """A name counts in `Ray-Ban-style` too. The `shirt` of `T-shirt` and the `can` of `can't` do not."""
    before, after = text[begin - 1 : begin], text[end : end + 1]
    if before in ("", " ") and after in ("", " ", ".", ","):
        return True
    if (before + text[begin] + text[end - 1] + after).isascii():
        if (_in_word(before) and _in_word(text[begin])) or (_in_word(after) and _in_word(text[end - 1])):
            return False
    elif not _has_word_edges(text[max(begin - _AROUND, 0) : begin], text[begin:end], text[end : end + _AROUND]):
        return False
    if is_name or text[begin:end].upper() == text[begin:end].lower():  # without capitals, any term may be a name
        return True
    return not (_COMPOUND_BEFORE.match(text[max(begin - 2, 0) : begin]) or _COMPOUND_AFTER.match(text, end))


def need_space(first: str, second: str) -> bool:
    """Whether the two would be read as one word, if one followed the other."""
    edges = first[-1] + second[0]
    return all(map(_in_word, edges)) and not _UNSPACED.search(edges)


def _in_word(character: str) -> bool:
    return character.isalnum() or character == "_" or (not character.isascii() and bool(_MARK.match(character)))


def _are_joined(left: str, right: str) -> bool:
    if not (_in_word(left) and _in_word(right)):
        return False
    if _UNSPACED.match(left) or _UNSPACED.match(right):
        return bool(_UNSPACED.match(left) and _UNSPACED.match(right))
    return bool(_ATTACHES.match(left)) == bool(_ATTACHES.match(right))


def _has_word_edges(before: str, term: str, after: str) -> bool:
    if _MARK.match(after) and _in_word(term[-1]):
        return False
    before, term, after = (normalize("NFC", each) for each in (before, term, after))
    edges = ((before[-1:], term[0], len(before)), (term[-1], after[:1], len(before) + len(term)))
    for left, right, offset in edges:
        if not _are_joined(left, right):
            continue
        if _UNSPACED.match(left):
            if weight(term) <= _SHORT and not _dictionary_parts(before + term + after, offset):
                return False
        elif offset == len(before) or not _is_particle(after):
            return False
    return True


def _dictionary_parts(text: str, offset: int) -> bool:
    for word in WordBreaker(text, "und"):
        if (offset := offset - len(word)) <= 0:
            break
    return offset == 0


def _is_particle(after: str) -> bool:
    rest = _HANGUL.match(after)
    return bool(rest and _KOREAN_PARTICLES.fullmatch(rest[0]))
