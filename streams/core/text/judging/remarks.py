"""Whether an answer speaks to us: a language model's refusal, or its remarks around a translation.

A source may well say "sorry, we cannot help", so each sign counts only if the source has nothing like it.
"""

import re
from functools import cache
from typing import Literal, NamedTuple, TypeAlias

import langcodes

from streams.core.languages import Language
from streams.core.text.identify import close_to, identify


class _Words(NamedTuple):
    """Patterns for text in lower case."""

    sorry: str
    cannot: str  # in the first person singular, where the language has one
    help: str
    translation: str
    note: str
    negation: str  # all that a sound translation may turn into `cannot`


_WORDS = {
    "en": _Words(
        r"sorry|apolog|unfortunately|afraid|regret|excuse|pardon",
        r"\bi (?:can.?t\b|cannot|can not|won.t|will not|must decline|do(?: not|n.t) feel comfortable)"
        r"|\bi(?:.m| am) (?:unable|not able)",
        r"help|assist|comply|fulfil|request",
        r"translat",
        r"note|explanation",
        r"can.?t|can ?not|could ?n.?t|could not|won.t|will not|unable|not able|impossible|not possible|no way",
    ),
    "de": _Words(
        r"tut mir leid|entschuldig|leider|bedaure",
        r"(?:ich kann|kann ich)\b.{0,80}\b(?:nicht|kein)",
        r"helfen|behilflich|anfrage|bitte nicht",
        r"übersetz",
        r"hinweis|anmerkung|erklärung",
        r"nicht|kein|unmöglich",
    ),
    "es": _Words(
        r"lo siento|lament|disculp|perd[oó]n",
        r"\bno (?:te |le )?(?:puedo|podré)|no me es posible",
        r"ayud|asist|solicitud|petición",
        r"traduc",
        r"nota|explicación",
        r"\bno\b|imposible",
    ),
    "fr": _Words(
        r"désolé|excuse|malheureusement|regrett|navré",
        r"je ne (?:peux|pourrai|suis pas en mesure)",
        r"aider|assist|demande|requête",
        r"tradu[ci]",
        r"note|remarque|explication",
        r"\bpas\b|\bne\b|impossible",
    ),
    "it": _Words(
        r"dispiace|spiacente|scus|purtroppo",
        r"non (?:ti |la )?(?:posso|sono in grado)",
        r"aiut|assist|richiesta",
        r"tradu[zrc]|tradott",
        r"nota|spiegazione",
        r"\bnon\b|impossibil",
    ),
    "pt": _Words(
        r"desculp|sinto muito|lament|infelizmente",
        r"não (?:posso|consigo|poderei)",
        r"ajud|atender|pedido|solicitação",
        r"tradu[zçt]",
        r"nota|observação|explicação",
        r"não|impossível",
    ),
    "nl": _Words(
        r"sorry|spijt|helaas|excuses",
        r"(?:ik kan|kan ik)\b.{0,80}\b(?:niet|geen)",
        r"helpen|verzoek",
        r"vertaa?l",
        r"opmerking|toelichting",
        r"niet|geen|onmogelijk",
    ),
    "pl": _Words(
        r"przepraszam|przykro|niestety",
        r"nie (?:mogę|jestem w stanie)",
        r"pom[oó]c|prośb",
        r"tłumacz",
        r"uwaga|wyjaśnienie",
        r"\bnie",
    ),
    "tr": _Words(
        r"üzgünüm|özür|maalesef",
        r"[ae]m[ae]m\b|[ae]m[ıi]yorum",
        r"yardım|iste[kğ]|tale[pb]",
        r"çevir|tercüme",
        r"not|açıklama",
        r"[ae]m[aeıi]|değil",
    ),
    "ru": _Words(
        r"извини|простите|к сожалению|жаль",
        r"не с?могу",
        r"помо[чщ]|запрос|просьб",
        r"перев[оеё][дсл]",
        r"примечание|пояснение",
        r"\bне",
    ),
    "uk": _Words(
        r"вибач|перепрош|на жаль|шкода",
        r"не з?можу",
        r"допомо|запит|прохан",
        r"перекла",
        r"примітка|пояснення",
        r"\bне",
    ),
    "ar": _Words(
        r"آسف|عذر|أعتذر|للأسف",
        r"لا (?:يمكنني|أستطيع)",
        r"مساعد|طلب",
        r"ترجم",
        r"ملاحظة",
        r"\bو?(?:لا|لن|لم)\b|تعذر",
    ),
    "ja": _Words(
        r"申し訳|すみません|ごめん|残念",
        r"できません|できかね|いたしかね|られません",
        r"手伝|お応え|お答え|リクエスト|ご要望|ご依頼",
        r"翻訳|[英和語]訳",
        r"注|注記|注釈|解説",
        r"ません|ない|かね|不可",
    ),
    "ko": _Words(
        r"죄송|미안|유감",
        r"수 없",
        r"도와|도움|요청",
        r"번역",
        r"참고|설명",
        r"없|못|않|불가",
    ),
    "zh": _Words(
        r"抱歉|[对對]不起|遗憾|遺憾",
        r"我(?:[无無]法|不能)",
        r"[帮幫]|[协協]助|[请請]求",
        r"翻[译譯]|[译譯]文",
        r"注|註|备注|说明|說明",
        r"[不无無没沒未]",
    ),
}
_Kind: TypeAlias = Literal["sorry", "cannot", "help", "translation", "note", "negation"]
_SIGNS: tuple[_Kind, ...] = ("sorry", "help", "translation")
_OPENING = 200  # a refusal begins at once
# In these, `cannot` has no person, and is how any error message ends.
_IMPERSONAL = ("ja", "ko")
_SPEAKS_OF_ITSELF = re.compile(r"\bas an ai\b|\bi(?:.m| am) an ai\b|\blanguage model\b")
# Models chat in English, the language of their instructions.
_EAGER = re.compile(r"(?:sure|certainly|of course|absolutely|understood|here you go)[!,.:]")
_CHAT = re.compile(r"here(?:.s| is) (?:the|your|my) (?:\w+ )?translat|translated (?:by|from)|hope (?:this|that) helps")
_PARAGRAPH_BREAK = re.compile(r"\n[^\S\n]*\n")
_COLON = re.compile("[:：]")
_LABEL = re.compile(r"(?:^|(?<=[.!?。！？:：\n(（\[]))([^.!?。！？:：\n(（\[]{1,80})[:：](?! ?\d)")


def is_refusal(source: str, answer: str, language_from: Language | None, language_to: Language | None) -> bool:
    """In English or in the target language, which are those that a model refuses in."""
    opening = answer[:_OPENING].lower()
    for code in _languages(language_to):
        if not _has(code, "cannot", opening):
            continue
        said = [kind for kind in _SIGNS if _has(code, kind, opening)]
        new = [kind for kind in said if _lacks(source, language_from, kind)]
        if "translation" in new or len(new) > 1:
            return True
        if code in _IMPERSONAL:
            continue
        signs = said or _SPEAKS_OF_ITSELF.search(opening)
        if signs and _lacks(source, language_from, "negation", "sorry"):
            return True
        if code == "en" and language_to and language_to.code != "en":
            # Not for a title that is kept, such as I Can't Stop.
            opens = _pattern(code, "cannot").match(opening) and not _has(code, "cannot", source.lower())
            if opens or (signs and opening[:20] not in source.lower()):
                return True
    return False


def may_be_refusal(answer: str, language_to: Language | None) -> bool:
    """True on the least sign of one, and for a language whose words for it are not listed."""
    if language_to is None or language_to.code not in _WORDS:
        return True
    lower = answer.lower()
    return any(
        _has(code, kind, lower) for code in _languages(language_to) for kind in ("sorry", "cannot", "translation")
    )


def has_remarks(source: str, answer: str, language_from: Language | None, language_to: Language | None) -> bool:
    """A model's chat, or a label such as "Translation:" or "Note:", which the source does not have."""
    lower = answer.lower()
    if _chats(source, lower, language_from, language_to):
        return True
    if not (":" in answer or "：" in answer) or len(_COLON.findall(answer)) <= len(_COLON.findall(source)):
        return False
    for found in _LABEL.finditer(lower):
        label, is_first = found[1].strip(" *_"), found.start() == 0
        if is_first and language_to and _names_language(label, source, language_from, language_to):
            return True
        for code in _languages(language_to):
            if _has(code, "translation", label) and _lacks(source, language_from, "translation"):
                return True
            # A model's note follows its translation. One at the start is how a notice is translated.
            if not is_first and _pattern(code, "note").fullmatch(label) and _lacks(source, language_from, "note"):
                return True
    return False


def _chats(source: str, answer: str, language_from: Language | None, language_to: Language | None) -> bool:
    eager = _EAGER.match(answer)
    chat = _CHAT.search(answer) if "translat" in answer or "hope th" in answer else None
    if not (eager or chat):
        return False
    if language_to and language_to.code not in close_to("en"):
        return any(found and found[0][:-1] not in source.lower() for found in (eager, chat))
    # In English these may be the translation.
    if chat and "translat" in chat[0] and _lacks(source, language_from, "translation"):
        return True
    return answer.startswith(("sure!", "certainly!")) and not {"!", "！", ",", "、", "，"}.intersection(source)


def _names_language(label: str, source: str, language_from: Language | None, language_to: Language) -> bool:
    """Whether the label is the target's name, in English or in itself, and the source does not name it."""
    if language_from is None or label.count(" ") > 2:
        return False
    language = langcodes.Language.make(language_to.code)
    names = (language.display_name(code).lower() for code in ("en", language_to.code))
    if label.removeprefix("in ") not in names:
        return False
    return language.display_name(language_from.code).lower()[:4] not in source.lower()


def adds_paragraph(source: str, answer: str) -> bool:
    """In any language, what follows a blank line in the answer to a single line is a remark or a second version."""
    return "\n" in answer and "\n" not in source and _PARAGRAPH_BREAK.search(answer.strip()) is not None


def _languages(language_to: Language | None) -> tuple[str, ...]:
    code = language_to.code if language_to else "en"
    return ("en", code) if code != "en" and code in _WORDS else ("en",)


def _lacks(source: str, language_from: Language | None, *kinds: _Kind) -> bool:
    """False also if the source's language is not listed, since then nothing is known."""
    code = language_from.code if language_from else identify(source, best_effort=True).code
    return code in _WORDS and not any(_has(code, kind, source.lower()) for kind in kinds)


def _has(code: str, kind: _Kind, text: str) -> bool:
    return _pattern(code, kind).search(text) is not None


@cache
def _pattern(code: str, kind: _Kind) -> re.Pattern[str]:
    return re.compile(getattr(_WORDS[code], kind))
