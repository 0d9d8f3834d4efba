"""What CSV and spreadsheets share: finding the header, and reading the rows under it."""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeAlias

from streams.errors import ConfigError
from streams.operations.importing import leftovers
from streams.operations.importing.fields import Column, Columns, Record, Records, Unusable
from streams.operations.sheets import Formatted

HEADER_WITHIN = 50  # rows; titles and notes may stand above it
_TOO_MANY_CELLS = Unusable("The row has more cells than the header: is a separator in a text without quotes?")
_PAST_THE_HEADER = Unusable("The row has a cell in a column that has no name: name the column, or empty it.")
_BROKEN_ROW = Unusable(
    "The row ends early and seems to go on in the next line: is a line break in a text without quotes?"
)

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


def records(lines: Iterable[Line], header: Header, columns: Columns, *, is_text: bool = False) -> Records:
    """`is_text` says that separators and line ends divide the cells, which a text without quotes can upset."""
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
    text_at = fields.index("source_text") if "source_text" in fields else -1
    needed = max((at + 1 for at, name in used if name in ("id", "language_to", "source_text")), default=0)
    rows = ((line, cells) for line, cells in lines if line > header.line and not is_blank(cells))
    for (line, cells), (_, following) in pairwise(chain(rows, [(0, header.names)])):
        if isinstance(cells, Unusable):
            yield Record(line, cells, empty, [cells.raw])
            continue
        if [cells[at] for at, _ in used if at < len(cells)] == names:  # files that were joined repeat the header
            continue
        own = empty | dict(zip(empty, cells, strict=False))
        # In a text file even a blank cell too many shows that the cells before it have moved.
        if not is_blank(cells[width:]) or (is_text and len(cells) > len(header.names)):
            yield Record(line, _TOO_MANY_CELLS if is_text else _PAST_THE_HEADER, own, cells[width:])
        elif is_text and text_at + 1 == len(cells) < width and isinstance(following, list) and len(following) < needed:
            yield Record(line, _BROKEN_ROW, own)
        else:
            yield Record(line, {name: leftovers.checked(name, cells[at]) for at, name in used if at < len(cells)}, own)


def shown(cell: Any) -> str:
    if isinstance(cell, Unusable | Formatted):
        return cell.raw if isinstance(cell, Unusable) else cell.text
    return "" if cell is None else str(cell)


def is_blank(cells: Sequence[Any] | Unusable) -> bool:
    return not isinstance(cells, Unusable) and not any(shown(cell).strip() for cell in cells)
