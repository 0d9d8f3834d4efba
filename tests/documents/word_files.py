"""Small Word files, written as XML so that they can hold what python-docx cannot make."""

import io
import zipfile
from typing import NamedTuple

_OFFICE = "http://schemas.openxmlformats.org"
_WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml"
_DRAWING = "application/vnd.openxmlformats-officedocument.drawingml"
_SPACES = {
    "w": f"{_OFFICE}/wordprocessingml/2006/main",
    "r": f"{_OFFICE}/officeDocument/2006/relationships",
    "m": f"{_OFFICE}/officeDocument/2006/math",
    "a": f"{_OFFICE}/drawingml/2006/main",
    "c": f"{_OFFICE}/drawingml/2006/chart",
    "dgm": f"{_OFFICE}/drawingml/2006/diagram",
    "wp": f"{_OFFICE}/drawingml/2006/wordprocessingDrawing",
    "v": "urn:schemas-microsoft-com:vml",
    "o": "urn:schemas-microsoft-com:office:office",
}


class Piece(NamedTuple):
    body: str
    parts: list = ()  # each a kind of relationship, a name, a content type and the content


def root(tag, content):
    spaces = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in _SPACES.items())
    return f"<{tag} {spaces}>{content}</{tag}>"


def _links(targets):
    links = (f'<Relationship Id="{name}" Type="{_SPACES["r"]}/{kind}" Target="{name}"/>' for kind, name, *_ in targets)
    return f'<Relationships xmlns="{_OFFICE}/package/2006/relationships">{"".join(links)}</Relationships>'


def word_file(pieces, kind="document"):
    body = root("w:document", f"<w:body>{''.join(piece.body for piece in pieces)}</w:body>")
    parts = [
        ("", "document.xml", f"{_WORD}.{kind}.main+xml", body),
        *(each for piece in pieces for each in piece.parts),
    ]
    types = "".join(f'<Override PartName="/word/{name}" ContentType="{type_}"/>' for _, name, type_, _ in parts)
    types += '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("[Content_Types].xml", f'<Types xmlns="{_OFFICE}/package/2006/content-types">{types}</Types>')
        archive.writestr("_rels/.rels", _links([("officeDocument", "word/document.xml")]))
        archive.writestr("word/_rels/document.xml.rels", _links(part for part in parts if part[0]))
        for link, name, _, content in parts:
            archive.writestr(f"word/{name}", content)
            if link == "customXml":
                archive.writestr(f"word/_rels/{name}.rels", _links([("customXmlProps", f"id-{name}")]))
    return buffer.getvalue()


def run(words, look=""):
    return f"<w:r>{look}<w:t>{words}</w:t></w:r>"


def paragraph(content):
    return f"<w:p>{content}</w:p>"


def inserted(name, content_type, content):
    return Piece(f'<w:altChunk r:id="{name}"/>', [("aFChunk", name, content_type, content)])


def embedded(program, kind, content, aspect="Content"):
    shown = f'<w:r><w:object><o:OLEObject ProgID="{program}" DrawAspect="{aspect}" r:id="object.bin"/></w:object></w:r>'
    type_ = "image/x-emf" if kind == "image" else "application/octet-stream"
    return Piece(paragraph(shown), [(kind, "object.bin", type_, content)])


def _in_body(template):
    return lambda _, words: Piece(template.replace("WORDS", words))


def _in_part(kind, content_type, tag, template):
    return lambda at, words: Piece(
        "", [(kind, f"{kind}{at}.xml", content_type, root(tag, template.replace("WORDS", words)))]
    )


def _bound(at, words, saved=None):
    binding = f'<w:dataBinding w:xpath="/store/value" w:storeItemID="{{{at}}}"/><w:text/>'
    content = paragraph(run(saved or words))
    item = f'<d:datastoreItem xmlns:d="{_OFFICE}/officeDocument/2006/customXml" d:itemID="{{{at}}}"/>'
    parts = [
        ("customXml", f"store{at}.xml", "application/xml", f"<store><value>{words}</value></store>"),
        ("", f"id-store{at}.xml", "application/xml", item),
    ]
    return Piece(f"<w:sdt><w:sdtPr>{binding}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>", parts)


_RUN, _PLAIN = run("WORDS"), paragraph(run("WORDS"))
_DRAWN = '<a:p><a:r><a:t>WORDS</a:t></a:r><a:br/><a:r><a:rPr b="1"/><a:t>WORDS</a:t></a:r></a:p>'
_SERIES = '<c:strRef><c:f>Sheet1!$A$1</c:f><c:strCache><c:pt idx="0"><c:v>WORDS</c:v></c:pt></c:strCache></c:strRef>'

# Each takes a number that is its own in the file, and the words to show.
CONSTRUCTS = {
    "paragraph": _in_body(_PLAIN),
    "bold": _in_body(paragraph(run("So ") + run("WORDS", "<w:rPr><w:b/></w:rPr>") + "<w:r><w:tab/></w:r>" + _RUN)),
    "link": _in_body(paragraph(f'<w:hyperlink w:anchor="top" w:tooltip="WORDS">{_RUN}</w:hyperlink>')),
    "insertion": _in_body(paragraph(f"<w:ins>{_RUN}</w:ins>")),
    "table": _in_body(
        f'<w:tbl><w:tblPr><w:tblCaption w:val="WORDS"/></w:tblPr><w:tr><w:tc>{_PLAIN}</w:tc></w:tr></w:tbl>'
    ),
    "text box": _in_body(paragraph(f"{_RUN}<w:r><w:pict><w:txbxContent>{_PLAIN}</w:txbxContent></w:pict></w:r>")),
    "alt text": _in_body(
        paragraph(f'{_RUN}<w:r><w:drawing><wp:docPr name="Picture" descr="WORDS"/></w:drawing></w:r>')
    ),
    "watermark": _in_body(paragraph('<w:r><w:pict><v:shape><v:textpath string="WORDS"/></v:shape></w:pict></w:r>')),
    "drop-down": _in_body(
        '<w:sdt><w:sdtPr><w:dropDownList><w:listItem w:displayText="WORDS" w:value="one"/></w:dropDownList></w:sdtPr>'
        f"<w:sdtContent>{_PLAIN}</w:sdtContent></w:sdt>"
    ),
    "form field": _in_body(
        paragraph(
            '<w:r><w:fldChar><w:ffData><w:ddList><w:listEntry w:val="WORDS"/></w:ddList></w:ffData></w:fldChar></w:r>'
        )
    ),
    "ruby": _in_body(
        paragraph(f"<w:r><w:ruby><w:rt>{run('yomi')}</w:rt><w:rubyBase>{_RUN}</w:rubyBase></w:ruby></w:r>")
    ),
    "bound": _bound,
    "header": _in_part("header", f"{_WORD}.header+xml", "w:hdr", _PLAIN),
    "comment": _in_part("comments", f"{_WORD}.comments+xml", "w:comments", f"<w:comment>{_PLAIN}</w:comment>"),
    "footnote": _in_part("footnotes", f"{_WORD}.footnotes+xml", "w:footnotes", f"<w:footnote>{_PLAIN}</w:footnote>"),
    "numbering": _in_part(
        "numbering", f"{_WORD}.numbering+xml", "w:numbering", '<w:lvl><w:lvlText w:val="WORDS %1"/></w:lvl>'
    ),
    "chart": _in_part("chart", f"{_DRAWING}.chart+xml", "c:chartSpace", f"<c:rich>{_DRAWN}</c:rich>{_SERIES}"),
    "SmartArt": _in_part("diagramData", f"{_DRAWING}.diagramData+xml", "dgm:dataModel", f"<dgm:t>{_DRAWN}</dgm:t>"),
    "inserted page": lambda at, words: inserted(f"{at}.htm", "text/html", f"<html><p>{words}</p></html>"),
    "inserted document": lambda at, words: inserted(
        f"{at}.docx", f"{_WORD}.document.main+xml", word_file([Piece(paragraph(run(words)))])
    ),
}
