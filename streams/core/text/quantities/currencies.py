"""The signs, names and codes of currencies."""

import re
from functools import lru_cache

from streams.core.text.quantities.numerals import WORD_EDGE

_DOLLARS = "USD CAD AUD NZD HKD SGD TWD"
_PESOS = "MXN ARS CLP COP"

# The currencies that a sign or a name may mean, its signs, and its names in lower case.
# The Chinese 元 is the yuan or the local dollar, but not any dollar, so it stands as a currency of its own.
_TABLE = (
    ("USD", r"US ?\$|\$ ?US\b", "美元|美金|米ドル"),
    ("CAD", r"CA?\$|\$ ?CA\b", ""),
    ("AUD", r"AU?\$|\$ ?AU\b", ""),
    ("NZD", r"NZ\$", ""),
    ("SGD", r"S\$", ""),
    ("TWD 元", r"NT\$|TWD", ""),
    ("HKD 元", r"HK\$|HKD", "港元"),
    ("MXN", r"MX\$", ""),
    ("BRL", r"R\$", "reais"),
    (_DOLLARS, r"\$|＄", r"d[oó]l[la]?[aá]?r\w{0,4}|bucks|долл?ар\w{0,3}|долл|δολ[αά]ρ\w{1,3}|دولار\w{0,2}|دلار|דולר"),
    (_DOLLARS, "", "ドル|달러|ดอลลาร์|डॉलर|ডলার"),
    (f"{_PESOS} PHP", "₱", "pesos?|песо|ペソ|比索"),
    ("EUR", "€", r"euro(?:s|a|n|t)?|eur|евро|євро|ευρώ|يورو|यूरो|ユーロ|유로|欧元|歐元|ยูโร"),
    ("GBP", "£|￡", r"sterlin[ea]?|英镑|英鎊"),
    ("GBP EGP", "", r"pounds?|pfund|pond|pund|libras?|livres?|funt\w{0,3}|фунт\w{0,3}|جنيه\w{0,2}|ポンド|파운드"),
    ("JPY CNY", "¥|￥", ""),
    ("JPY", "円", r"yen(?:e?s)?|иен\w?|日元|日圓|엔"),
    ("CNY", "RMB", r"yuan(?:e?s)?|rmb|юан\w{1,2}|人民币|人民幣|人民元|위안"),
    ("CNY 元", "元", ""),
    ("KRW", "₩|원", "ウォン|韩元"),
    ("INR PKR LKR NPR", r"₹|₨|Rs\.?", r"rupees?|rupien|rupias?|roupies?|рупи[йия]|रुपय[ेा]|रुपए|روپے|ルピー|卢比"),
    ("RUB BYN", "₽", r"ro?ubles?|rubel|rublos?|руб(?:л\w{1,3})?"),
    ("UAH", "₴", r"грн|грив\w{2,4}|hryvnias?"),
    ("PLN", "", r"zł|z[łl]oty\w{0,2}"),
    ("CHF XOF XAF", "", r"francs?|franken|francos?|franchi"),
    ("SEK NOK DKK ISK CZK", r"kr\.?", r"kč|kron(?:or|er|en)|korun\w?"),
    ("TRY", "₺|TL", r"liras?"),
    ("ILS", "₪", 'shekels?|שקל(?:ים)?|ש["״]ח'),
    ("THB", "฿", "baht|บาท"),
    ("VND", "₫|đ", "đồng"),
    ("IDR", r"Rp\.?", "rupiah"),
    ("MYR", "RM", "ringgit"),
    ("SAR QAR OMR IRR", "﷼", r"ri[y]?als?|ر[يی]ال\w{0,2}|ر\.س"),
    ("AED MAD", "", r"dirhams?|درهم\w?|دراهم"),
    ("KWD JOD DZD RSD", "", r"dinar\w{0,2}|دينار\w?|динар\w{0,2}"),
    ("HUF", "Ft", r"forint\w{0,3}"),
    ("RON", "", "lei"),
    ("BGN", "", "лв|лева"),
    ("BDT", "৳", "taka|টাকা"),
    ("NGN", "₦", "naira"),
    ("ZAR", "", "rands?"),
)
# What is written in capitals beside a price: the ISO codes, and two that are as common.
CURRENCY_CODES = frozenset(re.findall("[A-Z]+", " ".join(codes for codes, _, _ in _TABLE))) | {"RM", "RMB"}
ANY_CURRENCY = frozenset(" ".join(codes for codes, _, _ in _TABLE).split())
SIGNS = "|".join([*(signs for _, signs, _ in _TABLE if signs), *sorted(CURRENCY_CODES)])
NAMES = "|".join(names for _, _, names in _TABLE if names)

_CERTAIN_SIGN = re.compile("[$€£¥₹₩₽₺₴₪]")
_MENTION = re.compile(rf"{WORD_EDGE}(?:(?i:{NAMES})|{SIGNS}){WORD_EDGE}")


@lru_cache(1024)
def currencies_of(written: str, language: str) -> frozenset[str]:
    """What one of SIGNS or NAMES may mean."""
    if written == "$" and language == "es":
        return frozenset(f"{_DOLLARS} {_PESOS}".split())
    for codes, signs, names in _TABLE:
        if re.fullmatch(f"{signs}|(?i:{names})", written):
            return frozenset(codes.split())
    return frozenset([written])


def sign_replaced(source: str, answer: str, language_from: str, language_to: str) -> bool:
    """A sign has become another currency, or the reverse, even with no number beside it, as in `${0}`."""
    if set(_CERTAIN_SIGN.findall(source)) == set(_CERTAIN_SIGN.findall(answer)):
        return False
    before = {currencies_of(each, language_from) for each in _MENTION.findall(source)}
    after = {currencies_of(each, language_to) for each in _MENTION.findall(answer)}
    return _has_other(before, after) and _has_other(after, before)


def _has_other(these: set[frozenset[str]], those: set[frozenset[str]]) -> bool:
    return any(all(map(one.isdisjoint, those)) for one in these)
