import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pincom.model.curves import Curve, Curves


@given(st.lists(st.integers(0, 30), min_size=1, unique=True))
def test_packed_curves_interpolate_as_numpy_does(knots):
    curve = Curve(np.sort(knots) / 30, np.random.default_rng(0).random(len(knots)))
    x = np.arange(-3, 64) / 60
    packed = Curves.of([Curve(np.zeros(1), np.ones(1)), curve])
    assert packed.at(np.ones(len(x), np.int64), x) == pytest.approx(curve(x))
