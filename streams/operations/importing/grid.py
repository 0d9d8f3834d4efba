"""What CSV and spreadsheets share: finding the header, and reading the rows under it."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from streams.errors import ConfigError
from streams.operations.importing.fields import Column, Columns, Record, Records, Unusable
from streams.operations.sheets import Formatted

HEADER_WITHIN = 50  # rows; titles and notes may stand above it
_TOO_MANY_CELLS = Unusable("The row has more cells than the header: is a separator in a text without quotes?")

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
        if not isinstance(cells, Unusable) and not _is_blank(cells):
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
    for line, cells in lines:
        if line <= header.line:
            continue
        if isinstance(cells, Unusable):
            yield Record(line, cells, empty, [cells.raw])
            continue
        if _is_blank(cells) or list(cells) == header.names:  # files that were joined repeat the header
            continue
        own = empty | dict(zip(empty, cells, strict=False))
        if _is_blank(cells[width:]):
            yield Record(line, {name: cells[at] for at, name in used if at < len(cells)}, own)
        else:
            yield Record(line, _TOO_MANY_CELLS, own, cells[width:])


def shown(cell: Any) -> str:
    if isinstance(cell, Unusable | Formatted):
        return cell.raw if isinstance(cell, Unusable) else cell.text
    return "" if cell is None else str(cell)


def _is_blank(cells: Sequence[Any]) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells)
