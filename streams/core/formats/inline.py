"""A paragraph with formatting in it, sent whole so that the provider can reorder the sentence.

Formatting travels as numbered HTML tags. What a number stands for never leaves the process, so an address or a piece
of code cannot be translated, and nothing that a provider writes can become markup.
"""

import html
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from streams.core.text.markup import attributes, tags_in

MAX_DEPTH = 100

Node: TypeAlias = "str | Mark"


class TooDeep(Exception):
    """The source is nested more than MAX_DEPTH levels deep."""


class Unwritable(Exception):
    """A translation cannot be put in its place. The message quotes no text."""

    def __init__(self, message: str, answer: str) -> None:
        super().__init__(message)
        self.answer = answer


@dataclass(frozen=True)
class Mark:
    """Formatting around `children`, or with none a thing that stands in the text, such as a picture."""

    value: Any  # whatever its format needs to write it again
    children: list[Node] | None = None
    breaks: bool = False  # it separates words, as a line break does
    ordered: bool = False  # half of a pair, so such marks must stay in their order
    is_word: bool = False  # the sentence is built around it, so it is sent even at the start or the end


def plain(nodes: list[Node]) -> str:
    return "".join(node if isinstance(node, str) else plain(node.children or []) for node in nodes)


def has_words(text: str) -> bool:
    return any(map(str.isalpha, text))


def right_to_left(text: str) -> bool:
    kinds = Counter(map(unicodedata.bidirectional, text))
    return kinds["R"] + kinds["AL"] > kinds["L"]


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise TooDeep


class Paragraph:
    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes
        self._marks: list[Mark] = []
        # What lies around the words is not sent: it would be billed, and could only be damaged.
        self._before, self._core, self._after = _trim(nodes)
        self._inner: Paragraph | None = None
        self.block: str | None = None
        if not has_words(plain(nodes)):
            return
        if len(self._core) == 1 and isinstance(only := self._core[0], Mark):
            self._inner = Paragraph(only.children or [])
            self.block = self._inner.block
        else:
            self.block = "".join(self._encode(self._core))

    def translated(self, translations: Mapping[str, str]) -> list[Node]:
        if self.block is None:
            return self.nodes
        core: list[Node]
        if self._inner and isinstance(only := self._core[0], Mark):
            core = [replace(only, children=self._inner.translated(translations))]
        else:
            core = _read(translations[self.block].strip(), self._marks)
        return [*self._before, *core, *self._after]

    def _encode(self, nodes: list[Node]) -> Iterator[str]:
        for node in nodes:
            if isinstance(node, str):
                yield html.escape(node, quote=False)
                continue
            self._marks.append(node)
            if node.children is None:
                yield f'<{"br" if node.breaks else "img"} id="{len(self._marks)}">'
            else:
                yield f'<span id="{len(self._marks)}">'
                yield from self._encode(node.children)
                yield "</span>"


def _trim(nodes: list[Node]) -> tuple[list[Node], list[Node], list[Node]]:
    worded = [
        index for index, node in enumerate(nodes) if plain([node]).strip() or (isinstance(node, Mark) and node.is_word)
    ]
    if not worded:
        return nodes, [], []
    before, core, after = nodes[: worded[0]], nodes[worded[0] : worded[-1] + 1], nodes[worded[-1] + 1 :]
    if isinstance(first := core[0], str):
        core[0] = rest = first.lstrip()
        before.append(first.removesuffix(rest))
    if isinstance(last := core[-1], str):
        core[-1] = rest = last.rstrip()
        after.insert(0, last.removeprefix(rest))
    return before, core, after


def _read(reply: str, marks: list[Mark]) -> list[Node]:
    damaged = Unwritable("The provider lost, repeated or invented formatting in a paragraph.", reply)
    missing = {str(number): mark for number, mark in enumerate(marks, 1)}
    ordered = iter([mark for mark in marks if mark.ordered])
    levels: list[list[Node]] = [[]]
    position = 0
    for tag in tags_in(reply):
        levels[-1] += filter(None, [html.unescape(reply[position : tag.begin])])
        position = tag.end
        if tag.kind == "close":
            if tag.name == "span" and len(levels) > 1:
                levels.pop()
            elif tag.name not in ("br", "img"):
                raise damaged
            continue
        mark = missing.pop(next((each.value for each in attributes(reply, tag) if each.name == "id"), ""), None)
        if not mark or not tag.name or (tag.name == "span") != (mark.children is not None):
            raise damaged
        if mark.children is None:
            levels[-1].append(next(ordered) if mark.ordered else mark)
            continue
        children: list[Node] = []
        levels[-1].append(replace(mark, children=children))
        if tag.kind == "open":
            levels.append(children)
    if missing or len(levels) > 1:
        raise damaged
    nodes = [*levels[0], *filter(None, [html.unescape(reply[position:])])]
    if not plain(nodes).strip():
        raise Unwritable("A paragraph came back with no text.", reply)
    return nodes
