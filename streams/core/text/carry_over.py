"""Segments that were paid for while their text was masked differently: for another provider, or before a reload."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping

from streams.core.text.plan import Span
from streams.core.text.protection.mask import TOKEN, Masked


def carried_over(paid: Mapping[Span, str], old: Masked, new: Masked) -> Iterator[tuple[Span, str]]:
    """Each with the span and the tokens that it has in `new`. One that begins or ends within a token is left out."""
    old_edges, new_edges = _edges(old), _edges(new)
    for span, translation in paid.items():
        begin, end = (_masked_offset(_plain_offset(offset, old_edges), new_edges) for offset in span)
        if begin is None or end is None:
            continue
        # A word that is a term on one side only has been translated where it must not be, or has not where it must.
        if _terms_in(old.text[span[0] : span[1]], old) == _terms_in(segment := new.text[begin:end], new):
            plain = TOKEN.sub(lambda token: old.as_written(token[0]), translation)
            yield (begin, end), _with_tokens_of(segment, plain, new)


def _terms_in(segment: str, masked: Masked) -> list[str]:
    terms = masked.terms or {}
    return [terms[token[0]] for token in TOKEN.finditer(segment) if token[0] in terms]


def _edges(masked: Masked) -> list[tuple[int, int]]:
    """Offset 0, and then where each token begins and ends: in the masked text, and in the plain one."""
    edges, shift = [(0, 0)], 0
    for token in TOKEN.finditer(masked.text):
        edges.append((token.start(), token.start() + shift))
        shift += len(masked.as_written(token[0])) - len(token[0])
        edges.append((token.end(), token.end() + shift))
    return edges


def _plain_offset(offset: int, edges: list[tuple[int, int]]) -> int:
    masked, plain = edges[bisect_right(edges, offset, key=lambda edge: edge[0]) - 1]
    return plain + offset - masked


def _masked_offset(offset: int, edges: list[tuple[int, int]]) -> int | None:
    at = bisect_right(edges, offset, key=lambda edge: edge[1]) - 1
    masked, plain = edges[at]
    return None if at % 2 and offset > plain else masked + offset - plain


def _with_tokens_of(segment: str, translation: str, masked: Masked) -> str:
    tokens = {masked.as_written(token[0]): token[0] for token in TOKEN.finditer(segment)}
    if not tokens:
        return translation
    originals = "|".join(map(re.escape, sorted(tokens, key=len, reverse=True)))
    return re.sub(originals, lambda original: tokens[original[0]], translation)
