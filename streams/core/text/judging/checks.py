"""Decide whether a well-formed answer can be trusted. These catch damage; they do not judge the meaning."""

import re

from streams.core.calls import Format
from streams.core.languages import Language, language_of
from streams.core.text.judging import garbled, lengths, parts, remarks, structure, untranslated
from streams.core.text.judging.loops import loops
from streams.core.text.judging.numbers import changed_number
from streams.core.text.protection.prose import prose_of

MESSAGES = {
    "empty_output": "The answer is empty.",
    "garbled_output": "The answer has broken characters, or a program's leftovers.",
    "refused_output": "The answer is a refusal to translate.",
    "truncated_output": "The answer is cut short.",
    "short_output": "The answer is far shorter than the text.",
    "looping_output": "The answer repeats itself.",
    "remarks_added": "The answer has remarks that the text does not.",
    "long_output": "The answer is far longer than the text.",
    "unchanged_output": "The text came back untranslated.",
    "source_repeated": "The answer holds the untranslated text too.",
    "partly_translated": "A part of the text is missing from the answer, or came back untranslated.",
    "wrong_script": "The answer is not in the script of the target language.",
    "wrong_language": "The answer is not in the target language.",
    "numbers_changed": "The answer has lost or altered a number.",
    "currency_changed": "The answer has another currency than the text.",
    **structure.MESSAGES,
}

_MAY_VANISH = re.compile(r"[a-z]{0,3}|[.,:;!?]")  # an article or a particle, left alone by a split
_TAG = re.compile(r"</?[A-Za-z][^<>]*+>")


def check(source: str, output: str, format: Format, language_from: str | None, language_to: str) -> str | None:
    """What is wrong with `output` as the translation of one masked segment: a key of MESSAGES, or None."""
    if format == "text":
        output = garbled.without_escapes(source, output)  # as `mend` does before it is published
    said, answered = prose_of(source, format), prose_of(output, format)
    if garbled.is_wordless(said, answered) if answered else not _MAY_VANISH.fullmatch(said):
        return "empty_output"
    origin, target = language_of(language_from), language_of(language_to)
    if remarks.is_refusal(said, answered, origin, target):
        return "refused_output"
    expected, found = lengths.weight(said), lengths.weight(answered)
    # Asked before the structure: a cut answer has lost its later placeholders and tags too, and splitting may cure it.
    if lengths.too_short(said, answered, expected, found, target):
        return (
            "truncated_output" if _splitting_may_help(source, said, answered, target, language_to) else "short_output"
        )
    only_prose = said == source and answered == output and "<" not in source + output  # which saves reading both again
    if not only_prose and (code := structure.damage(source, output, format)):
        return code
    if garbled.is_garbled(said, answered, language_to):
        return "garbled_output"
    if loops(said, answered):
        return "looping_output"
    if remarks.has_remarks(said, answered, origin, target) or (
        format != "html" and remarks.adds_paragraph(source, output)
    ):
        return "remarks_added"
    if lengths.too_long(answered, expected, found):
        return "long_output"
    if untranslated.is_echo(said, answered, origin, target):
        return "unchanged_output"
    if untranslated.holds_source(said, answered, origin, target):
        return "source_repeated"
    if target and said != answered and (code := _wrong_language(said, answered, target, language_to)):
        return code
    if untranslated.keeps_sentence(said, answered, origin, target) or parts.lacks_list_item(source, output):
        return "partly_translated"
    if format == "html" and "<" in source and (code := _changed_html(source, output, language_from, language_to)):
        return code
    return changed_number(said, answered, language_from, language_to)


def _changed_html(source: str, output: str, language_from: str | None, language_to: str) -> str | None:
    if code := parts.changed_block(source, output):
        return code
    before, after = parts.readable_attributes(source), parts.readable_attributes(output)
    if before == after:  # many providers translate no attribute
        return None
    if len(after) < len(before):
        return "partly_translated"
    # Together, since tags may change places.
    said, answered = (prose_of(" | ".join(values), "text") for values in (before, after))
    if garbled.is_garbled(said, answered, language_to):
        return "garbled_output"
    return changed_number(said, answered, language_from, language_to)


def _splitting_may_help(source: str, said: str, answered: str, target: Language | None, tag: str) -> bool:
    """Only if the answer is the start of a translation. A refusal would be given for each part, and fit its length."""
    if not lengths.halves_at_sentences(source) or (target and _wrong_language(said, answered, target, tag)):
        return False
    return lengths.breaks_off(said, answered, target) or not remarks.may_be_refusal(answered, target)


def _wrong_language(said: str, answered: str, target: Language, tag: str) -> str | None:
    if "<" in answered:  # plain text may hold tags too
        said, answered = _TAG.sub(" ", said), _TAG.sub(" ", answered)
    if untranslated.in_wrong_script(said, answered, target, tag):
        return "wrong_script"
    return "wrong_language" if untranslated.in_wrong_language(said, answered, target) else None
