import numpy as np
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st

from pincom.model.arithmetic import affine, softmax


@given(st.integers(0, 300), st.integers(1, 120), st.integers(1, 50))
def test_products_are_right_and_a_row_has_the_same_bits_alone(inputs, outputs, rows):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(inputs, rows)), rng.normal(size=(inputs, outputs))
    bias = rng.normal(size=outputs)
    together = affine(x, weights, bias)
    assert together == pytest.approx(weights.T @ x + bias[:, None])
    assert (affine(x[:, :1].copy(), weights, bias)[:, 0] == together[:, 0]).all()


@pytest.mark.parametrize("size", [0.01, 1, 100, 1e30])
def test_softmax_matches_scipy_s_at_any_size(size):
    scores = np.random.default_rng(0).normal(size=(5, 37)) * size
    scores[2, :5] = -np.inf
    expected = scipy.special.softmax(scores * 0.7, axis=0)
    assert softmax(scores, 0.7) == pytest.approx(expected, rel=1e-10, abs=1e-300)
