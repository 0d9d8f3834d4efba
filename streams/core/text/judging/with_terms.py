"""A second look at an answer whose terms are tokens, which the checks do not count as words."""

from streams.core.calls import Format
from streams.core.text.judging.checks import check
from streams.core.text.judging.structure import damage
from streams.core.text.protection.mask import TOKEN, Masked
from streams.core.text.protection.prose import prose_of
from streams.core.text.small_words import ONLY_ENGLISH, SMALL_WORDS

# What is left of a text without its terms may be too little, or too few of its words, to tell these by.
_BY_PROPORTION = ("empty_output", "short_output", "truncated_output", "long_output", "wrong_script", "wrong_language")


def objection_with_terms(
    code: str | None,
    sent: str,
    answer: str,
    masked: Masked,
    format: Format,
    language_from: str | None,
    language_to: str,
) -> str | None:
    """`code` is the verdict on the masked texts. It stands unless the terms tell otherwise."""
    terms = masked.terms or {}
    if code not in _BY_PROPORTION and (code or answer.strip() != sent):
        return code
    source = TOKEN.sub(lambda token: terms.get(token[0], token[0]), sent)
    if source == sent or damage(sent, answer, format):
        return code
    if code is None:  # "Add to your {0}" is too short to be called untranslated, though "Add to your cart" is not
        is_english = not ONLY_ENGLISH.isdisjoint(prose_of(sent, format).split())
        return check(source, source, format, language_from, language_to) if is_english else None
    if code == "empty_output":  # many languages have no word for the "The" of "The Ray-Ban"
        return None if SMALL_WORDS.issuperset(prose_of(sent, format).lower().rstrip(".!?").split()) else code
    output = TOKEN.sub(lambda token: masked.restore(token[0]) if token[0] in terms else token[0], answer)
    return code if check(source, output, format, language_from, language_to) else None
