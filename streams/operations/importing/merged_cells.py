"""A workbook stores the value of merged cells in the first of them alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple
from xml.parsers import expat

from openpyxl.utils.cell import range_boundaries

from streams.operations.importing.fields import Unusable
from streams.operations.importing.grid import is_blank

_COVERED = Unusable("is merged with the cell to its left")


class Merge(NamedTuple):
    """Columns count from 0, and rows from 1."""

    first_column: int
    last_column: int
    last_row: int


def merges_in(sheet_xml: IO[bytes]) -> dict[int, list[Merge]]:
    """By first row. They are listed after the cells, and openpyxl does not read them from a sheet that it streams."""
    merges = defaultdict[int, list[Merge]](list)

    def start(name: str, attributes: dict[str, str]) -> None:
        if name.endswith("mergeCell"):
            left, top, right, bottom = (each or 1 for each in range_boundaries(attributes["ref"]))
            merges[top].append(Merge(left - 1, right - 1, bottom))

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.ParseFile(sheet_xml)
    return merges


def filled(rows: Iterable[tuple[int, list[Any]]], merges: dict[int, list[Merge]]) -> Iterator[tuple[int, list[Any]]]:
    """A value counts for each row that it spans. Across columns it is a heading or a note, and fills no other field."""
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
