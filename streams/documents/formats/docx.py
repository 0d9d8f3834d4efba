"""Word documents: the paragraphs of every part, and the files that are inserted into them."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from copy import deepcopy
from io import BytesIO
from itertools import groupby
from pathlib import Path
from tempfile import NamedTemporaryFile
from zipfile import BadZipFile, ZipFile

import docx
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.part import Part, PartFactory, XmlPart
from docx.oxml.ns import qn
from docx.oxml.parser import OxmlElement
from docx.parts.image import ImagePart
from docx.text.font import Font

from streams.core.calls import Format
from streams.core.formats.inline import Mark, Node, Paragraph, plain, right_to_left
from streams.core.left_out import LeftOut, left_out_of, text_of, unaccounted
from streams.documents import refusals
from streams.documents.formats import html
from streams.documents.formats.bidi import AGAINST_LEFT, AGAINST_RIGHT
from streams.documents.formats.docx_bindings import Bindings
from streams.documents.formats.docx_count import Count
from streams.documents.formats.docx_labels import Element, labels
from streams.documents.formats.parsed import Parsed


def _tags(names: str) -> frozenset[str]:
    return frozenset(qn(f"w:{name}") for name in names.split())


_CONTAINERS = _tags("hyperlink ins moveTo smartTag sdt sdtContent fldSimple customXml dir bdo")
_PROPERTIES = _tags("pPr rPr sdtPr sdtEndPr smartTagPr customXmlPr")
# Word cuts runs at these while someone types. They mean nothing once the text is another.
_LEFTOVERS = _tags("proofErr lastRenderedPageBreak softHyphen")
_UNSEEN = _tags("lang noProof rtl cs")
_NO_FONT = (qn("w:rFonts"), 1)
_BREAKS = _tags("br cr tab ptab")
_PAIRED = _tags("fldChar instrText bookmarkStart bookmarkEnd commentRangeStart commentRangeEnd")
_AFTER_BIDI = _tags(
    "adjustRightInd snapToGrid spacing ind contextualSpacing mirrorIndents suppressOverlap jc textDirection "
    "textAlignment textboxTightWrap outlineLvl divId cnfStyle rPr sectPr pPrChange"
)
_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")
_STRICT = b"http://purl.oclc.org/ooxml/officeDocument/relationships/officeDocument"
_INSERTED_WORD = (CONTENT_TYPE.WML_DOCUMENT_MAIN, CONTENT_TYPE.WML_DOCUMENT)
_INSERTED_HTML = ("text/html", "application/xhtml+xml")

for _unparsed in (  # by python-docx
    CONTENT_TYPE.WML_FOOTNOTES,
    CONTENT_TYPE.WML_ENDNOTES,
    CONTENT_TYPE.WML_DOCUMENT_GLOSSARY,
    CONTENT_TYPE.DML_CHART,
    CONTENT_TYPE.DML_CHARTSHAPES,
    CONTENT_TYPE.DML_DIAGRAM_DATA,
    "application/vnd.ms-office.chartex+xml",
    "application/vnd.ms-office.drawingml.diagramDrawing+xml",
):
    PartFactory.part_type_for[_unparsed] = XmlPart


def _load_part(content_type: str, relationship: str) -> type[Part] | None:
    """An inserted Word file has the content type of an XML part, and is an archive."""
    return {RELATIONSHIP_TYPE.A_F_CHUNK: Part, RELATIONSHIP_TYPE.IMAGE: ImagePart}.get(relationship)


PartFactory.part_class_selector = _load_part


def _formatting(run: Element) -> str:
    """Equal for runs that look the same."""
    settings = () if run.rPr is None else run.rPr.iterdescendants()
    values = [(setting.tag, {**setting.attrib, qn("w:hint"): ""}) for setting in settings]
    # Word also starts a new run wherever the script changes.
    return repr(
        [(tag, sorted(value.items())) for tag, value in values if tag not in _UNSEEN and (tag, len(value)) != _NO_FONT]
    )


def _pieces(parent: Element) -> Iterator[tuple[Element, Element]]:
    """What a paragraph holds, each with the run that it is in, if any."""
    for child in parent:
        run, parts = (child, list(child)) if child.tag == qn("w:r") else (None, [child])
        for part in parts:
            if part.tag == qn("w:ruby"):  # its reading says how to pronounce the source, and goes with it
                yield from (piece for base in part.findall(qn("w:rubyBase")) for piece in _pieces(base))
            elif part.tag not in _PROPERTIES and part.tag not in _LEFTOVERS and (part.text or part.tag != qn("w:t")):
                yield run, part


def _formatting_by_piece(pieces: list[tuple[Element, Element]]) -> list[str | None]:
    """A space joins the text before it, unless it is underlined: providers drop a tag that holds no word."""
    looks: list[str | None] = []
    for run, part in pieces:
        if part.tag != qn("w:t"):
            looks.append(None)
        elif part.text.isspace() and looks and looks[-1] and qn("w:u") + "'" not in _formatting(run) + looks[-1]:
            looks.append(looks[-1])
        else:
            looks.append(_formatting(run))
    return looks


def _read(parent: Element) -> tuple[Element, list[Node]]:
    """The run whose look most of the text has, and the content. Text with that look needs no mark."""
    pieces = list(_pieces(parent))
    looks = _formatting_by_piece(pieces)
    weights: Counter[str] = Counter()
    for look, (_, part) in zip(looks, pieces, strict=True):
        if look is not None:
            weights[look] += len(part.text or "")
    usual = max(weights, key=weights.__getitem__, default=None)
    nodes: list[Node] = []
    kinds = [look or part.tag in _CONTAINERS for look, (_, part) in zip(looks, pieces, strict=True)]
    for kind, group in groupby(zip(kinds, pieces, strict=True), key=lambda pair: pair[0]):
        members = [piece for _, piece in group]
        if kind is True:
            nodes += [Mark((part, run), children) for _, part in members for run, children in [_read(part)]]
        elif kind is False:
            tags = {part.tag for _, part in members}
            nodes.append(Mark(members, breaks=bool(tags & _BREAKS), ordered=bool(tags & _PAIRED)))
        else:
            text = "".join(part.text or "" for _, part in members)
            nodes.append(text if kind == usual else Mark((None, members[0][0]), [text]))
    return (None if usual is None else pieces[looks.index(usual)][0]), nodes


def _run_like(model: Element, content: Element) -> Element:
    run = OxmlElement("w:r")
    if model is not None and model.rPr is not None:
        run.append(deepcopy(model.rPr))
    run.append(content)
    return run


def _text_runs(text: str, model: Element, rtl: bool) -> Iterator[Element]:
    """Word takes the direction of text from its run, not from its letters."""
    for index, part in enumerate((AGAINST_RIGHT if rtl else AGAINST_LEFT).split(text)):
        if part:
            run = _run_like(model, OxmlElement("w:t", {qn("xml:space"): "preserve"}))
            run[-1].text = part
            if (from_right := rtl != bool(index % 2)) or Font(run).rtl:
                Font(run).rtl = from_right or None
            yield run


def _build(nodes: list[Node], model: Element, rtl: bool) -> Iterator[Element]:
    for node in nodes:
        if isinstance(node, str):
            yield from _text_runs(re.sub(r"[\x00-\x1f]", " ", node), model, rtl)
        elif node.children is None:
            # Moved and not copied, because a text box holds paragraphs that are translated in their own turn.
            yield from (part if run is None else _run_like(run, part) for run, part in node.value)
        else:
            container, look = node.value
            content = list(_build(node.children, model if look is None else look, rtl))
            yield from content if container is None else [_fill(container, content)]


def _fill(parent: Element, content: list[Element]) -> Element:
    parent[:] = [*(child for child in parent if child.tag in _PROPERTIES), *content]
    return parent


def _set_direction(paragraph: Element, rtl: bool) -> None:
    settings = paragraph.get_or_add_pPr()
    for old in settings.findall(qn("w:bidi")):
        settings.remove(old)
    at = next((index for index, child in enumerate(settings) if child.tag in _AFTER_BIDI), len(settings))
    settings.insert(at, OxmlElement("w:bidi", {qn("w:val"): str(int(rtl))}))


class WordDocument:
    format: Format = "html"

    def __init__(self, content: bytes) -> None:
        self._content, self._document = content, docx.Document(BytesIO(content))
        parts = list(self._document.part.package.iter_parts())
        roots = [part.element for part in parts if isinstance(part, XmlPart)]
        self._bindings = Bindings(parts, roots)
        self._paragraphs = [
            (element, run, Paragraph(nodes))
            for root in roots
            for element in root.iter(qn("w:p"))
            for run, nodes in [_read(element)]
        ]
        self._labels = [label for root in roots for label in labels(root)]
        every = [*(paragraph for _, _, paragraph in self._paragraphs), *(label.paragraph for label in self._labels)]
        self._own_blocks = [paragraph.block for paragraph in every if paragraph.block]
        self._inserted = {each: _load_inserted(each) for part in parts for each in _inserted_parts(part)}
        self.blocks = [*self._own_blocks, *(block for file in self._inserted.values() for block in file.blocks)]
        kept = _tags("p tbl tc drawing hyperlink fldChar footnoteReference sectPr")
        tags = Counter(element.tag for root in roots for element in root.iter(*kept, qn("a:p")))
        self.shape: object = tags, [file.shape for file in self._inserted.values()]

    def left_out(self) -> list[LeftOut]:
        inserted = {part.partname.membername: file for part, file in self._inserted.items()}
        with ZipFile(BytesIO(self._content)) as archive:
            count = Count(archive, inserted)
        within = [
            LeftOut(place=f"{count.places.get(name, 'inserted file')}, {each['place']}", characters=each["characters"])
            for name, file in inserted.items()
            for each in left_out_of(file)
        ]
        accounted = [*map(text_of, self._own_blocks), *self._bindings.replaced]
        return [*unaccounted(count.passages, accounted), *count.objects, *within]

    def save(self, translations: Mapping[str, str], language: str, path: Path) -> None:
        for element, run, paragraph in self._paragraphs:
            if paragraph.block and translations[paragraph.block] != paragraph.block:
                nodes = paragraph.translated(translations)
                rtl = right_to_left(plain(nodes))
                _fill(element, list(_build(nodes, run, rtl)))
                if rtl != right_to_left(plain(paragraph.nodes)):
                    _set_direction(element, rtl)
        for label in self._labels:
            if label.paragraph.block:
                label.write(label.paragraph.translated(translations))
        self._bindings.save()
        for part, file in self._inserted.items():
            file.save(translations, language, path)
            # Without the mark, Word reads a page that declares no charset in the computer's own.
            mark = b"" if part.content_type in _INSERTED_WORD else codecs.BOM_UTF8
            part._blob = mark + path.read_bytes().removeprefix(mark)
        self._document.save(str(path))


def _inserted_parts(part: Part) -> list[Part]:
    """Files that Word shows as part of the text, and that can be translated."""
    links = [link for link in part.rels.values() if link.reltype == RELATIONSHIP_TYPE.A_F_CHUNK]
    parts = [link.target_part for link in links if not link.is_external]
    return [each for each in parts if each.content_type in (*_INSERTED_WORD, *_INSERTED_HTML)]


def _load_inserted(part: Part) -> Parsed:
    if part.content_type in _INSERTED_WORD:
        return _open(part.blob)
    with NamedTemporaryFile() as file:
        Path(file.name).write_bytes(part.blob)
        return html.load(Path(file.name))


def load(path: Path) -> WordDocument:
    return _open(path.read_bytes())


def _open(content: bytes) -> WordDocument:
    if content.startswith(_COMPOUND_FILE):
        raise refusals.encrypted("The file is an encrypted Word document, or an old .doc under another name.")
    try:
        with ZipFile(BytesIO(content)) as archive:
            links, types = archive.read("_rels/.rels"), archive.read("[Content_Types].xml")
    except (BadZipFile, KeyError):
        raise refusals.damaged("The file is not a Word document, or is cut short or damaged.") from None
    advice = 'Open it in Word, save it as "Word Document (.docx)" and submit the copy.'
    if _STRICT in links:
        raise refusals.refused("unsupported", "The file is saved as Strict Open XML.", advice)
    if CONTENT_TYPE.WML_DOCUMENT_MAIN.encode() not in types.replace(b"\0", b""):
        message = "The file is a template, a document with macros or another kind of Office file."
        raise refusals.refused("unsupported", message, advice)
    return WordDocument(content)
