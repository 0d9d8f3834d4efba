"""A second look at an answer that was stopped while its terms were tokens, which the checks do not count as words."""

from streams.core.calls import Format
from streams.core.text.judging.checks import check
from streams.core.text.judging.structure import damage
from streams.core.text.protection.mask import TOKEN, Masked
from streams.core.text.protection.prose import prose_of
from streams.core.text.small_words import SMALL_WORDS

# What is left of a text without its terms may be too little, or too few of its words, to tell these by.
_BY_PROPORTION = ("empty_output", "short_output", "truncated_output", "long_output", "wrong_script", "wrong_language")


def objection_with_terms(
    code: str, sent: str, answer: str, masked: Masked, format: Format, language_from: str | None, language_to: str
) -> str | None:
    """`code`, unless the answer is sound once both sides have their terms."""
    terms = masked.terms or {}
    if code not in _BY_PROPORTION or terms.keys().isdisjoint(token[0] for token in TOKEN.finditer(sent)):
        return code
    if damage(sent, answer, format):
        return code
    if code == "empty_output":  # many languages have no word for the "The" of "The Ray-Ban"
        return None if SMALL_WORDS.issuperset(prose_of(sent, format).lower().rstrip(".!?").split()) else code
    source = TOKEN.sub(lambda token: terms.get(token[0], token[0]), sent)
    output = TOKEN.sub(lambda token: masked.restore(token[0]) if token[0] in terms else token[0], answer)
    return code if check(source, output, format, language_from, language_to) else None
