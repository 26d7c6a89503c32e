import numpy as np
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st

from pincom.calibration.curve import Curve
from pincom.scoring.arithmetic import affine, softmax
from pincom.scoring.combination import Combination
from pincom.scoring.curves import Curves


@given(st.integers(1, 40), st.integers(1, 11), st.integers(1, 50))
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


@given(st.lists(st.integers(0, 30), min_size=1, unique=True))
def test_packed_curves_interpolate_as_numpy_does(knots):
    curve = Curve(np.sort(knots) / 30, np.random.default_rng(0).random(len(knots)))
    x = np.arange(-3, 64) / 60
    packed = Curves.of([Curve(np.zeros(1), np.ones(1)), curve])
    assert packed.at(np.ones(len(x), np.int64), x) == pytest.approx(curve(x))


def votes(pins, ranking, active=(True, True)):
    flat = Curves.of(Curve(np.zeros(1), np.array([pin])) for pin in pins)
    probabilities = np.array([[[0.99], [0.01]], [[0.4], [0.6]]])
    return Combination(flat, np.array(ranking)).votes(probabilities, np.array(active))


def test_the_highest_pin_decides_and_not_the_highest_probability():
    found = votes((0.7, 0.8), (0, 1))
    assert (found.predicted[0], found.max_pin[0]) == (1, 0.8)


@pytest.mark.parametrize("best", [0, 1])
def test_pins_within_rounding_go_to_the_more_accurate_member(best):
    assert votes((0.8, 0.8 + 1e-10), (best, 1 - best)).predicted[0] == best


def test_a_member_that_sits_out_has_no_say():
    found = votes((0.7, 0.8), (1, 0), active=(True, False))
    assert (found.predicted[0], found.max_pin[0], found.member_classes[1, 0]) == (0, 0.7, -1)
