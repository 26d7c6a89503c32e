"""The compiled parser against its plain twin, and tables that span many chunks."""

import csv
import gzip
import io
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pincom.datasets import matrix as matrices
from pincom.datasets.text import lines, table
from pincom.datasets.text.kernel import parse_lines
from pincom.errors import InputError
from tests.datasets.inputs import contents, read, refused, write

ID_AND_NUMBER = np.array([True, False])


def in_chunks(size, compiled):
    """Read in tiny chunks, with the compiled parser on all of them or on none."""
    return (
        mock.patch.multiple(lines, FIRST_CHUNK_BYTES=size, CHUNK_BYTES=size),
        mock.patch.object(table, "COMPILED_FROM_BYTES", 0 if compiled else 10**9),
    )


def outcome(path, size, compiled):
    chunks, parser = in_chunks(size, compiled)
    with chunks, parser:
        try:
            matrix = read(path)[1]
        except InputError as error:
            return str(error)
    return contents(matrix), matrix.rows.annotations


@given(st.floats(-1e29, 1e29), st.sampled_from(["{!r}", "{:.4f}", "{:.12E}", "{:.25f}"]))
@settings(max_examples=500)
def test_the_compiled_parser_agrees_with_float_or_declines(value, spelling):
    text = spelling.format(value)
    parsed = parse_lines(f"x,{text}\n".encode(), ",", ".", ID_AND_NUMBER, 1e30)
    if parsed is None:
        assert not 1e-200 < abs(value) < 1e16
    else:
        assert parsed[0][0, 0] == pytest.approx(float(text), rel=1e-15, abs=0)


@given(st.decimals(-(10**7), 10**7, places=7))
def test_up_to_fifteen_digits_are_exact(value):
    parsed = parse_lines(f"x,{value:f}\n".encode(), ",", ".", ID_AND_NUMBER, 1e30)
    assert parsed[0][0, 0] == float(value)


CELLS = st.sampled_from(
    ["1", "-2.5", ".5", "5.", "1e3", "", "NA", "nan", "NULL", '"7"', " 3", "3 ", "+4"] * 6
    + ["-", "e", "1e", "nu", "nax", "inf", "1e99", "1.2.3", '"', "--1", "1,5", "-nan"]
)
IDS = st.sampled_from(
    ["a", "é", '"b,c"', '"d""e"', " f ", '"g\nh"', "#i"] * 4 + ["", "total", "label"]
)


@given(
    st.lists(st.tuples(IDS, CELLS, CELLS), max_size=6),
    st.sampled_from([",", "\t", ";", " "]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
@settings(max_examples=300)
def test_both_parsers_give_the_same_matrix_or_the_same_refusal(tmp_path_factory, rows, mark, end):
    # The roles come from the first rows, so the odd ones go below those.
    every = [("id", "A", "B"), *[(f"r{n}", "1.5", "2") for n in range(200)], *rows]
    path = write(
        tmp_path_factory.getbasetemp(), "".join(mark.join(row) + end for row in every), "t"
    )
    assert outcome(path, 10**6, compiled=True) == outcome(path, 10**6, compiled=False)


@pytest.mark.parametrize("size", [7, 33, 100])
@pytest.mark.parametrize("compiled", [False, True])
def test_where_chunks_end_changes_nothing(tmp_path, size, compiled):
    rows = [[f"r{n}", "two\nlines" if n % 3 else "é, one", n / 4, n] for n in range(40)]
    text = io.StringIO()
    csv.writer(text).writerows([["id", "note", "A", "B"], *rows])
    (ids, _, values), annotations = outcome(write(tmp_path, text.getvalue()), size, compiled)
    assert [
        [i, note, *v] for i, note, v in zip(ids, annotations["note"], values, strict=True)
    ] == rows


def test_a_fault_far_down_a_large_table_is_refused_with_its_line(tmp_path):
    rows = "".join(f"r{n},{n}.25,1\n" for n in range(100_000))
    _, matrix = read(write(tmp_path, f"id,A,B\n{rows}"))
    np.testing.assert_array_equal(matrix.values[:, 0], np.arange(100_000) + 0.25)
    with refused("not_a_number", "Line 90002", "oops"):
        read(write(tmp_path, f"id,A,B\n{rows}".replace(",90000.25", ",oops")))


def test_a_huge_table_of_zeros_is_held_sparse(tmp_path, monkeypatch):
    values = np.eye(60, 20)
    text = "".join(f"r{n}," + ",".join(map(str, row)) + "\n" for n, row in enumerate(values))
    path = write(tmp_path, "id," + ",".join(f"g{n}" for n in range(20)) + "\n" + text)
    monkeypatch.setattr(matrices, "_DENSE_VALUES", 100)
    chunks, parser = in_chunks(500, compiled=False)
    with chunks, parser:
        np.testing.assert_array_equal(read(path)[1].values.toarray(), values)


def test_the_share_read_of_a_gzip_follows_the_rows(tmp_path):
    values = np.random.default_rng(0).random(60_000)
    text = "id,A\n" + "".join(f"r{n},{value:.6f}\n" for n, value in enumerate(values))
    first = next(read(write(tmp_path, gzip.compress(text.encode())))[0].blocks())
    assert first.share_read == pytest.approx(len(first.rows) / len(values), abs=0.1)
