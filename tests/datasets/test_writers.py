import csv
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from pincom.datasets import writers
from pincom.datasets.writers import write_table
from tests.datasets.inputs import refused

IDS = ["SEPT2", "007", "-1", 'a,"b"\nc', "=1+1", "@SUM(A1)", "-2+3", "{=1+1}"]


def blocks():
    def block(ids):
        return {
            "id": ids,
            "class": np.array([None, "=cmd"] * (len(ids) // 2), dtype=object),
            "accepted": np.array([False, True] * (len(ids) // 2), dtype=bool),
            "level": np.array([np.nan, 0.7] * (len(ids) // 2)),
        }

    return [block([]), block(IDS[:2]), block(IDS[2:])]


@pytest.mark.parametrize(("format", "separator"), [("csv", ","), ("tsv", "\t")])
def test_text_that_a_spreadsheet_would_run_gets_an_apostrophe(tmp_path, format, separator):
    write_table(blocks(), tmp_path / "out", format)
    with (tmp_path / "out").open(newline="") as file:
        header, *rows = csv.reader(file, delimiter=separator)
    assert header == ["id", "class", "accepted", "level"]
    assert [row[0] for row in rows] == [*IDS[:4], "'=1+1", "'@SUM(A1)", "'-2+3", "{=1+1}"]
    assert [row[1:] for row in rows[:2]] == [["", "false", ""], ["'=cmd", "true", "0.70000000"]]


def test_a_workbook_holds_text_as_text_and_no_formula(tmp_path):
    write_table(blocks(), tmp_path / "out.xlsx", "xlsx")
    book = CalamineWorkbook.from_path(tmp_path / "out.xlsx")
    _, *rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert [row[0] for row in rows] == IDS
    assert rows[1] == ["007", "=cmd", True, 0.7]
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        assert b"<f" not in archive.read("xl/worksheets/sheet1.xml")


def test_more_rows_than_a_worksheet_holds_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "_SHEET_ROWS", 4)
    with refused("too_large", "Parquet"):
        write_table(blocks(), tmp_path / "out", "xlsx")


def test_json_lines_and_parquet_hold_null_for_what_is_empty(tmp_path):
    write_table(blocks(), tmp_path / "lines", "jsonl")
    rows = [json.loads(line) for line in (tmp_path / "lines").read_text().splitlines()]
    assert rows[0] == {"id": "SEPT2", "class": None, "accepted": False, "level": None}
    assert [row["id"] for row in rows] == IDS
    write_table(blocks(), tmp_path / "table", "parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "table"), pd.DataFrame(rows))


@given(st.lists(st.lists(st.text(max_size=3), max_size=2), min_size=1, max_size=4))
def test_json_is_one_array_wherever_the_blocks_end(tmp_path_factory, ids):
    path = tmp_path_factory.getbasetemp() / "array"
    write_table([{"id": block} for block in ids], path, "json")
    assert json.loads(path.read_text()) == [{"id": one} for block in ids for one in block]


def test_text_that_a_cell_cannot_hold_is_refused_and_not_cut(tmp_path):
    with refused("too_large", "32,767"):
        write_table([{"genes": ["G" * 32_768]}], tmp_path / "out", "xlsx")


@given(st.lists(st.floats(0, 1) | st.floats(-1e9, 1e9), min_size=1, max_size=3))
def test_a_written_share_is_close_and_never_higher(tmp_path_factory, shares):
    path = tmp_path_factory.getbasetemp() / "shares"
    write_table([{"share": np.array(shares)}], path, "csv")
    gaps = np.array(shares) - [float(line) for line in path.read_text().split()[1:]]
    assert ((gaps >= 0) & (gaps <= 1.001e-8)).all()
