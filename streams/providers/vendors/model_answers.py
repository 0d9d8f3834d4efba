"""A language model's translation, without what the model or its server put around it.

Nothing is removed that the source has too, since there it may be part of the text.
"""

import re

import msgspec

_TAG_NAMES = ("think", "thinking", "thought", "reasoning", "seed:think")
# What opens and what closes a block of reasoning.
_REASONING = (
    *((f"<{name}>", f"</{name}>") for name in _TAG_NAMES),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
    ("<|channel>thought", "<channel|>"),
)
_STOP = re.compile(
    r"</s>|<eos>|<end_of_turn>|<turn\|>|<｜end▁of▁sentence｜>"
    r"|<\|(?:im_end|eot_id|eom_id|eot|end|endoftext|end_of_text|return|END_OF_TURN_TOKEN)\|>"
)
_SPECIAL_TOKEN = re.compile(r"<[|｜][\w▁]{1,40}[|｜]>")
_JSON_OBJECT = re.compile(r'\{\s*+"[^"]*+"\s*+:')
_FENCE = re.compile(r"```|~~~")
_QUOTES = re.compile("[\"“”„«»「」『』《]|&quot;|^\\s*['‘‚‹]")
_QUOTE_PAIRS = ('""', "“”", "„“", "„”", "””", "«»", "»«", "「」", "『』", "''", "‘’")
# Each wrapper of a whole answer, and what in the source would account for it.
_WRAPPERS = (
    (re.compile(r"<\|\w++\|>(?:assistant\n)?(?P<text>.*?)(?:<\|\w++\|>)?", re.DOTALL), _SPECIAL_TOKEN),
    (re.compile(r"<(answer|translation)>(?P<text>.*)</\1>", re.DOTALL), re.compile("<(?:answer|translation)>")),
    (re.compile(r"(`{3,9}+|~{3,9}+)(?:[\w-]*+[ \r]*+\n)?(?P<text>.*)\1", re.DOTALL), _FENCE),
    (re.compile(r"\*\*(?P<text>[^*]+)\*\*"), re.compile(r"\*|__")),
    (re.compile("`(?P<text>[^`]+)`"), re.compile("`")),
    *((re.compile(f"{pair[0]}(?P<text>[^{pair}]*){pair[1]}"), _QUOTES) for pair in _QUOTE_PAIRS),
)


def bare_translation(answer: str, source: str) -> str | None:
    """None if the translation cannot be told from the rest."""
    text = _without_reasoning(answer, source)
    if text is None:
        return None
    # What follows a stop token is a next turn that the model made up.
    stops = (found.start() for found in _STOP.finditer(text) if found[0] not in source)
    text = text[: next(stops, None)].strip()
    for wrapper, in_source in _WRAPPERS:
        if (found := wrapper.fullmatch(text)) and not in_source.search(source):
            text = found["text"].strip()
    if _JSON_OBJECT.match(text) and not _JSON_OBJECT.search(source):
        try:
            [text] = msgspec.json.decode(text, type=dict[str, str]).values()
        except (msgspec.DecodeError, ValueError):  # no JSON after all, or several fields
            return None
    if any(stray.search(text) and not stray.search(source) for stray in (_FENCE, _SPECIAL_TOKEN)):
        return None
    return source.removesuffix(source.lstrip()) + text + source.removeprefix(source.rstrip()) if text else ""


def _without_reasoning(text: str, source: str) -> str | None:
    for opening, closing in _REASONING:
        if opening in source or closing in source:
            if text.lstrip().startswith(opening) and text.count(opening) > source.count(opening):
                # The reasoning may quote the source, so it ends where only the source's own marks are left.
                text = text.split(closing, max(1, text.count(closing) - source.count(closing)))[-1]
            continue
        if closing in text:
            # Some chat templates open the block themselves, so that the answer only closes it.
            before, _, after = text.rpartition(closing)
            text = after if after.strip() or opening not in before else before.partition(opening)[0]
        if opening in text:
            return None  # it was never closed, so nothing says where the translation starts
    return text
