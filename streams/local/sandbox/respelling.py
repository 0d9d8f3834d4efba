"""Words in rare letters of any script, which no language uses together and which are about as long as they were."""

import re
import string
import unicodedata
from functools import lru_cache
from hashlib import shake_128

import langcodes
import regex

# One letter for one, in the same case. None is in Latin-1, so the result is never taken for a decoding mistake.
_ACCENTED = "ḁḃḉḋḛḟḡḣḭĵḱḽṁṅṍṗɋṙṡṫṵṽẇẋẏẑḀḂḈḊḚḞḠḢḬĴḰḼṀṄṌṖɊṘṠṪṴṼẆẊẎẐ"
_ACCENT = str.maketrans(string.ascii_letters, _ACCENTED)
_PLAIN = str.maketrans(_ACCENTED, string.ascii_letters)


def _lower_case(*ranges: tuple[int, int]) -> str:
    return "".join(chr(at) for first, last in ranges for at in range(first, last + 1) if chr(at).islower())


# A letter of another script becomes a Latin one for its place in a row of 128 code points. Two more name the row.
_PLACES = _lower_case((0x1D7A, 0x1D9A), (0xA723, 0xA76F), (0xA779, 0xA7A9), (0xAB30, 0xAB5A))[:128]
_ROWS = _lower_case((0x1D00, 0x1D25), (0x1D6B, 0x1D77))
_NOT_LATIN = regex.compile(r"(?V1)[[\p{L}\p{M}]--[\p{Latin}\p{Common}\p{Inherited}]]+")
_IN_LATIN = re.compile(f"([{_ROWS}])([{_ROWS}])([{_PLACES}]+)")

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_HAN = regex.compile(r"\p{Han}")
_SYLLABLE = regex.compile(r"[\p{Hangul}\p{Ethiopic}\p{Hiragana}\p{Katakana}]")
# For scripts that several languages share, and for those whose first letters will not do.
_ALPHABETS = {
    "latn": "",
    "arab": "ڀڃڄڇڊڋڌڍڎڏڐڒڔڛڜڝڞڟڠڡڢڣڥڦڧڨ",
    "cyrl": "ѡѣѥѧѩѫѭѯѱѳѵѷѹѻѽѿҁҋҍҏҕҝҟҥҧҩ",
    "deva": "ऄऌऍऎऒऩऱऴॠॡॲॳॴॵॶॷॹॺॻॼॾॿ",
    "hans": "乂乜亍兀丌勺匕卜叵夯孑孓尢尹弋彳戈曳殳毋爻豸酉禾",
    "jpan": "ヰヱヲヴヂヅヌネノハヒフヘホマミムメモヤユヨラリルレ",
    "kore": "갹냑댜럊먁뱍샥쟉챡캭탸퍅햐굥뇽됴룡묫뵴숑죵쵸쿄툐푭",
}
_ALPHABETS["hant"] = _ALPHABETS["hans"]


def respell(text: str, target: str) -> str:
    """In the script of a language tag."""
    if alphabet := _alphabet(target):
        return _WORD.sub(lambda word: _made_up(word[0], alphabet), text)
    return (text if text.isascii() else _NOT_LATIN.sub(lambda run: _in_latin(run[0]), text)).translate(_ACCENT)


def from_latin(text: str) -> str:
    """Undo a respelling in Latin letters. One in another script cannot be undone."""

    def original(run: re.Match[str]) -> str:
        row = _ROWS.index(run[1]) * len(_ROWS) + _ROWS.index(run[2])
        return "".join(chr(128 * row + _PLACES.index(letter)) for letter in run[3])

    return _IN_LATIN.sub(original, text.translate(_PLAIN))


def _in_latin(run: str) -> str:
    spelled, last = [], None
    for row, place in (divmod(ord(letter), 128) for letter in run):
        if row != last:
            spelled += [_ROWS[digit] for digit in divmod(row, len(_ROWS))]
        spelled.append(_PLACES[place])
        last = row
    return "".join(spelled)


def _made_up(word: str, alphabet: str) -> str:
    size = max(1, round(_length(word) / _length(alphabet[0])))
    return "".join(alphabet[byte % len(alphabet)] for byte in shake_128(word.encode()).digest(size))


def _length(word: str) -> int:
    """About how many Latin letters would say as much."""
    return len(word) + 2 * len(_HAN.findall(word)) + len(_SYLLABLE.findall(word))


@lru_cache(256)
def _alphabet(target: str) -> str:
    """Empty for Latin, and if the target's script is not known."""
    tag = re.sub("[-_@.]+", "-", target.lower()).replace("latin", "latn").replace("cyrillic", "cyrl")
    code, *subtags = tag.split("-")
    named = [each for each in subtags if len(each) == 4 or re.fullmatch("[a-z]{2}", each)]
    try:
        script = (
            langcodes.get("-".join([code, *sorted(named, key=len, reverse=True)])).maximize().script or ""
        ).lower()
        if script in _ALPHABETS:
            return _ALPHABETS[script]
        own = regex.findall(
            rf"(?V1)[\p{{Script={script}}}&&[\p{{Ll}}\p{{Lo}}]]", "".join(map(chr, range(0x370, 0x20000)))
        )
    except (ValueError, regex.error):
        return ""
    return "".join([letter for letter in own if unicodedata.is_normalized("NFKD", letter)][:26])
