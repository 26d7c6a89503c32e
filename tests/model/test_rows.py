import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse

from pincom.model.rows import Rows

TABLES = arrays(
    float, array_shapes(min_dims=2, max_dims=2), elements=st.sampled_from([0, 0, 1, -2.5, np.nan])
)


@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, sparse.csr_matrix, sparse.csr_array]
)
@given(TABLES, st.integers(0, 3))
def test_a_run_of_rows_comes_back_as_it_was(form, table, first):
    run = slice(first % len(table), first + 2)
    np.testing.assert_array_equal(Rows.of(form(table), run).dense(), table[run])


@given(TABLES)
def test_joined_rows_can_be_taken_in_any_order(table):
    joined = Rows.join([Rows.of(table)[1:], Rows.of(table)])
    np.testing.assert_array_equal(joined[::-1].dense(), np.vstack((table[1:], table))[::-1])


def test_repeated_and_unsorted_entries_are_summed_without_touching_the_input():
    matrix = sparse.csr_matrix(([1.0, 2.0, 4.0], [2, 0, 2], [0, 3]), shape=(1, 3))
    rows = Rows.of(matrix)
    assert (rows.columns.tolist(), rows.values.tolist()) == ([0, 2], [2, 5])
    assert (matrix.indices.tolist(), matrix.data.tolist()) == ([2, 0, 2], [1, 2, 4])
