"""What openpyxl does not tell of a sheet whose values it streams: which cells are merged, and which are formulas."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple
from xml.parsers import expat

from openpyxl.utils.cell import range_boundaries
from openpyxl.xml.constants import SHEET_MAIN_NS

from streams.operations.importing.fields import Unusable
from streams.operations.importing.grid import is_blank

_COVERED = Unusable("is merged with the cell to its left")
_CELL, _FORMULA, _MERGE = (f"{SHEET_MAIN_NS} {name}" for name in ("c", "f", "mergeCell"))


class Merge(NamedTuple):
    """Columns count from 0, and rows from 1."""

    first_column: int
    last_column: int
    last_row: int


class Facts(NamedTuple):
    merges: dict[int, list[Merge]]  # by first row
    formulas: set[str]  # the cells, such as B2, whose formula has no text as its saved value


def facts_of(sheet_xml: IO[bytes]) -> Facts:
    merges, formulas, cell = defaultdict[int, list[Merge]](list), set[str](), dict[str, str]()

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal cell
        if name == _CELL:
            cell = attributes
        elif name == _FORMULA and cell.get("t") != "str":
            formulas.add(cell.get("r", ""))
        elif name == _MERGE:
            left, top, right, bottom = (each or 1 for each in range_boundaries(attributes["ref"]))
            merges[top].append(Merge(left - 1, right - 1, bottom))

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler = start
    parser.ParseFile(sheet_xml)
    return Facts(merges, formulas)


def filled(rows: Iterable[tuple[int, list[Any]]], merges: dict[int, list[Merge]]) -> Iterator[tuple[int, list[Any]]]:
    """Only the first of merged cells has the value. It counts for each row that it spans, and for no other column."""
    spanning: dict[int, tuple[Merge, Any]] = {}  # by first column
    width = 0
    for line, cells in rows:
        width = max(width, len(cells))
        spanning = {at: each for at, each in spanning.items() if each[0].last_row >= line}
        for merge in merges.get(line, ()):
            if not is_blank(first := cells[merge.first_column : merge.first_column + 1]):
                spanning[merge.first_column] = merge, first[0]
        if spanning and not is_blank(cells):
            cells += [None] * (width - len(cells))
            for at, (merge, value) in spanning.items():
                end = min(merge.last_column + 1, width)
                cells[at:end] = [value, *[_COVERED] * (end - at - 1)]
        yield line, cells
