"""What CSV and spreadsheets share: finding the header, and reading the rows under it."""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeAlias

from streams.core.text import leftovers
from streams.errors import ConfigError
from streams.operations.importing.cut_texts import CutTexts, TextRow
from streams.operations.importing.fields import Column, Columns, Record, Records, Unusable
from streams.operations.sheets import Formatted

HEADER_WITHIN = 50  # rows; titles and notes may stand above it
_TOO_MANY_CELLS = Unusable("The row has more cells than the header: is a separator in a text without quotes?")
_PAST_THE_HEADER = Unusable("The row has a cell in a column that has no name: name the column, or empty it.")
_NEEDED = ("id", "source_text")
_WORDING = (*_NEEDED, "tenant", "options.context")

Line: TypeAlias = tuple[int, Sequence[Any] | Unusable]


class Header(NamedTuple):
    score: tuple[int, int]  # the greater, the more likely it is the header
    line: int
    names: list[str]
    lacking: list[str]

    def require(self) -> None:
        if not self.names:
            raise ConfigError("The source is empty: it has not even a header.")
        if self.lacking:
            found = ", ".join(
                ascii(name[:40]) if not name.isprintable() else name[:40] for name in self.names[:30] if name
            )
            fill = ", or --set language_to=TAG for every row" if "language_to" in self.lacking else ""
            raise ConfigError(
                f"No column holds {' or '.join(self.lacking)}. Line {self.line} has the names: {found}. "
                f"Give --map 'COLUMN={self.lacking[0]}'{fill}."
            )


def find_header(lines: Iterable[Line], columns: Columns) -> Header:
    best = Header((-9, 0), 0, [], [])
    for line, cells in lines:
        if not isinstance(cells, Unusable) and not is_blank(cells):
            names = list(map(shown, cells))
            fields = {columns.field_of(name) for name in names} - {None}
            lacking = columns.lacking(fields)
            score = -len(lacking), len(fields) or -(len(names) == 1)
            if score > best.score:
                best = Header(score, line, names, lacking)
    return best


def records(lines: Iterable[Line], header: Header, columns: Columns) -> Records:
    header.require()
    fields = [columns.use(name) for name in header.names]
    for at, name in enumerate(fields):
        if name and (first := fields.index(name)) != at:
            one, other = header.names[first], header.names[at]
            raise ConfigError(
                f"Columns {first + 1} and {at + 1} ({one!r} and {other!r}) are both {name}: "
                "rename one, or choose with --map."
            )
    used = [(at, name) for at, name in enumerate(fields) if name]
    width = max(at for at, name in enumerate(header.names) if name.strip()) + 1
    empty = dict.fromkeys(Column(name, at) for at, name in enumerate(header.names[:width]))
    names = [header.names[at] for at, _ in used]
    cut_texts = CutTexts(fields[:width])

    def is_row(cells: Sequence[Any] | Unusable) -> bool:
        """Files that were joined repeat the header."""
        is_header = not isinstance(cells, Unusable) and [cells[at] for at, _ in used if at < len(cells)] == names
        return not is_header and not is_blank(cells)

    rows = ((line, cells) for line, cells in lines if line > header.line and is_row(cells))
    for (line, cells), (_, following) in pairwise(chain(rows, [(0, ())])):
        if isinstance(cells, Unusable):
            yield Record(line, cells, empty, [cells.raw])
            continue
        own = empty | dict(zip(empty, cells, strict=False))
        is_text = isinstance(cells, TextRow)
        cut = cut_texts.fault(cells, following) if isinstance(cells, TextRow) else None
        # In a text file even a blank cell too many shows that the cells before it have moved.
        if not is_blank(cells[width:]) or (is_text and len(cells) > len(header.names)):
            yield Record(line, _TOO_MANY_CELLS if is_text else _PAST_THE_HEADER, own, cells[width:])
        else:
            yield Record(line, cut or _checked({name: cells[at] for at, name in used if at < len(cells)}), own)


def _checked(values: dict[str, Any]) -> dict[str, Any]:
    """With an Unusable in place of each leftover."""
    has_document = any(_has_value(values.get(name)) for name in ("document", "document.uri"))
    if has_document and not _has_value(values.get("source_text")):
        values.pop("source_text", None)
    for name, cell in values.items():
        if isinstance(cell, str) and (
            problem := leftovers.problem(cell, is_needed=name in _NEEDED, is_wording=name in _WORDING)
        ):
            values[name] = Unusable(f"{problem}. If it is meant as it stands, import the row as JSON", cell)
    return values


def _has_value(cell: Any) -> bool:
    text = shown(cell).strip()
    return bool(text) and text not in leftovers.NULLS


def shown(cell: Any) -> str:
    if isinstance(cell, Unusable | Formatted):
        return cell.raw if isinstance(cell, Unusable) else cell.text
    return "" if cell is None else str(cell)


def is_blank(cells: Sequence[Any] | Unusable) -> bool:
    return not isinstance(cells, Unusable) and not any(shown(cell).strip() for cell in cells)
