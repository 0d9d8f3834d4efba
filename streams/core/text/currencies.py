"""Whether an answer has put one currency in place of another."""

import re

_DOLLARS = "USD CAD AUD NZD HKD SGD TWD"
_PESOS = "MXN ARS CLP COP"
_CROWNS = "SEK NOK DKK ISK CZK"

# The currencies that a sign or a name may mean, its signs, and its names in lower case.
_TABLE = (
    ("USD", r"US ?\$|\$ ?US\b|美元|美金", ""),
    ("CAD", r"CA?\$|\$ ?CA\b", ""),
    ("AUD", r"AU?\$|\$ ?AU\b", ""),
    ("BRL", r"R\$", "reais"),
    (f"{_DOLLARS} {_PESOS} BRL", r"\$|＄|ドル|달러|ดอลลาร์", r"d[oó]ll?ar\w{0,4}|долл?ар\w{0,3}|دولار\w{0,2}"),
    (f"{_PESOS} PHP", "₱", "pesos"),
    ("EUR", "€|ユーロ|유로|欧元|歐元|ยูโร", r"euros?|евро|євро|ευρώ|يورو"),
    ("GBP EGP", "£|￡|ポンド|파운드|英镑|英鎊", r"pounds?|pfund|libras?|livres?|sterlin[ea]|фунт\w{0,3}"),
    ("JPY CNY", "¥|￥", ""),
    ("JPY", r"円(?<![^\d万億千 ]円)|日元|日圓|엔(?<![^\d만억천]엔)", r"yen(?:e?s)?|иен\w?"),
    ("CNY", "人民币|人民幣|人民元", r"yuan(?:e?s)?|rmb|юан\w{1,2}"),
    ("KRW", r"₩|원(?<![^\d만억천]원)|ウォン|韩元", ""),
    ("INR PKR LKR NPR", "₹|₨", r"rupees?|rupien|rupias?|roupies?|rs"),
    ("RUB BYN", "₽", r"ro?ubles?|rubel|rublos?|руб(?:л\w{1,3})?"),
    ("UAH", "₴", r"грн|грив\w{2,4}|hryvnias?"),
    ("PLN", "", r"zł|z[łl]oty\w{0,2}"),
    ("CHF XOF XAF", "", r"francs?|franken|francos?"),
    (_CROWNS, "", r"kr|kč|kron(?:or|er|en)"),
    ("TRY", "₺", ""),
    ("ILS", "₪", "shekels?"),
    ("THB", "฿|บาท", "baht"),
    ("VND", "₫", ""),
)
# What is written in capitals beside a price: the ISO codes, and two that are as common.
CURRENCY_CODES = frozenset(
    [*" ".join(codes for codes, _, _ in _TABLE).split(), "AED", "HUF", "IDR", "MYR", "RON", "SAR", "ZAR", "RM", "RMB"]
)
_CODES = CURRENCY_CODES - {"RM", "RMB"}
_AMOUNT = re.compile(r"[\d$€£¥₹₩₽]")
_SIGNS = "|".join(signs for _, signs, _ in _TABLE if signs)
_NAMES = "|".join(names for _, _, names in _TABLE if names)
_SIGN = re.compile(f"{_SIGNS}|{'|'.join(sorted(_CODES))}")
# In a text in lower case whose digits have become spaces. Starting with a space makes the search quick.
_NAME = re.compile(rf" ({_NAMES})\b")
_NOT_LETTER = re.compile(r"[\d(\[\u00a0\u202f]")


def currency_changed(source: str, answer: str) -> bool:
    """One is gone and another has come. One that is only gone may have a name that the table lacks."""
    if not _AMOUNT.search(source) or not (before := _mentioned(source)):
        return False
    after = _mentioned(answer)
    return _has_other(before, after) and _has_other(after, before)


def _mentioned(text: str) -> set[frozenset[str]]:
    signs = {found[0] for found in _SIGN.finditer(text) if not _within_word(found)}
    return set(map(_meaning, signs.union(_NAME.findall(_NOT_LETTER.sub(" ", f" {text.lower()}")))))


def _within_word(found: re.Match[str]) -> bool:
    around = found.string[max(0, found.start() - 1) : found.end() + 1]
    return found[0] in _CODES and re.search("[A-Za-z]{4}", around) is not None


def _meaning(written: str) -> frozenset[str]:
    for codes, signs, names in _TABLE:
        if re.fullmatch(f"{signs}|{names}", written):
            return frozenset(codes.split())
    return frozenset([written])


def _has_other(these: set[frozenset[str]], those: set[frozenset[str]]) -> bool:
    return any(all(map(one.isdisjoint, those)) for one in these)
