"""The form in which the memory keeps a segment and its answer."""

from collections.abc import Mapping
from hashlib import sha256

from streams.core.text.protection.mask import TOKEN, Masked


def token_numbers(segment: str, masked: Masked) -> dict[str, str]:
    """For the tokens of a segment, the numbers that they would have in a text of its own.

    Tokens are numbered through the whole text, so a link added to one paragraph would change all the later ones.
    """
    if not (originals := masked.originals):
        return {}
    tokens = dict.fromkeys(token[0] for token in TOKEN.finditer(segment))
    if not all(token in originals for token in tokens):  # some are the text's own, and stay as they are
        return {}
    return {token: f"{{{'#' * ('#' in token)}{number}}}" for number, token in enumerate(tokens)}


def renumbered(text: str, numbers: Mapping[str, str]) -> str:
    return TOKEN.sub(lambda token: numbers.get(token[0], token[0]), text) if numbers else text


def digest_of(scope: bytes, segment: str) -> str:
    """`scope` is a hash of all else that an answer depends on."""
    return sha256(scope + segment.encode()).hexdigest()[:32]
