import numpy as np
import pytest

from pincom.model.combination import Combination
from pincom.model.curves import Curve, Curves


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
