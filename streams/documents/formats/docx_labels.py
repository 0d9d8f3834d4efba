"""The text of a Word document that is not in Word's own paragraphs: attributes, charts and SmartArt."""

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any, TypeAlias

from docx.oxml.ns import qn

from streams.core.formats.inline import Mark, Node, Paragraph

Element: TypeAlias = Any

_VML = "{urn:schemas-microsoft-com:vml}"
_CHART_2014 = "{http://schemas.microsoft.com/office/drawing/2014/chartex}"
_VALUE = (qn("w:val"),)
# By an element's name without its namespace, since each kind of drawing has a namespace of its own.
_ATTRIBUTES = {
    **dict.fromkeys(("docPr", "cNvPr"), ("title", "descr")),
    **dict.fromkeys(("tblCaption", "tblDescription", "listEntry", "helpText", "statusText", "default"), _VALUE),
    **dict.fromkeys(("hlinkClick", "hlinkHover"), ("tooltip",)),
    "hyperlink": (qn("w:tooltip"),),
    "listItem": (qn("w:displayText"),),
}
_CHART_TEXTS = frozenset([*map(qn, ("c:strCache", "c:strLit", "c:multiLvlStrCache")), f"{_CHART_2014}strDim"])
_CHART_VALUES = (qn("c:v"), f"{_CHART_2014}pt", f"{_CHART_2014}v")
_UNSEEN = ("lang", "altLang", "dirty", "err", "noProof", "smtClean")
_NUMBER = re.compile(r"(%\d)")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


@dataclass
class Label:
    paragraph: Paragraph
    write: Callable[[list[Node]], None]


def labels(part: Element) -> Iterator[Label]:
    for element in part.iter("{*}*"):
        tag = element.tag
        if tag == qn("a:p"):
            yield _drawn_paragraph(element)
        elif tag == qn("w:lvlText"):
            yield from _numbering(element)
        elif tag in _CHART_VALUES and element.text and _is_chart_text(element):
            yield Label(Paragraph([element.text]), partial(_set_text, element))
        else:
            names = ("alt", "title", "string") if tag.startswith(_VML) else _ATTRIBUTES.get(tag.rpartition("}")[2], ())
            if tag == qn("w:listItem") and not element.get(qn("w:displayText")):  # then its value is shown
                element.set(qn("w:displayText"), element.get(qn("w:value"), ""))
            for name in names:
                if (text := element.get(name)) and element.getparent().tag != qn("w:checkBox"):
                    yield Label(Paragraph([text]), partial(_set_attribute, element, name))


def _is_chart_text(value: Element) -> bool:
    is_name = value.getparent().tag in (qn("c:tx"), f"{_CHART_2014}txData")
    return is_name or any(above.tag in _CHART_TEXTS for above in value.iterancestors())


def _numbering(label: Element) -> Iterator[Label]:
    """Such as "Chapter %1". A bullet may be a letter too, in a font of symbols."""
    kind = label.getparent().find(qn("w:numFmt"))
    if kind is None or kind.get(qn("w:val")) != "bullet":
        parts = enumerate(_NUMBER.split(label.get(qn("w:val"), "")))
        nodes: list[Node] = [Mark(part, is_word=True) if at % 2 else part for at, part in parts if part]
        yield Label(Paragraph(nodes), partial(_set_attribute, label, qn("w:val")))


def _joined(nodes: list[Node]) -> str:
    return _CONTROL.sub(" ", "".join(node if isinstance(node, str) else node.value for node in nodes))


def _set_attribute(element: Element, name: str, nodes: list[Node]) -> None:
    element.set(name, _joined(nodes))


def _set_text(element: Element, nodes: list[Node]) -> None:
    element.text = _joined(nodes)


def _look(run: Element) -> object:
    """Equal for runs that look the same. What is not a run is equal to nothing else."""
    if run.tag != qn("a:r"):
        return run
    settings = [each for properties in run.findall(qn("a:rPr")) for each in properties.iter()]
    looks = [(each.tag, sorted(item for item in each.items() if item[0] not in _UNSEEN)) for each in settings]
    return [look for look in looks if look != (qn("a:rPr"), [])]


def _drawn_paragraph(paragraph: Element) -> Label:
    """A paragraph of a chart, of SmartArt or of a shape."""
    content = [child for child in paragraph if child.tag not in (qn("a:pPr"), qn("a:endParaRPr"))]
    usual = next((child for child in content if child.tag == qn("a:r")), None)
    nodes: list[Node] = []
    for look, (first, *others) in ((look, list(group)) for look, group in groupby(content, _look)):
        if first.tag == qn("a:r"):
            text = "".join(run.findtext(qn("a:t"), "") for run in (first, *others))
            nodes.append(text if look == _look(usual) else Mark(first, [text]))
        else:
            nodes.append(Mark(first, breaks=first.tag == qn("a:br")))

    def write(translated: list[Node]) -> None:
        at = paragraph.index(content[0])
        paragraph[at : at + len(content)] = list(_drawn_runs(translated, usual))

    return Label(Paragraph(nodes), write)


def _drawn_runs(nodes: list[Node], model: Element) -> Iterator[Element]:
    for node in filter(None, nodes):
        if isinstance(node, str):
            run = deepcopy(model)
            run.find(qn("a:t")).text = _joined([node])
            yield run
        elif node.children is None:
            yield node.value
        else:
            yield from _drawn_runs(node.children, node.value)
