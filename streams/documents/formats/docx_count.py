"""All the text that a Word document shows, read from the archive with none of the parser's code.

The parser lists what it can translate. This lists what is not text for a reader, and counts everything else.
"""

import email
import email.policy
import io
import posixpath
import re
import struct
from collections import Counter, deque
from collections.abc import Collection, Iterator
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element
from zipfile import ZipFile, is_zipfile

from defusedxml.ElementTree import fromstring, iterparse

from streams.core.left_out import LeftOut, Passage, text_of


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


# Parts, by the last word of their relationship's type.
_UNSEEN_PARTS = _names(
    "styles stylesWithEffects settings webSettings fontTable theme themeOverride customXml people image font "
    "core-properties extended-properties custom-properties thumbnail origin extensibility webextensiontaskpanes "
    "webextension classificationlabels intelligence documenttasks keyMapCustomizations vbaProject printerSettings "
    "diagramLayout diagramColors diagramQuickStyle chartStyle chartColorStyle slideMaster slideLayout"
)
_PLACES = {
    "officeDocument": "body",
    "glossaryDocument": "building blocks",
    **{name: name for name in ("footnotes", "endnotes", "comments", "numbering")},
}
_NUMBERED_PLACES = {
    **{name: name for name in ("header", "footer", "chart")},
    "chartEx": "chart",
    "chartUserShapes": "chart drawing",
    "diagramData": "SmartArt",
    "diagramDrawing": "SmartArt drawing",
    "aFChunk": "inserted file",
    "control": "ActiveX control",
}
# Elements that are kept with all that they hold: formulas, deletions, readings of ruby, positions and chart data.
_KEPT = _names(
    "oMath delText delInstrText moveFrom rt fldData binData align f formatCode numCache numLit numDim sdtEndPr "
    "tableStyleId checkBox LinkType LockedField FieldCodes definedName"
)
_SPOKEN = frozenset(("alt", "descr", "title", "tooltip", "string", "displayText"))
_SPOKEN_VALUES = frozenset(("tblCaption", "tblDescription", "listEntry", "helpText", "statusText", "default"))
_FILE_NAME = "{urn:schemas-microsoft-com:office:office}title"
# Fields that show a part of their own code.
_SHOWN_CODE = re.compile(r"\b(?:MACROBUTTON|GOTOBUTTON)\s+\S+([^\0]*)|\bEQ\s[^\0]*,([^\0,\\]*)\)")
_NOT_HTML_TEXT = re.compile(r"(?is)<(script|style|head)\b.*?(?:</\1|\Z)[^>]*>?")
_NOT_RTF_TEXT = re.compile(r"\{\\(?:\*|pict|fonttbl|stylesheet)(?:[^{}]|\{[^{}]*\})*+\}|\\[a-z]+-?\d* ?|[{}\r\n]")
_RTF_LETTER = re.compile(r"(?:\\u-?\d+ ?)?\\'\w\w|\\u-?\d+ ?\??")
_EMF_TEXT_RECORD = 84


class _Link(NamedTuple):
    kind: str
    target: str


class Count:
    def __init__(self, archive: ZipFile, counted_elsewhere: Collection[str] = ()) -> None:
        self.passages: list[Passage] = []
        self.objects: list[LeftOut] = []  # embedded ones, which only their own program can change
        self.places: dict[str, str] = {}  # by the name of the part
        self._archive, self._names = archive, {name.lower(): name for name in archive.namelist()}
        self._numbers: Counter[str] = Counter()
        waiting = deque(self._links("").values())
        while waiting:
            kind, name = waiting.popleft()
            # An embedded object is counted where it is shown. The workbook behind a chart is not shown.
            if name in self.places or kind in _UNSEEN_PARTS or kind in ("package", "oleObject"):
                continue
            place = self.places[name] = _PLACES.get(kind) or self._numbered(_NUMBERED_PLACES.get(kind, "part"))
            links = self._links(name)
            waiting += links.values()
            if kind == "aFChunk":
                if name not in counted_elsewhere:
                    self.passages.append(Passage(place, _inserted_text(archive.read(name))))
            elif kind == "control":
                self.objects.append(LeftOut(place=place, characters=0))
            elif name.lower().endswith(".xml"):
                self.passages += self._read(name, place, links)

    def _numbered(self, place: str) -> str:
        self._numbers[place] += 1
        return f"{place} {self._numbers[place]}"

    def _links(self, name: str) -> dict[str, _Link]:
        folder, file = posixpath.split(name)
        listing = self._names.get(posixpath.join(folder, "_rels", f"{file}.rels").lower())
        links = {}
        for link in fromstring(self._archive.read(listing)) if listing else ():
            path = posixpath.normpath(posixpath.join("/", folder, link.get("Target", "")))[1:].lower()
            if target := self._names.get(path) or self._names.get(unquote(path)):
                links[link.get("Id", "")] = _Link(link.get("Type", "").rpartition("/")[2], target)
        return links

    def _read(self, name: str, place: str, links: dict[str, _Link]) -> Iterator[Passage]:
        paragraphs, kept = 0, 0
        opened: list[tuple[str, list[str], list[str]]] = [(place, [], [])]  # a place, its text and its field codes
        with self._archive.open(name) as file:
            for event, element in iterparse(file, ("start", "end")):
                tag = _local(element.tag)
                if event == "start":
                    kept += tag in _KEPT
                    if tag == "p":
                        paragraphs += 1
                        opened.append((f"{place}, paragraph {paragraphs}", [], []))
                    continue
                here, texts, codes = opened[-1]
                if not kept:
                    yield from (Passage(here, text) for text in _attribute_texts(element))
                    (codes if tag == "instrText" else texts).append(element.text or "")
                    if tag == "fldChar":
                        codes.append("\0")  # ends a code
                    elif tag == "object":
                        self._count_object(element, links)
                kept -= tag in _KEPT
                if tag == "p":
                    opened.pop()
                    yield Passage(here, "".join(texts))
                    yield from (Passage(here, "".join(shown)) for shown in _SHOWN_CODE.findall("".join(codes)))
                    element.clear()
        yield from (Passage(place, text) for text in opened[0][1])

    def _count_object(self, shown: Element, links: dict[str, _Link]) -> None:
        values = [(_local(name), value) for each in shown.iter() for name, value in each.items()]
        settings = {name.lower(): value for name, value in values}
        used = [links[value] for name, value in values if name == "id" and value in links]
        if settings.get("progid", "").startswith("Equation.") or any(link.kind == "control" for link in used):
            return
        sizes = [0]
        if settings.get("drawaspect", "").lower() != "icon":
            sizes += [len(_object_text(self._archive.read(link.target))) for link in used]
        self.objects.append(LeftOut(place=self._numbered("embedded object"), characters=max(sizes)))


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _attribute_texts(element: Element) -> Iterator[str]:
    tag = _local(element.tag)
    for name, value in element.items():
        if (_local(name) in _SPOKEN and name != _FILE_NAME) or (tag in _SPOKEN_VALUES and _local(name) == "val"):
            yield value
    if tag == "lvl":
        values = {_local(child.tag): "".join(child.attrib.values()) for child in element}
        if values.get("numFmt") != "bullet":
            yield values.get("lvlText", "")


def _package_text(content: bytes) -> str:
    with ZipFile(io.BytesIO(content)) as archive:
        return "".join(text.strip() for _, text in Count(archive).passages if any(map(str.isalpha, text)))


def _object_text(content: bytes) -> str:
    """Of an Office file, or of the EMF picture that stands for an object of any kind."""
    if content.startswith(b"PK") and is_zipfile(io.BytesIO(content)):
        return _package_text(content)
    texts, at = [], 0
    while content[40:44] == b" EMF" and at + 52 <= len(content):
        kind, size, length, offset = struct.unpack_from("<II36xII", content, at)
        if kind == _EMF_TEXT_RECORD:
            texts.append(content[at + offset : at + min(size, offset + 2 * length)].decode("utf-16-le", "replace"))
        at += max(size, 8)
    return "".join(texts)


def _inserted_text(content: bytes) -> str:
    """Only its size matters, so a wrong letter does no harm."""
    if is_zipfile(io.BytesIO(content)):
        return _package_text(content)
    if content.startswith(b"{\\rtf"):
        return _NOT_RTF_TEXT.sub("", _RTF_LETTER.sub("x", content.decode("latin-1")))
    if b"mime-version:" in content[:2000].lower():
        pieces = email.message_from_bytes(content, policy=email.policy.default).walk()
        bodies = [piece.get_payload(decode=True) for piece in pieces if piece.get_content_maintype() == "text"]
        content = b" ".join(body for body in bodies if isinstance(body, bytes))
    return " ".join(text_of(_NOT_HTML_TEXT.sub("", content.decode("latin-1").replace("\0", ""))).split())
