"""What is written to a sheet is what a spreadsheet reads from it."""

import csv
import io
from datetime import datetime

import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape

from streams.operations import sheets

PIECES = ["_x000D_", "_x005F", "_", "x0041_", "\r", "\n", "\x07", "\0", "=", "'", " ", "007", "-", "😀", "#N/A", '"']
TEXTS = st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join), min_size=1, max_size=20)


def in_xlsx(row):
    file = io.BytesIO()
    written = sheets.write_xlsx(file, "Sheet", ["=name"], [row])
    [name, *_], cells = openpyxl.load_workbook(file).active.rows
    assert name.data_type == "s"
    return written, cells


@settings(max_examples=30)
@given(TEXTS)
@example(["_x000D_", "_x000D\x07", "_x005F_x0041_", "a\r\nb", "'=1"])
def test_any_text_comes_back_as_that_text(texts):
    _, cells = in_xlsx(texts)
    assert [(unescape(cell.value), cell.data_type) for cell in cells] == [(text, "s") for text in texts]
    sheets.write_csv(file := io.BytesIO(), texts, [])
    [cells] = csv.reader(io.StringIO(file.getvalue().decode("utf-8-sig"), newline=""))
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "-"))]
    assert list(map(sheets.unguarded, cells)) == texts


@pytest.mark.parametrize("piece", ["😀", "x😀", "_x000D_", "\x07"])
def test_a_text_that_no_cell_holds_is_cut_by_utf_16_units_and_says_so(piece):
    text = piece * 20_000
    written, [cell, fits] = in_xlsx([text, "😀" * 16_383])
    assert written == (1, 1)
    assert 32_750 < len(cell.value.encode("utf-16-le")) // 2 <= 32_767
    assert cell.value.endswith(sheets.CUT)
    assert text.startswith(unescape(cell.value.removesuffix(sheets.CUT)))
    assert fits.value == "😀" * 16_383


def test_numbers_and_dates_stay_so_unless_they_would_lose_digits():
    day = sheets.Formatted(datetime(2026, 3, 1), "dd/mm/yyyy", "2026-03-01")  # noqa: DTZ001
    _, cells = in_xlsx([-2, 10**17 + 1, day, {"a": "é"}])
    assert [cell.value for cell in cells] == [-2, "100000000000000001", day.value, '{"a": "é"}']
    assert cells[2].number_format == "dd/mm/yyyy"
