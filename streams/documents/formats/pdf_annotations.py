"""What lies on top of a PDF's page and is not in its text layer: the answers in a form, and comments."""

import ctypes
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal, NamedTuple

import pypdfium2
from pypdfium2 import raw

from streams.documents.formats.pdf_lines import Box, Line, Word

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_CONTROL = re.compile("[\0-\x1f\ufffe]")
_BOXES = ("☐", "☒")
_PASSWORD = 1 << 13  # among a field's flags


class Annotation(NamedTuple):
    text: str
    box: Box
    kind: Literal["shown", "comment"]  # a comment is shown only when it is opened


def annotations(page: pypdfium2.PdfPage, caption: Callable[[Box], str]) -> Iterator[Annotation]:
    """`caption` reads what is drawn in a box, for a button, a signature or a stamp, which have no value."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        handle = raw.FPDFPage_GetAnnot(page, index)
        try:
            found = list(_read(handle, page.formenv, caption)) if handle else []
        finally:
            raw.FPDFPage_CloseAnnot(handle)
        for each in found:
            if text := " ".join(_CONTROL.sub(" ", each.text).split()):
                yield each._replace(text=text)


def _read(handle: Any, form: Any, caption: Callable[[Box], str]) -> Iterator[Annotation]:
    subtype, corners = raw.FPDFAnnot_GetSubtype(handle), raw.FS_RECTF()
    # A pop-up repeats the comment that it belongs to.
    if raw.FPDFAnnot_GetFlags(handle) & _UNSEEN or subtype in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
        return
    raw.FPDFAnnot_GetRect(handle, corners)
    (left, right), (bottom, top) = sorted((corners.left, corners.right)), sorted((corners.bottom, corners.top))
    box, note = Box(left, bottom, right, top), _string(partial(raw.FPDFAnnot_GetStringValue, handle, b"Contents"))
    if subtype == raw.FPDF_ANNOT_WIDGET:
        answer = _answer(handle, form)
        yield Annotation(caption(box) if answer is None else answer, box, "shown")
    elif subtype == raw.FPDF_ANNOT_FREETEXT:
        yield Annotation(note or caption(box), box, "shown")
    else:
        if subtype == raw.FPDF_ANNOT_STAMP:
            yield Annotation(caption(box), box, "shown")
        yield Annotation(note, box, "comment")


def _answer(handle: Any, form: Any) -> str | None:
    kind = raw.FPDFAnnot_GetFormFieldType(form, handle) if form else -1
    state = _string(partial(raw.FPDFAnnot_GetStringValue, handle, b"AS"))
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON) or (kind < 0 and state):
        is_checked = state != "Off" if state else raw.FPDFAnnot_IsChecked(form, handle)
        return _BOXES[bool(is_checked)]
    if kind < 0:  # joining PDFs often keeps the fields and loses the form
        flags = ctypes.c_float()
        raw.FPDFAnnot_GetNumberValue(handle, b"Ff", flags)
        value = _string(partial(raw.FPDFAnnot_GetStringValue, handle, b"V"))
        return "" if int(flags.value) & _PASSWORD else value or None
    if kind == raw.FPDF_FORMFIELD_TEXTFIELD and raw.FPDFAnnot_GetFormFieldFlags(form, handle) & _PASSWORD:
        return ""
    options = [
        (
            _string(partial(raw.FPDFAnnot_GetOptionLabel, form, handle, at)),
            raw.FPDFAnnot_IsOptionSelected(form, handle, at),
        )
        for at in range(raw.FPDFAnnot_GetOptionCount(form, handle))
    ]
    if kind == raw.FPDF_FORMFIELD_LISTBOX:  # which shows all its options
        return " ".join(f"{_BOXES[bool(is_chosen)]} {label}" for label, is_chosen in options)
    chosen = next((label for label, is_chosen in options if is_chosen), "")
    return chosen or _string(partial(raw.FPDFAnnot_GetFormFieldValue, form, handle)) or None


def _string(read: Callable[[Any, int], int]) -> str:
    buffer = ctypes.create_string_buffer(size := read(None, 0))
    read(ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw[:-2].decode("utf-16-le", "ignore")


def placed(lines: list[Line], found: list[Annotation]) -> list[Line]:
    """Each answer goes where it stands, so that it follows its question. Comments go to the end of the page."""
    boxes = [line.box for line in lines] if found else []
    below: dict[int, list[Line]] = {}
    for text, box, kind in sorted(found, key=lambda each: (-round(each.box.top), each.box.left)):
        alone = Line([Word(text, box)], stands_alone=True)
        beside = [at for at, line in enumerate(boxes) if _share_a_row(line, box) and lines[at].is_level]
        if kind == "comment":
            below.setdefault(len(lines), []).append(alone)
        elif beside:
            at = min(beside, key=lambda at: _across(boxes[at], box))
            line, row = lines[at], boxes[at]
            before = sum(word.box.left < box.left for word in line.words)
            line.words.insert(before, Word(text, box._replace(bottom=row.bottom, top=row.top)))
            line.is_row = True
        else:
            above = [at for at, line in enumerate(boxes) if line.top > box.top]
            # The nearest line above it. Of two columns, its own.
            at = min(above, key=lambda at: boxes[at].bottom - box.top + _across(boxes[at], box) / 10, default=-1)
            below.setdefault(at, []).append(alone)
    return [line for at in range(-1, len(lines) + 1) for line in (*lines[max(at, 0) : at + 1], *below.get(at, ()))]


def _share_a_row(line: Box, field: Box) -> bool:
    is_one_line = field.top - field.bottom < 3 * (line.top - line.bottom)
    return is_one_line and field.bottom < (line.bottom + line.top) / 2 < field.top


def _across(one: Box, other: Box) -> float:
    return max(0, one.left - other.right, other.left - one.right)
