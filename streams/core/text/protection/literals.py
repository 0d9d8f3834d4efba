"""Find what stands in a sentence and is no word of any language: addresses, file names, handles and codes.

The text may have `FILLED` in place of each character of a placeholder, which an address or a file name can hold.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from typing import Literal, NamedTuple, TypeAlias, get_args

import regex

from streams.core.text.protection.sensitive import FINDERS
from streams.core.text.quantities.currencies import CURRENCY_CODES
from streams.core.text.scripts import UNSPACED
from streams.core.text.small_words import SMALL_WORDS

FILLED = "\x01"

# What would change one, if it came right after it: an `address` runs on through punctuation, a `name` through
# letters, and what is `closed` has an end of its own. A `caseless` one is a name whose letter case means nothing.
Shape: TypeAlias = Literal["address", "name", "caseless", "closed"]
SHAPES = get_args(Shape)
_Spans: TypeAlias = Iterable[tuple[int, int]]


class LiteralKind(NamedTuple):
    """The patterns are slow, so one runs only on a text, or `in_word` only on a word, that has one of its `signs`.

    A sign is looked for in the text's outline, in which each ASCII letter is `a` or `A` and each digit is `0`.
    """

    name: str
    examples: tuple[str, ...]  # each with what is kept between ‹ and ›
    shape: Shape
    signs: tuple[str, ...]
    find: Callable[[str], _Spans]
    in_word: bool = True


def _finder(pattern: str, cues: tuple[str, ...] = ()) -> Callable[[str], _Spans]:
    """It passes over a text that has none of the `cues`, in any letter case."""
    compiled = cache(lambda: regex.compile(pattern, regex.VERBOSE | regex.V1))  # on first use, to start faster

    def find(text: str) -> _Spans:
        if cues and not any(map(text.lower().__contains__, cues)):
            return ()
        return [found.span() for found in compiled().finditer(text)]

    return find


# In these scripts the next word, or a particle, follows with no space.
_UNSPACED = rf"[{UNSPACED}\p{{Hangul}}]"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}_]--{_UNSPACED}]"

_IN_URL = (
    rf"(?:[{_LETTER}{FILLED}!\#$%*+\-./:=?@~]|[,;'|](?=[A-Za-z0-9%])|&(?!(?:lt|gt|quot|nbsp|[lr][sda]quo|\#\w+);))"
)
_URL_REST = rf"""
    (?: {_IN_URL} | \({_IN_URL}*+\) | \[[\w-]*+\](?=[=\[:])
      # Such a script is part of the address only if the address goes on after it, or it is set apart by spaces.
      | (?<=[/=\#_-]) {_UNSPACED}{{1,100}}+ (?=[/&?\#_)\]"]|[.-][A-Za-z0-9]|(?(apart)(?:\s|\Z)|(?!))) )*
"""
_APART = rf"(?:(?<!{_UNSPACED})(?P<apart>))?+"
_URL_END = r"(?<![.,;:!?'*~])"
# Not those that are English words, so that "fine.it works" stays prose.
_DOMAIN_ENDS = (
    "com|org|net|edu|gov|info|biz|io|ai|app|dev|example|eu|uk|de|fr|es|nl|pl|pt|ru|ua|cn|jp|kr|br|mx|ca|au|nz|ch|se"
    "|dk|fi|cz|tr|tv|ly|gg"
)
_WORD_ENDS = "co|it|me|us|in|be|at|no|to|shop|store|online|site|link"  # only with a path
_HOST = rf"(?<![{_LETTER}@.\-])(?:[A-Za-z0-9][A-Za-z0-9-]{{0,62}}+\.){{1,8}}"
_EXTENSIONS = (
    "pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|txt|csv|tsv|md|epub|json|xml|ya?ml|toml|ini|cfg|conf|log|sql|html?|css|[jt]sx?"
    "|php|py|rb|sh|java|cpp|jpe?g|png|gif|svg|webp|heic|tiff?|bmp|ico|psd|eps|dwg|stl|mp[34]|m4a|wav|flac|mov|avi|mkv"
    "|webm|zip|rar|7z|tar|t?gz|exe|msi|dmg|apk|iso|dll|jar|deb|rpm|ics|vcf|[ot]tf"
)
_STEP = rf"[{_LETTER}{FILLED}\-]++(?:\.[{_LETTER}{FILLED}\-]++)*+"

# Capitals with one of these among them are shouted prose: STATE-OF-THE-ART, "the code DOES NOT work".
_SMALL_WORDS = "|".join(sorted(SMALL_WORDS)).upper() + (
    "|AS|BUT|CAN|DID|DO|DOES|DOESN|DIDN|GET|IF|ISN|MY|NEVER|NO|NON|OFF|ONE|ONLY|OR|OUT|PER|SO|STILL|UP|WAS|YEARS?|OLD"
    "|BELOW|ABOVE|HERE|AGAIN|DE|DU|EN|ET|LA|LE|UND|VERY|MUST|DD"
)
_CODE_WORDS = (
    r"codes?|coupons?|vouchers?|promo|sku|c[oó]digo|cup[oó]n|cupom|codice|kod|(?:промо)?код|コード|码|碼|코드"
    "|(?:promo|coupon|gutschein|rabatt|aktions|kortings|actie)code"
)
_CUES = ("cod", "cód", "coup", "cup", "vouch", "promo", "sku", "kod", "код", "コード", "码", "碼", "코드")
_CODE_END = rf"(?![{_LETTER}]|['’][A-Z])"
_CAPITALS = rf"""(?!(?:{_SMALL_WORDS})(?![\w-])) (?=[0-9_-]{{0,20}}[A-Z])
                 [A-Z0-9]{{2,30}}+ (?:[-_][A-Z0-9]{{1,30}}+){{0,9}}+ {_CODE_END}"""
# Among capitals, only the word before tells "USE CODE WELCOME" from "DRESS CODE APPLIES".
_NOT_SHOUTED = r"(?<!(?<!(?:USE|ENTER|WITH|APPLY|PROMO|COUPON|DISCOUNT)\ )CODES?\ |(?:COUPON|VOUCHER|PROMO)S?\ )"
_CURRENCIES = "|".join(sorted(CURRENCY_CODES))
_QUOTE = "[\"'“‘«„]"
_TYPE_IT = "use|using|enter|apply|type|quote|redeem|paste"
_HAS_DIGIT = "(?=[A-Z_-]{0,30}+[0-9])"
# What is said about a code: "Promo code EXPIRED".
_STATE = (
    "(?:EXPIR|APPLI|REQUIR|ACCEPT|REJECT|DENI|DECLIN|REFUS|REDEEM|REMOV|ADD|COPI|SAV|CLAIM|VERIFI|CONFIRM|NEED|FAIL|END"
    "|BLOCK|LOCK|DISABL|ENABL|(?:DE)?ACTIVAT|CANCELL?|DELET|UPDAT|CHANG|CREAT|GENERAT|INCLUD|RECEIV|ENTER|WORK|UNUS)ED"
    "|(?:UN)?AVAILABLE|(?:IN)?APPLICABLE|USELESS|WORTHLESS|[A-Z]{3,20}[AI]DO"
    "|(?:IN)?(?:VALID|CORRECT|ACTIVE)E?|WRONG|UNKNOWN|MISSING|PENDING|OPTIONAL"
    "|MANDATORY|USED|SENT|BROKEN|FAKE|BAD|EMPTY|READY|ERROR|WORKS|WORKING|FAILS|EXPIRES|ENDS|INSIDE|OK"
    "|ABGELAUFEN|FALSCH|ERFORDERLICH|INCORRECTO|OBLIGATORIO|OBLIGATOIRE|REQUIS|SCADUTO|VERLOPEN|ONGELDIG"
)
# Looks back from the capitals after a word such as "code", to tell whether they are that code.
_IS_CODE = rf"""(?: {_HAS_DIGIT} | (?<={_QUOTE})
    | (?<!(?i:\b(?:zip|post|postal|dress|area|qr|bar|source)\ code)(?:\ is)?[\s:*]{{1,5}})
      (?![A-Z]{{2,20}}(?:ALLY|TLY|FULLY)\b)
      (?: (?<=(?i:\b(?:{_TYPE_IT}|with)\ (?:[a-z]{{1,12}}\ ){{1,3}}(?<!\ is\ )))
        | (?!(?:{_STATE})(?![\w-]))
          (?: (?<!\ (?i:is)\ ) | (?<=(?i:\b(?:(?:your|promo|coupon|discount|voucher)\ code|sku)\ is\ )) ) ) )"""
_REWARD = r"(?:[a-z]{1,12}\ ){0,3}(?:[$€£]|[0-9]{1,3}\ ?[%€]|[0-9]{1,3}\ off|free\b|discount)"

# These endings are also words, as in "muy bueno.es barato". With them a domain needs one more sign: it is not a plain
# word, it is a name within the sentence, a word such as "at" leads to it, or no word follows but a small English one.
_UNSURE_ENDS = "es|se|de|eu|au|ca|ai|io|app|info"
_LEADS_TO_SITE = (
    "at|on|by|from|to|via|through|with|like|see|try|open|use|get|check|shop|download|contact|visit[ae]?z?|and|or"
    "|en|em|na|no|su|sur|chez|auf|bei|von|unter|op|på"
)
_RUN_ON_SENTENCE = rf"""(?<!\b(?i:{_LEADS_TO_SITE})\ |:\ ) (?:[a-z]|(?<![\w,]\ )[A-Z])[a-z]{{0,30}}+
                        \.(?:{_UNSURE_ENDS})\ (?!(?!(?:a|de|du|en|et|la|le|no|on)\b)(?i:{_SMALL_WORDS})\b)\p{{Ll}}"""

_JSON_START = re.compile(r'[\s\[]{0,64}\{\s{0,64}"')
_JSON_KEY = re.compile(r'[{,]\s{0,64}("[\w.$@-]{1,100}":)')
_DEFINED_LABEL = re.compile(r"^ {0,3}\[([^\[\]\n]{1,100})\]: +[^\s/.#]*+[/.#]\S", re.MULTILINE)
_LABEL = re.compile(r"\[([^\[\]\n]{1,100})\](?![(\[])")


def _json_keys(text: str) -> _Spans:
    return [found.span(1) for found in _JSON_KEY.finditer(text)] if _JSON_START.match(text) else ()


def _link_labels(text: str) -> _Spans:
    defined = {label.lower() for label in _DEFINED_LABEL.findall(text)}
    return (found.span(1) for found in _LABEL.finditer(text) if found[1].lower() in defined)


KINDS = (
    LiteralKind(
        "URLs",
        ("‹https://shop.example/help?a=1›", "‹www.shop.example/sale›", "‹shop.example/help›", "‹tel:+15550100›"),
        "address",
        ("://", ":a", ":0", ":+", ".a", ".A", "a.0"),
        _finder(
            rf"""(?=[A-Za-z0-9]) {_APART}
              (?: (?<![A-Za-z])(?: [A-Za-z]{{2,20}}+:// | (?i:www)\. | (?:mailto|tel|sms): )
                | {_HOST}(?: (?:{_DOMAIN_ENDS}|{_WORD_ENDS})(?::[0-9]++)?(?=[/?]\w)
                           | [a-z]{{2,12}}(?=/[\w-]++[/?=]) ) )
              (?=[\w/?+{FILLED}]) {_URL_REST} {_URL_END}"""
        ),
    ),
    LiteralKind("E-mail addresses", ("‹jane.doe@example.com›",), "address", ("@",), FINDERS["email"]),
    LiteralKind(
        "Domains",
        ("‹shop.co.uk›", "‹Example.com›"),
        "caseless",
        (".a",),
        _finder(
            rf"""(?=[A-Za-z0-9][A-Za-z0-9-]{{0,62}}+\.[A-Za-z0-9])(?!{_RUN_ON_SENTENCE})
                 {_HOST}(?:{_DOMAIN_ENDS}|com?\.[a-z]{{2}})(?!{_LETTER})""",
            cues=(".co", *(f".{end}" for end in _DOMAIN_ENDS.split("|"))),
        ),
        in_word=False,
    ),
    LiteralKind(
        "File names",
        ("‹user-guide.pdf›", "‹docs/setup.md›", "‹/help/returns›", r"‹C:\Temp\new›"),
        "name",
        (".a", ".AA", ".0a", "/a", ":\\"),
        _finder(
            rf"""(?<![{_LETTER}{FILLED}.\-])(?:~?/|\.\.?/)?(?:{_STEP}/){{0,12}}+{_STEP}
                 (?<=\.(?:{_EXTENSIONS}|{_EXTENSIONS.upper()}))
               | (?<![^\s("'])~?/(?=[a-z])[\w.-]++(?:/[\w.-]++)+(?<!\.) | (?<!\w)[A-Z]:(?:\\{_STEP})++"""
        ),
    ),
    LiteralKind(
        "Handles and hashtags",
        ("‹@shop_help›", "‹#Summer26›"),
        "caseless",
        ("@", "#"),
        _finder(
            rf"""@(?<![{_LETTER}@]@)[A-Za-z_][A-Za-z0-9_]*+(?:[.-][a-z0-9_]++)*+(?!{_LETTER})
               | \#(?<![{_LETTER}&\#]\#)
                 (?: (?=[0-9_]{{0,9}}\p{{L}}\w) (?![0-9]++(?:st|nd|rd|th)\b) {_LETTER}++
                     # Without spaces, only a second sign or a space shows where it ends.
                   | (?={_UNSPACED}) (?: (?<!\w\#)\w{{2,20}}+(?=\s|\Z) | \w{{2,20}}+\# ) )"""
        ),
    ),
    LiteralKind(
        "SKUs",
        ("‹AB-1234-XL›", "‹WH-1000XM5›", "‹SAVE20›", "‹MAN-TOP-BLUE-L›", "‹1-800-FLOWERS›"),
        "name",
        ("A0", "0A", "A-", "A_", "0-A"),
        _finder(
            rf"""(?=[A-Z0-9])(?<![{_LETTER}\-])
              (?! (?:{_CURRENCIES}|COVID|TOP)-?[0-9]++(?![\w-]*[A-Z]{{2}}) | [A-Z]++-[1-9][0-9]?+(?![\w-]) )
              (?: # With digits, but not 256GB, 10X20CM, 220V-240V or UNDER-18.
                  (?= [A-Z][A-Z_-]{{0,40}}+[0-9] | [0-9]{{3,20}}+-?[A-Z]{{1,9}}+-?[0-9]{{3}}
                    | [0-9]{{2,9}}+[A-Z]{{3,9}}+[0-9] | [0-9]-8[0-9]{{2}}-[A-Z] | [0-9]{{5,20}}+-[A-Z] | [A-Z]++_[A-Z] )
                  (?=[A-Z0-9_-]{{6}}) (?![0-9]++[XV]-?[0-9])
                  (?!(?:[A-Z]++-){{0,9}}(?:{_SMALL_WORDS})-[0-9]{{1,2}}+{_CODE_END})
                  [A-Z0-9]++ (?:[-_][A-Z0-9]++|[./](?=[A-Z]?[0-9]|[A-Z]\b)[A-Z0-9]++)*+
                | # Three or more words, and a sign that they are no compound such as DAMEN-WINTER-JACKE.
                  (?!(?:[A-Z]++-){{0,9}}(?:{_SMALL_WORDS})(?![A-Z]) | (?:ANTI|SELF|SEMI|MULTI|ULTRA|EXTRA)-)
                  (?= SKU- | (?:[A-Z]++-){{2,9}}+(?:X{{0,3}}[SL]|M)\b
                    | (?:[A-Z]{{1,5}}+-){{3,9}}+[A-Z]{{1,5}}+\b | (?:[A-Z]{{1,3}}+-){{2}}[A-Z]{{1,3}}+\b
                    | (?:[A-Z]++-){{1,9}}[B-DF-HJ-NP-TV-XZ]{{3,9}}+\b )
                  [A-Z]{{2,}}+(?:-[A-Z]++){{2,}}+
              ) {_CODE_END}"""
        ),
    ),
    LiteralKind(
        "Names with underscores",
        ("‹max_retries›",),
        "name",
        ("a_", "0_a"),
        # Not a face such as o_O, nor the German Kund_innen.
        _finder(
            rf"""(?<!{_LETTER})(?=\w{{5}})(?![A-Z][a-z]++_(?:in|innen|[nr])\b)
                 [A-Za-z][A-Za-z0-9]*+(?:_[A-Za-z0-9]++)++(?!{_LETTER})"""
        ),
    ),
    LiteralKind(
        "Codes that the sentence names",
        ("code ‹WELCOME›", "coupon: ‹spring24›", "enter ‹HELLO› at checkout", "text ‹STOP› to 55555"),
        "name",
        ("AA", "A0", "0A", "a0", "a-0"),
        _finder(
            rf"""(?<![A-Za-z])(?i:{_CODE_WORDS})(?:\ (?:promo|is))?+
                 (?=[\s:：])\ ?+(?P<colon>[:：])?+\ ?+["'“‘«„*]{{0,2}}+\K
                 (?: (?(colon)|{_NOT_SHOUTED}) {_IS_CODE} {_CAPITALS}
                     (?(colon)|(?:(?<=(?:CODE|SKU)\ \S+)|(?!\ [A-Z]{{2,30}}\b)))
                   | [A-Za-z]{{2,20}}+(?:-[a-z]{{1,20}}+){{0,5}}+-?[0-9][A-Za-z0-9]*+(?:-[a-z0-9]++)*+{_CODE_END} )
               | (?=[A-Z0-9])(?<![\w-])
                 (?: {_HAS_DIGIT} | (?<={_QUOTE}|(?i:\b(?:{_TYPE_IT}|(?<!pay\ )with)\ )) )
                 {_CAPITALS}(?=["'”’]?\ at\ (?:the\ )?checkout)
               | \b(?:[Uu]se|[Ee]nter)\ ["'“‘]?\K{_CAPITALS}
                 (?=["'”’]?\ (?:for\ (?:free|[$€£0-9])|to\ (?:save|get)\ {_REWARD}|to\ save[.!]))
               | \b(?:[Tt]ext|[Rr]eply)\ (?:with\ )?["'“‘]?\K(?:STOP|HELP|START|YES|JOIN|INFO)\b(?!-|\ [A-Z]{{2}})
               | \b(?:[Tt]ext|[Rr]eply)\ (?:with\ )?["'“‘]?\K(?!ASAP\b){_CAPITALS}
                 (?=["'”’]?\ (?:to|for)\ (?!(?:th(?:e|is|at|em)|me|us|my|our|your?|him|her|all|any)\b))""",
            cues=(*_CUES, "checkout", "text", "reply", "use ", "enter "),
        ),
        in_word=False,
    ),
    LiteralKind(
        "Code in backticks",
        ("‹`make clean`›",),
        "closed",
        ("`",),
        _finder(
            r"""(?<!`)```(?s:.*?)```
              # Not what lies between two quotations in `this' style.
              | (?<![`A-Za-z0-9])`(?![^`'\n]{0,200}+(?<![\s=(\[])'(?!\w))[^`\n]{1,200}+`(?![`A-Za-z0-9])"""
        ),
        in_word=False,
    ),
    LiteralKind(
        "Keys of a JSON object",
        ('{‹"title":› "Red shoe"}',),
        "closed",
        ('":',),
        _json_keys,
        in_word=False,
    ),
    LiteralKind(
        "Targets of Markdown links",
        ("[the guide](‹returns›)",),
        "closed",
        ("](",),
        _finder(r"""\]\(\K(?:[^\s()\[\]]++|\([^\s()]*+\))++(?=(?:\ +"[^"\n]{0,300}+")?\))"""),
        in_word=False,
    ),
    LiteralKind("Labels of Markdown links", ("[‹guide›]: /returns",), "closed", ("]:",), _link_labels, in_word=False),
)

_OUTLINE = bytes.maketrans(
    bytes([*range(ord("a"), ord("z") + 1), *range(ord("A"), ord("Z") + 1), *b"0123456789\t\r\n"]),
    b"a" * 26 + b"A" * 26 + b"0" * 10 + b" " * 3,
)
_SIGNS = tuple(dict.fromkeys(sign for kind in KINDS for sign in kind.signs))
# The small letter, which nearly every text has, and all that is in no sign.
_SAYS_NOTHING = b"a" + bytes(range(128)).translate(None, "".join(_SIGNS).encode())


def signs_in(text: str) -> set[str]:
    """Most sentences have none, and cost no more than this."""
    outline = _outline(text)
    possible = _signs_made_of(frozenset(outline.translate(None, _SAYS_NOTHING)))
    return set(filter(outline.decode().__contains__, possible))


@lru_cache(1024)
def _signs_made_of(characters: frozenset[int]) -> list[str]:
    return [sign for sign in _SIGNS if characters.issuperset(sign.encode().translate(None, _SAYS_NOTHING))]


def literals_in(text: str, signs: set[str]) -> list[tuple[int, int, Shape]]:
    """In no order. They may overlap."""
    found: list[tuple[int, int, Shape]] = []
    outline, taken = _outline(text).decode() + " ", set[int]()
    for kind in KINDS:
        if signs.isdisjoint(kind.signs):
            continue
        if not kind.in_word:
            found += [(begin, end, kind.shape) for begin, end in kind.find(text)]
            continue
        for first, last in {word for sign in kind.signs if sign in signs for word in _words_with(sign, outline)}:
            if first not in taken:
                for begin, end in kind.find(text[first:last]):
                    found.append((first + begin, first + end, kind.shape))
                    if begin <= (text[first] in '(["') and first + end >= last - 2:
                        taken.add(first)  # no other can be in this word
    return found


def _outline(text: str) -> bytes:
    return text.encode("ascii", "replace").translate(_OUTLINE)


def _words_with(sign: str, outline: str) -> Iterator[tuple[int, int]]:
    end = 0
    while (at := outline.find(sign, end)) >= 0:
        begin, end = outline.rfind(" ", 0, at) + 1, outline.index(" ", at)
        yield begin, end
