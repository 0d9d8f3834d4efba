"""What the words beside a number say of it: its unit, its scale and its sign."""

import re
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from streams.core.text.quantities import currencies
from streams.core.text.quantities.numerals import WORD_EDGE

# What is measured, the unit's power of ten, its symbols, and its names in lower case.
_METRIC = (
    (
        "%",
        0,
        "[%％٪]",
        r"per ?cent\w{0,4}|pro[zcs]ent\w{0,4}|por ?ci?ento|pour ?cent|per ?cento|persen|százalék\w{0,4}",
    ),
    ("%", 0, "", r"процент\w{0,3}|відсот\w{2,4}|τοις εκατό|(?:في |ب)الم[ائ]{1,2}ة|درصد|אחוז\w{0,2}|प्रतिशत|yüzde"),
    ("%", 0, "", "phần trăm|la sută|パーセント|퍼센트|百分之|เปอร์เซ็?นต์"),
    ("g", -6, "[µμ]g|mcg|мкг", r"mi[ck]rogram\w{0,3}|微克"),
    ("g", -3, "mg|мг|ملغ", r"mill?igram\w{0,3}|миллиграмм\w{0,2}|毫克|ミリグラム"),
    ("g", 3, "[kK]g|KG|кг|كغ", r"[kq]u?ilo(?:gram\w{0,3}|s|a)?|килограмм\w{0,2}|公斤|千克|キログラム|킬로그램"),
    ("g", 0, r"gr?|(?<!(?:19|20)\d\d )г(?!\.)", r"gram(?:m?e?s?|m?[oia]s?)|грамм\w{0,2}|克(?!拉)|グラム|그램"),
    ("l", -3, "m[lL]|мл", r"mill?ilit\w{2,4}|миллилитр\w{0,2}|毫升|ミリリットル"),
    ("l", -2, "c[lL]", ""),
    ("l", 0, "[lL](?!['’])|л", r"lit(?:er[ns]?|r[eoia]s?)|литр\w{0,2}|升|リットル|리터"),
    ("m", -3, "mm|мм", r"mill?[ií]m[eè]t\w{2,4}|毫米|ミリメートル"),
    ("m", -2, "cm|см", r"[cz]ent[ií]m[eè]t\w{2,4}|сантиметр\w{0,2}|厘米|公分|センチ"),
    ("m", 3, "km|км", r"[kq]u?il[oóô]m[eè]t\w{2,4}|километр\w{0,2}|公里|千米|キロメートル"),
    ("m", 0, "m|м", r"m[eè]t(?:er[ns]?|r[eoi]s?)|метр\w{0,2}|米|メートル|미터"),
    ("byte", 6, "M[Bo]|МБ", ""),
    ("byte", 9, "G[Bo]|ГБ", ""),
    ("byte", 12, "TB|ТБ", ""),
    ("W", 0, "W|Вт", "watts?"),
    ("W", 3, "kW|кВт", "kilowatts?"),
    ("V", 0, "V", "volts?"),
    ("Ah", -3, "mAh", ""),
    ("°C", 0, "[°º] ?[CС]|℃", r"(?:degrees |grados |degrés |grad )?celsius"),
    ("°F", 0, "[°º] ?F|℉", r"(?:degrees |grados |degrés |grad )?fahrenheit"),
    ("°C °F", 0, "°(?! [a-z])", r"degrees|grados|degrés|grad|gradi|graus|градус\w{0,2}"),  # but not "1° piano"
)
# A translator may convert these. What each may be in metric base units, its symbols and its names.
_IMPERIAL = (
    ([(1609, "m")], "mph", "miles?|meilen?|millas?|milhas?|miglia|миль|英里|マイル"),
    ([(0.3048, "m")], "ft", "f(?:ee|oo)t|fuß|pies|pieds|фут(?:а|ов)?|英尺|フィート"),
    ([(0.0254, "m")], "", r"inch(?:es)?|zoll|pulgadas?|pouces?|pollici|polegadas?|дюйм\w{0,5}|英寸|インチ|인치"),
    ([(0.914, "m")], "yd", "yards?"),
    ([(453.6, "g")], "lbs?", r"pounds?|pfund|pond|pund|libras?|livres?|funt\w{0,3}|фунт\w{0,3}|ポンド|파운드"),
    ([(0.02957, "l")], r"fl\.? ?oz", "fluid ounces?"),
    ([(28.35, "g"), (0.02957, "l")], "oz", "ounces?|onzas?|unzen?"),
    ([(3.785, "l"), (4.546, "l")], "gal", "gallons?"),
)
# Units that are too easily something else, such as a quotation mark. They only allow a conversion.
_PERHAPS_IMPERIAL = {r'["″”]|in\b': 0.0254, r"sq\w*\.? f": 0.0929, "acre": 0.4047, "cups?": 0.24}
_PERHAPS_SIZES = [(re.compile(f" ?(?:{words})"), size) for words, size in _PERHAPS_IMPERIAL.items()]
_CENTS = r"¢|cents?|centavos?|c[eé]ntimos?|centimes?|pence|セント|美分"

# Words that multiply a number, by powers of ten. The first that fits counts.
_SCALES = (
    ((12,), r"billón|billones|billionen|biljoen|trill?i[oóô]n\w{0,3}|trilh\w{2,3}|trilyon|tn|трлн|трил\w+|تر[یي]ل\w+"),
    (
        (9,),
        r"mill?[ij]y?[aá]r[dt]\w*|milyar\w*|miliar|mrd|mlrd|mlds?|mds?|mia|bn|t[ỷỉ]|м[иі]л[лиьі]{1,2}[ая]рд\w*|млрд",
    ),
    ((9,), r"bilh[ãõ]\w+|δισ(?:εκατ\w+)?|م[یي]?ل[یي]ار\w*|بليون|מיליארד|अरब|बिलियन|বিলিয়ন|பில்லியன்"),
    ((9, 12), r"bill?[ijy][oóõu]\w*"),
    ((7,), "crores?|करोड़?|কোটি|கோடி|کروڑ"),
    ((6,), r"mill?[ijy]{1,2}[oóuú]\w*|mill[oó]n\w*|milh[ãõ]\w+|mio|mln|mn|juta|jt|triệu|м[иі]л[лиьі]{1,2}й?он\w*|млн"),
    ((6,), r"εκατομ\w+|εκατ|م[یي]?ل[یي]ون\w*|ملايين|מי?ליון|मिलियन|মিলি[য়য]\S*|மில்லிய\S*|ล้าน"),
    ((5,), "lakhs?|lacs?|लाख|লাখ|লক্ষ|இ?லட்சம்|لاکھ|แสน"),
    ((4,), "หมื่น"),
    ((3,), r"thousand|tausend|tsd|duizend|tus[ei]nd?|tuhat\w*|tuhan\w+|tysi[ąę]\w+|tys|tis[ií][cć]\w*|tis|tūkst\w*"),
    (
        (3,),
        r"ezer|mil|mila|mille|mii|hiljad\w|bin|ribu|rb|nghìn|ngàn|тыс(?:яч\w*)?|тис(?:яч\w*)?|хил(?:яди)?|χιλιάδ\w+",
    ),
    ((3,), "[أآا]لا?ف|هزار|ہزار|אלף|אלפים|हज़?ार|হাজার|ஆயிரம்|พัน|elfu|k"),
)
_IN_ONE_LANGUAGE = {("en", "billion"): (9,)} | {
    (language, "mil"): (0, 3, 6) for language in ("en", "cs", "sk", "ro", "hr", "sv", "da", "nb", "no", "tr", "id")
}
_SCALE_LETTERS = {"m": 6, "b": 9}

_SYMBOLS = "|".join(row[-2] for row in (*_METRIC, *_IMPERIAL) if row[-2])
_NAMES = "|".join([currencies.NAMES, _CENTS, *(row[-1] for row in (*_METRIC, *_IMPERIAL) if row[-1])])
_SCALE = rf"(?i:{'|'.join(words for _, words in _SCALES)}){WORD_EDGE}"
_AFTER = re.compile(
    rf"""[ -]?(?:(?P<scale>{_SCALE})\.? ?(?P<second>{_SCALE})?|(?P<letter>[mMbB])(?:{WORD_EDGE}(?![²³/])))? ?"""
    rf"""(?:(?(scale)(?:d[ei] |d['’]|of )?)(?:US[ -])?"""
    rf"""(?P<unit>(?i:{_NAMES}){WORD_EDGE}|(?:{currencies.SIGNS}|{_SYMBOLS}){WORD_EDGE}))?"""
)
_BEFORE = re.compile(
    rf"{WORD_EDGE}(?:(?P<unit>{currencies.SIGNS}|百分之|(?i:yüzde)) ?|(?P<percent>[%٪]))(?P<minus>[-−])?$"
)
_SCALE_BEFORE = re.compile(r"\b(?:milioni|bilioni|elfu) $")  # in Swahili
_NAME = re.compile(rf"{WORD_EDGE}(?i:{_NAMES}){WORD_EDGE}")
_MINUS = re.compile(r"(?:(?<![^\s(:=~～/\u3000-\ud7af\uff00-\uff65])[-–－]|−)$")
_MAY_BE_MINUS = re.compile(r"(?:[-–−] |[^\W\d][-–])$")
_RANGE = re.compile(
    r" ?(?:[-–—~～〜x×]|to|and|or|a|à|e|y|o|et|ou|bis|und|tot|en|och|till|do|și|до|и|から|至|到) ?\W{0,2}"
)
_WORD = re.compile(r"\W?[^\W\d]")
# Of a script with no words in _SCALES: Armenian, most of India's, Lao, Burmese, Georgian, Ethiopic and Khmer.
_UNLISTED_WORD = re.compile(r" ?[\u0530-\u058f\u0a00-\u0b7f\u0c00-\u0dff\u0e80-\u139f\u1780-\u17ff]")
_MINUS_WORD = re.compile(r"(?:minus|negative|menos|moins|meno|м[иі]нус|零下|氷点下|マイナス|영하) ?$", re.I)
_BELOW_ZERO = re.compile(r"below zero|bajo cero|unter null|sous zéro|sotto zero|ниже нуля", re.I)
_DISCOUNT = re.compile(  # "20% off" is -20% in many shops
    r"\b(?:off\b|sav(?:e|ing)|discount|down\b|rabat|spare?n?\b|desc(?:ue|o)nto|ahorr|r[ée]duction|remise|sconto|korting"
    r"|indirim|скидк|знижк)|割引|オフ|할인"
)
_HOUR = re.compile(r" ?(?:[ap]\.? ?m\b|o.clock|h(?![^\W\d])|uhr|uur|heure|hora|час|год|[時时点點시])", re.I)
_CENTURY = re.compile(r"(?:st|nd|rd|th)[ -]century", re.I)
_LETTER = "[a-zß-öø-ɏḀ-ỿа-я]"  # Latin and Cyrillic, but for the capitals that signs and codes are made of
_PLAIN_WORD_BEFORE = re.compile(rf"|.?[^\W\d]{_LETTER}(?<!Rp|Rs|kr|Ft|zł|Kč)(?<!zde) ")
_PLAIN_WORD_AFTER = re.compile(rf"[.,;!?]?$|[.,;!?] | {_LETTER}+(?: [^\W\d]*|[.,;!?]|$)")
_REACH = 24  # characters on each side of a number


class Unit(NamedTuple):
    kinds: frozenset[str]  # what it may be: currency codes, or base units such as "g" and "%"
    power: int = 0  # of ten, to the base unit
    metric: tuple[tuple[float, str], ...] = ()  # the sizes in base units that an imperial one may have

    @property
    def is_measure(self) -> bool:
        return self.kinds != {"%"} and currencies.ANY_CURRENCY.isdisjoint(self.kinds)


class Before(NamedTuple):
    unit: Unit | None
    signs: tuple[int, ...]
    perhaps_powers: tuple[int, ...]
    discount: bool


class After(NamedTuple):
    unit: Unit | None
    powers: tuple[int, ...]
    letter_power: int  # of 5m or 5B, which is surely a scale only in a price
    usage: str  # "hour", "century", "折" (a discount) or "割" (tenths)
    unknown_word: bool  # one follows that is no unit or scale of the tables
    unlisted_script: bool  # and its script has no words there
    below_zero: bool
    discount: bool
    perhaps_size: float
    starts_range: bool


def read_between(gap: str, language: str, first: bool, last: bool) -> tuple[After, Before]:
    """What the text between two numbers says of the one before it, and of the one after it."""
    found = _AFTER.match(gap[: 2 * _REACH])
    assert found  # every part is optional
    written, taken = found["unit"] or "", found.end() if found["unit"] and not first else 0
    # The sign in "2 $20" or "2-$20" belongs to the 20.
    if not last and taken == len(gap) and gap.startswith((" ", "-")) and _BEFORE.fullmatch(written):
        written, taken = "", 0
    head, unit = gap[:_REACH], _unit(written, language) if written else None
    scales = [_powers(word.lower(), language) for word in (found["scale"], found["second"]) if word]
    letter = found["letter"] or ""
    if gap.startswith(" m") and letter and not unit:
        unit, letter = _unit("m", language), ""
    mark = head.lstrip()[:1].replace("成", "割")
    usage = "hour" if _HOUR.match(head) else "century" if _CENTURY.match(head) else mark if mark in ("折", "割") else ""
    after = After(
        unit,
        tuple(map(sum, product(*scales))),
        _SCALE_LETTERS.get(letter.lower(), 0),
        usage,
        not scales and not unit and bool(_WORD.match(head)),
        bool(_UNLISTED_WORD.match(head)),
        bool(_BELOW_ZERO.search(head)),
        usage == "折" or bool(_DISCOUNT.search(head.lower())),
        next((size for words, size in _PERHAPS_SIZES if words.match(head)), 0),
        not last and bool(_RANGE.fullmatch(gap)),
    )
    return after, _before(gap[max(taken, len(gap) - _REACH) :], language, first)


def _before(tail: str, language: str, first: bool) -> Before:
    found = _BEFORE.search(tail[-8:])
    unit = _unit(found["unit"] or "%", language) if found else None
    rest = tail[: len(tail) - len(found[0])] if found else tail
    signs: tuple[int, ...] = (1,)
    if (found and found["minus"]) or (_MINUS.search(rest[-2:]) and (first or rest.strip() not in ("-", "–"))):
        signs = (-1,)
    elif _MAY_BE_MINUS.search(rest[-2:]) or _MINUS_WORD.search(rest[-9:]) or rest in (" -", " –"):
        signs = (1, -1)
    scale = _SCALE_BEFORE.search(tail)
    powers = _powers(scale[0].strip(), language) if scale else ()
    return Before(unit, signs, powers, bool(_DISCOUNT.search(rest.lower())))


def stands_alone(number: re.Match[str]) -> bool:
    """Whether it surely has no unit, scale or sign. Quicker than reading what is around it."""
    text, (begin, end) = number.string, number.span()
    if not _PLAIN_WORD_BEFORE.fullmatch(text, max(0, begin - 4), begin):
        return False
    after = _PLAIN_WORD_AFTER.match(text, end, end + _REACH)
    return after is not None and _says_nothing(after[0])


@lru_cache(1024)
def _says_nothing(words: str) -> bool:
    found = _AFTER.match(words)
    return found is None or found.lastgroup is None


def units_named(text: str, language: str) -> list[Unit]:
    """Those that are written as words."""
    return [_unit(name, language) for name in _NAME.findall(text)]


@lru_cache(1024)
def _powers(word: str, language: str) -> tuple[int, ...]:
    listed = (powers for powers, words in _SCALES if re.fullmatch(words, word, re.I))
    return _IN_ONE_LANGUAGE.get((language, word)) or next(listed, (0,))


@lru_cache(1024)
def _unit(written: str, language: str) -> Unit:
    is_money = re.fullmatch(f"{currencies.SIGNS}|(?i:{currencies.NAMES})", written)
    money = currencies.currencies_of(written, language) if is_money else frozenset()
    for metric, symbols, names in _IMPERIAL:
        if re.fullmatch(f"{symbols}|(?i:{names})", written):
            return Unit(money | {str(metric[0])}, 0, tuple(metric))  # a pound may be either
    for kinds, power, symbols, names in _METRIC:
        if not money and re.fullmatch(f"{symbols}|(?i:{names})", written):
            return Unit(frozenset(kinds.split()), power)
    return Unit(money) if money else Unit(currencies.ANY_CURRENCY, -2)
