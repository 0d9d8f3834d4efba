"""Content controls that are bound to a stored value. Word shows that value, whatever the control's own text is."""

import re
from collections.abc import Iterable
from typing import Any

from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.part import Part, XmlPart
from docx.oxml.ns import qn
from docx.oxml.parser import OxmlElement, parse_xml
from lxml import etree

from streams.documents.formats.docx_labels import Element

_PROPERTIES = {
    CONTENT_TYPE.OPC_CORE_PROPERTIES: "{6C3C8BC8-F283-45AE-878A-BAB7291924A1}",
    CONTENT_TYPE.OFC_EXTENDED_PROPERTIES: "{6668398D-A668-4E3E-A5EB-62B293D839F1}",
}
_ITEM_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/customXml}itemID"
_PREFIX = re.compile(r"""xmlns:([\w.-]+)=['"]([^'"]+)['"]""")
# These store a code, which Word turns into what it shows.
_CODED = ("dropDownList", "comboBox", "date", "picture", "checkbox", "repeatingSection")


class Bindings:
    def __init__(self, parts: Iterable[Part], roots: Iterable[Element]) -> None:
        """Gives each control the text that Word would show in it."""
        self.replaced: list[str] = []  # what controls held in place of that
        self._parts = {name.upper(): part for part in parts if (name := _store_id(part))}
        self._stores: dict[str, Element] = {}
        self._bound: list[tuple[Element, Any, str]] = []
        self._formatted: list[tuple[Element, Element, str]] = []
        for binding in [binding for root in roots for binding in root.iter("{*}dataBinding")]:
            settings = binding.getparent()
            content = settings.getparent().find(qn("w:sdtContent"))
            if content is None or any(settings.find(f"{{*}}{kind}") is not None for kind in _CODED):
                continue
            if binding.tag != qn("w:dataBinding"):  # the stored value is a whole document
                self._formatted.append((content, binding, _text(content)))
            elif (node := self._node(binding)) is not None and (value := _value(node)).strip():
                if value.split() != _text(content).split():
                    self._show(value, settings, content)
                self._bound.append((content, node, _text(content)))

    def save(self) -> None:
        """Store what the controls now hold, or Word would put the source text back."""
        for content, binding, before in self._formatted:
            if _text(content) != before:
                binding.getparent().remove(binding)
        for content, node, before in self._bound:
            if (text := _text(content)) == before:
                continue
            if isinstance(node, str):
                attribute: Any = node
                attribute.getparent().set(attribute.attrname, text)
            else:
                node.text = text
        for name, root in self._stores.items():
            if not isinstance(part := self._parts[name], XmlPart):
                part._blob = etree.tostring(root, encoding="UTF-8", xml_declaration=True)

    def _node(self, binding: Element) -> Any:
        """The element or attribute that holds the value, if there is one."""
        name = binding.get(qn("w:storeItemID"), "").upper()
        prefixes = dict(_PREFIX.findall(binding.get(qn("w:prefixMappings"), "")))
        for each in [name] if name in self._parts else self._parts:  # as Word does
            try:
                if each not in self._stores:
                    part = self._parts[each]
                    self._stores[each] = part.element if isinstance(part, XmlPart) else parse_xml(part.blob)
                found = etree.XPath(binding.get(qn("w:xpath"), ""), namespaces=prefixes)(self._stores[each])
            except etree.LxmlError:  # Word then shows the control's own text
                continue
            if isinstance(found, list) and found:
                node = found[0]
                return node.getparent() if getattr(node, "is_text", False) else node
        return None

    def _show(self, value: str, settings: Element, content: Element) -> None:
        runs = list(content.iter(qn("w:r")))
        self.replaced += [text.text or "" for text in content.iter(qn("w:t"))]
        if not runs:
            runs = [OxmlElement("w:r")]
            next(content.iter(qn("w:p")), content).append(runs[0])
        for run in runs[1:]:
            run.getparent().remove(run)
        runs[0].text = value
        for placeholder in settings.findall(qn("w:showingPlcHdr")):
            settings.remove(placeholder)


def _store_id(part: Part) -> str | None:
    for link in part.rels.values():
        if link.reltype == RELATIONSHIP_TYPE.CUSTOM_XML_PROPS and not link.is_external:
            return str(parse_xml(link.target_part.blob).get(_ITEM_ID, part.partname))
    return _PROPERTIES.get(part.content_type)


def _value(node: Any) -> str:
    return node if isinstance(node, str) else node.text or ""


def _text(content: Element) -> str:
    paragraphs = list(content.iter(qn("w:p"))) or [content]
    return "\n".join("".join(run.text for run in paragraph.iter(qn("w:r"))) for paragraph in paragraphs)
